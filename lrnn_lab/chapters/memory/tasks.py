"""Associative recall, alone or mixed with the tracking of swaps; and DeltaFormer's own version of the swaps."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from lrnn_core import make_task
from lrnn_core.tasks import IGNORE, Task


class Recall(Task):
    """The first half of a word binds different keys to balls, one token each. The rest asks for keys: `k7?`.

    With `swaps`, half of that rest swaps five cups, labelled as in S5-swaps, and a question asks which cup now holds
    the key's ball.
    """

    KEYS = 64
    BALLS = 5

    def __init__(self, swaps: bool = False) -> None:
        self.name = "recall-swaps" if swaps else "recall"
        self.swaps = swaps
        self._cups = make_task("S5-swaps")
        # [arrangement, ball]: the cup that holds it
        self._cup_of = np.array([[name.index(ball) for ball in "12345"] for name in self._cups.answers])
        questions = [f"k{key}?" for key in range(self.KEYS)]
        bindings = [f"k{key}={ball + 1}" for key in range(self.KEYS) for ball in range(self.BALLS)]
        self.tokens = [*questions, *bindings]
        self.answers = [*"12345"]
        if swaps:
            self.tokens += self._cups.tokens
            self.answers += self._cups.answers

    def lengths(self, shortest: int, longest: int) -> range:
        return range(max(2, shortest), min(longest, 2 * self.KEYS) + 1)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        self.require_lengths(length, length)
        bound = length // 2
        keys = rng.random((batch, self.KEYS)).argsort()[:, :bound]  # [batch, bound], all different
        balls = rng.integers(self.BALLS, size=(batch, bound))
        bindings = self.KEYS + self.BALLS * keys + balls

        loads = self._loads(batch, bound, rng)
        bindings = np.where(np.arange(bound) < loads, bindings, len(self.tokens) - 1)

        asked = rng.integers(loads, size=(batch, length - bound))  # which binding each question is about
        rest = np.take_along_axis(keys, asked, axis=1)
        labels = np.take_along_axis(balls, asked, axis=1)
        if self.swaps:
            is_swap = rng.random(rest.shape) < 0.5
            swap = np.where(is_swap, rng.integers(len(self._cups.tokens), size=rest.shape), 0)  # 0 is the identity
            arrangement = self._cups.label(torch.from_numpy(swap)).numpy()
            rest = np.where(is_swap, self.KEYS * (1 + self.BALLS) + swap, rest)
            labels = np.where(is_swap, self.BALLS + arrangement, self._cup_of[arrangement, labels])
        ids = np.hstack([bindings, rest])
        labels = np.hstack([np.full((batch, bound), IGNORE), labels])
        return torch.from_numpy(ids), torch.from_numpy(labels)

    def _loads(self, batch: int, places: int, rng: np.random.Generator) -> Any:
        """How many of the places each word uses for a binding."""
        return places

    def scored(self, ids: Tensor) -> Tensor:
        """The questions."""
        return ids < self.KEYS


class Loaded(Recall):
    """`Recall` in which the number of bindings, the load, does not depend on the word's length.

    Only the first `load` places of the first half bind a key, and the others hold a blank. Without a `load`, each
    word draws one.
    """

    def __init__(self, swaps: bool = False, load: int = 0) -> None:
        super().__init__(swaps)
        self.load = load
        self.tokens = [*self.tokens, "_"]

    def _loads(self, batch: int, places: int, rng: np.random.Generator) -> np.ndarray:
        if self.load > places:
            raise ValueError(f"a load of {self.load} needs words of {2 * self.load} tokens or more")
        return np.full((batch, 1), self.load) if self.load else rng.integers(1, places, size=(batch, 1), endpoint=True)


class FirstCup(Task):
    """After each swap of five cups, which cup stands in the first place?"""

    name = "first-cup"
    answers = "12345"

    def __init__(self) -> None:
        self._cups = make_task("S5-swaps")
        self.tokens = self._cups.tokens[1:]  # without the token that does nothing
        self._first = torch.tensor([self.answers.index(name[0]) for name in self._cups.answers])

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids = torch.from_numpy(rng.integers(len(self.tokens), size=(batch, length)))
        return ids, self._first[self._cups.label(ids + 1)]
