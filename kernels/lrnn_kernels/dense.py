"""A layer's matrix products on a CPU, fused with what stands around them.

At these widths a product is quick, and a step's time goes to the passes over memory and the Python between products.
The kernels also run at the same speed whoever made the processor. MKL, behind torch's own product, leaves the widest
vectors unused unless that was Intel.
"""

import functools
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from . import normalize
from .convolve import taps
from .eager import fusable, kernel_can_differentiate, plain_gradients
from .fused import refuse_other_derivatives

FEWEST_TOKENS = 256  # with fewer, copying the weights into panels costs more than fusing saves
NARROWEST, WIDEST = 32, 1024  # of the weights' sides; beyond these, torch's product is the better one
FEWEST_SEQUENCES, LONGEST = 4, 512  # where a thread takes whole sequences, and each must stay in its cache
LARGEST_HEAD = 64
MOST_TAPS = 4


@functools.cache
def has_wide_vectors() -> bool:
    """AVX2 or AVX-512. Elsewhere these kernels are right, but have not been shown to beat torch's product."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


@functools.cache
def mkl_is_held_back() -> bool:
    info = Path("/proc/cpuinfo")
    maker = info.read_text(encoding="utf-8", errors="replace") if info.exists() else platform.processor()
    return torch.backends.mkl.is_available() and "AuthenticAMD" in maker


def _suits(name: str, backend: str, x: Tensor, weights: Sequence[Tensor], *others: Tensor | None) -> bool:
    """Whether the kernels can, and should, multiply x [..., width] with these matrices."""
    return (
        fusable(name, backend, x, *weights, *others)
        and has_wide_vectors()
        and not torch.is_autocast_enabled("cpu")
        and x.ndim > 0
        and x.numel() >= FEWEST_TOKENS * x.shape[-1]
        and all(
            weight.ndim == 2 and min(weight.shape) >= NARROWEST and max(weight.shape) <= WIDEST for weight in weights
        )
    )


def _has_short_sequences(x: Tensor) -> bool:
    return x.ndim == 3 and x.shape[0] >= FEWEST_SEQUENCES and x.shape[1] <= LONGEST


def _contiguous(*tensors: Tensor | None) -> list[Any]:
    return [None if x is None else x.contiguous() for x in tensors]


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, backend: str = "auto") -> Tensor:
    """`F.linear`. With nothing to fuse, the kernel is used only where MKL is slow."""
    fuse = (
        not torch.compiler.is_compiling()
        and mkl_is_held_back()
        and _suits("linear", backend, x, [weight], bias)
        and x.shape[-1] == weight.shape[1]
        and (bias is None or bias.shape == weight.shape[:1])
    )
    return _Linear.apply(*_contiguous(x, weight, bias)) if fuse else F.linear(x, weight, bias)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        from .native import linear as kernels

        ctx.save_for_backward(x, weight, bias)
        return kernels.forward(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        from .native import linear as kernels

        x, weight, bias = ctx.saved_tensors
        if kernel_can_differentiate(dy):
            return kernels.backward(x, weight, dy.contiguous(), ctx.needs_input_grad)
        return tuple(plain_gradients(F.linear, [x, weight, bias], dy))


def plain_mlp(x: Tensor, scales: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, eps: float) -> Tensor:
    return F.linear(F.gelu(F.linear(normalize.plain(x, scales, 1 / len(scales), eps), w1, b1)), w2, b2)


def mlp(
    x: Tensor, scales: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, eps: float, backend: str = "auto"
) -> Tensor | None:
    """`plain_mlp` in one kernel, or None where the caller should run its parts."""
    if not _suits("mlp", backend, x, [w1, w2], scales, b1, b2):
        return None
    D, hidden = x.shape[-1], len(w1)
    shapes = [None if weight is None else weight.shape for weight in (scales, w1, b1, w2, b2)]
    if shapes != [(D,), (hidden, D), (hidden,), (D, hidden), (D,)]:
        return None
    return _MLP.apply(eps, torch.is_grad_enabled(), *_contiguous(x, scales, w1, b1, w2, b2))


class _MLP(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, eps: float, save: bool, x: Tensor, *weights: Tensor) -> Tensor:
        from .native import mlp as kernels

        y, z = kernels.forward(x, list(weights), eps, save)
        ctx.save_for_backward(x, z, *weights)
        ctx.eps = eps
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        from .native import mlp as kernels

        x, z, *weights = ctx.saved_tensors
        if kernel_can_differentiate(dy):
            return None, None, *kernels.backward(x, weights, ctx.eps, z, dy.contiguous())
        return None, None, *plain_gradients(functools.partial(plain_mlp, eps=ctx.eps), [x, *weights], dy)


def plain_convolved(x: Tensor, weight: Tensor, window: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
    """A projection of x [B, T, width] after its causal convolution and SiLU, and before them. Both are [B, T, C]."""
    projected = F.linear(x, weight)
    return F.silu(taps(F.pad(projected, (0, 0, len(window) - 1, 0)), window, bias)), projected


def convolved(
    x: Tensor, weight: Tensor, window: Tensor, bias: Tensor | None, backend: str = "auto"
) -> tuple[Tensor, Tensor] | None:
    """`plain_convolved` in one kernel, or None where the caller should run its parts."""
    fuse = (
        _suits("convolved", backend, x, [weight], window, bias)
        and _has_short_sequences(x)
        and weight.shape[1] == x.shape[2]
        and window.shape[1:] == weight.shape[:1]
        and len(window) <= MOST_TAPS
        and (bias is None or bias.shape == weight.shape[:1])
    )
    return _Convolved.apply(*_contiguous(x, weight, window, bias)) if fuse else None


class _Convolved(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, window: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        from .native import convolved as kernels

        y, projected = kernels.forward(x, weight, window, bias)
        ctx.save_for_backward(x, weight, window, bias, projected)
        ctx.set_materialize_grads(False)
        return y, projected

    @staticmethod
    def backward(ctx: Any, dy: Tensor | None, d_projected: Tensor | None) -> tuple[Tensor | None, ...]:
        from .native import convolved as kernels

        x, weight, window, bias, projected = ctx.saved_tensors
        # The projection has a gradient of its own only where a later piece of the sequence went on from it.
        if dy is not None and d_projected is None and kernel_can_differentiate(dy):
            return kernels.backward(x, weight, window, bias, projected, dy.contiguous())
        d_outputs = tuple(torch.zeros_like(projected) if d is None else d for d in (dy, d_projected))
        return tuple(plain_gradients(plain_convolved, [x, weight, window, bias], d_outputs))


class DeltaWeights(NamedTuple):
    """Of a DeltaProduct layer with no decay: n factors, and H heads of size K."""

    q: Tensor  # [H * K, width]
    k: Tensor  # [n * H * K, width]
    v: Tensor  # [n * H * K, width]
    beta: Tensor  # [n * H, width]
    beta_bias: Tensor  # [n * H]
    norm: Tensor  # [K]
    out: Tensor  # [width, H * K]
    q_taps: Tensor | None = None  # [size, H * K], and so on; all three or none
    k_taps: Tensor | None = None
    v_taps: Tensor | None = None


class DeltaOptions(NamedTuple):
    shape: tuple[int, int, int]  # n, H, K
    largest_beta: float
    saturating: bool
    eps: float  # of the norm


def delta_layer(x: Tensor, weights: DeltaWeights, options: DeltaOptions, backend: str = "auto") -> Tensor | None:
    """All of `lrnn_core.models.DeltaProduct` in one kernel, or None where the caller should run its parts."""
    n, H, K = options.shape
    fuse = (
        backend in ("auto", "cpu")
        and _suits("delta_rule", backend, x, weights[:3], *weights[3:])
        and _has_short_sequences(x)
        and K <= LARGEST_HEAD
    )
    if not fuse:
        return None
    D, C = x.shape[2], H * K
    size = 0 if weights.q_taps is None else len(weights.q_taps)
    windows = [(size, C), (size, n * C), (size, n * C)] if size else [None] * 3
    shapes = [None if weight is None else weight.shape for weight in weights]
    if size > MOST_TAPS or shapes != [(C, D), (n * C, D), (n * C, D), (n * H, D), (n * H,), (K,), (D, C), *windows]:
        return None
    return _DeltaLayer.apply(options, torch.is_grad_enabled(), *_contiguous(x, *weights))


class _DeltaLayer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: DeltaOptions, save: bool, x: Tensor, *weights: Tensor | None) -> Tensor:
        from .delta_rule import cpu_layer as kernels

        y, tape = kernels.forward(x, weights, *options, save)
        ctx.save_for_backward(x, tape, *weights)
        ctx.options = options
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        from .delta_rule import cpu_layer as kernels

        refuse_other_derivatives(dy)
        x, tape, *weights = ctx.saved_tensors
        options: DeltaOptions = ctx.options
        return None, None, *kernels.backward(x, weights, *options, tape, dy.contiguous())
