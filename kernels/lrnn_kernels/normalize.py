"""RMS and unit-length normalisation in one pass.

On a CPU, PyTorch builds these from a dozen small operations, which together cost more than the recurrence.
"""

from typing import Any

import torch
from torch import Tensor

from .checks import widened
from .eager import fusable, kernel_can_differentiate, plain_gradients

UNIT_EPS = 1e-12
"""The guard against zero in a unit vector. It is far below rounding, so a key's length, and a reflection, is exact."""


def plain(x: Tensor, weight: Tensor | None, share: float, eps: float) -> Tensor:
    wide = x.to(widened(x.dtype))
    y = wide * torch.rsqrt(share * (wide * wide).sum(-1, keepdim=True) + eps)
    return (y if weight is None else y * weight).to(x.dtype)


def normalize(x: Tensor, weight: Tensor | None, share: float, eps: float, backend: str = "auto") -> Tensor:
    """weight * x / sqrt(share * sum(x^2) + eps), along the last axis; fused, unless `backend` is plain.

    `share` is 1 / width for a root mean square, and 1 for a length.
    """
    if fusable("normalize", backend, x, weight) and x.ndim > 0 and (weight is None or weight.shape == x.shape[-1:]):
        return _Normalize.apply(x.contiguous(), None if weight is None else weight.contiguous(), share, eps)
    return plain(x, weight, share, eps)


class _Normalize(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, share: float, eps: float) -> Tensor:
        from .native import rows

        y, factors = rows.forward(x, weight, share, eps)
        ctx.save_for_backward(x, weight, factors)
        ctx.share, ctx.eps = share, eps
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        from .native import rows

        x, weight, factors = ctx.saved_tensors
        if kernel_can_differentiate(dy):
            return *rows.backward(x, weight, factors, dy.contiguous(), ctx.share), None, None
        return *plain_gradients(lambda x, weight: plain(x, weight, ctx.share, ctx.eps), [x, weight], dy), None, None
