"""Every CPU kernel against plain PyTorch in float64. `health` runs this in a process that may crash."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import dense, ops
from ..convolve import silu_taps
from ..dispatch import OPERATORS
from ..normalize import normalize
from ..probe import TOLERANCE, discrepancy
from ..samples import differentiate, relative_error

_HEADS = (19, 128)  # a vector and a part of one; and large enough for chunks
_B, _T, _H, _K = 5, 53, 2, 19  # just large enough for `dense` to use its kernels
_D = _H * _K
_EPS = 1e-6


def errors() -> Iterator[tuple[str, float]]:
    for operator in OPERATORS:
        for head in _HEADS if operator == "delta_rule" else _HEADS[:1]:
            yield operator, discrepancy(operator, "cpu", torch.device("cpu"), head, steps=64)

    square, vector, window = (_D, _D), (_D,), (4, _D)
    yield "normalize", _error(_normalize, functools.partial(_normalize, backend="torch"), vector)
    yield "convolve", _error(_convolve, functools.partial(_convolve, backend="torch"), window)
    if not dense.has_wide_vectors():  # the other kernels are then never used
        return
    yield "linear", _error(dense.linear, F.linear, square, vector)
    mlp, plain_mlp = functools.partial(dense.mlp, eps=_EPS), functools.partial(dense.plain_mlp, eps=_EPS)
    yield "mlp", _error(mlp, plain_mlp, vector, square, vector, square, vector)
    yield "convolved", _error(_first(dense.convolved), _first(dense.plain_convolved), square, window, vector)
    delta_weights = [square, square, square, (_H, _D), (_H,), (_K,), square, window, window, window]
    yield "delta_layer", _error(_delta_layer, _plain_delta_layer, *delta_weights)


def _error(fused: Callable[..., Any], plain: Callable[..., Tensor], *shapes: tuple[int, ...]) -> float:
    """Of the output and all gradients, for functions of x [B, T, D] and of weights with these shapes."""
    generator = torch.Generator().manual_seed(0)
    inputs = {"x": torch.randn(_B, _T, _D, generator=generator)}
    for index, shape in enumerate(shapes):
        inputs[f"weight{index}"] = torch.randn(shape, generator=generator) * _D**-0.5
    exact = differentiate(lambda **named: (plain(*named.values()),), inputs, double=True)
    return relative_error(differentiate(lambda **named: (fused(*named.values()),), inputs), exact)


def _first(function: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda *inputs: function(*inputs)[0]


def _normalize(x: Tensor, scales: Tensor, backend: str = "auto") -> Tensor:
    return normalize(x, scales, 1.0, _EPS, backend)


def _convolve(x: Tensor, window: Tensor, backend: str = "auto") -> Tensor:
    return silu_taps(x, window, None, backend)


def _delta_layer(x: Tensor, *weights: Tensor) -> Tensor | None:
    options = dense.DeltaOptions((1, _H, _K), largest_beta=2.0, saturating=False, eps=_EPS)
    return dense.delta_layer(x, dense.DeltaWeights(*weights), options)


def _plain_delta_layer(x: Tensor, *weights: Tensor) -> Tensor:
    wq, wk, wv, wbeta, beta_bias, scales, wout, *windows = weights
    q, k, v = (
        dense.plain_convolved(x, weight, window, None)[0].unflatten(-1, (_H, _K))
        for weight, window in zip((wq, wk, wv), windows, strict=True)
    )
    beta = 2 * F.linear(x, wbeta, beta_bias).sigmoid()
    o, _ = ops.delta_rule(F.normalize(q, dim=-1), F.normalize(k, dim=-1), v, beta, backend="reference")
    return F.linear(F.rms_norm(o, [_K], scales, _EPS).flatten(2), wout)


if __name__ == "__main__":
    for name, error in errors():
        if error > TOLERANCE:
            sys.exit(f"{name} differs from float64 by {error:.1e}")
