"""Small tasks that each isolate one kind of memory."""

import numpy as np
import torch
from torch import Tensor

from lrnn_core import make_task
from lrnn_core.tasks import IGNORE, Task


def _tensors(ids: np.ndarray, labels: np.ndarray) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(ids), torch.from_numpy(labels)


class OnesMod3(Task):
    """How many ones so far, mod 3?"""

    name, tokens, answers, empty_label = "ones-mod-3", "01", "012", 0

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids = rng.integers(2, size=(batch, length))
        return _tensors(ids, ids.cumsum(1) % 3)


class Balanced(Task):
    """Is every bracket so far matched? Words close a little more often than they open, and never too often."""

    name, tokens, answers, empty_label = "balanced", "()", ("no", "yes"), 1

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, depths = np.zeros((2, batch, length), dtype=np.int64)
        depth = np.zeros(batch, dtype=np.int64)
        for t, close in enumerate(rng.random((length, batch)) < 0.6):
            ids[:, t] = close & (depth > 0)
            depths[:, t] = depth = depth + 1 - 2 * ids[:, t]
        return _tensors(ids, (depths == 0).astype(np.int64))

    def scored(self, ids: Tensor) -> Tensor:
        """After an odd number of brackets, or an opening one, the answer is always no."""
        return (ids == 1) & (torch.arange(ids.shape[1]) % 2 == 1)


class Addition(Task):
    """`a+b=` and then the sum, lowest digits first. From the `=` on, the label is the sum's next digit."""

    name, tokens, answers, whole_words = "addition", "0123456789+=", "0123456789", True

    def lengths(self, shortest: int, longest: int) -> range:
        """3n + 2, for numbers of n digits."""
        return range(max(5, shortest + (2 - shortest) % 3), longest + 1, 3)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        n = (self.require_lengths(length, length)[0] - 2) // 3
        a, b = rng.integers(10, size=(2, batch, n))
        total = np.pad(a + b, ((0, 0), (0, 1)))
        for i in range(n):
            total[:, i + 1] += total[:, i] // 10
        ids = np.hstack([a, np.full((batch, 1), 10), b, np.full((batch, 1), 11), total[:, :n] % 10])
        return _tensors(ids, np.hstack([np.full((batch, 2 * n + 1), IGNORE), total % 10]))


class Recall(Task):
    """The first half of a word binds different keys to balls, one token each. The rest asks for keys: `k7?`.

    With `swaps`, half of that rest swaps five cups, labelled as in S5-swaps, and a question asks which cup now holds
    the key's ball.
    """

    KEYS, BALLS = 64, 5

    def __init__(self, swaps: bool = False) -> None:
        self.name, self.swaps, self._cups = "recall-swaps" if swaps else "recall", swaps, make_task("S5-swaps")
        bindings = [f"k{key}={ball + 1}" for key in range(self.KEYS) for ball in range(self.BALLS)]
        self.tokens = [*(f"k{key}?" for key in range(self.KEYS)), *bindings, *self._cups.tokens * swaps]
        self.answers = [*"12345", *self._cups.answers * swaps]
        self._where = np.array([[name.index(ball) for ball in "12345"] for name in self._cups.answers])

    def lengths(self, shortest: int, longest: int) -> range:
        return range(max(2, shortest), min(longest, 2 * self.KEYS) + 1)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        bound = self.require_lengths(length, length)[0] // 2
        keys = rng.random((batch, self.KEYS)).argsort()[:, :bound]
        balls, asked = rng.integers(self.BALLS, size=(batch, bound)), rng.integers(bound, size=(batch, length - bound))
        rest, labels = (np.take_along_axis(x, asked, axis=1) for x in (keys, balls))
        if self.swaps:
            moves = rng.random(rest.shape) < 0.5
            swap = rng.integers(len(self._cups.tokens), size=rest.shape) * moves  # token 0 is the identity
            state = self._cups.label(torch.from_numpy(swap)).numpy()
            rest = np.where(moves, self.KEYS * (1 + self.BALLS) + swap, rest)
            labels = np.where(moves, self.BALLS + state, self._where[state, labels])
        ids = np.hstack([self.KEYS + self.BALLS * keys + balls, rest])
        return _tensors(ids, np.hstack([np.full((batch, bound), IGNORE), labels]))

    def scored(self, ids: Tensor) -> Tensor:
        return ids < self.KEYS


class RecallOrParity(Recall):
    """A share of the words in each batch are bits, labelled with their parity."""

    def __init__(self, parity_share: float = 0.5) -> None:
        super().__init__()
        self.name, self.parity_share = "recall-or-parity", parity_share
        self.tokens, self.answers = [*self.tokens, "0", "1"], [*self.answers, "even", "odd"]

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, labels = super().sample(batch, length, rng)
        bits = torch.from_numpy(rng.integers(2, size=(round(self.parity_share * batch), length)))
        ids[: len(bits)], labels[: len(bits)] = len(self.tokens) - 2 + bits, self.BALLS + bits.cumsum(1) % 2
        return ids, labels

    def scored(self, ids: Tensor) -> Tensor:
        return torch.ones_like(ids, dtype=torch.bool)


class Transformed(Task):
    """Bind a key (`k2=y`), ask for one (`k2?`), or exchange two values in everything stored (`x<>y`, `y<>z`).

    The two exchanges do not commute. A question about a key that is not yet bound has no label.
    """

    KEYS, name, answers = 6, "transformed-recall", "xyz"
    tokens = [*(f"k{k}?" for k in range(KEYS)), *(f"k{k}={v}" for k in range(KEYS) for v in "xyz"), "x<>y", "y<>z"]

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        kind = rng.choice(3, size=(batch, length), p=[0.35, 0.25, 0.4])  # ask, bind, exchange
        key, value, which = (rng.integers(n, size=(batch, length)) for n in (self.KEYS, 3, 2))
        exchanges, rows = np.array([[1, 0, 2, 3], [0, 2, 1, 3]]), np.arange(batch)
        stored, labels = np.full((batch, self.KEYS), 3), np.empty((batch, length), dtype=np.int64)  # 3 is "unbound"
        for t in range(length):
            stored = np.where(kind[:, t, None] == 2, exchanges[which[:, t, None], stored], stored)
            labels[:, t] = stored[rows, key[:, t]] = np.where(kind[:, t] == 1, value[:, t], stored[rows, key[:, t]])
        ids = np.choose(kind, [key, self.KEYS + 3 * key + value, 4 * self.KEYS + which])
        return _tensors(ids, np.where((kind == 0) & (labels < 3), labels, IGNORE))
