"""The CPU kernels of `lrnn_kernels.dense.mlp`. A task is a run of tokens.

    n = rms_norm(x)        z = n W1^T + b1        y = gelu(z) W2^T + b2

A block of tokens meets the hidden units a strip at a time, so that all but x, y and the saved z stays in cache.
"""

import math

from torch import Tensor

from ..buffers import new
from . import products, rows
from .launch import Pointer, Vec, inline, launch
from .matrices import called
from .products import BLOCK, PANEL, Panel, add_rows, kept_if, matrix, multiply, tokens_per_task, transposed
from .rows import clear, gradients, normalize
from .simd import absent, copysign, exp, load, prefetch, shift, splat, store, width

STRIP = 128  # hidden units
_AHEAD = 512  # numbers


@inline
def _normal(like: Pointer, z: Vec) -> tuple[Vec, Vec]:
    """The normal distribution function, to 1e-7 by Abramowitz and Stegun's 7.1.26, and the density."""
    bell = exp(-0.5 * z * z)
    t = 1 / (1 + (0.3275911 / math.sqrt(2)) * copysign(z, splat(like, 1)))
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    return 0.5 + 0.5 * copysign(1 - series * bell, z), bell * (1 / math.sqrt(2 * math.pi))


@called
def _gelu(h: Pointer, saved: Pointer, count: int) -> None:
    """h from z to gelu(z), in place."""
    for i in range(0, count, width(h)):
        z = load(h, i, count - i)
        if not absent(saved):
            prefetch(saved, i + _AHEAD)
            store(saved, i, count - i, z)
        store(h, i, count - i, z * _normal(h, z)[0])


@called
def _gelu_backward(saved: Pointer, h: Pointer, dh: Pointer, count: int) -> None:
    """h again, and dh to dz in place."""
    for i in range(0, count, width(h)):
        prefetch(saved, i + _AHEAD)
        z = load(saved, i, count - i)
        below, density = _normal(h, z)
        store(h, i, count - i, z * below)
        store(dh, i, count - i, load(dh, i, count - i) * (below + z * density))


def _forward(
    task: int, scratch: Pointer, x: Pointer, scales: Pointer, w1: Pointer, b1: Pointer, w2: Pointer, b2: Pointer,
    options: Pointer, y: Pointer, z: Pointer, tokens: int, D: int, hidden: int, widest: int,
) -> None:  # fmt: skip
    panel, factors, h = Panel(scratch, widest), shift(scratch, PANEL), shift(scratch, PANEL + BLOCK)
    n = shift(h, BLOCK * STRIP)
    first = task * BLOCK
    count, Y = min(BLOCK, tokens - first), matrix(y, first * D, D)
    normalize(shift(x, first * D), scales, options[0], options[1], n, factors, count, D)
    for j in range(0, hidden, STRIP):
        units = min(STRIP, hidden - j)
        H, W1, W2 = matrix(h, 0, units), matrix(w1, j * D, D), matrix(w2, j, hidden)
        multiply(panel, H, matrix(b1, j, 0), matrix(n, 0, D), transposed(W1), count, D, units)
        _gelu(h, matrix(z, first * hidden + j * count, units).data, count * units)
        multiply(panel, Y, Y if j else matrix(b2, 0, 0), H, transposed(W2), count, units, D)


def _backward(
    task: int, scratch: Pointer, x: Pointer, scales: Pointer, w1: Pointer, w2: Pointer, options: Pointer, z: Pointer,
    dy: Pointer, dx: Pointer, sums: Pointer, tokens: int, per_task: int, D: int, hidden: int, widest: int,
) -> None:  # fmt: skip
    panel, factors, h = Panel(scratch, widest), shift(scratch, PANEL), shift(scratch, PANEL + BLOCK)
    dh, n = shift(h, BLOCK * STRIP), shift(h, 2 * BLOCK * STRIP)
    dscales = shift(sums, task * (2 * D * hidden + 2 * D + hidden))  # and the other weights, in the arguments' order
    dw1 = shift(dscales, D)
    db1 = shift(dw1, hidden * D)
    dw2 = shift(db1, hidden)
    db2 = shift(dw2, D * hidden)
    clear(dscales, D)
    begin, end = task * per_task, min((task + 1) * per_task, tokens)
    for first in range(begin, end, BLOCK):
        count, later = min(BLOCK, end - first), first > begin
        dY, dN = matrix(dy, first * D, D), matrix(dx, first * D, D)
        normalize(shift(x, first * D), scales, options[0], options[1], n, factors, count, D)
        add_rows(db2, later, dY, count, D)
        for j in range(0, hidden, STRIP):
            units = min(STRIP, hidden - j)
            H, dH = matrix(h, 0, units), matrix(dh, 0, units)
            dW1, dW2 = matrix(dw1, j * D, D), matrix(dw2, j, hidden)
            multiply(panel, dH, kept_if(False, dH), dY, matrix(w2, j, hidden), count, D, units)
            _gelu_backward(shift(z, first * hidden + j * count), h, dh, count * units)
            multiply(panel, dW2, kept_if(later, dW2), transposed(dY), H, D, count, units)
            add_rows(shift(db1, j), later, dH, count, units)
            multiply(panel, dW1, kept_if(later, dW1), transposed(dH), matrix(n, 0, D), units, count, D)
            multiply(panel, dN, kept_if(j > 0, dN), dH, matrix(w1, j * D, D), count, units, D)
        gradients(shift(x, first * D), scales, options[0], factors, dN.data, dN.data, dscales, count, D)


def _scratch(D: int) -> int:
    return PANEL + BLOCK * (1 + 2 * STRIP + D)


def forward(x: Tensor, weights: list[Tensor], eps: float, save: bool) -> tuple[Tensor, Tensor | None]:
    """y and, if `save`, z in the order in which it was made. The weights are the norm's, W1, b1, W2 and b2."""
    hidden, D = weights[1].shape
    tokens = x.numel() // D
    y = new(x, x.shape)
    z = new(x, (tokens * hidden,)) if save else None
    launch(
        _forward, x, *weights, rows.numbers(1 / D, eps), y, z, tokens, D, hidden, products.WIDEST,
        tasks=math.ceil(tokens / BLOCK), cost=BLOCK * D * hidden, scratch=_scratch(D),
    )  # fmt: skip
    return y, z


def backward(x: Tensor, weights: list[Tensor], eps: float, z: Tensor, dy: Tensor) -> list[Tensor]:
    """The gradients of x and of the weights."""
    scales, w1, _, w2, _ = weights
    hidden, D = w1.shape
    tokens, sizes = x.numel() // D, [weight.numel() for weight in weights]
    per_task = tokens_per_task(tokens, D, hidden)
    tasks = math.ceil(tokens / per_task)
    dx, sums = new(x, x.shape), new(x, (tasks, sum(sizes)))
    launch(
        _backward, x, scales, w1, w2, rows.numbers(1 / D, eps), z, dy, dx, sums, tokens, per_task, D, hidden,
        products.WIDEST, tasks=tasks, cost=per_task * D * hidden, scratch=_scratch(D),
    )  # fmt: skip
    dscales, dw1, db1, dw2, db2 = sums.sum(0).split_with_sizes(sizes)
    return [dx, dscales, dw1.view(hidden, D), db1, dw2.view(D, hidden), db2]
