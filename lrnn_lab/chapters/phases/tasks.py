"""Counting, brackets and addition: tasks on which a phase or a position should help."""

import numpy as np
import torch
from torch import Tensor

from lrnn_core.tasks import IGNORE, Task


class OnesMod3(Task):
    """How many ones so far, mod 3?"""

    name = "ones-mod-3"
    tokens = "01"
    answers = "012"
    empty_label = 0

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids = torch.from_numpy(rng.integers(2, size=(batch, length)))
        return ids, ids.cumsum(1) % 3


class Balanced(Task):
    """Is every bracket so far matched? Words close a little more often than they open, and never too often."""

    name = "balanced"
    tokens = "()"
    answers = ("no", "yes")
    empty_label = 1

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, labels = np.zeros((2, batch, length), dtype=np.int64)
        depth = np.zeros(batch, dtype=np.int64)
        for t, would_close in enumerate(rng.random((length, batch)) < 0.6):
            closes = would_close & (depth > 0)
            depth += np.where(closes, -1, 1)
            ids[:, t] = closes
            labels[:, t] = depth == 0
        return torch.from_numpy(ids), torch.from_numpy(labels)

    def scored(self, ids: Tensor) -> Tensor:
        """After an odd number of brackets, or an opening one, the answer is always no."""
        return (ids == 1) & (torch.arange(ids.shape[1]) % 2 == 1)


class Addition(Task):
    """`a+b=` and then the sum, lowest digits first. From the `=` on, the label is the sum's next digit."""

    name = "addition"
    tokens = "0123456789+="
    answers = "0123456789"
    whole_words = True

    def lengths(self, shortest: int, longest: int) -> range:
        """3n + 2, for numbers of n digits."""
        return range(max(5, shortest + (2 - shortest) % 3), longest + 1, 3)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        self.require_lengths(length, length)
        n = (length - 2) // 3
        return self.sums(batch, n, n, rng)

    def sums(self, batch: int, first: int, second: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Words whose two numbers have these many digits. The sum has one more than the longer, which may be 0."""
        n = max(first, second)
        a, b = rng.integers(10, size=(2, batch, n))
        a[:, first:] = b[:, second:] = 0
        columns = np.pad(a + b, ((0, 0), (0, 1)))  # [batch, n + 1], the last for the final carry
        for i in range(n):
            columns[:, i + 1] += columns[:, i] // 10
        total = columns % 10
        plus, equals = (np.full((batch, 1), self.tokens.index(sign)) for sign in "+=")
        ids = np.hstack([a[:, :first], plus, b[:, :second], equals, total[:, :n]])
        labels = np.hstack([np.full((batch, first + second + 1), IGNORE), total])
        return torch.from_numpy(ids), torch.from_numpy(labels)


class UnevenAddition(Addition):
    """Each number has up to n digits, whatever the other has, so no fixed distance finds the digits to add.

    A short sum is followed by zeros, which have no label.
    """

    name = "uneven-addition"
    _GROUP = 4  # words that share their sizes, which makes them faster to draw

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        self.require_lengths(length, length)
        ids, labels = torch.zeros(batch, length, dtype=torch.long), torch.full((batch, length), IGNORE)
        most = (length - 2) // 3
        sizes = rng.integers(1, most, size=(batch, 2), endpoint=True)
        sizes[0] = most  # so that some word has the length that was asked for
        groups = zip(ids.split(self._GROUP), labels.split(self._GROUP), sizes, strict=False)
        for own_ids, own_labels, (first, second) in groups:
            words, answers = self.sums(len(own_ids), first, second, rng)
            own_ids[:, : words.shape[1]], own_labels[:, : words.shape[1]] = words, answers
        return ids, labels
