"""The CPU kernels of `lrnn_kernels.normalize`, and their parts, which other kernels share. A task is a block of rows.

A row is x / sqrt(share * sum(x^2) + eps), times a weight. The sums of a block come first, so that the roots and the
divisions, which are slow, run a vector at a time.
"""

import functools
import math

import torch
from torch import Tensor

from ..buffers import new
from .launch import Pointer, inline, launch
from .matrices import called
from .simd import absent, halved, load, prefetch, shift, splat, sqrt, store, total, width

_NUMBERS = 4096  # in a block, which is read twice and so should stay in the first-level cache
_BLOCKS = 4  # in a task


@inline
def _find_factors(x: Pointer, factors: Pointer, share: float, eps: float, rows: int, D: int) -> None:
    W = width(x)
    for row in range(rows):
        squares = splat(x, 0)
        for d in range(0, D, W):
            part = load(x, row * D + d, D - d)
            squares += part * part
        factors[row] = total(squares)
    for row in range(0, rows, W):
        store(factors, row, rows - row, 1 / sqrt(share * load(factors, row, rows - row) + eps))


@inline
def scale(x: Pointer, weight: Pointer, factors: Pointer, y: Pointer, rows: int, D: int) -> None:
    for row in range(rows):
        for d in range(0, D, width(x)):
            scaled = factors[row] * load(x, row * D + d, D - d)
            store(y, row * D + d, D - d, scaled if absent(weight) else scaled * load(weight, d, D - d))


@called
def normalize(
    x: Pointer, weight: Pointer, share: float, eps: float, y: Pointer, factors: Pointer, rows: int, D: int
) -> None:
    """y, which may be x, and each row's factor. With a literal size, the compiler drops the loops over a row."""
    if D == 16:
        _find_factors(x, factors, share, eps, rows, 16)
        scale(x, weight, factors, y, rows, 16)
    elif D == 8:
        _find_factors(halved(x), halved(factors), share, eps, rows, 8)
        scale(halved(x), halved(weight), factors, halved(y), rows, 8)
    else:
        _find_factors(x, factors, share, eps, rows, D)
        scale(x, weight, factors, y, rows, D)


@inline
def _pull_back(
    x: Pointer, weight: Pointer, share: float, factors: Pointer, dy: Pointer, dx: Pointer, dweight: Pointer,
    rows: int, D: int,
) -> None:  # fmt: skip
    W = width(x)
    for d in range(0, 0 if absent(weight) else D, W):
        sums = load(dweight, d, D - d)
        for row in range(rows):
            sums += factors[row] * load(dy, row * D + d, D - d) * load(x, row * D + d, D - d)
        store(dweight, d, D - d, sums)
    for row in range(rows):
        factor, along = factors[row], splat(x, 0)
        for d in range(0, D, W):
            scales = splat(x, 1) if absent(weight) else load(weight, d, D - d)
            along += load(x, row * D + d, D - d) * load(dy, row * D + d, D - d) * scales
        radial = share * total(along) * factor * factor
        for d in range(0, D, W):
            scales = splat(x, 1) if absent(weight) else load(weight, d, D - d)
            tangent = load(dy, row * D + d, D - d) * scales - radial * load(x, row * D + d, D - d)
            store(dx, row * D + d, D - d, factor * tangent)


@called
def gradients(
    x: Pointer, weight: Pointer, share: float, factors: Pointer, dy: Pointer, dx: Pointer, dweight: Pointer,
    rows: int, D: int,
) -> None:  # fmt: skip
    """dx, which may be dy. The weight's gradient is added to `dweight`."""
    if D == 16:
        _pull_back(x, weight, share, factors, dy, dx, dweight, rows, 16)
    elif D == 8:
        _pull_back(halved(x), halved(weight), share, factors, halved(dy), halved(dx), halved(dweight), rows, 8)
    else:
        _pull_back(x, weight, share, factors, dy, dx, dweight, rows, D)


@inline
def _tangents(y: Pointer, factors: Pointer, dy: Pointer, dx: Pointer, rows: int, D: int) -> None:
    for row in range(rows):
        along = splat(y, 0)
        for d in range(0, D, width(y)):
            prefetch(y, (rows + row) * D + d)
            along += load(y, row * D + d, D - d) * load(dy, row * D + d, D - d)
        radial = total(along)
        for d in range(0, D, width(y)):
            tangent = load(dy, row * D + d, D - d) - radial * load(y, row * D + d, D - d)
            store(dx, row * D + d, D - d, factors[row] * tangent)


@called
def unit_gradients(y: Pointer, factors: Pointer, dy: Pointer, dx: Pointer, rows: int, D: int) -> None:
    """dx, which may be dy, from the unit vectors y themselves."""
    if D == 16:
        _tangents(y, factors, dy, dx, rows, 16)
    elif D == 8:
        _tangents(halved(y), factors, halved(dy), halved(dx), rows, 8)
    else:
        _tangents(y, factors, dy, dx, rows, D)


@inline
def clear(x: Pointer, count: int) -> None:
    for i in range(0, count, width(x)):
        store(x, i, count - i, splat(x, 0))


def _forward(
    task: int, _: Pointer, x: Pointer, weight: Pointer, options: Pointer, y: Pointer, factors: Pointer, rows: int,
    block: int, D: int,
) -> None:  # fmt: skip
    for first in range(task * _BLOCKS * block, min((task + 1) * _BLOCKS * block, rows), block):
        at, count = first * D, min(block, rows - first)
        normalize(shift(x, at), weight, options[0], options[1], shift(y, at), shift(factors, first), count, D)


def _backward(
    task: int, _: Pointer, x: Pointer, weight: Pointer, options: Pointer, factors: Pointer, dy: Pointer, dx: Pointer,
    dweights: Pointer, rows: int, block: int, D: int,
) -> None:  # fmt: skip
    dweight = shift(dweights, task * D)
    clear(dweight, 0 if absent(weight) else D)
    for first in range(task * _BLOCKS * block, min((task + 1) * _BLOCKS * block, rows), block):
        at, count = first * D, min(block, rows - first)
        gradients(
            shift(x, at), weight, options[0], shift(factors, first), shift(dy, at), shift(dx, at), dweight, count, D
        )


@functools.lru_cache
def numbers(*values: float) -> Tensor:
    """A kernel takes only pointers and integers."""
    return torch.tensor(values, dtype=torch.float32, device="cpu")


def _plan(x: Tensor) -> tuple[int, int, int]:
    """The number of rows, of rows in a block, and of tasks."""
    rows, block = x.numel() // x.shape[-1], math.ceil(_NUMBERS / x.shape[-1])
    return rows, block, math.ceil(rows / (_BLOCKS * block))


def forward(x: Tensor, weight: Tensor | None, share: float, eps: float) -> tuple[Tensor, Tensor]:
    """The result, and each row's factor."""
    rows, block, tasks = _plan(x)
    y, factors = new(x, x.shape), x.new_empty(rows)
    launch(
        _forward, x, weight, numbers(share, eps), y, factors, rows, block, x.shape[-1],
        tasks=tasks, cost=_BLOCKS * _NUMBERS,
    )  # fmt: skip
    return y, factors


def backward(
    x: Tensor, weight: Tensor | None, factors: Tensor, dy: Tensor, share: float
) -> tuple[Tensor, Tensor | None]:
    rows, block, tasks = _plan(x)
    dx = new(x, x.shape)
    dweights = None if weight is None else x.new_empty(tasks, x.shape[-1])
    launch(
        _backward, x, weight, numbers(share), factors, dy, dx, dweights, rows, block, x.shape[-1],
        tasks=tasks, cost=_BLOCKS * _NUMBERS,
    )  # fmt: skip
    return dx, None if dweights is None else dweights.sum(0)
