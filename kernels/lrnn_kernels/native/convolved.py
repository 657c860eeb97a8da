"""The CPU kernels of `lrnn_kernels.dense.convolved`. A task is a run of whole sequences."""

import math

from torch import Tensor

from ..buffers import new
from . import products
from .convolution import SUMS, convolve, convolve_backward
from .launch import Pointer, launch
from .products import BLOCK, PANEL, Panel, kept_if, matrix, multiply, sequences_per_block, tokens_per_task, transposed
from .rows import clear
from .simd import shift


def _forward(
    task: int, scratch: Pointer, x: Pointer, weight: Pointer, taps: Pointer, bias: Pointer, p: Pointer, y: Pointer,
    B: int, T: int, block: int, D: int, C: int, size: int, widest: int,
) -> None:  # fmt: skip
    begin, end = task * block * T, min((task + 1) * block, B) * T
    P, W = matrix(p, begin * C, C), matrix(weight, 0, D)
    multiply(Panel(scratch, widest), P, kept_if(False, P), matrix(x, begin * D, D), transposed(W), end - begin, D, C)
    convolve(P.data, taps, bias, shift(y, begin * C), end - begin, T, C, size)


def _backward(
    task: int, scratch: Pointer, x: Pointer, weight: Pointer, taps: Pointer, bias: Pointer, p: Pointer, dy: Pointer,
    dx: Pointer, sums: Pointer, B: int, T: int, block: int, per_task: int, D: int, C: int, size: int, widest: int,
) -> None:  # fmt: skip
    panel, dP = Panel(scratch, widest), matrix(scratch, PANEL, C)
    dW = matrix(sums, task * (D + SUMS) * C, D)
    dtaps = shift(dW.data, C * D)
    clear(dtaps, SUMS * C)
    begin, end = task * per_task * T, min((task + 1) * per_task, B) * T
    for first in range(begin, end, block * T):
        count, dX = min(block * T, end - first), matrix(dx, first * D, D)
        convolve_backward(shift(p, first * C), taps, bias, shift(dy, first * C), dP.data, dtaps, count, T, C, size)
        multiply(panel, dX, kept_if(False, dX), dP, matrix(weight, 0, D), count, C, D)
        multiply(panel, dW, kept_if(first > begin, dW), transposed(dP), matrix(x, first * D, D), C, count, D)


def forward(x: Tensor, weight: Tensor, taps: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
    """The output, and the projection."""
    (B, T, D), (size, C) = x.shape, taps.shape
    block = sequences_per_block(T)
    y, p = new(x, (B, T, C)), new(x, (B, T, C))
    launch(
        _forward, x, weight, taps, bias, p, y, B, T, block, D, C, size, products.WIDEST,
        tasks=math.ceil(B / block), cost=block * T * D * C, scratch=PANEL,
    )  # fmt: skip
    return y, p


def backward(
    x: Tensor, weight: Tensor, taps: Tensor, bias: Tensor | None, p: Tensor, dy: Tensor
) -> tuple[Tensor | None, ...]:
    """The gradients of x, the weight, the taps and the bias."""
    (B, T, D), (size, C) = x.shape, taps.shape
    block = sequences_per_block(T)
    per_task = block * (tokens_per_task(B * T, D, C) // BLOCK)
    tasks = math.ceil(B / per_task)
    dx, sums = new(x, x.shape), new(x, (tasks, D + SUMS, C))
    launch(
        _backward, x, weight, taps, bias, p, dy, dx, sums, B, T, block, per_task, D, C, size, products.WIDEST,
        tasks=tasks, cost=per_task * T * D * C, scratch=PANEL + block * T * C,
    )  # fmt: skip
    total = sums.sum(0)
    return dx, total[:D].view(C, D), total[-1 - size : -1], None if bias is None else total[-1]
