"""A short convolution of each channel and the SiLU after it, in one pass."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .eager import fusable, kernel_can_differentiate, plain_gradients


def taps(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """y_t = bias + sum_i weight_i x_{t+i}, from x [B, T + size - 1, C] and weight [size, C]."""
    T = x.shape[1] - len(weight) + 1
    y = x[:, len(weight) - 1 :] * weight[-1]
    y = y if bias is None else y + bias
    for i in range(len(weight) - 1):
        y = torch.addcmul(y, x[:, i : i + T], weight[i])
    return y


def silu_taps(x: Tensor, weight: Tensor, bias: Tensor | None, backend: str = "auto") -> Tensor:
    """SiLU of `taps`. Fused where it can be, unless `backend` is plain."""
    fuse = (
        fusable("convolve", backend, x, weight, bias)
        and (x.ndim, weight.ndim) == (3, 2)
        and x.shape[2:] == weight.shape[1:] == (weight.shape[1:] if bias is None else bias.shape)
        and x.shape[1] >= len(weight)
    )
    if not fuse:
        return F.silu(taps(x, weight, bias))
    bias = x.new_zeros(x.shape[2]) if bias is None else bias
    return _SiluTaps.apply(x.contiguous(), weight.contiguous(), bias.contiguous())


class _SiluTaps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        from .native import taps as kernels

        ctx.save_for_backward(x, weight, bias)
        return kernels.forward(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        from .native import taps as kernels

        x, weight, bias = ctx.saved_tensors
        if kernel_can_differentiate(dy):
            return kernels.backward(x, weight, bias, dy.contiguous())
        return tuple(plain_gradients(lambda *inputs: F.silu(taps(*inputs)), [x, weight, bias], dy))
