"""Word problems: read group elements, and give their product so far. Parity is the smallest."""

import copy
import functools
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from ..automata import Automaton
from .base import Task
from .groups import Group, cyclic

FILLER = "_"


class WordProblem(Task):
    """
    Args:
        max_moved: Allow as inputs only the elements that move at most this many points.
        inputs: Allow as inputs only these permutations of 0..n-1, such as the group's generators.
        spacing: Tokens for each element. The others are fillers, and the labels come `spacing - 1` positions late,
            so that a model can spread one product over several steps.

    Attributes:
        elements: The group element that each token stands for. A filler stands for the identity.
    """

    kind = "group"
    empty_label = 0
    _drawn: np.ndarray | None = None  # in an easier version, the only tokens that words have, apart from fillers

    def __init__(
        self,
        group: Group,
        *,
        name: str | None = None,
        max_moved: int | None = None,
        inputs: Iterable[Sequence[int]] | None = None,
        spacing: int = 1,
    ) -> None:
        self.group = group
        self.name = name or group.name
        self.spacing = spacing
        self.elements = np.flatnonzero(group.moved <= (group.points if max_moved is None else max_moved))
        if inputs is not None:
            self.elements = np.intersect1d(self.elements, [group.index(p) for p in inputs])
        if not len(self.elements):
            raise ValueError(f"inputs and max_moved leave {self.name} no tokens; allow at least one element")
        self.answers = group.names
        self.tokens = [group.names[element] for element in self.elements]
        if spacing > 1:
            self.elements = np.append(self.elements, 0)
            self.tokens = [*self.tokens, FILLER]

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        filler = len(self.tokens) - 1
        if self._drawn is None:
            ids = rng.integers(filler if self.spacing > 1 else len(self.tokens), size=(batch, length))
        else:
            ids = rng.choice(self._drawn, size=(batch, length))
        ids[:, np.arange(length) % self.spacing != 0] = filler
        words = torch.from_numpy(ids)
        return words, self.label(words)

    def easier(self) -> list["WordProblem"]:
        """Only the inputs that move the fewest points, then also those that move the next fewest, and so on."""
        inputs = self.elements[:-1] if self.spacing > 1 else self.elements
        moved = self.group.moved[inputs]
        versions = []
        for most in np.unique(moved[moved > 0])[:-1]:
            versions.append(copy.copy(self))
            versions[-1]._drawn = np.flatnonzero(moved <= most)
        return versions

    def label(self, ids: Tensor) -> Tensor:
        """The label of every prefix of the words [B, T]."""
        steps = self.elements[ids.cpu().numpy().T]
        table = self.group.table
        products = np.zeros((len(steps) + self.spacing, len(ids)), dtype=np.int64)
        for t, step in enumerate(steps, start=self.spacing):
            products[t] = table[products[t - 1], step]
        return torch.from_numpy(products[1 : len(steps) + 1].T.copy()).to(ids.device)

    def solve(self, text: str) -> str:
        """The right answer after the last token of a typed word."""
        ids = self.encode(text)
        return self.answers[int(self.label(torch.tensor([ids]))[0, -1]) if ids else self.empty_label]

    @functools.cached_property
    def automaton(self) -> Automaton:
        """The states are the group's elements."""
        if self.spacing > 1:
            raise ValueError(
                f"{self.name} gives its answers late, so its states are not its group; use {self.group.name}"
            )
        return Automaton(self.tokens, self.group.table[:, self.elements].tolist(), self.answers)

    def split(self, text: str) -> list[str]:
        return text.lower().replace(",", " ").split()


class Parity(WordProblem):
    """Is the number of ones odd? Bits need no spaces between them.

    >>> Parity().solve("1 0 1"), Parity().solve("1011")
    ('0', '1')
    """

    kind = "parity"

    def __init__(self) -> None:
        super().__init__(cyclic(2), name="parity")

    def split(self, text: str) -> list[str]:
        return list("".join(super().split(text)))

    def how_to_type(self) -> str:
        return "a word has only the bits 0 and 1"
