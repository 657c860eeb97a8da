"""The CPU kernels of `lrnn_kernels.dense.linear`. A task is a run of tokens."""

import math

from torch import Tensor

from ..buffers import new
from . import products
from .launch import Pointer, launch
from .products import BLOCK, PANEL, Panel, add_rows, kept_if, matrix, multiply, tokens_per_task, transposed
from .simd import absent, shift


def _forward(
    task: int, scratch: Pointer, x: Pointer, weight: Pointer, bias: Pointer, y: Pointer, tokens: int, I: int, O: int,
    widest: int,
) -> None:  # fmt: skip
    first = task * BLOCK
    multiply(
        Panel(scratch, widest), matrix(y, first * O, O), matrix(bias, 0, 0), matrix(x, first * I, I),
        transposed(matrix(weight, 0, I)), min(BLOCK, tokens - first), I, O,
    )  # fmt: skip


def _backward(
    task: int, scratch: Pointer, x: Pointer, weight: Pointer, dy: Pointer, dx: Pointer, dweights: Pointer,
    dbiases: Pointer, tokens: int, per_task: int, I: int, O: int, widest: int,
) -> None:  # fmt: skip
    panel, dW = Panel(scratch, widest), matrix(dweights, task * O * I, I)
    begin, end = task * per_task, min((task + 1) * per_task, tokens)
    for first in range(begin, end, BLOCK):
        rows, later = min(BLOCK, end - first), first > begin
        dY, dX = matrix(dy, first * O, O), matrix(dx, first * I, I)
        if not absent(dx):
            multiply(panel, dX, kept_if(False, dX), dY, matrix(weight, 0, I), rows, O, I)
        if not absent(dweights):
            multiply(panel, dW, kept_if(later, dW), transposed(dY), matrix(x, first * I, I), O, rows, I)
        if not absent(dbiases):
            add_rows(shift(dbiases, task * O), later, dY, rows, O)


def forward(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    O, I = weight.shape
    tokens, y = x.numel() // I, new(x, (*x.shape[:-1], O))
    launch(
        _forward, x, weight, bias, y, tokens, I, O, products.WIDEST,
        tasks=math.ceil(tokens / BLOCK), cost=BLOCK * I * O, scratch=PANEL,
    )  # fmt: skip
    return y


def backward(x: Tensor, weight: Tensor, dy: Tensor, wanted: tuple[bool, ...]) -> tuple[Tensor | None, ...]:
    """The gradients of x, the weight and the bias, each only if it is wanted."""
    O, I = weight.shape
    tokens = x.numel() // I
    per_task = tokens_per_task(tokens, I, O)
    tasks = math.ceil(tokens / per_task)
    dx = new(x, x.shape) if wanted[0] else None
    dweights = new(x, (tasks, O, I)) if wanted[1] else None
    dbiases = x.new_empty(tasks, O) if wanted[2] else None
    launch(
        _backward, x, weight, dy, dx, dweights, dbiases, tokens, per_task, I, O, products.WIDEST,
        tasks=tasks, cost=per_task * I * O, scratch=PANEL,
    )  # fmt: skip
    return dx, *(None if parts is None else parts.sum(0) for parts in (dweights, dbiases))
