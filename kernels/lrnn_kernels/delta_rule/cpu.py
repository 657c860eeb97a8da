"""The delta rule on a CPU. A task is one head of one sequence.

A step s is one Householder factor; g is the decay on a token's first factor and 1 on the others:

    e = v - g S^T k          S <- g S + beta k e^T          o = scale S^T q

The forward pass saves the errors e. With G the gradient of the state after step s, and S the state before it:

    dv = beta G^T k          dbeta = e . G^T k              dk = beta G e - g S dv
    dg = <G, S> - k . S dv   dq = scale S_after do          G <- g (G - k dv^T) + scale q do^T

Summing down the rows of a tile is cheap and summing across its lanes is not. So the backward pass goes through G
once in strips of V, for dv, and then through the transposes of S and G in strips of K, for dq and dk. Only dg needs
S and G at the same time, and so the replay of `replay_plan`. Nothing is divided by a decay, which may be zero.

Large heads go to `cpu_chunked` instead.
"""

import math

from torch import Tensor

from ..native.launch import Constant, Pointer, Vec, address, inline, launch
from ..native.simd import absent, load, shift, splat, store, total, width
from ..native.tiles import AHEAD, copy, fetch, gather, head_sizes, lanes_for, replay_plan, scatter
from . import cpu_chunked


@inline
def _write_read(
    old: Pointer, new: Pointer, rows: int, g: Vec, x: Pointer, y: Vec, p: Pointer, q: Pointer
) -> tuple[Vec, Vec]:
    """new = g old + x y^T. Returns new^T p and new^T q."""
    W = width(old)
    p0 = p1 = q0 = q1 = splat(old, 0)  # two sums each, so that neither waits for its last addition
    for i in range(0, rows - 1, 2):
        even = x[i] * y + g * load(old, i * W, W)
        odd = x[i + 1] * y + g * load(old, (i + 1) * W, W)
        store(new, i * W, W, even)
        store(new, (i + 1) * W, W, odd)
        p0, p1, q0, q1 = p0 + p[i] * even, p1 + p[i + 1] * odd, q0 + q[i] * even, q1 + q[i + 1] * odd
    if rows % 2:
        i = rows - 1
        last = x[i] * y + g * load(old, i * W, W)
        store(new, i * W, W, last)
        p0, q0 = p0 + p[i] * last, q0 + q[i] * last
    return p0 + p1, q0 + q1


@inline
def _write_twice(
    tile: Pointer, rows: int, g: Vec, x: Pointer, y: Vec, z: Pointer, w: Vec, p: Pointer, other: Pointer
) -> tuple[Vec, Vec]:
    """tile <- g tile + x y^T + z w^T. Returns tile^T p, and the column sums of tile * other."""
    W = width(tile)
    p0 = p1 = o0 = o1 = splat(tile, 0)
    for i in range(0, rows - 1, 2):
        even = z[i] * w + (x[i] * y + g * load(tile, i * W, W))
        odd = z[i + 1] * w + (x[i + 1] * y + g * load(tile, (i + 1) * W, W))
        store(tile, i * W, W, even)
        store(tile, (i + 1) * W, W, odd)
        p0, p1 = p0 + p[i] * even, p1 + p[i + 1] * odd
        o0, o1 = o0 + even * load(other, i * W, W), o1 + odd * load(other, (i + 1) * W, W)
    if rows % 2:
        i = rows - 1
        last = z[i] * w + (x[i] * y + g * load(tile, i * W, W))
        store(tile, i * W, W, last)
        p0, o0 = p0 + p[i] * last, o0 + last * load(other, i * W, W)
    return p0 + p1, o0 + o1


@inline
def _read(tile: Pointer, rows: int, p: Pointer) -> Vec:
    """tile^T p."""
    result = splat(tile, 0)
    for i in range(rows):
        result += p[i] * load(tile, i * width(tile), width(tile))
    return result


def _forward(
    task: int, scratch: Pointer, q: Pointer, k: Pointer, v: Pointer, beta: Pointer, decay: Pointer, initial: Pointer,
    scale: Pointer, o: Pointer, final: Pointer, e: Pointer, T: int, H: int, K: int, V: int, n: int, gated: int,
) -> None:  # fmt: skip
    sequence, head, W = task // H, task % H, width(q)
    one = splat(q, 1)
    first_token, first_step = sequence * T * H + head, sequence * T * n * H + head  # rows of q and of k
    last_step = first_step + (T * n - 1) * H
    recalled = shift(scratch, (V + W - 1) // W * W * K)  # S^T k for the coming step
    for j in range(0, V, W):
        gather(shift(scratch, j * K), K, initial, task * K * V + j, V, 1, V - j)
        store(recalled, j, W, _read(shift(scratch, j * K), K, shift(k, first_step * K)))

    for t in range(T):
        token = first_token + t * H
        fetch(q, (token + AHEAD * H) * K, K)
        fetch(o, (token + AHEAD * H) * V, V)
        for factor in range(n):
            step = first_step + (t * n + factor) * H
            fetch(k, (step + AHEAD * H) * K, K)
            fetch(v, (step + AHEAD * H) * V, V)
            fetch(e, (step + AHEAD * H) * V, V)
            decays = gated and factor == 0
            g = splat(q, decay[token]) if decays else one
            key, next_key, query = shift(k, step * K), shift(k, min(step + H, last_step) * K), shift(q, token * K)
            for j in range(0, V, W):
                S = shift(scratch, j * K)
                error = load(v, step * V + j, V - j) - g * load(recalled, j, W)
                store(e, step * V + j, V - j, error)
                if decays:
                    recall, out = _write_read(S, S, K, g, key, beta[step] * error, next_key, query)
                else:  # the compiler drops the multiplication by a literal 1
                    recall, out = _write_read(S, S, K, one, key, beta[step] * error, next_key, query)
                store(recalled, j, W, recall)
                store(o, token * V + j, V - j, scale[0] * out)  # the last factor's stays

    for j in range(0, V, W):
        scatter(shift(scratch, j * K), K, final, task * K * V + j, V, 1, V - j)


def _backward(
    task: int, scratch: Pointer, q: Pointer, k: Pointer, beta: Pointer, decay: Pointer, initial: Pointer,
    scale: Pointer, e: Pointer, do: Pointer, dfinal: Pointer, dq: Pointer, dk: Pointer, dv: Pointer, dbeta: Pointer,
    ddecay: Pointer, dinitial: Pointer, T: int, H: int, K: int, V: int, n: int, gated: int, segment: int,
) -> None:  # fmt: skip
    sequence, head, W = task // H, task % H, width(q)
    zero, one = splat(q, 0), splat(q, 1)
    first_token, first_step = sequence * T * H + head, sequence * T * n * H + head
    last_step = first_step + (T * n - 1) * H

    # G in strips of V. Each visit finishes the later step's update of G, adds this step's output, and reads.
    pending = shift(scratch, (V + W - 1) // W * W * K)  # -g dv of the later step
    for j in range(0, V, W):
        gather(shift(scratch, j * K), K, dfinal, task * K * V + j, V, 1, V - j)
        store(pending, j, W, zero)
    g, decays = one, False
    for t in range(T - 1, -1, -1):
        token = first_token + t * H
        fetch(q, (token - AHEAD * H) * K, K)
        fetch(do, (token - AHEAD * H) * V, V)
        for factor in range(n - 1, -1, -1):
            step = first_step + (t * n + factor) * H
            fetch(k, (step - AHEAD * H) * K, K)
            fetch(e, (step - AHEAD * H) * V, V)
            fetch(dv, (step - AHEAD * H) * V, V)
            key, later_key, query = shift(k, step * K), shift(k, min(step + H, last_step) * K), shift(q, token * K)
            later_g, later_decays = g, decays
            decays = gated != 0 and factor == 0
            g = splat(q, decay[token]) if decays else one
            along_error = zero
            for j in range(0, V, W):
                G, later = shift(scratch, j * K), load(pending, j, W)
                out = scale[0] * load(do, token * V + j, V - j) if factor == n - 1 else zero
                if later_decays:
                    du, _ = _write_twice(G, K, later_g, later_key, later, query, out, key, G)
                else:
                    du, _ = _write_twice(G, K, one, later_key, later, query, out, key, G)
                store(dv, step * V + j, V - j, beta[step] * du)
                store(pending, j, W, (-beta[step] * g) * du)
                along_error += du * load(e, step * V + j, V - j)
            dbeta[step] = total(along_error)
        if gated:
            ddecay[token] = 0
    key = shift(k, first_step * K)
    for j in range(0, 0 if absent(dinitial) else V, W):
        G = shift(scratch, j * K)
        _write_read(G, G, K, g, key, load(pending, j, W), key, key)
        scatter(G, K, dinitial, task * K * V + j, V, 1, V - j)

    # The transposes of S and G in strips of K. Without a decay there is one segment, and S is updated in place.
    size = V * W
    keep = size if gated else 0
    segments = (T + segment - 1) // segment
    G, starts, history = scratch, shift(scratch, size), shift(scratch, (1 + segments) * size)
    for i in range(0, K, W):
        lanes = K - i
        gather(starts, V, initial, task * K * V + i * V, 1, V, lanes)
        for part in range(1, segments):
            S = shift(starts, part * size)
            copy(shift(S, -size), S, V)
            for t in range((part - 1) * segment, part * segment):
                for factor in range(n):
                    step = first_step + (t * n + factor) * H
                    g = splat(q, decay[first_token + t * H]) if factor == 0 else one
                    errors = shift(e, step * V)
                    fetch(e, (step + AHEAD * H) * V, V)
                    fetch(k, (step + AHEAD * H) * K + i, W)
                    _write_read(S, S, V, g, errors, beta[step] * load(k, step * K + i, lanes), errors, errors)

        gather(G, V, dfinal, task * K * V + i * V, 1, V, lanes)
        later_g, later = one, zero
        for part in range(segments - 1, -1, -1):
            begin, end = part * segment, min((part + 1) * segment, T)
            S = history
            copy(shift(starts, part * size), S, V)
            along_dv = _read(S, V, shift(dv, (first_step + begin * n * H) * V))  # S dv
            for t in range(begin, end):
                token = first_token + t * H
                fetch(do, (token + AHEAD * H) * V, V)
                fetch(dq, (token + AHEAD * H) * K + i, W)
                for factor in range(n):
                    step = first_step + (t * n + factor) * H
                    fetch(e, (step + AHEAD * H) * V, V)
                    fetch(dv, (step + AHEAD * H) * V, V)
                    fetch(k, (step + AHEAD * H) * K + i, W)
                    fetch(dk, (step + AHEAD * H) * K + i, W)
                    keys, errors = load(k, step * K + i, lanes), shift(e, step * V)
                    next_dv, outs = shift(dv, min(step + H, last_step) * V), shift(do, token * V)
                    if gated and factor == 0:  # history keeps the state before each token
                        g = splat(q, decay[token])
                        ddecay[token] -= total(keys * along_dv)
                        store(dk, step * K + i, lanes, g * along_dv)
                        along_dv, out = _write_read(S, shift(S, keep), V, g, errors, beta[step] * keys, next_dv, outs)
                        S = shift(S, keep)
                    else:
                        store(dk, step * K + i, lanes, along_dv)
                        along_dv, out = _write_read(S, S, V, one, errors, beta[step] * keys, next_dv, outs)
                    store(dq, token * K + i, lanes, scale[0] * out)

            for t in range(end - 1, begin - 1, -1):
                token = first_token + t * H
                S = shift(history, (t - begin) * keep)
                fetch(do, (token - AHEAD * H) * V, V)
                fetch(q, (token - AHEAD * H) * K + i, W)
                for factor in range(n - 1, -1, -1):
                    step = first_step + (t * n + factor) * H
                    fetch(e, (step - AHEAD * H) * V, V)
                    fetch(dv, (step - AHEAD * H) * V, V)
                    fetch(k, (step - AHEAD * H) * K + i, W)
                    fetch(dk, (step - AHEAD * H) * K + i, W)
                    later_dv, outs, errors = (
                        shift(dv, min(step + H, last_step) * V),
                        shift(do, token * V),
                        shift(e, step * V),
                    )
                    queries = scale[0] * load(q, token * K + i, lanes) if factor == n - 1 else zero
                    if gated:
                        along_e, overlap = _write_twice(G, V, later_g, later_dv, later, outs, queries, errors, S)
                        later_g = one
                        if factor == 0:
                            ddecay[token] += total(overlap)
                            later_g = splat(q, decay[token])
                    else:
                        along_e, _ = _write_twice(G, V, one, later_dv, later, outs, queries, errors, S)
                    later = (zero - later_g) * load(k, step * K + i, lanes)
                    store(dk, step * K + i, lanes, beta[step] * along_e - load(dk, step * K + i, lanes))


def _strips(K: int, V: int, W: int) -> int:
    """Scratch for a whole state in strips of V, and one more row."""
    return (V + W) * (K + 1)


def as_parts(like: Tensor, K: int) -> tuple[int, int, int]:
    """For a kernel that calls these, on square heads with no decay: their two addresses, and the scratch they need."""
    W = lanes_for(like, K, K)
    sizes = [int, int, *(size if isinstance(size, Constant) else int for size in head_sizes(K, K)), int, int]
    return (
        address(_forward, like.dtype, W, *[Tensor] * 10, *sizes),
        address(_backward, like.dtype, W, *[Tensor] * 15, *sizes, int),
        math.ceil(max(_strips(K, K, W), 3 * K * W) / W) * W,
    )


def forward(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None,
    o: Tensor, final: Tensor, e: Tensor, scale: float,
) -> None:  # fmt: skip
    if cpu_chunked.suits(q, v):
        return cpu_chunked.forward(q, k, v, beta, decay, initial, o, final, e, scale)
    (B, T, H, K), V, n = q.shape, v.shape[-1], k.shape[1] // q.shape[1]
    W = lanes_for(q, K, V)
    launch(
        _forward, q, k, v, beta, decay, initial, q.new_full((1,), scale), o, final, e,
        T, H, *head_sizes(K, V), n, decay is not None, tasks=B * H, cost=T * n * K * V,
        scratch=_strips(K, V, W), lanes=W,
    )  # fmt: skip


def backward(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None,
    e: Tensor, do: Tensor, dfinal: Tensor | None,
    dq: Tensor, dk: Tensor, dv: Tensor, dbeta: Tensor, ddecay: Tensor | None, dinitial: Tensor | None, scale: float,
) -> None:  # fmt: skip
    if cpu_chunked.suits(q, v):
        return cpu_chunked.backward(
            q, k, beta, decay, initial, e, do, dfinal, dq, dk, dv, dbeta, ddecay, dinitial, scale
        )
    (B, T, H, K), V, n = q.shape, v.shape[-1], k.shape[1] // q.shape[1]
    W = lanes_for(q, K, V)
    segment, tiles = (T, 3) if decay is None else replay_plan(T)
    launch(
        _backward, q, k, beta, decay, initial, q.new_full((1,), scale), e, do, dfinal,
        dq, dk, dv, dbeta, ddecay, dinitial, T, H, *head_sizes(K, V), n, decay is not None, segment,
        tasks=B * H, cost=T * n * K * V, scratch=max(_strips(K, V, W), tiles * V * W), lanes=W,
    )  # fmt: skip
