"""Products of a block of tokens with a layer's weights, for kernels that do more with the block while it is in cache.

The right factor is copied, a panel at a time, into memory that stays in the first-level cache. Six rows of the result
stay in registers, and every vector of the panel that is loaded serves all six (Goto and van de Geijn, 2008).
"""

import math
from typing import NamedTuple

import torch

from .launch import Pointer, Vec, inline
from .matrices import called
from .simd import absent, doubled, load, null, prefetch, shift, splat, store, transpose_8x8, width

BLOCK = 256  # tokens
DEPTH = 128  # rows of a panel
PANEL = DEPTH * 64  # the scratch that `multiply` needs
WIDEST = 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 16  # columns of which six rows fit in registers
_MOST_TASKS = 32


class Matrix(NamedTuple):
    data: Pointer
    row: int  # the strides
    column: int


class Panel(NamedTuple):
    data: Pointer
    widest: int


def tokens_per_task(tokens: int, inputs: int, outputs: int) -> int:
    """Each task of a backward pass sums a weight gradient of its own, which must be small beside its other work."""
    wanted = max(4 * min(inputs, outputs), tokens / _MOST_TASKS)
    return math.ceil(wanted / BLOCK) * BLOCK


def sequences_per_block(T: int) -> int:
    return max(1, BLOCK // T)


@inline
def matrix(data: Pointer, at: int, stride: int) -> Matrix:
    """Rows that are `stride` apart, from `at` on. With a stride of 0, one row repeats. Absent data stays absent."""
    return Matrix(data if absent(data) else shift(data, at), stride + 0, stride * 0 + 1)


@inline
def transposed(a: Matrix) -> Matrix:
    return Matrix(a.data, a.column, a.row)


@inline
def kept_if(keep: bool, a: Matrix) -> Matrix:
    """`a`, or else zeros."""
    return Matrix(a.data if keep else null(a.data), a.row, a.column)


@inline
def _from(a: Matrix, i: int, j: int) -> Matrix:
    return Matrix(a.data if absent(a.data) else shift(a.data, i * a.row + j * a.column), a.row, a.column)


@called
def _pack(panel: Pointer, stride: int, b: Matrix, depth: int, columns: int) -> None:
    """Copy b [depth, columns], one of whose strides is 1, and fill each row up with zeros."""
    W = width(panel)
    for k in range(depth if b.column == 1 or columns < stride else 0):
        for j in range(0, stride, W):
            store(panel, k * stride + j, W, load(b.data, k * b.row + j, columns - j if b.column == 1 else 0))
    if b.column == 1:
        return
    whole_depth, whole_columns = depth // 8 * 8, columns // 8 * 8
    for j in range(0, whole_columns, 8):
        for k in range(0, whole_depth, 8):
            transpose_8x8(shift(b.data, j * b.column + k), b.column, shift(panel, k * stride + j), stride)
    for j in range(columns):
        for k in range(whole_depth if j < whole_columns else 0, depth):
            panel[k * stride + j] = b.data[j * b.column + k]


@inline
def _six_rows(panel: Pointer, a: Matrix, depth: int, last: int) -> tuple[Vec, Vec, Vec, Vec, Vec, Vec]:
    """Of a times the panel. Rows past `last` repeat that one."""
    W, x = width(panel), a.data
    at1, at2, at3 = min(1, last) * a.row, min(2, last) * a.row, min(3, last) * a.row
    at4, at5 = min(4, last) * a.row, min(5, last) * a.row
    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = splat(panel, 0)
    for k in range(depth):
        prefetch(a.data, 6 * (a.row + k))  # the next six rows, if they are adjacent
        row = load(panel, k * W, W)
        sum0 += x[0] * row
        sum1 += x[at1] * row
        sum2 += x[at2] * row
        sum3 += x[at3] * row
        sum4 += x[at4] * row
        sum5 += x[at5] * row
        x = shift(x, a.column)
    return sum0, sum1, sum2, sum3, sum4, sum5


@called
def _times_panel(
    panel: Pointer, c: Pointer, stride: int, start: Pointer, start_stride: int, a: Matrix, rows: int, depth: int,
    columns: int,
) -> None:  # fmt: skip
    """c = start + a panel. The three pointers have vectors as wide as the panel."""
    for i in range(0, rows, 6):
        sum0, sum1, sum2, sum3, sum4, sum5 = _six_rows(panel, _from(a, i, 0), depth, rows - 1 - i)
        _put(c, stride, start, start_stride, i, rows, columns, sum0)
        _put(c, stride, start, start_stride, i + 1, rows, columns, sum1)
        _put(c, stride, start, start_stride, i + 2, rows, columns, sum2)
        _put(c, stride, start, start_stride, i + 3, rows, columns, sum3)
        _put(c, stride, start, start_stride, i + 4, rows, columns, sum4)
        _put(c, stride, start, start_stride, i + 5, rows, columns, sum5)


@inline
def _put(c: Pointer, stride: int, start: Pointer, start_stride: int, i: int, rows: int, columns: int, row: Vec) -> None:
    if i < rows:
        store(c, i * stride, columns, row if absent(start) else row + load(start, i * start_stride, columns))


@called
def multiply(panel: Panel, c: Matrix, start: Matrix, a: Matrix, b: Matrix, rows: int, depth: int, columns: int) -> None:
    """c = start + a b, for a [rows, depth] and b [depth, columns]. `start` may be c itself, or absent."""
    for k in range(0, depth, DEPTH):
        left, deep = _from(a, 0, k), min(DEPTH, depth - k)
        j = 0
        while j < columns:
            remaining = min(columns - j, panel.widest)
            W = 64 if remaining > 32 else 32 if remaining > 16 else 16
            count = min(W, remaining)
            _pack(panel.data, W, _from(b, k, j), deep, count)
            old = _from(start if k == 0 else c, 0, j)
            p, new, first = panel.data, shift(c.data, j), old.data
            if W == 16:
                _times_panel(p, new, c.row, first, old.row, left, rows, deep, count)
            elif W == 32:
                _times_panel(doubled(p), doubled(new), c.row, doubled(first), old.row, left, rows, deep, count)
            else:
                p4, new4, first4 = doubled(doubled(p)), doubled(doubled(new)), doubled(doubled(first))
                _times_panel(p4, new4, c.row, first4, old.row, left, rows, deep, count)
            j += W


@called
def add_rows(sums: Pointer, keep: bool, a: Matrix, rows: int, columns: int) -> None:
    """The sum of a's rows, added to `sums` if `keep`."""
    for j in range(0, columns, width(sums)):
        total = load(sums, j, columns - j if keep else 0)
        for i in range(rows):
            total += load(a.data, i * a.row + j, columns - j)
        store(sums, j, columns - j, total)
