"""What training, evaluation and prediction need from a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

IGNORE = -100
"""The label of a position that has no answer."""


def last_labelled(outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """From outputs [B, T, ...] and labels [B, T], those at each word's last labelled token: [B, ...] and [B]."""
    words, positions = (torch.arange(size, device=labels.device) for size in labels.shape)
    last = (positions * (labels != IGNORE)).amax(1)
    return outputs[words, last], labels[words, last]


class Task(ABC):
    name: str
    tokens: Sequence[str]
    """How each token id is typed."""
    answers: Sequence[str]
    """How each class is printed."""
    empty_label: int = IGNORE
    """The label of the empty word."""
    joint: str = " "
    """What `decode` puts between tokens."""
    whole_words: bool = False
    """Whether a word is a question only once it is complete. If not, each of its prefixes is tested as a word too."""
    kind: str = "general"
    """Chooses the labels, lengths and sizes of the preset `standard`. It is "parity", "arithmetic", "brackets",
    "group", "regular", "recall" or "general". A subclass inherits it, whatever its name."""
    spacing: int = 1
    """How many tokens stand for one step of the problem. With more than one, a group's training words are longer."""

    @abstractmethod
    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Fresh token ids [batch, length], and the label of each prefix [batch, length]."""

    def easier(self) -> Sequence["Task"]:
        """Versions of this task with its tokens and answers, the easiest first, for the setting `easier_length`."""
        return []

    def scored(self, ids: Tensor) -> Tensor:
        """A mask [batch, length] of the positions whose answers show that a model tracks the state; by default all.

        The lab's `late_accuracy` counts only these. Training and `evaluate` use every label.
        """
        return torch.ones_like(ids, dtype=torch.bool)

    def lengths(self, shortest: int, longest: int) -> range:
        """The lengths that a word can have, between these two."""
        return range(shortest, longest + 1)

    def require_lengths(self, shortest: int, longest: int) -> range:
        if not (found := self.lengths(shortest, longest)):
            asked = shortest if shortest == longest else f"{shortest} to {longest}"
            nearest = self.lengths(shortest, longest + 100)
            raise ValueError(f"{self.name} has no words of length {asked}" + "".join(f"; try {n}" for n in nearest[:1]))
        return found

    def split(self, text: str) -> list[str]:
        """Cut typed text into tokens."""
        return text.split()

    def how_to_type(self) -> str:
        shown = self.tokens if len(self.tokens) <= 12 else [*self.tokens[:3], "...", self.tokens[-1]]
        return f"its tokens are {' '.join(shown)}, with spaces between"

    def encode(self, text: str) -> list[int]:
        """Typed text to token ids."""
        if not isinstance(text, str):
            raise TypeError(f"a word must be text, such as {' '.join(self.tokens[:2])!r}, not {type(text).__name__}")
        index = {token: i for i, token in enumerate(self.tokens)}
        pieces = self.split(text.removeprefix("\ufeff"))
        try:
            return [index[piece] for piece in pieces]
        except KeyError as error:
            piece = error.args[0]
            where = f"{piece[:20]!r} at position {pieces.index(piece) + 1}"
            raise ValueError(f"{where} is not a token of {self.name}; {self.how_to_type()}") from None

    def question(self, text: str) -> list[int]:
        """The ids after which the answer to a typed word is due."""
        return self.encode(text)

    def decode(self, ids: Iterable[int] | Tensor) -> str:
        """Token ids to text."""
        numbers = [int(i) for i in ids]
        if wrong := [i for i in numbers if not 0 <= i < len(self.tokens)]:
            raise ValueError(f"{wrong[0]} is not a token id of {self.name}, whose ids are 0 to {len(self.tokens) - 1}")
        return self.joint.join(self.tokens[i] for i in numbers)

    def __repr__(self) -> str:
        return f"<task {self.name}: {len(self.tokens)} tokens, {len(self.answers)} answers>"
