"""Multi-query associative recall, or MQAR (Arora et al., 2023): the control that needs memory, and no tracking."""

import numpy as np
import torch
from torch import Tensor

from .base import IGNORE, Task

KEYS = 128
VALUES = 64
_TOKENS_A_PAIR = 3  # its key, its value, and its key again


class MQAR(Task):
    """A word lists pairs of a key and a value, and then asks for each key once, in a random order.

    The original has thousands of keys and values, and random tokens between its questions.

    >>> MQAR().solve("k7 v1 k2 v40 k2 k7")
    'v1'
    """

    name = "mqar"
    kind = "recall"
    whole_words = True
    answers = [f"v{value}" for value in range(VALUES)]
    tokens = [*(f"k{key}" for key in range(KEYS)), *answers]

    def lengths(self, shortest: int, longest: int) -> range:
        first = max(1, -(-shortest // _TOKENS_A_PAIR)) * _TOKENS_A_PAIR
        return range(first, min(longest, _TOKENS_A_PAIR * KEYS) + 1, _TOKENS_A_PAIR)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        self.require_lengths(length, length)
        pairs = length // _TOKENS_A_PAIR
        keys = rng.random((batch, KEYS)).argsort()[:, :pairs]  # all different
        values = rng.integers(VALUES, size=(batch, pairs))
        order = rng.random((batch, pairs)).argsort()
        listed = np.stack([keys, KEYS + values], axis=-1).reshape(batch, 2 * pairs)
        ids = np.concatenate([listed, np.take_along_axis(keys, order, axis=1)], axis=1)
        labels = np.concatenate([np.full_like(listed, IGNORE), np.take_along_axis(values, order, axis=1)], axis=1)
        return torch.from_numpy(ids), torch.from_numpy(labels)

    def split(self, text: str) -> list[str]:
        return text.lower().replace(",", " ").split()

    def solve(self, text: str) -> str:
        """The value that followed the last key of a typed word."""
        ids = self.encode(text)
        stored = {key: value for key, value in zip(ids, ids[1:], strict=False) if key < KEYS <= value}
        if not ids or ids[-1] not in stored:
            raise ValueError("a word must end with a key that has been given a value, as in 'k7 v1 k2 v40 k7'")
        return self.tokens[stored[ids[-1]]]
