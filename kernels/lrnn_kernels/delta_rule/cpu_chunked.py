"""The delta rule on a CPU, for large heads: the chunks of `parallel.py`, fused. A task is one head of one sequence.

A step at a time, every number of the state is loaded and stored for a few multiplications, and a large state does not
fit the first-level cache. A chunk of C tokens visits it twice, in matrix products. C is the number of lanes, so a row
of a C x C matrix is one vector.

With D[t, s] the product of the decays after s up to t, p their prefix and r = D[C - 1] their suffix, a chunk that
starts from the state S computes its errors E, its writes U = beta * E, its outputs and the next state:

    A = strictly_lower(D * K K^T)      E = V - p * K S - A U       by substitution
    P = lower(D * Q K^T)               O = p * Q S + P U           S' = p[C - 1] S + (r * K)^T U

The forward pass saves E, from which the backward pass replays the states. With G the gradient of S', and N = -dV:

    dU = r * K G + P^T dO + A^T N      dV = beta * dU              by substitution, from the last token
    dP = dO U^T                        dQ = p * dO S^T + (D * dP) K
    dA = N U^T                         dK = p * N S^T + r * U G^T + (D * dP)^T Q + (D * dA + (D * dA)^T) K
    G <- p[C - 1] G + (p * Q)^T dO + (p * K)^T N

A and both substitutions are in float64. When a key repeats with beta = 2, the rounding error of k . k is the same at
every step and acts as an error in the eigenvalue -1, so in float32 it would grow in proportion to the length.
Nothing is divided by a decay, which may be zero.
"""

import math
from typing import NamedTuple

from torch import Tensor

from ..native.launch import Pointer, inline, launch
from ..native.matrices import called, multiply, multiply_add, pad, scale_rows, transpose, unpad
from ..native.simd import absent, convert, doubles, halved, load, shift, splat, store, total, width
from ..native.tiles import fetch, lanes_for, replay_plan

_GAP = 16  # between rows of scratch: rows a power of two apart would share a few sets of the cache
_PANELS = 21


class _Work(NamedTuple):
    """A task's scratch, in panels of C rows. A panel marked + and the next also serve as one matrix of 2 C rows."""

    K: int  # rounded up to whole vectors, as V is
    V: int
    L: int  # the stride of a row, here and in the states; matrices of C columns have the stride C
    queries: Pointer  # [C, K] +
    keys: Pointer  # [C, K]
    d_outputs: Pointer  # [C, V] +
    N: Pointer  # [C, V]
    query_reads: Pointer  # Q S, or dO S^T and then dQ +
    key_reads: Pointer  # K S, or N S^T and then dK
    U: Pointer  # [C, V]
    later: Pointer  # K G, and then U G^T
    keys_T: Pointer  # [K, C]
    turned: Pointer  # [V, C]: (K G)^T, and then U^T
    QK: Pointer  # [C, C]
    P: Pointer  # [C, C]
    dP: Pointer  # [2 C, C]: dP, and dA below it
    wide: Pointer  # float64 from here on. [C, L]: the keys, and then U or N
    wide_T: Pointer  # [K, C]
    KK: Pointer  # [C, C]
    A: Pointer  # [C, C]
    D: Pointer  # [C, C]
    p: Pointer  # [C], as the rest are
    r: Pointer
    g: Pointer
    beta: Pointer
    dp: Pointer
    dr: Pointer
    scale: Pointer
    states: Pointer  # matrices of [K, V], or of [V, K] in the backward pass


@called
def _lay_out(scratch: Pointer, K: int, V: int) -> _Work:
    C = width(scratch)
    K, V = (K + C - 1) // C * C, (V + C - 1) // C * C
    L = max(K, V, 2 * C) + _GAP
    n = C * L
    rows = doubles(shift(scratch, 20 * n))
    return _Work(
        K, V, L, scratch, shift(scratch, n), shift(scratch, 2 * n), shift(scratch, 3 * n), shift(scratch, 4 * n),
        shift(scratch, 5 * n), shift(scratch, 6 * n), shift(scratch, 7 * n), shift(scratch, 8 * n),
        shift(scratch, 9 * n), shift(scratch, 10 * n), shift(scratch, 11 * n), shift(scratch, 12 * n),
        doubles(shift(scratch, 13 * n)), doubles(shift(scratch, 15 * n)), doubles(shift(scratch, 17 * n)),
        doubles(shift(scratch, 18 * n)), doubles(shift(scratch, 19 * n)), rows, shift(rows, C), shift(rows, 2 * C),
        shift(rows, 3 * C), shift(rows, 4 * C), shift(rows, 5 * C), shift(rows, 6 * C),
        shift(scratch, _PANELS * n),
    )  # fmt: skip


@called
def _read_gates(w: _Work, beta: Pointer, decay: Pointer, first: int, H: int, count: int) -> None:
    """beta, g, p and r of the `count` tokens from `first`. Past them, beta = 0 and g = 1 leave the state alone."""
    C = width(beta)
    prefix = suffix = 1.0
    for t in range(C):
        w.beta[t] = beta[first + t * H] if t < count else 0
        w.g[t] = decay[first + t * H] if t < count and not absent(decay) else 1
        prefix *= w.g[t]
        w.p[t] = prefix
    for t in range(C - 1, -1, -1):
        w.r[t] = suffix
        suffix *= w.g[t]


@called
def _score(w: _Work) -> None:
    """D, A and P, from the queries, the keys and g. Only the lower triangles of A and P mean anything."""
    C, K, L = width(w.keys), w.K, w.L
    transpose(w.keys, L, w.keys_T, C, C, K)
    multiply(w.QK, C, w.queries, L, w.keys_T, C, C, K, C)
    for t in range(C):
        for i in range(t * L, t * L + K, C):
            store(w.wide, i, C, convert(w.wide, load(w.keys, i, C)))
    for i in range(0, K * C, C):
        store(w.wide_T, i, C, convert(w.wide, load(w.keys_T, i, C)))
    half, KK, left, right = C // 2, halved(w.KK), halved(w.wide), halved(w.wide_T)
    for t in range(half):
        store(KK, t * C + half, half, splat(KK, 0))
    multiply(KK, C, left, L, right, C, half, K, half)
    multiply(shift(KK, half * C), C, shift(left, half * L), L, right, C, half, K, C)

    row = splat(w.D, 0)
    for t in range(C):
        row = w.g[t] * row
        store(w.A, t * C, C, row * load(w.KK, t * C, C))
        store(w.D, t * C, C, row)
        w.D[t * C + t] = 1
        row = load(w.D, t * C, C)
        store(w.P, t * C, C, convert(w.P, row) * load(w.QK, t * C, C))


def _forward(
    task: int, scratch: Pointer, q: Pointer, k: Pointer, v: Pointer, beta: Pointer, decay: Pointer, initial: Pointer,
    scale: Pointer, o: Pointer, final: Pointer, e: Pointer, T: int, H: int, K: int, V: int,
) -> None:  # fmt: skip
    w, C = _lay_out(scratch, K, V), width(q)
    S, L = w.states, w.L
    pad(initial, task * K * V, V, K, V, S, L, w.K)
    for start in range(0, T, C):
        first, count = (task // H * T + start) * H + task % H, min(C, T - start)
        _read_gates(w, beta, decay, first, H, count)
        pad(q, first * K, H * K, count, K, w.queries, L, C)
        pad(k, first * K, H * K, count, K, w.keys, L, C)
        _score(w)
        multiply(w.query_reads, L, w.queries, L, S, L, 2 * C, K, w.V)

        for t in range(count):
            token = first + t * H
            fetch(q, (token + C * H) * K, K)
            fetch(k, (token + C * H) * K, K)
            fetch(v, (token + 2 * H) * V, V)
            fetch(e, (token + 2 * H) * V, V)
            fetch(o, (token + 2 * H) * V, V)
            for j in range(0, V, C):
                recalled = w.p[t] * convert(w.wide, load(w.key_reads, t * L + j, C))
                out = w.p[t] * load(w.query_reads, t * L + j, C)
                for s in range(t):
                    recalled += w.A[t * C + s] * load(w.wide, s * L + j, C)
                    out += w.P[t * C + s] * load(w.U, s * L + j, C)
                error = load(v, token * V + j, V - j) - convert(v, recalled)
                write = w.beta[t] * error
                store(e, token * V + j, V - j, error)
                store(w.U, t * L + j, C, write)
                store(w.wide, t * L + j, C, convert(w.wide, write))
                store(o, token * V + j, V - j, scale[0] * (out + w.P[t * C + t] * write))

        scale_rows(w.keys, L, w.r, count, K)
        multiply_add(S, S, L, w.p[C - 1], w.keys, 1, L, w.U, L, w.K, count, w.V)
    unpad(final, task * K * V, V, K, V, S, L)


@called
def _read_writes(
    w: _Work, k: Pointer, beta: Pointer, decay: Pointer, e: Pointer, first: int, H: int, count: int, K: int, V: int
) -> None:
    """The gates, the keys and U."""
    C = width(k)
    _read_gates(w, beta, decay, first, H, count)
    pad(k, first * K, H * K, count, K, w.keys, w.L, C)
    pad(e, first * V, H * V, count, V, w.U, w.L, C)
    scale_rows(w.U, w.L, w.beta, count, V)


@called
def _replay(w: _Work, old: Pointer, new: Pointer) -> None:
    """The transposed state after a chunk, from the one before it."""
    C = width(old)
    scale_rows(w.keys, w.L, w.r, C, w.K)
    multiply_add(new, old, w.L, w.p[C - 1], w.U, 1, w.L, w.keys, w.L, w.V, C, w.K)


@called
def _value_gradients(
    w: _Work, G_T: Pointer, e: Pointer, dv: Pointer, dbeta: Pointer, first: int, H: int, count: int, V: int
) -> None:
    """N, and with it dv and dbeta."""
    C, L = width(e), w.L
    multiply(w.turned, C, G_T, L, w.keys_T, C, w.V, w.K, C)
    transpose(w.turned, C, w.later, L, w.V, C)
    pad(e, 0, 0, 0, V, shift(w.N, count * L), L, C - count)
    for s in range(count - 1, -1, -1):
        token, along_error = first + s * H, splat(e, 0)
        fetch(dv, (token - 2 * H) * V, V)
        fetch(e, (token - C * H) * V, V)
        for j in range(0, V, C):
            recalls = w.r[s] * convert(w.wide, load(w.later, s * L + j, C))
            outputs = w.P[s * C + s] * load(w.d_outputs, s * L + j, C)
            for t in range(count - 1, s, -1):
                recalls += w.A[t * C + s] * load(w.wide, t * L + j, C)
                outputs += w.P[t * C + s] * load(w.d_outputs, t * L + j, C)
            du = outputs + convert(e, recalls)
            along_error += du * load(e, token * V + j, V - j)
            store(dv, token * V + j, V - j, w.beta[s] * du)
            store(w.N, s * L + j, C, -w.beta[s] * du)
            store(w.wide, s * L + j, C, convert(w.wide, -w.beta[s] * du))
        dbeta[token] = total(along_error)


@inline
def _dot(x: Pointer, y: Pointer, stride: int, rows: int, columns: int) -> float:
    result = splat(x, 0)
    for i in range(rows):
        for at in range(i * stride, i * stride + columns, width(x)):
            result += load(x, at, width(x)) * load(y, at, width(x))
    return total(result)


@called
def _decay_gradients(w: _Work, S_T: Pointer, G_T: Pointer, ddecay: Pointer, first: int, H: int, count: int) -> None:
    """Backwards through D[t] = g[t] D[t - 1] and p[t] = g[t] p[t - 1]."""
    C, L = width(S_T), w.L
    for t in range(C):
        w.dp[t] = _dot(shift(w.queries, t * L), shift(w.query_reads, t * L), C * L, 2, w.K)  # and the key's row
        w.dr[t] = _dot(shift(w.keys, t * L), shift(w.later, t * L), L, 1, w.K)
    dD, dp = load(w.dr, 0, C), 1.0 * _dot(S_T, G_T, L, w.V, w.K)
    for t in range(count - 1, -1, -1):
        dD += convert(w.D, load(w.dP, t * C, C) * load(w.QK, t * C, C))
        dD += convert(w.D, load(w.dP, (C + t) * C, C)) * load(w.KK, t * C, C)
        dp += w.dp[t]
        ddecay[first + t * H] = dp * w.p[t - 1] + total(dD * load(w.D, (t - 1) * C, C)) if t else dp
        dD, dp = w.g[t] * dD, w.g[t] * dp


@called
def _key_gradients(w: _Work) -> None:
    """dQ and dK, in place of dO S^T and N S^T."""
    C, L = width(w.keys), w.L
    dA = shift(w.dP, C * C)
    for t in range(C):
        for at in range(t * L, t * L + w.K, C):
            store(w.query_reads, at, C, w.p[t] * load(w.query_reads, at, C))
            store(w.key_reads, at, C, w.p[t] * load(w.key_reads, at, C) + w.r[t] * load(w.later, at, C))
        decays = convert(w.dP, load(w.D, t * C, C))
        store(w.dP, t * C, C, decays * load(w.dP, t * C, C))
        store(dA, t * C, C, decays * load(dA, t * C, C))
    for t in range(C):
        dA[t * C + t] = 0
        for s in range(t):
            dA[s * C + t] = dA[t * C + s]
    multiply_add(w.query_reads, w.query_reads, L, 1.0, w.dP, C, 1, w.keys, L, 2 * C, C, w.K)
    multiply_add(w.key_reads, w.key_reads, L, 1.0, w.dP, 1, C, w.queries, L, C, C, w.K)


def _backward(
    task: int, scratch: Pointer, q: Pointer, k: Pointer, beta: Pointer, decay: Pointer, initial: Pointer,
    scale: Pointer, e: Pointer, do: Pointer, dfinal: Pointer, dq: Pointer, dk: Pointer, dv: Pointer, dbeta: Pointer,
    ddecay: Pointer, dinitial: Pointer, T: int, H: int, K: int, V: int, segment: int,
) -> None:  # fmt: skip
    w, C = _lay_out(scratch, K, V), width(q)
    L, size, chunks = w.L, max(w.K, w.V) * w.L, (T + C - 1) // C
    segments, first_token = (chunks + segment - 1) // segment, task // H * T * H + task % H
    G_T, starts, history = w.states, shift(w.states, size), shift(w.states, (1 + segments) * size)
    store(w.scale, 0, C, splat(w.scale, scale[0]))

    # The states are kept transposed. First, the one at the start of each segment of chunks.
    pad(dfinal, task * K * V, V, K, V, history, L, w.K)
    transpose(history, L, G_T, L, w.K, w.V)
    pad(initial, task * K * V, V, K, V, history, L, w.K)
    transpose(history, L, starts, L, w.K, w.V)
    S_T = starts
    for chunk in range((segments - 1) * segment):
        _read_writes(w, k, beta, decay, e, first_token + chunk * C * H, H, C, K, V)
        following = shift(starts, (chunk // segment + 1) * size)
        _replay(w, S_T, following)
        S_T = following

    for part in range(segments - 1, -1, -1):
        begin, end = part * segment, min((part + 1) * segment, chunks)
        pad(starts, part * size, L, w.V, w.K, history, L, w.V)
        for chunk in range(begin, end - 1):
            _read_writes(w, k, beta, decay, e, first_token + chunk * C * H, H, C, K, V)
            _replay(w, shift(history, (chunk - begin) * size), shift(history, (chunk - begin + 1) * size))

        for chunk in range(end - 1, begin - 1, -1):
            first, count = first_token + chunk * C * H, min(C, T - chunk * C)
            S_T = shift(history, (chunk - begin) * size)
            _read_writes(w, k, beta, decay, e, first, H, count, K, V)
            pad(q, first * K, H * K, count, K, w.queries, L, C)
            pad(do, first * V, H * V, count, V, w.d_outputs, L, C)
            scale_rows(w.d_outputs, L, w.scale, count, V)
            _score(w)
            _value_gradients(w, G_T, e, dv, dbeta, first, H, count, V)

            transpose(w.U, L, w.turned, C, C, w.V)
            multiply(w.dP, C, w.d_outputs, L, w.turned, C, 2 * C, V, C)
            multiply(w.query_reads, L, w.d_outputs, L, S_T, L, 2 * C, V, w.K)
            multiply(w.later, L, w.U, L, G_T, L, C, V, w.K)
            if not absent(ddecay):
                _decay_gradients(w, S_T, G_T, ddecay, first, H, count)
            _key_gradients(w)
            unpad(dq, first * K, H * K, count, K, w.query_reads, L)
            unpad(dk, first * K, H * K, count, K, w.key_reads, L)

            scale_rows(w.queries, L, w.p, count, K)
            scale_rows(w.keys, L, w.p, count, K)
            multiply_add(G_T, G_T, L, w.p[C - 1], w.d_outputs, 1, L, w.queries, L, w.V, 2 * C, w.K)

    if not absent(dinitial):
        transpose(G_T, L, history, L, w.V, w.K)
        unpad(dinitial, task * K * V, V, K, V, history, L)


def suits(q: Tensor, v: Tensor) -> bool:
    """Whether chunks are the faster form. They take one factor a token, and scratch for a square state."""
    K, V = q.shape[3], v.shape[3]
    return K * V >= 128 * 128 and max(K, V) <= 4 * min(K, V) and q.shape[1] == v.shape[1] >= 64


def _scratch(K: int, V: int, C: int, states: int) -> int:
    """The elements that `_lay_out` takes."""
    size = math.ceil(max(K, V, 2 * C) / C) * C
    return (_PANELS * C + states * size) * (size + _GAP)


def forward(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None,
    o: Tensor, final: Tensor, e: Tensor, scale: float,
) -> None:  # fmt: skip
    (B, T, H, K), V, C = q.shape, v.shape[-1], lanes_for(q)
    launch(
        _forward, q, k, v, beta, decay, initial, q.new_full((1,), scale), o, final, e, T, H, K, V,
        tasks=B * H, cost=T * K * V, scratch=_scratch(K, V, C, 1), lanes=C,
    )  # fmt: skip


def backward(
    q: Tensor, k: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None,
    e: Tensor, do: Tensor, dfinal: Tensor | None,
    dq: Tensor, dk: Tensor, dv: Tensor, dbeta: Tensor, ddecay: Tensor | None, dinitial: Tensor | None, scale: float,
) -> None:  # fmt: skip
    (B, T, H, K), V, C = q.shape, e.shape[-1], lanes_for(q)
    segment, states = replay_plan(math.ceil(T / C))
    launch(
        _backward, q, k, beta, decay, initial, q.new_full((1,), scale), e, do, dfinal,
        dq, dk, dv, dbeta, ddecay, dinitial, T, H, K, V, segment,
        tasks=B * H, cost=T * K * V, scratch=_scratch(K, V, C, states), lanes=C,
    )  # fmt: skip
