"""What the fused parts of a layer share: norms, convolutions and products.

Unlike the operators, each has a plain form that is quick enough, so it is fused only in an eager float32 call on a
CPU, and any derivative that its kernel lacks comes from the plain form.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .dispatch import PLAIN, obstacle
from .tracing import is_batched, is_eager


def fusable(name: str, backend: str, x: Tensor, *others: Tensor | None) -> bool:
    """Whether a kernel may read these tensors. Their shapes are the caller's to check."""
    if backend in PLAIN or not is_eager(x, *others):
        return False
    for tensor in (x, *others):
        if tensor is not None and not (tensor.is_cpu and tensor.dtype == torch.float32 and _is_dense(tensor)):
            return False
    return not obstacle(name, "cpu", x.device, x.dtype, 1)


def _is_dense(x: Tensor) -> bool:
    return x.layout == torch.strided and not x.is_nested and not x.is_neg() and x.numel() > 0


def kernel_can_differentiate(*gradients: Tensor) -> bool:
    """In a backward pass. The kernels give plain first derivatives only."""
    return not torch.is_grad_enabled() and is_eager(*gradients) and not any(map(is_batched, gradients))


def plain_gradients(plain: Callable[..., Any], inputs: Sequence[Tensor | None], d_outputs: Any) -> list[Tensor | None]:
    """One for each input of `plain`, and None for an input that is None."""

    def with_gaps(present: Sequence[Tensor]) -> list[Tensor | None]:
        remaining = iter(present)
        return [None if x is None else next(remaining) for x in inputs]

    pullback = torch.func.vjp(lambda *present: plain(*with_gaps(present)), *(x for x in inputs if x is not None))[1]
    return with_gaps(pullback(d_outputs))
