"""The delta rule in Triton, one step at a time with the state in registers. `cpu.py` derives the gradients.

A program owns one strip of one head's state: of V in the forward pass and for du, and of K for dq and dk. So no sum
crosses programs, and there are no atomics to make a run unrepeatable.
"""

import triton
import triton.language as tl
from torch import Tensor

from ..gpu_launch import get, get_state, kernel, launch, locate, put, put_state, replay_scratch, slot, strip
from .factors import backward_by_factor, forward_by_factor


@kernel
def _forward(
    q, k, v, beta, decay, initial, scale, o, final, e, T, H,
    K: tl.constexpr, V: tl.constexpr, BK: tl.constexpr, BV: tl.constexpr,
):  # fmt: skip
    head, first_row, j = locate(T, H, V, BV)
    i, factor = tl.arange(0, BK), tl.load(scale)
    S = get_state(initial, head, i, j, K, V)
    row = first_row
    while row < first_row + T.to(tl.int64) * H:
        if decay is not None:
            S *= tl.load(decay + row)
        key = get(k, row, i, K)[:, None]
        error = get(v, row, j, V) - tl.sum(S * key, 0)
        S += key * (tl.load(beta + row) * error)[None, :]
        put(e, row, j, V, error)
        put(o, row, j, V, factor * tl.sum(S * get(q, row, i, K)[:, None], 0))
        row += H
    put_state(final, head, i, j, K, V, S)


@kernel
def _backward_values(
    q, k, beta, decay, scale, do, dfinal, du, dinitial, T, H,
    K: tl.constexpr, V: tl.constexpr, BK: tl.constexpr, BV: tl.constexpr,
):  # fmt: skip
    head, first_row, j = locate(T, H, V, BV)
    i, factor = tl.arange(0, BK), tl.load(scale)
    G = get_state(dfinal, head, i, j, K, V)
    row = first_row + (T.to(tl.int64) - 1) * H
    while row >= first_row:
        key = get(k, row, i, K)[:, None]
        G += get(q, row, i, K)[:, None] * (factor * get(do, row, j, V))[None, :]
        dwrite = tl.sum(G * key, 0)
        put(du, row, j, V, dwrite)
        G -= key * (tl.load(beta + row) * dwrite)[None, :]
        if decay is not None:
            G *= tl.load(decay + row)
        row -= H
    put_state(dinitial, head, i, j, K, V, G)


@kernel
def _backward_keys(
    q, k, beta, decay, initial, scale, e, do, dfinal, du, dq, dk, ddecay, scratch, T, H, segment,
    K: tl.constexpr, V: tl.constexpr, BK: tl.constexpr, BV: tl.constexpr,
):  # fmt: skip
    head, first_row, i = locate(T, H, K, BK)
    j, factor, stride = tl.arange(0, BV), tl.load(scale), H.to(tl.int64)
    S = get_state(initial, head, i, j, K, V)
    t = 0
    while t < T:
        row = first_row + t * stride
        if decay is not None:
            if t % segment == 0:
                tl.store(slot(scratch, segment, t // segment, BK, BV), S)
            S *= tl.load(decay + row)
        b = tl.load(beta + row)
        put(dk, row, i, K, -b * tl.sum(S * get(du, row, j, V)[None, :], 1))
        S += (b * get(k, row, i, K))[:, None] * get(e, row, j, V)[None, :]
        put(dq, row, i, K, factor * tl.sum(S * get(do, row, j, V)[None, :], 1))
        t += 1

    G = get_state(dfinal, head, i, j, K, V)
    end = T
    while end > 0:
        begin = (end - 1) // segment * segment
        tl.debug_barrier()  # what one thread stored, another may load
        if decay is not None:
            S = tl.load(slot(scratch, segment, begin // segment, BK, BV))
            t = begin
            while t < end:
                row = first_row + t * stride
                tl.store(slot(scratch, segment, segment + t - begin, BK, BV), S)
                write = (tl.load(beta + row) * get(k, row, i, K))[:, None] * get(e, row, j, V)[None, :]
                S = tl.load(decay + row) * S + write
                t += 1
            tl.debug_barrier()
        t = end - 1
        while t >= begin:
            row = first_row + t * stride
            b = tl.load(beta + row)
            G += (factor * get(q, row, i, K))[:, None] * get(do, row, j, V)[None, :]
            put(dk, row, i, K, get(dk, row, i, K) + b * tl.sum(G * get(e, row, j, V)[None, :], 1))
            G -= (b * get(k, row, i, K))[:, None] * get(du, row, j, V)[None, :]
            if decay is not None:
                overlap = tl.sum(G * tl.load(slot(scratch, segment, segment + t - begin, BK, BV)))
                tl.store(ddecay + row * tl.cdiv(K, BK) + tl.program_id(0) % tl.cdiv(K, BK), overlap)
                G *= tl.load(decay + row)
            t -= 1
        end = begin


@forward_by_factor
def forward(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor,
    o: Tensor, final: Tensor, residuals: list[Tensor], scale: float,
) -> None:  # fmt: skip
    (B, T, H, K), V, (e,) = q.shape, v.shape[-1], residuals
    factor = q.new_full((1,), scale)  # Triton would pass a number as float32, even to a kernel in float64
    BK, BV, warps = strip(K, V, q)
    launch(
        _forward, B * H * triton.cdiv(V, BV), q, k, v, beta, decay, initial, factor, o, final, e, T, H,
        warps=warps, K=K, V=V, BK=BK, BV=BV,
    )  # fmt: skip


@backward_by_factor
def backward(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor,
    residuals: list[Tensor], do: Tensor, dfinal: Tensor,
    dq: Tensor, dk: Tensor, dv: Tensor, dbeta: Tensor, ddecay: Tensor | None, dinitial: Tensor, scale: float,
) -> None:  # fmt: skip
    (B, T, H, K), V, (e,) = q.shape, v.shape[-1], residuals
    factor, du = q.new_full((1,), scale), dv  # du = G^T k becomes dv = beta du at the end
    BK, BV, warps = strip(K, V, q)
    launch(
        _backward_values, B * H * triton.cdiv(V, BV), q, k, beta, decay, factor, do, dfinal, du, dinitial, T, H,
        warps=warps, K=K, V=V, BK=BK, BV=BV,
    )  # fmt: skip
    BV, BK, warps = strip(V, K, q, copies=2)
    strips = triton.cdiv(K, BK)
    scratch, segment = (None, T) if decay is None else replay_scratch(q, B * H * strips, T, BK * BV)
    ddecay_parts = None if decay is None else q.new_empty(B, T, H, strips)
    launch(
        _backward_keys, B * H * strips, q, k, beta, decay, initial, factor, e, do, dfinal, du, dq, dk, ddecay_parts,
        scratch, T, H, segment, warps=warps, K=K, V=V, BK=BK, BV=BV,
    )  # fmt: skip
    dbeta.copy_((du * e).sum(-1))
    du.mul_(beta[..., None])
    if ddecay is not None and ddecay_parts is not None:
        ddecay.copy_(ddecay_parts.sum(-1))
