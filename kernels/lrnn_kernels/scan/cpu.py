"""The scan on a CPU. Memory is the limit, so each pass reads its inputs once. A task is a band of channels.

A complex tensor arrives as reals, in (real, imaginary) pairs.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..native.launch import Pointer, Vec, inline, launch
from ..native.simd import absent, complex_product, load, splat, store
from ..native.tiles import band_of

LANES = 16


@inline
def _state(x: Pointer, at: int, count: int) -> Vec:
    return splat(x, 0) if absent(x) else load(x, at, count)


def _forward(
    task: int, carry: Pointer, a: Pointer, b: Pointer, initial: Pointer, h: Pointer, final: Pointer,
    T: int, D: int, band: int, pairs: int,
) -> None:  # fmt: skip
    row, first, end = band_of(task, D, band)
    for d in range(first, end, LANES):
        store(carry, d, LANES, _state(initial, row * D + d, end - d))
    for at in range(row * T * D, (row + 1) * T * D, D):
        for d in range(first, end, LANES):
            decay, state = load(a, at + d, end - d), load(carry, d, LANES)
            state = (complex_product(decay, state, 1) if pairs else decay * state) + load(b, at + d, end - d)
            store(carry, d, LANES, state)
            store(h, at + d, end - d, state)
    for d in range(first, end, LANES):
        store(final, row * D + d, end - d, load(carry, d, LANES))


def _backward(
    task: int, carry: Pointer, a: Pointer, initial: Pointer, h: Pointer, dh: Pointer, dfinal: Pointer,
    da: Pointer, db: Pointer, dinitial: Pointer, T: int, D: int, band: int, pairs: int,
) -> None:  # fmt: skip
    row, first, end = band_of(task, D, band)
    for d in range(first, end, LANES):
        store(carry, d, LANES, _state(dfinal, row * D + d, end - d))
    for t in range(T - 1, -1, -1):
        at = (row * T + t) * D
        # Channels run backwards too, so that the prefetcher sees plain descending streams.
        for d in range(first + (end - first - 1) // LANES * LANES, first - 1, -LANES):
            gradient, decay = load(carry, d, LANES) + load(dh, at + d, end - d), load(a, at + d, end - d)
            before = load(h, at - D + d, end - d) if t else _state(initial, row * D + d, end - d)
            store(carry, d, LANES, complex_product(decay, gradient, -1) if pairs else decay * gradient)
            store(da, at + d, end - d, complex_product(before, gradient, -1) if pairs else before * gradient)
            store(db, at + d, end - d, gradient)
    for d in range(first, first if absent(dinitial) else end, LANES):
        store(dinitial, row * D + d, end - d, load(carry, d, LANES))


def _over_bands(kernel: Callable[..., None], a: Tensor, *others: Tensor | None) -> None:
    """Whole rows, unless there are too few sequences to go round the threads."""
    pairs = a.is_complex()
    tensors = [torch.view_as_real(x) if pairs and x is not None else x for x in (a, *others)]
    B, T, D = *a.shape[:2], a.shape[2] * (1 + pairs)
    band = math.ceil(D / math.ceil(torch.get_num_threads() / B) / LANES) * LANES
    launch(kernel, *tensors, T, D, band, pairs, tasks=B * math.ceil(D / band), cost=T * band, scratch=D + LANES)


def forward(a: Tensor, b: Tensor, initial: Tensor | None, h: Tensor, final: Tensor) -> None:
    _over_bands(_forward, a, b, initial, h, final)


def backward(a: Tensor, b: Tensor, *rest: Tensor | None) -> None:
    _over_bands(_backward, a, *rest)
