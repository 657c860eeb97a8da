"""RMS and unit-length normalisation in one pass.

On a CPU, PyTorch builds these from a dozen small operations, which together cost more than the recurrence.
"""

from typing import Any

import torch
from torch import Tensor

from .checks import widened
from .dispatch import PLAIN, obstacle
from .tracing import is_batched, is_eager


def plain(x: Tensor, weight: Tensor | None, share: float, eps: float) -> Tensor:
    wide = x.to(widened(x.dtype))
    y = wide * torch.rsqrt(share * (wide * wide).sum(-1, keepdim=True) + eps)
    return (y if weight is None else y * weight).to(x.dtype)


def normalize(x: Tensor, weight: Tensor | None, share: float, eps: float, backend: str = "auto") -> Tensor:
    """weight * x / sqrt(share * sum(x^2) + eps), along the last axis; fused, unless `backend` is plain."""
    fusable = (
        backend not in PLAIN
        and is_eager(x, weight)
        and x.dtype == torch.float32
        and x.ndim > 0
        and x.numel() > 0
        and (weight is None or (weight.dtype, weight.device, weight.shape) == (x.dtype, x.device, x.shape[-1:]))
        and not obstacle("normalize", "cpu", x.device, x.dtype, 1)
    )
    if not fusable:
        return plain(x, weight, share, eps)
    return _Normalize.apply(x.contiguous(), None if weight is None else weight.contiguous(), share, eps)


class _Normalize(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, share: float, eps: float) -> Tensor:
        from .native import rows

        ctx.save_for_backward(x, weight)
        ctx.options = share, eps
        return rows.forward(x, weight, share, eps)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        from .native import rows

        x, weight = ctx.saved_tensors
        if (
            torch.is_grad_enabled() or not is_eager(dy) or is_batched(dy)
        ):  # the kernel gives plain first derivatives only
            inputs = (x,) if weight is None else (x, weight)
            _, pullback = torch.func.vjp(lambda x, w=None: plain(x, w, *ctx.options), *inputs)[:2]
            return (*pullback(dy), None, None, None)[:4]
        return *rows.backward(x, weight, dy.contiguous(), *ctx.options), None, None
