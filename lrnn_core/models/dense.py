"""The linear maps of a layer. On a CPU they run fused with their neighbours, by `lrnn_kernels.dense`.

A fused call reads its modules' weights and never calls them. So it is made only if calling them would do nothing else.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as torch_module

from lrnn_kernels import dense, tracing
from lrnn_kernels.dispatch import PLAIN

from .base import ShortConvolution
from .norms import RMSNorm


class Linear(nn.Linear):
    """`torch.nn.Linear`, on a kernel of ours where torch's product is slow."""

    def __init__(self, *args: Any, backend: str = "auto", **options: Any) -> None:
        super().__init__(*args, **options)
        self.backend = backend

    def forward(self, x: Tensor) -> Tensor:
        return dense.linear(x, self.weight, self.bias, self.backend)


def can_bypass(modules: Sequence[nn.Module], kinds: Sequence[type]) -> bool:
    """Whether the modules are just of these kinds, with no hook, no patched `forward` and no plain back end."""
    if torch.compiler.is_compiling() or [type(module) for module in modules] != list(kinds):
        return False
    for hooks in ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"):
        if getattr(torch_module, f"_global{hooks}") or any(getattr(module, hooks) for module in modules):
            return False
    return not any("forward" in vars(module) or vars(module).get("backend") in PLAIN for module in modules)


@tracing.not_scriptable
class MLP(nn.Sequential):
    """A `torch.nn.Sequential` that runs RMSNorm, Linear, GELU and Linear as one kernel."""

    def forward(self, x: Tensor) -> Tensor:
        parts: list[Any] = list(self)
        if can_bypass(parts, [RMSNorm, Linear, nn.GELU, Linear]) and parts[2].approximate == "none":
            norm, up, _, down = parts
            if (y := dense.mlp(x, norm.weight, up.weight, up.bias, down.weight, down.bias, norm.eps)) is not None:
                return y
        return super().forward(x)


def convolved(x: Tensor, projection: Any, convolution: Any, history: Tensor | None) -> tuple[Tensor, Tensor]:
    """`convolution(projection(x), history, silu=True)`."""
    fuse = history is None and can_bypass([projection, convolution], [Linear, ShortConvolution])
    if fuse and projection.bias is None:
        results = dense.convolved(x, projection.weight, convolution.weight, convolution.bias)
        if results is not None:
            y, projected = results
            missing = len(convolution.weight) - 1 - x.shape[1]  # a negative padding cuts
            return y, nn.functional.pad(projected, (0, 0, missing, 0))
    return convolution(projection(x), history, silu=True)
