"""The block scan in Triton. A program walks a few heads of one sequence through time."""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from ..gpu_launch import kernel, launch

_SMALLEST_TILE, _PER_WARP = 256, 1024  # entries of A


@triton.jit
def _heads(H, BH: tl.constexpr):
    """This program's sequence and its heads."""
    program = tl.program_id(0).to(tl.int64)
    return program // tl.cdiv(H, BH), program % tl.cdiv(H, BH) * BH + tl.arange(0, BH)


@triton.jit
def _vectors(heads, H, N: tl.constexpr, BN: tl.constexpr):
    """Offsets [BH, BN] into one step's [H, N] numbers, and their mask."""
    i = tl.arange(0, BN)[None, :]
    return heads[:, None] * N + i, (heads[:, None] < H) & (i < N)


@triton.jit
def _blocks(vectors, inside, N: tl.constexpr, BN: tl.constexpr):
    """Offsets [BH, BN, BN] into one step's [H, N, N] numbers, and their mask."""
    j = tl.arange(0, BN)[None, None, :]
    return vectors[:, :, None] * N + j, inside[:, :, None] & (j < N)


@kernel
def _forward(A, b, initial, states, final, T, H, N: tl.constexpr, BH: tl.constexpr, BN: tl.constexpr):
    sequence, heads = _heads(H, BH)
    vectors, inside = _vectors(heads, H, N, BN)
    blocks, in_block = _blocks(vectors, inside, N, BN)
    h = tl.load(initial + sequence * H * N + vectors, mask=inside, other=0.0)
    t = 0
    while t < T:
        at = (sequence * T + t) * H * N
        h = tl.sum(tl.load(A + at * N + blocks, mask=in_block, other=0.0) * h[:, None, :], 2)
        if b is not None:
            h += tl.load(b + at + vectors, mask=inside, other=0.0)
        tl.store(states + at + vectors, h, mask=inside)
        t += 1
    tl.store(final + sequence * H * N + vectors, h, mask=inside)


@kernel
def _backward(
    A, initial, states, dstates, dfinal, dA, db, dinitial, T, H, N: tl.constexpr, BH: tl.constexpr, BN: tl.constexpr
):
    sequence, heads = _heads(H, BH)
    vectors, inside = _vectors(heads, H, N, BN)
    blocks, in_block = _blocks(vectors, inside, N, BN)
    g = tl.load(dfinal + sequence * H * N + vectors, mask=inside, other=0.0)
    start = tl.load(initial + sequence * H * N + vectors, mask=inside, other=0.0)
    t = T - 1
    while t >= 0:
        at = (sequence * T + t) * H * N
        g += tl.load(dstates + at + vectors, mask=inside, other=0.0)
        if db is not None:
            tl.store(db + at + vectors, g, mask=inside)
        earlier = tl.load(states + (sequence * T + tl.maximum(t - 1, 0)) * H * N + vectors, mask=inside, other=0.0)
        before = tl.where(t > 0, earlier, start)
        tl.store(dA + at * N + blocks, g[:, :, None] * before[:, None, :], mask=in_block)
        g = tl.sum(tl.load(A + at * N + blocks, mask=in_block, other=0.0) * g[:, :, None], 1)
        t -= 1
    tl.store(dinitial + sequence * H * N + vectors, g, mask=inside)


def _launch(function: Any, A: Tensor, *others: Tensor | None) -> None:
    B, T, H, N, _ = A.shape
    BN = max(4, triton.next_power_of_2(N))
    BH = max(1, _SMALLEST_TILE // BN**2)
    warps = max(1, BN**2 // _PER_WARP)
    launch(function, B * triton.cdiv(H, BH), A, *others, T, H, warps=warps, N=N, BH=BH, BN=BN)


def forward(A: Tensor, b: Tensor | None, initial: Tensor, h: Tensor, final: Tensor) -> None:
    _launch(_forward, A, b, initial, h, final)


def backward(A: Tensor, b: Tensor | None, *rest: Tensor | None) -> None:
    _launch(_backward, A, *rest)
