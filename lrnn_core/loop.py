"""The optimisation loop, for tasks, language models and anything else with a loss."""

import contextlib
import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from lrnn_kernels import cores

from .optimizers import can_fuse, learning_rate
from .settings import Settings


class Diverged(FloatingPointError):
    """The loss or its gradient stopped being finite."""


def optimise(
    module: nn.Module,
    optimizer: torch.optim.Optimizer,
    settings: Settings,
    backward: Callable[[int], Tensor],
    *,
    done: int = 0,
    within: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
) -> Iterator[tuple[int, float]]:
    """Take the steps after the first `done`, and yield each one's number and loss once the weights have moved.

    Args:
        backward: From the step's number to its loss, leaving the gradient in the module.
        within: Gives a context for each step.
    """
    parameters = list(module.parameters())
    foreach = can_fuse(module)
    with cores.shared():
        for step in range(done + 1, settings.steps + 1):
            with within():
                optimizer.zero_grad()
                loss = backward(step).item()
                norm = _clip(parameters, settings.clip, foreach)
                if not math.isfinite(loss + norm):
                    raise Diverged(
                        f"training diverged at step {step}: loss {loss:.3g}, gradient norm {norm:.3g}. "
                        f"Try a learning_rate below {settings.learning_rate:g}."
                    )
                for group in optimizer.param_groups:
                    group["lr"] = learning_rate(settings, step) * group.get("lr_scale", 1)
                optimizer.step()
            yield step, loss


def _clip(parameters: list[nn.Parameter], largest: float, foreach: bool) -> float:
    """The gradient's norm, after which the gradient is scaled down to `largest`, unless that is 0."""
    norm = nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None], foreach=foreach)
    if 0 < largest < norm.item():
        nn.utils.clip_grads_with_norm_(parameters, largest, norm, foreach=foreach)
    return norm.item()
