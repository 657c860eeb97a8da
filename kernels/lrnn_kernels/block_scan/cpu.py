"""The block scan on a CPU. A task is a band of one sequence's heads, and a vector is a row of a block, or part of one.

The heads of a step lie side by side and do not wait for one another, so a task takes them in turn and reads A straight
through. The backward pass needs only A and the states, which are the output, so nothing is replayed.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..native.launch import Constant, Pointer, inline, launch
from ..native.simd import absent, load, shift, splat, store, total, width
from ..native.tiles import band_of, fetch

_USUAL_SIZES = (2, 3, 4, 5, 6, 7, 8, 16)  # these get kernels of their own, with the loops over a block unrolled
_AHEAD = 1024  # how many numbers early to ask for A


@inline
def _fill(target: Pointer, source: Pointer, at: int, count: int) -> None:
    """An absent source is zero."""
    for i in range(count):
        target[i] = 0 if absent(source) else source[at + i]


def _forward(
    task: int, start: Pointer, A: Pointer, b: Pointer, initial: Pointer, h: Pointer, final: Pointer,
    T: int, H: int, n: int, band: int,
) -> None:  # fmt: skip
    sequence, first, end = band_of(task, H, band)
    W = width(A)
    state, size = (sequence * H + first) * n, (end - first) * n  # the band's part of a [B, H, n] tensor
    _fill(start, initial, state, size)
    before = start
    for t in range(sequence * T, (sequence + 1) * T):
        at = (t * H + first) * n
        for head in range(0, size, n):
            fetch(A, (at + head) * n + _AHEAD, n * n)
            for i in range(n):
                row = at + head + i
                products = splat(A, 0)
                for j in range(0, n, W):
                    products += load(A, row * n + j, n - j) * load(before, head + j, n - j)
                h[row] = total(products) if absent(b) else total(products) + b[row]
        before = shift(h, at)
    _fill(shift(final, state), before, 0, size)


def _backward(
    task: int, scratch: Pointer, A: Pointer, initial: Pointer, h: Pointer, dh: Pointer, dfinal: Pointer,
    dA: Pointer, db: Pointer, dinitial: Pointer, T: int, H: int, n: int, band: int,
) -> None:  # fmt: skip
    """With g_t = dh_t + A_{t+1}^T g_{t+1}, the gradients are db_t = g_t and dA_t = g_t h_{t-1}^T.

    Only g has to run backwards in time. dA is written afterwards and forwards, which memory takes much faster.
    """
    sequence, first, end = band_of(task, H, band)
    W = width(A)
    state, size = (sequence * H + first) * n, (end - first) * n
    begin = (sequence * T * H + first) * n
    carry = scratch
    gradients, stride = (shift(scratch, size), size) if absent(db) else (shift(db, begin), H * n)

    _fill(carry, dfinal, state, size)
    for t in range(T - 1, -1, -1):
        at, g = begin + t * H * n, shift(gradients, t * stride)
        for i in range(0, size, W):
            store(g, i, size - i, load(carry, i, size - i) + load(dh, at + i, size - i))
        for head in range(size - n, -1, -n):
            fetch(A, (at + head) * n - _AHEAD, n * n)
            for j in range(0, n, W):
                carried = splat(A, 0)
                for i in range(n):
                    carried += g[head + i] * load(A, (at + head + i) * n + j, n - j)
                store(carry, head + j, n - j, carried)
    if not absent(dinitial):
        _fill(shift(dinitial, state), carry, 0, size)

    before = scratch
    _fill(before, initial, state, size)
    for t in range(T):
        at, g = begin + t * H * n, shift(gradients, t * stride)
        for head in range(0, size, n):
            for i in range(n):
                for j in range(0, n, W):
                    store(dA, (at + head + i) * n + j, n - j, g[head + i] * load(before, head + j, n - j))
        before = shift(h, at)


def _over_bands(kernel: Callable[..., None], A: Tensor, *others: Tensor | None) -> None:
    """All the heads at once, unless there are too few sequences to go round the threads."""
    B, T, H, n, _ = A.shape
    band = math.ceil(H / math.ceil(torch.get_num_threads() / B))
    size, lanes = (Constant(n), 1 << (n - 1).bit_length()) if n in _USUAL_SIZES else (n, 16)
    launch(
        kernel, A, *others, T, H, size, band,
        tasks=B * math.ceil(H / band), cost=T * band * n * n, scratch=(T + 1) * band * n, lanes=lanes,
    )  # fmt: skip


def forward(A: Tensor, b: Tensor | None, initial: Tensor | None, h: Tensor, final: Tensor) -> None:
    _over_bands(_forward, A, b, initial, h, final)


def backward(A: Tensor, b: Tensor | None, *rest: Tensor | None) -> None:
    _over_bands(_backward, A, *rest)
