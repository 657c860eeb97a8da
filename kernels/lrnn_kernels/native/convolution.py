"""A causal convolution and the SiLU after it, as parts of a kernel that works on a block of whole sequences.

    s_t = silu(bias + sum_i taps_i p_{t - size + 1 + i}),     with zeros before a sequence

It walks along a sequence with its window in registers. It always has four taps, of which the first may be zero.
"""

from .launch import Pointer, Vec, inline
from .matrices import called
from .simd import absent, exp, load, prefetch, splat, store, width

SUMS = 5  # for each channel: the gradients of four taps, the earliest first, and of the bias


@inline
def _tap(taps: Pointer, size: int, back: int, c: int, C: int) -> Vec:
    """The weights of the token that is `back` tokens earlier."""
    return load(taps, (size - 1 - back) * C + c, C - c) if back < size else splat(taps, 0)


@called
def convolve(p: Pointer, taps: Pointer, bias: Pointer, s: Pointer, tokens: int, T: int, C: int, size: int) -> None:
    for first in range(0, tokens * C, T * C):
        for c in range(0, C, width(p)):
            w0, w1 = _tap(taps, size, 0, c, C), _tap(taps, size, 1, c, C)
            w2, w3 = _tap(taps, size, 2, c, C), _tap(taps, size, 3, c, C)
            offset = splat(p, 0) if absent(bias) else load(bias, c, C - c)
            p1 = p2 = p3 = splat(p, 0)
            for t in range(T):
                at = first + t * C + c
                prefetch(s, at + T * C)
                p0 = load(p, at, C - c)
                z = offset + w3 * p3 + w2 * p2 + w1 * p1 + w0 * p0
                store(s, at, C - c, z / (1 + exp(0 - z)))
                p1, p2, p3 = p0, p1, p2


@called
def convolve_backward(
    p: Pointer, taps: Pointer, bias: Pointer, ds: Pointer, dp: Pointer, sums: Pointer, tokens: int, T: int, C: int,
    size: int,
) -> None:  # fmt: skip
    """dp, which may be ds. The weights' gradients are added to `sums` [SUMS, C]."""
    for first in range(0, tokens * C, T * C):
        for c in range(0, C, width(p)):
            count = C - c
            w0, w1 = _tap(taps, size, 0, c, C), _tap(taps, size, 1, c, C)
            w2, w3 = _tap(taps, size, 2, c, C), _tap(taps, size, 3, c, C)
            offset = splat(p, 0) if absent(bias) else load(bias, c, count)
            dw3, dw2, dw1 = load(sums, c, count), load(sums, C + c, count), load(sums, 2 * C + c, count)
            dw0, dbias = load(sums, 3 * C + c, count), load(sums, 4 * C + c, count)
            p1 = p2 = p3 = splat(p, 0)
            for t in range(T):
                at = first + t * C + c
                prefetch(p, at + T * C)
                prefetch(ds, at + T * C)
                p0 = load(p, at, count)
                z = offset + w3 * p3 + w2 * p2 + w1 * p1 + w0 * p0
                gate = 1 / (1 + exp(0 - z))
                dz = load(ds, at, count) * gate * (1 + z * (1 - gate))
                store(dp, at, count, dz)
                dw0, dw1, dw2, dw3 = dw0 + dz * p0, dw1 + dz * p1, dw2 + dz * p2, dw3 + dz * p3
                dbias += dz
                p1, p2, p3 = p0, p1, p2
            store(sums, c, count, dw3)
            store(sums, C + c, count, dw2)
            store(sums, 2 * C + c, count, dw1)
            store(sums, 3 * C + c, count, dw0)
            store(sums, 4 * C + c, count, dbias)

            dz1 = dz2 = dz3 = splat(p, 0)  # of the tokens after this one
            for t in range(T - 1, -1, -1):
                at = first + t * C + c
                dz0 = load(dp, at, count)
                store(dp, at, count, w3 * dz3 + w2 * dz2 + w1 * dz1 + w0 * dz0)
                dz1, dz2, dz3 = dz0, dz1, dz2
