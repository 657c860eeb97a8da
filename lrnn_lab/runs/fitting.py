"""Training for an experiment that does its own scoring, or has its own loss."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

import lrnn_core
from lrnn_core import Run
from lrnn_core.loop import optimise
from lrnn_core.optimizers import make_optimizer
from lrnn_core.settings import Model, Settings
from lrnn_core.tasks import Task


def trained(task: Task | str, model: Model, seed: int, **options: Any) -> Run:
    """`train` on the CPU, with only a brief test, for an experiment that does its own scoring."""
    longest = options["max_length"]
    test = {"test_words": 16, "test_min_length": longest, "test_max_length": longest}
    run = lrnn_core.train(task, model, seed=seed, device="cpu", on_interrupt="raise", **test, **options)
    if "test_error" in run.record:
        raise RuntimeError(f"the test failed: {run.record['test_error']}")
    return run


def fit(module: nn.Module, loss: Callable[[int], Tensor], settings: Settings) -> None:
    """Minimise `loss(step)` over the module's weights, with the optimiser and schedule that `train` would use."""

    def backward(step: int) -> Tensor:
        value = loss(step)
        value.backward()
        return value

    for _ in optimise(module, make_optimizer(module, settings), settings, backward):
        pass
