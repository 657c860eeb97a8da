"""Recall of values that change once stored, and recall mixed with parity or with facts for the distilled models."""

import numpy as np
import torch
from torch import Tensor

from lrnn_core.tasks import IGNORE, Task
from lrnn_lab.chapters.memory.tasks import Recall

_ASK, _BIND, _EXCHANGE = range(3)
_UNBOUND = 3  # after the three values


class Transformed(Task):
    """Bind a key (`k2=y`), ask for one (`k2?`), or exchange two values in everything stored (`x<>y`, `y<>z`).

    The two exchanges do not commute. A question about a key that is not yet bound has no label.
    """

    KEYS = 6
    name = "transformed-recall"
    tokens = [*(f"k{k}?" for k in range(KEYS)), *(f"k{k}={v}" for k in range(KEYS) for v in "xyz"), "x<>y", "y<>z"]
    answers = "xyz"

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        kind = rng.choice([_ASK, _BIND, _EXCHANGE], size=(batch, length), p=[0.35, 0.25, 0.4])
        key = rng.integers(self.KEYS, size=(batch, length))
        value = rng.integers(3, size=(batch, length))
        exchange = rng.integers(2, size=(batch, length))
        ids = np.choose(kind, [key, self.KEYS + 3 * key + value, 4 * self.KEYS + exchange])

        after = np.array([[1, 0, 2, _UNBOUND], [0, 2, 1, _UNBOUND]])  # [exchange, value]
        words = np.arange(batch)
        stored = np.full((batch, self.KEYS), _UNBOUND)
        held = np.empty((batch, length), dtype=np.int64)  # what each token's key holds
        for t in range(length):
            stored = np.where(kind[:, t, None] == _EXCHANGE, after[exchange[:, t, None], stored], stored)
            held[:, t] = np.where(kind[:, t] == _BIND, value[:, t], stored[words, key[:, t]])
            stored[words, key[:, t]] = held[:, t]
        labels = np.where((kind == _ASK) & (held != _UNBOUND), held, IGNORE)
        return torch.from_numpy(ids), torch.from_numpy(labels)


class RecallOrParity(Recall):
    """A share of the words in each batch are bits, labelled with their parity."""

    def __init__(self, parity_share: float = 0.5) -> None:
        super().__init__()
        self.name = "recall-or-parity"
        self.parity_share = parity_share
        self.tokens = [*self.tokens, "0", "1"]
        self.answers = [*self.answers, "even", "odd"]

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, labels = super().sample(batch, length, rng)
        count = round(self.parity_share * batch)
        bits = torch.from_numpy(rng.integers(2, size=(count, length)))
        ids[:count] = self.tokens.index("0") + bits
        labels[:count] = self.answers.index("even") + bits.cumsum(1) % 2
        return ids, labels

    def scored(self, ids: Tensor) -> Tensor:
        """The bits count as well as the questions."""
        return torch.ones_like(ids, dtype=torch.bool)


class RecallOrFacts(Recall):
    """A share of the words in each batch ask for facts: `s7 r3` has a fixed answer, which can only be memorised.

    Args:
        facts: Which of the facts to ask for: "all", or one half of them, "shown" or "withheld".
    """

    SUBJECTS, RELATIONS = 32, 16

    def __init__(self, fact_share: float = 0.5, facts: str = "all") -> None:
        super().__init__()
        self.name = "recall-or-facts"
        self.fact_share = fact_share
        self._first_subject = len(self.tokens)
        self.tokens = [
            *self.tokens,
            *(f"s{i}" for i in range(self.SUBJECTS)),
            *(f"r{i}" for i in range(self.RELATIONS)),
        ]
        table = np.random.default_rng(0)
        self._answer = table.integers(self.BALLS, size=self.SUBJECTS * self.RELATIONS)
        order = table.permutation(len(self._answer))
        self._asked = {"all": order, "shown": order[::2], "withheld": order[1::2]}[facts]

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, labels = super().sample(batch, length, rng)
        count = round(self.fact_share * batch)
        facts = rng.choice(self._asked, size=(count, (length + 1) // 2))
        subjects, relations = np.divmod(facts, self.RELATIONS)
        ids[:count, ::2] = torch.from_numpy(self._first_subject + subjects)
        ids[:count, 1::2] = torch.from_numpy(self._first_subject + self.SUBJECTS + relations[:, : length // 2])
        labels[:count, ::2] = IGNORE
        labels[:count, 1::2] = torch.from_numpy(self._answer[facts[:, : length // 2]])
        return ids, labels

    def scored(self, ids: Tensor) -> Tensor:
        """The facts count as well as the questions."""
        return torch.ones_like(ids, dtype=torch.bool)
