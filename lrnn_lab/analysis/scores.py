"""Scores of a trained model: far along a word, and with some of its heads removed."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from lrnn_core.evaluation import stream
from lrnn_core.tasks import IGNORE, Task


@torch.no_grad()
def late_accuracy(model: Any, task: Task, length: int, words: int = 256, split: str = "test") -> float:
    """The share of right answers in the last quarter of words of this length, so that easy early ones cannot help.

    Only the positions in `task.scored(ids)` count.
    """
    ids, labels = task.sample(words, length, stream(split))
    late = torch.arange(length) >= length * 3 // 4
    counts = late & (labels != IGNORE) & task.scored(ids)
    answers = torch.cat([model(part).argmax(-1).cpu() for part in ids.split(32)])
    return (answers == labels)[counts].double().mean().item()


@contextlib.contextmanager
def without_heads(layer: Any, heads: Iterable[int]) -> Iterator[None]:
    """Inside the block, these heads of a DeltaNet or DeltaProduct layer output zero."""
    removed = torch.tensor(list(heads), dtype=torch.long)
    with layer.norm.register_forward_hook(lambda _, __, o: o.index_fill(2, removed.to(o.device), 0)):
        yield
