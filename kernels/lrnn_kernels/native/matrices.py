"""Products and transposes of small matrices in a kernel's scratch.

A matrix is a pointer and the stride between its rows. Sizes are whole vectors, so nothing here is masked. These
functions are called, not inlined: each does thousands of operations, and one copy compiles sooner than twenty.
"""

import numba

from .launch import Pointer
from .simd import absent, load, shift, splat, store, transpose_8x8, width

called = numba.njit(error_model="numpy", fastmath={"contract"}, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@called
def multiply_add(
    new: Pointer, old: Pointer, stride: int, keep: float, a: Pointer, a_row: int, a_column: int, b: Pointer,
    b_stride: int, rows: int, depth: int, columns: int,
) -> None:  # fmt: skip
    """new = keep old + a b, for `a` of [rows, depth] and `b` of [depth, columns]. `old` is not read if `keep` is 0.

    `a` is read a number at a time, so exchanging its two strides transposes it. Four rows of the result stay in
    registers, and every vector of `b` that is loaded serves all four.
    """
    W = width(b)
    for j in range(0, columns, W):
        for i in range(0, rows, 4):
            sum0 = sum1 = sum2 = sum3 = splat(b, 0)
            x, y = shift(a, i * a_row), shift(b, j)
            for _ in range(depth):
                row = load(y, 0, W)
                sum0, sum1 = sum0 + x[0] * row, sum1 + x[a_row] * row
                sum2, sum3 = sum2 + x[2 * a_row] * row, sum3 + x[3 * a_row] * row
                x, y = shift(x, a_column), shift(y, b_stride)
            at = i * stride + j
            if keep != 0:
                sum0, sum1 = sum0 + keep * load(old, at, W), sum1 + keep * load(old, at + stride, W)
                sum2, sum3 = sum2 + keep * load(old, at + 2 * stride, W), sum3 + keep * load(old, at + 3 * stride, W)
            store(new, at, W, sum0)
            store(new, at + stride, W, sum1)
            store(new, at + 2 * stride, W, sum2)
            store(new, at + 3 * stride, W, sum3)


@called
def multiply(
    new: Pointer, stride: int, a: Pointer, a_stride: int, b: Pointer, b_stride: int, rows: int, depth: int, columns: int
) -> None:
    """new = a b."""
    multiply_add(new, new, stride, 0.0, a, a_stride, 1, b, b_stride, rows, depth, columns)


@called
def transpose(source: Pointer, source_stride: int, target: Pointer, stride: int, rows: int, columns: int) -> None:
    """`source` is [rows, columns]."""
    for i in range(0, rows, 8):
        for j in range(0, columns, 8):
            transpose_8x8(shift(source, i * source_stride + j), source_stride, shift(target, j * stride + i), stride)


@called
def pad(
    matrix: Pointer, at: int, matrix_stride: int, rows: int, columns: int, target: Pointer, stride: int, all_rows: int
) -> None:
    """Copy [rows, columns] of a tensor into scratch, with zeros up to `all_rows` and to a whole vector.

    An absent tensor is zero.
    """
    W = width(target)
    for i in range(all_rows):
        given = i < rows and not absent(matrix)
        for j in range(0, columns, W):
            row = load(matrix, at + i * matrix_stride + j, columns - j) if given else splat(target, 0)
            store(target, i * stride + j, W, row)


@called
def unpad(matrix: Pointer, at: int, matrix_stride: int, rows: int, columns: int, source: Pointer, stride: int) -> None:
    """The reverse of `pad`."""
    W = width(source)
    for i in range(0 if absent(matrix) else rows):
        for j in range(0, columns, W):
            store(matrix, at + i * matrix_stride + j, columns - j, load(source, i * stride + j, W))


@called
def scale_rows(matrix: Pointer, stride: int, factors: Pointer, rows: int, columns: int) -> None:
    W = width(matrix)
    for i in range(rows):
        factor = splat(matrix, factors[i])
        for at in range(i * stride, i * stride + columns, W):
            store(matrix, at, W, factor * load(matrix, at, W))
