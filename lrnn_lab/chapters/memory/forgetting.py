"""A task that needs a memory to keep and one that needs it to forget, and a layer whose eigenvalues can be held."""

import numpy as np
import torch
from torch import Tensor

from lrnn_core.models.diagonal import Diagonal
from lrnn_core.tasks import Task

_DIGITS = 8


class Marked(Task):
    """Some digits of a word are marked, as `5!`. After each token, give the latest marked digit.

    The first digit is always marked. With `marks` at 0 no other is, and otherwise that share of them.
    """

    name = "marked"
    answers = [str(digit) for digit in range(_DIGITS)]
    tokens = [*answers, *(f"{digit}!" for digit in answers)]

    def __init__(self, marks: float = 0.0) -> None:
        self.marks = marks

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        digits = rng.integers(_DIGITS, size=(batch, length))
        marked = rng.random((batch, length)) < self.marks
        marked[:, 0] = True
        latest = np.maximum.accumulate(marked * np.arange(length), axis=1)
        labels = np.take_along_axis(digits, latest, axis=1)
        return torch.from_numpy(digits + _DIGITS * marked), torch.from_numpy(labels)

    def scored(self, ids: Tensor) -> Tensor:
        """A marked digit is its own answer, and needs no memory."""
        return ids < _DIGITS


class HeldDiagonal(Diagonal):
    """A diagonal layer whose eigenvalues lie between `lowest` and `highest`."""

    def __init__(self, width: int, *, lowest: float = 0.0, highest: float = 1.0) -> None:
        super().__init__(width, eigenvalues="[0,1]")
        self.lowest = lowest
        self.highest = highest

    def a(self, x: Tensor) -> Tensor:
        return self.lowest + (self.highest - self.lowest) * super().a(x)
