"""What the later chapters' experiments share: a bare training loop, a score far along a word, and removing heads."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

import lrnn_core
from lrnn_core import Run
from lrnn_core.evaluation import stream
from lrnn_core.loop import optimise
from lrnn_core.optimizers import make_optimizer
from lrnn_core.settings import Model, Settings
from lrnn_core.tasks import IGNORE, Task


def finished(run: Run) -> Run:
    """`train` returns a run that was interrupted or whose test failed; an experiment must stop there."""
    if "test_error" in run.record:
        raise RuntimeError(f"the test failed: {run.record['test_error']}")
    if run.record["status"] != "finished":
        raise KeyboardInterrupt
    return run


def trained(task: Task | str, model: Model, seed: int, **options: Any) -> Run:
    """`train` on the CPU, with only a brief test, for an experiment that does its own scoring."""
    longest = options["max_length"]
    test = {"test_words": 16, "test_min_length": longest, "test_max_length": longest}
    run = lrnn_core.train(task, model, seed=seed, device="cpu", **test, **options)
    return finished(run)


def fit(module: nn.Module, loss: Callable[[int], Tensor], settings: Settings) -> None:
    """Minimise `loss(step)` over the module's weights, with the optimiser and schedule that `train` would use."""

    def backward(step: int) -> Tensor:
        value = loss(step)
        value.backward()
        return value

    for _ in optimise(module, make_optimizer(module, settings), settings, backward):
        pass


@torch.no_grad()
def late_accuracy(model: Any, task: Task, length: int, words: int = 256, split: str = "test") -> float:
    """The share of right answers in the last quarter of words of this length, so that easy early ones cannot help.

    A task may have a method `scored(ids)`, a mask of the positions that count.
    """
    ids, labels = task.sample(words, length, stream(split))
    counts = (labels != IGNORE) & (torch.arange(length) >= length * 3 // 4)
    if hasattr(task, "scored"):
        counts &= task.scored(ids)
    answers = torch.cat([model(part).argmax(-1).cpu() for part in ids.split(32)])
    return (answers == labels)[counts].double().mean().item()


@contextlib.contextmanager
def without_heads(layer: Any, heads: Iterable[int]) -> Iterator[None]:
    """Inside the block, these heads of a DeltaNet or DeltaProduct layer output zero."""
    removed = torch.tensor(list(heads), dtype=torch.long)
    with layer.norm.register_forward_hook(lambda _, __, o: o.index_fill(2, removed.to(o.device), 0)):
        yield
