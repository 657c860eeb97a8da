"""A tile is a strip of a state matrix, one vector wide, kept in the first-level cache as one vector a row."""

import math

import torch
from torch import Tensor

from .launch import Constant, Pointer, inline
from .simd import absent, load, prefetch, splat, store, width

AHEAD = 4
"""How many steps early to ask for data. A head's steps lie too far apart for the hardware to see them coming."""
_WIDE_REGISTERS = torch.backends.cpu.get_cpu_capability() == "AVX512"


def lanes_for(x: Tensor, *sizes: int) -> int:
    """A key's numbers are loaded once for each strip, and loads are the limit unless a strip spans two registers.

    The smallest heads get a narrow strip, since most lanes of a wider one would be idle.
    """
    if sizes and max(sizes) <= 8:
        return 8
    fits = all(-size % 32 < 16 for size in sizes)
    return 32 if fits and _WIDE_REGISTERS and x.dtype == torch.float32 else 16


def head_sizes(K: int, V: int) -> tuple[int, int]:
    """The usual sizes get kernels of their own, since with small heads loop control costs as much as arithmetic."""
    return (Constant(K), Constant(V)) if K == V and K in (8, 16, 24, 32, 48, 64, 128) else (K, V)


@inline
def band_of(task: int, D: int, band: int) -> tuple[int, int, int]:
    """(sequence, first channel, end) of a task that takes `band` of one sequence's D channels, or heads."""
    bands = (D + band - 1) // band
    return task // bands, task % bands * band, min((task % bands + 1) * band, D)


@inline
def gather(tile: Pointer, rows: int, matrix: Pointer, at: int, row_stride: int, lane_stride: int, lanes: int) -> None:
    """Fill a tile from a matrix, or from its transpose. An absent matrix is zero, and so are lanes past its edge."""
    W, direct = width(tile), lane_stride == 1 and not absent(matrix)
    for row in range(rows):
        store(tile, row * W, W, load(matrix, at + row * row_stride, lanes) if direct else splat(tile, 0))
    for lane in range(0 if direct or absent(matrix) else min(lanes, W)):
        for row in range(rows):
            tile[row * W + lane] = matrix[at + row * row_stride + lane * lane_stride]


@inline
def scatter(tile: Pointer, rows: int, matrix: Pointer, at: int, row_stride: int, lane_stride: int, lanes: int) -> None:
    """The reverse of `gather`."""
    W = width(tile)
    for row in range(0 if absent(matrix) else rows):
        if lane_stride == 1:
            store(matrix, at + row * row_stride, lanes, load(tile, row * W, W))
        else:
            for lane in range(min(lanes, W)):
                matrix[at + row * row_stride + lane * lane_stride] = tile[row * W + lane]


@inline
def copy(source: Pointer, target: Pointer, rows: int) -> None:
    W = width(source)
    for row in range(rows):
        store(target, row * W, W, load(source, row * W, W))


@inline
def fetch(x: Pointer, at: int, count: int) -> None:
    for i in range(at, at + count, 16):
        prefetch(x, i)


def replay_plan(steps: int) -> tuple[int, int]:
    """How to revisit `steps` states in reverse while storing few: (steps a segment, tiles of scratch).

    A backward pass keeps the first state of each segment and replays one segment at a time, so its scratch grows
    with the square root of the length, and belongs to a thread rather than to a sequence.
    """
    segment = max(min(steps, 32), math.isqrt(steps))
    return segment, math.ceil(steps / segment) + segment + 2
