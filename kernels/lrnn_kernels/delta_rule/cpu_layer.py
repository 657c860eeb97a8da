"""The CPU kernels of `lrnn_kernels.dense.delta_layer`. A task is a run of whole sequences.

    q, k, v = silu(convolve(x W^T)), or x W^T alone        q and k get unit length
    beta = largest_beta * gate(x W_beta^T + bias)          y = rms_norm(delta_rule(q, k, v, beta)) W_out^T

A block of sequences goes through all of this while it is in cache, and the recurrence is that of `cpu.py`. The forward
pass leaves what the backward pass needs on a tape, a block after another. With n factors, H heads of size K and
C = H * K, a token has C numbers of q and of o, and n * C of k and of v.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

from ..buffers import new
from ..native import products
from ..native.convolution import SUMS, convolve, convolve_backward
from ..native.launch import Pointer, call, inline, launch
from ..native.matrices import called
from ..native.products import (
    BLOCK,
    PANEL,
    Matrix,
    Panel,
    add_rows,
    kept_if,
    matrix,
    multiply,
    sequences_per_block,
    tokens_per_task,
    transposed,
)
from ..native.rows import clear, gradients, normalize, numbers, scale, unit_gradients
from ..native.simd import absent, null, shift
from ..normalize import UNIT_EPS
from .cpu import as_parts

_SCALE, _LARGEST_BETA, _STRETCH, _SHARE, _EPS, _ONE, _UNIT_EPS = range(7)  # the options


class _Tape(NamedTuple):
    """Of one block."""

    q: Pointer
    k: Pointer
    e: Pointer  # the errors that the recurrence saves, like v
    o: Pointer
    q_factors: Pointer  # of the normalisations, one for each head
    k_factors: Pointer
    o_factors: Pointer
    beta: Pointer
    slope: Pointer  # of beta in its logit
    q_projected: Pointer  # these three only before a convolution
    k_projected: Pointer
    v_projected: Pointer


def _tape_size(tokens: int, n: int, H: int, K: int, size: int) -> int:
    """The elements that `_lay_out` takes for so many tokens, with a convolution of this size."""
    tokens = (tokens + 15) // 16 * 16  # so that every part starts a cache line
    return tokens * H * (2 * K + 2 * n * K + 2 + 3 * n + (K + 2 * n * K if size else 0))


@called
def _lay_out(q: Pointer, tokens: int, n: int, H: int, K: int) -> _Tape:
    heads = (tokens + 15) // 16 * 16 * H
    k = shift(q, heads * K)
    e = shift(k, n * heads * K)
    o = shift(e, n * heads * K)
    q_factors = shift(o, heads * K)
    k_factors = shift(q_factors, heads)
    o_factors = shift(k_factors, n * heads)
    beta = shift(o_factors, heads)
    slope = shift(beta, n * heads)
    q_projected = shift(slope, n * heads)
    k_projected = shift(q_projected, heads * K)
    v_projected = shift(k_projected, n * heads * K)
    return _Tape(q, k, e, o, q_factors, k_factors, o_factors, beta, slope, q_projected, k_projected, v_projected)


@called
def _project(
    panel: Panel, X: Matrix, weight: Pointer, taps: Pointer, projected: Pointer, result: Pointer, tokens: int, T: int,
    D: int, C: int, size: int,
) -> None:  # fmt: skip
    P = matrix(projected if size else result, 0, C)
    multiply(panel, P, kept_if(False, P), X, transposed(matrix(weight, 0, D)), tokens, D, C)
    if size:
        convolve(projected, taps, null(taps), result, tokens, T, C, size)


@called
def _project_backward(
    panel: Panel, X: Matrix, weight: Pointer, taps: Pointer, projected: Pointer, d_result: Pointer, dX: Matrix,
    sums: Pointer, tokens: int, T: int, D: int, C: int, size: int,
) -> None:  # fmt: skip
    """Adds to dX, and to `sums`: the weight's gradient, and then the convolution's."""
    if size:
        convolve_backward(projected, taps, null(taps), d_result, d_result, shift(sums, C * D), tokens, T, C, size)
    dP, dW = matrix(d_result, 0, C), matrix(sums, 0, D)
    multiply(panel, dX, dX, dP, matrix(weight, 0, D), tokens, C, D)
    multiply(panel, dW, dW, transposed(dP), X, C, tokens, D)


@inline
def _gates(beta: Pointer, slope: Pointer, largest: float, stretch: float, count: int) -> None:
    """beta from its logit, in place. A saturating gate is a sigmoid that is stretched about 1/2, and clipped."""
    for i in range(count):
        sigmoid = 1 / (1 + math.exp(-beta[i]))
        gate = stretch * sigmoid - (stretch - 1) / 2
        clipped = gate < 0 or gate > 1
        beta[i] = largest * (gate > 1 if clipped else gate)
        slope[i] = 0 if clipped else largest * stretch * sigmoid * (1 - sigmoid)


def _forward(
    task: int, scratch: Pointer, x: Pointer, wq: Pointer, wk: Pointer, wv: Pointer, wbeta: Pointer, bias: Pointer,
    scales: Pointer, wout: Pointer, q_taps: Pointer, k_taps: Pointer, v_taps: Pointer, options: Pointer, y: Pointer,
    tapes: Pointer, tape_size: int, B: int, T: int, block: int, D: int, n: int, H: int, K: int, size: int,
    widest: int, recurrence: int, own_scratch: int,
) -> None:  # fmt: skip
    C, none = H * K, null(x)
    first, sequences = task * block * T, min(block, B - task * block)
    tokens = sequences * T
    panel, X, state = Panel(scratch, widest), matrix(x, first * D, D), shift(scratch, PANEL)
    v = shift(state, own_scratch)
    spare = shift(v, n * block * T * C)
    tape = _lay_out(spare if absent(tapes) else shift(tapes, task * tape_size), tokens, n, H, K)

    _project(panel, X, wq, q_taps, tape.q_projected, tape.q, tokens, T, D, C, size)
    normalize(tape.q, none, options[_ONE], options[_UNIT_EPS], tape.q, tape.q_factors, tokens * H, K)
    _project(panel, X, wk, k_taps, tape.k_projected, tape.k, tokens, T, D, n * C, size)
    normalize(tape.k, none, options[_ONE], options[_UNIT_EPS], tape.k, tape.k_factors, tokens * n * H, K)
    _project(panel, X, wv, v_taps, tape.v_projected, v, tokens, T, D, n * C, size)
    W = transposed(matrix(wbeta, 0, D))
    multiply(panel, matrix(tape.beta, 0, n * H), matrix(bias, 0, 0), X, W, tokens, D, n * H)
    _gates(tape.beta, tape.slope, options[_LARGEST_BETA], options[_STRETCH], tokens * n * H)

    for head in range(sequences * H):
        inputs = (tape.q, tape.k, v, tape.beta, none, none, shift(options, _SCALE))
        call(recurrence, (head, state, *inputs, tape.o, none, tape.e, T, H, K, K, n, 0))

    normed, Y = v, matrix(y, first * D, D)  # v is no longer needed
    normalize(tape.o, scales, options[_SHARE], options[_EPS], normed, tape.o_factors, tokens * H, K)
    multiply(panel, Y, kept_if(False, Y), matrix(normed, 0, C), transposed(matrix(wout, 0, C)), tokens, C, D)


def _backward(
    task: int, scratch: Pointer, x: Pointer, wq: Pointer, wk: Pointer, wv: Pointer, wbeta: Pointer, scales: Pointer,
    wout: Pointer, q_taps: Pointer, k_taps: Pointer, v_taps: Pointer, options: Pointer, tapes: Pointer, dy: Pointer,
    dx: Pointer, sums: Pointer, sums_size: int, per_task: int, tape_size: int, B: int, T: int, block: int, D: int,
    n: int, H: int, K: int, size: int, widest: int, recurrence: int, own_scratch: int,
) -> None:  # fmt: skip
    C, none = H * K, null(x)
    panel, state, heads = Panel(scratch, widest), shift(scratch, PANEL), block * T * H
    do = shift(state, own_scratch)
    dq = shift(do, heads * K)
    dk = shift(dq, heads * K)
    dv = shift(dk, n * heads * K)
    dbeta = shift(dv, n * heads * K)

    q_sums = shift(sums, task * sums_size)
    k_sums = shift(q_sums, C * (D + SUMS))
    v_sums = shift(k_sums, n * C * (D + SUMS))
    dWout = matrix(v_sums, n * C * (D + SUMS), C)
    dWbeta = matrix(dWout.data, D * C, D)
    dbias = shift(dWbeta.data, n * H * D)
    dscales = shift(dbias, n * H)
    clear(q_sums, sums_size)

    for index in range(task * per_task, min((task + 1) * per_task, (B + block - 1) // block)):
        first, sequences = index * block * T, min(block, B - index * block)
        tokens = sequences * T
        tape = _lay_out(shift(tapes, index * tape_size), tokens, n, H, K)
        X, dX, dY = matrix(x, first * D, D), matrix(dx, first * D, D), matrix(dy, first * D, D)

        normed, dO = dq, matrix(do, 0, C)  # dq is not yet needed
        multiply(panel, dO, kept_if(False, dO), dY, matrix(wout, 0, C), tokens, D, C)
        scale(tape.o, scales, tape.o_factors, normed, tokens * H, K)
        multiply(panel, dWout, dWout, transposed(dY), matrix(normed, 0, C), D, tokens, C)
        gradients(tape.o, scales, options[_SHARE], tape.o_factors, do, do, dscales, tokens * H, K)

        for head in range(sequences * H):
            inputs = (tape.q, tape.k, tape.beta, none, none, shift(options, _SCALE), tape.e, do, none)
            call(recurrence, (head, state, *inputs, dq, dk, dv, dbeta, none, none, T, H, K, K, n, 0, T))

        for i in range(tokens * n * H):
            dbeta[i] *= tape.slope[i]
        dLogits = matrix(dbeta, 0, n * H)
        add_rows(dbias, True, dLogits, tokens, n * H)
        multiply(panel, dWbeta, dWbeta, transposed(dLogits), X, n * H, tokens, D)
        multiply(panel, dX, kept_if(False, dX), dLogits, matrix(wbeta, 0, D), tokens, n * H, D)
        unit_gradients(tape.q, tape.q_factors, dq, dq, tokens * H, K)
        _project_backward(panel, X, wq, q_taps, tape.q_projected, dq, dX, q_sums, tokens, T, D, C, size)
        unit_gradients(tape.k, tape.k_factors, dk, dk, tokens * n * H, K)
        _project_backward(panel, X, wk, k_taps, tape.k_projected, dk, dX, k_sums, tokens, T, D, n * C, size)
        _project_backward(panel, X, wv, v_taps, tape.v_projected, dv, dX, v_sums, tokens, T, D, n * C, size)


def _options(K: int, largest_beta: float, saturating: bool, eps: float) -> Tensor:
    return numbers(K**-0.5, largest_beta, 1.1 if saturating else 1.0, 1 / K, eps, 1.0, UNIT_EPS)


def forward(
    x: Tensor, weights: Sequence[Any], shape: tuple[int, int, int], largest_beta: float, saturating: bool, eps: float,
    save: bool,
) -> tuple[Tensor, Tensor | None]:  # fmt: skip
    """y and, if `save`, the tape. `weights` are in the order of `DeltaWeights`."""
    (B, T, D), (n, H, K) = x.shape, shape
    size = 0 if weights[-1] is None else len(weights[-1])
    block = sequences_per_block(T)
    tasks, tape_size = math.ceil(B / block), _tape_size(block * T, n, H, K, size)
    recurrence, _, own_scratch = as_parts(x, K)
    y = new(x, x.shape)
    tapes = new(x, (tasks, tape_size)) if save else None
    launch(
        _forward, x, *weights, _options(K, largest_beta, saturating, eps), y, tapes, tape_size,
        B, T, block, D, n, H, K, size, products.WIDEST, recurrence, own_scratch, tasks=tasks,
        cost=block * T * D * H * K, scratch=PANEL + own_scratch + n * block * T * H * K + (0 if save else tape_size),
    )  # fmt: skip
    return y, tapes


def backward(
    x: Tensor, weights: Sequence[Any], shape: tuple[int, int, int], largest_beta: float, saturating: bool, eps: float,
    tapes: Tensor, dy: Tensor,
) -> list[Tensor | None]:  # fmt: skip
    """The gradients of x and of the weights."""
    (B, T, D), (n, H, K) = x.shape, shape
    wq, wk, wv, wbeta, _, scales, wout, *taps = weights
    C = H * K
    size = 0 if taps[0] is None else len(taps[0])
    block = sequences_per_block(T)
    per_task = tokens_per_task(B * T, D, C) // BLOCK  # blocks
    tasks = math.ceil(len(tapes) / per_task)
    _, recurrence, own_scratch = as_parts(x, K)

    # A task's sums: for each of q, k and v the projection, the unused taps, the taps and an unused bias; then the rest.
    sizes = [part * channels for channels in (C, n * C, n * C) for part in (D, SUMS - 1 - size, size, 1)]
    sizes += [D * C, n * H * D, n * H, K]
    sizes.append(-sum(sizes) % 16)  # so that each task's start a cache line
    dx, sums = new(x, x.shape), new(x, (tasks, sum(sizes)))
    launch(
        _backward, x, wq, wk, wv, wbeta, scales, wout, *taps, _options(K, largest_beta, saturating, eps), tapes, dy, dx,
        sums, sum(sizes), per_task, tapes.shape[1], B, T, block, D, n, H, K, size, products.WIDEST, recurrence,
        own_scratch, tasks=tasks, cost=per_task * block * T * D * C,
        scratch=PANEL + own_scratch + block * T * H * (2 * K + 2 * n * K + n),
    )  # fmt: skip
    dwq, _, dq_taps, _, dwk, _, dk_taps, _, dwv, _, dv_taps, _, dwout, dwbeta, dbias, dscales, _ = sums.sum(0).split(
        sizes
    )
    flat = [dwq, dwk, dwv, dwbeta, dbias, dscales, dwout, dq_taps, dk_taps, dv_taps]
    return [dx, *(None if w is None else d.view(w.shape) for d, w in zip(flat, weights, strict=True))]
