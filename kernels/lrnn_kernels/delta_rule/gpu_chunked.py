"""The delta rule in Triton, C steps at a time, as matrix products for the tensor cores.

In a chunk that starts from the state S, let D[t, s] be the product of the decays after s up to t, and p and r the
products up to t and after t. All are plain running products, so a decay may be negative or zero. With b = Diag(beta),
N = strictly_lower(D * K K^T), and

    P = scale D * Q K^T              M = (I + N b)^-1 N,

the errors E, the outputs and the next state are

    E = (I - M b) (V - p K S)        O = scale p Q S + P b E              S <- p_C S + (r K)^T b E.

Backwards, with G the gradient of the chunk's last state:

    dU = (I - M^T b) (P^T dO + r K G)        dV = b dU        G <- p_C G + scale (p Q)^T dO - (p K)^T dV.

Four kernels do this. `_prepare` makes P and M for all chunks at once. `_forward` and `_backward_values` walk through
time, and `_backward_keys` then makes dq, dk and ddecay for all chunks at once, from each one's S and G.

The two walks hold the *transposes* of S and G, and so compute the transposes of these equations. A warp then owns
some rows of every matrix that it makes, and each result stays in its registers as the left factor of the next product.

A product that feeds back into S or G is split into FINE pieces, and any other into ROUGH ones; see `gpu_products`.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..gpu_launch import capability, launch, loop_bound
from ..gpu_products import product, split, transposed, unbiased_product
from .factors import backward_by_factor, forward_by_factor
from .gpu_tiles import Plan, plan

kernel = triton.jit(do_not_specialize=["T", "chunks"])  # H is a constant here, so that a tile's offsets are too


@triton.jit
def _steps(head, chunk, T, H: tl.constexpr, C: tl.constexpr):
    """A chunk's rows in a [B, T, H, ...] tensor, and which of them exist. `head` counts over all B * H."""
    t = tl.arange(0, C)
    first_row = (head // H * T + chunk * C) * H + head % H
    return first_row + t.to(tl.int64) * H, t < T - chunk * C


@triton.jit
def _get(x, rows, real, columns, size: tl.constexpr):
    """A tile of a tensor whose rows have `size` numbers, in its own dtype, and zero beyond its edges."""
    mask = real[:, None] & (columns[None, :] < size)
    return tl.load(x + rows[:, None] * size + columns[None, :], mask=mask, other=0.0)


@triton.jit
def _put(x, rows, real, columns, size: tl.constexpr, value):
    tl.store(x + rows[:, None] * size + columns[None, :], value, mask=real[:, None] & (columns[None, :] < size))


@triton.jit
def _square(x, index, C: tl.constexpr):
    """The addresses of one chunk's P or M. `index` counts over the chunks of all heads."""
    return x + index * C * C + (tl.arange(0, C)[:, None] * C + tl.arange(0, C)[None, :])


@triton.jit
def _get_transposed_state(x, head, i, j, K: tl.constexpr, V: tl.constexpr):
    """Rows i and columns j of an initial state or a final state's gradient, as [j, i]. An absent one is zero."""
    if x is None:
        return tl.zeros((j.shape[0], i.shape[0]), tl.float32)
    else:
        return tl.trans(_get(x + head * K * V, i, i < K, j, V))


@triton.jit
def _between(decay, rows, real, H: tl.constexpr, C: tl.constexpr, LAG: tl.constexpr):
    """[t, s] is the product of the decays after s up to t - LAG, and zero where s > t - LAG."""
    t, s = tl.arange(0, C)[:, None] - LAG, tl.arange(0, C)[None, :]
    if decay is None:
        return tl.where(t >= s, 1.0, 0.0)
    else:
        g = tl.load(decay + rows - LAG * H, mask=real & (tl.arange(0, C) >= LAG), other=1.0).to(tl.float32)
        return tl.where(t >= s, tl.cumprod(tl.where(t > s, g[:, None], 1.0), 0), 0.0)


@triton.jit
def _ends(ends, index, C: tl.constexpr):
    """p, r and the whole chunk's decay p_C, as `_prepare` left them. `ends` is None without a decay."""
    at = ends + index * 2 * C
    return tl.load(at + tl.arange(0, C)), tl.load(at + C + tl.arange(0, C)), tl.load(at + C - 1)


@triton.jit
def _mixing(N, b, C: tl.constexpr, FINE: tl.constexpr):
    """M = (I + N b)^-1 N, by substitution in blocks that double in size.

    Each round knows M inside the blocks on the diagonal, and joins them in pairs. Every matrix on the way is a part of
    M, and so no larger. A power series would take as many rounds, but blows up when keys repeat.
    """
    t, s = tl.arange(0, C)[:, None], tl.arange(0, C)[None, :]
    M = tl.where(t // 2 == s // 2, N, 0.0)
    for level in tl.static_range(1, 6):
        if 2**level < C:
            joints = tl.where((t ^ s) >> level == 1, N, 0.0)  # from the first block of each pair to the second
            known = split(M, FINE)
            joints = product(split(-joints * b[None, :], FINE), known, joints)
            M += product(known, split(-b[:, None] * joints, FINE), joints)
    return M


@kernel
def _prepare(
    q, k, beta, decay, scores, mixing, ends, scale, T,
    H: tl.constexpr, K: tl.constexpr, BK: tl.constexpr, C: tl.constexpr, FINE: tl.constexpr, ROUGH: tl.constexpr,
):  # fmt: skip
    """P, M, p and r for one chunk of one head."""
    index, t = tl.program_id(0).to(tl.int64), tl.arange(0, C)
    head, chunk = index // tl.cdiv(T, C), index % tl.cdiv(T, C)
    rows, real = _steps(head, chunk, T, H, C)
    qk, kk = tl.zeros((C, C), tl.float32), tl.zeros((C, C), tl.float32)
    for start in tl.static_range(0, K, BK):
        keys = split(_get(k, rows, real, start + tl.arange(0, BK), K), FINE)
        queries = split(_get(q, rows, real, start + tl.arange(0, BK), K), ROUGH)
        qk = product(queries, transposed(keys), qk)
        kk += unbiased_product(keys, transposed(keys))
    D = _between(decay, rows, real, H, C, 0)
    tl.store(_square(scores, index, C), scale * D * qk)
    b = tl.load(beta + rows, mask=real, other=0.0).to(tl.float32)
    tl.store(_square(mixing, index, C), _mixing(tl.where(t[:, None] > t[None, :], D * kk, 0.0), b, C, FINE))
    if decay is not None:
        g = tl.load(decay + rows, mask=real, other=1.0).to(tl.float32)
        next_g = tl.load(decay + rows + H, mask=(t + 1 < C) & (t + 1 < T - chunk * C), other=1.0).to(tl.float32)
        tl.store(ends + index * 2 * C + t, tl.cumprod(g, 0))
        tl.store(ends + index * 2 * C + C + t, tl.cumprod(next_g, 0, reverse=True))


@triton.jit
def _strip(V: tl.constexpr, BV: tl.constexpr):
    """This program's head among all B * H, and its columns of the state."""
    head, strip = tl.program_id(0) // tl.cdiv(V, BV), tl.program_id(0) % tl.cdiv(V, BV)
    return head.to(tl.int64), strip * BV + tl.arange(0, BV)


@kernel
def _forward(
    q, k, v, beta, initial, scores, mixing, ends, o, final, e, states, scale, T, chunks,
    H: tl.constexpr, K: tl.constexpr, V: tl.constexpr, BK: tl.constexpr, BV: tl.constexpr, C: tl.constexpr,
    FINE: tl.constexpr, ROUGH: tl.constexpr,
):  # fmt: skip
    """Fills `o` and `final`; or, when the backward pass runs it again, `e` and S^T at the start of each chunk."""
    head, j = _strip(V, BV)
    i = tl.arange(0, BK)
    S = _get_transposed_state(initial, head, i, j, K, V)  # [BV, BK]
    for chunk in range(chunks):
        index = head * chunks + chunk
        rows, real = _steps(head, chunk, T, H, C)
        keys = split(_get(k, rows, real, i, K), FINE)  # [C, BK]
        b = tl.load(beta + rows, mask=real, other=0.0).to(tl.float32)[None, :]
        if states is not None:
            _put(states + index * V * K, j, j < V, i, K, S)

        recalled = product(split(S, FINE), transposed(keys))  # [BV, C]
        if o is not None:
            out = scale * product(split(S, ROUGH), transposed(split(_get(q, rows, real, i, K), ROUGH)))
        if ends is not None:
            prefix, suffix, whole = _ends(ends, index, C)
            recalled *= prefix[None, :]
            S *= whole
            if o is not None:
                out *= prefix[None, :]
        missing = tl.trans(_get(v, rows, real, j, V)).to(tl.float32) - recalled
        M = split(tl.load(_square(mixing, index, C)), FINE)
        E = product(split(-b * missing, FINE), transposed(M), missing)
        U = b * E

        if o is not None:
            P = split(tl.load(_square(scores, index, C)), ROUGH)
            _put(o, rows, real, j, V, tl.trans(product(split(U, ROUGH), transposed(P), out)))
        else:
            _put(e, rows, real, j, V, tl.trans(E))
        if ends is not None:
            U *= suffix[None, :]
        S = product(split(U, FINE), keys, S)
    if final is not None:
        _put(final + head * K * V, i, i < K, j, V, tl.trans(S))


@kernel
def _backward_values(
    q, k, beta, scores, mixing, ends, e, do, dfinal, dv, dbeta, dinitial, dstates, scale, T, chunks,
    H: tl.constexpr, K: tl.constexpr, V: tl.constexpr, BK: tl.constexpr, BV: tl.constexpr, C: tl.constexpr,
    FINE: tl.constexpr, ROUGH: tl.constexpr,
):  # fmt: skip
    """dv, this strip's part of dbeta, and G^T at the end of each chunk."""
    head, j = _strip(V, BV)
    i = tl.arange(0, BK)
    G = _get_transposed_state(dfinal, head, i, j, K, V)  # [BV, BK]
    for from_the_end in range(chunks):
        chunk = chunks - 1 - from_the_end
        index = head * chunks + chunk
        rows, real = _steps(head, chunk, T, H, C)
        keys = split(_get(k, rows, real, i, K), FINE)  # [C, BK]
        b = tl.load(beta + rows, mask=real, other=0.0).to(tl.float32)[None, :]
        dO = tl.trans(_get(do, rows, real, j, V))  # [BV, C]
        _put(dstates + index * V * K, j, j < V, i, K, G)

        direct = product(split(G, FINE), transposed(keys))
        if ends is not None:
            prefix, suffix, whole = _ends(ends, index, C)
            direct *= suffix[None, :]
            G *= whole
        direct = product(split(dO, ROUGH), split(tl.load(_square(scores, index, C)), ROUGH), direct)
        dU = product(split(-b * direct, FINE), split(tl.load(_square(mixing, index, C)), FINE), direct)
        dV = b * dU
        _put(dv, rows, real, j, V, tl.trans(dV))
        along_error = tl.sum(dU * tl.trans(_get(e, rows, real, j, V)).to(tl.float32), 0)
        tl.store(dbeta + rows * tl.cdiv(V, BV) + tl.program_id(0) % tl.cdiv(V, BV), along_error, mask=real)

        read = scale * dO.to(tl.float32)
        if ends is not None:
            read *= prefix[None, :]
            dV *= prefix[None, :]
        G = product(split(read, ROUGH), split(_get(q, rows, real, i, K), ROUGH), G)
        G = product(split(-dV, FINE), keys, G)
    if dinitial is not None:
        _put(dinitial + head * K * V, i, i < K, j, V, tl.trans(G))


@kernel
def _backward_keys(
    q, k, beta, decay, ends, e, do, dv, states, dstates, dq, dk, ddecay, scale, T,
    H: tl.constexpr, K: tl.constexpr, V: tl.constexpr, BK: tl.constexpr, BV: tl.constexpr, C: tl.constexpr,
    ROUGH: tl.constexpr,
):  # fmt: skip
    """dq, dk and ddecay for one chunk of one head."""
    index, t = tl.program_id(0).to(tl.int64), tl.arange(0, C)
    rows, real = _steps(index // tl.cdiv(T, C), index % tl.cdiv(T, C), T, H, C)
    b = tl.load(beta + rows, mask=real, other=0.0).to(tl.float32)

    # Inside the chunk: how the write at s reaches the output at t, and the error at t.
    dO_U, dV_U = tl.zeros((C, C), tl.float32), tl.zeros((C, C), tl.float32)
    for start in range(0, V, BV):
        j = start + tl.arange(0, BV)
        errors = transposed(split(_get(e, rows, real, j, V), ROUGH))
        dO_U = product(split(_get(do, rows, real, j, V), ROUGH), errors, dO_U)
        dV_U = product(split(_get(dv, rows, real, j, V), ROUGH), errors, dV_U)
    dO_U *= scale * b[None, :]
    dV_U *= b[None, :]
    D = _between(decay, rows, real, H, C, 0)
    reads = split(D * dO_U, ROUGH)
    recalls = tl.where(t[:, None] > t[None, :], -D * dV_U, 0.0)
    recalls = split(recalls + tl.trans(recalls), ROUGH)

    if decay is not None:
        # ddecay_t pairs what came before t (S and the earlier writes) with what comes from t on (G, the reads and
        # the recalls). Leaving decay t out of each product, rather than dividing by it, allows it to be zero.
        qk, kk = tl.zeros((C, C), tl.float32), tl.zeros((C, C), tl.float32)
        for start in range(0, K, BK):
            keys = split(_get(k, rows, real, start + tl.arange(0, BK), K), ROUGH)
            qk = product(split(_get(q, rows, real, start + tl.arange(0, BK), K), ROUGH), transposed(keys), qk)
            kk = product(keys, transposed(keys), kk)
        before = split(_between(decay, rows, real, H, C, 1), ROUGH)
        pairs = split(dO_U * qk - dV_U * kk, ROUGH)
        writes_to_reads = tl.sum(D * product(pairs, transposed(before)), 0)
        prefix, suffix, _ = _ends(ends, index, C)
        start_to_reads, writes_to_end, start_to_end = tl.zeros((C,), tl.float32), tl.zeros((C,), tl.float32), 0.0

    # Across its two ends: through S and G, for a strip of K at a time.
    for first in range(0, K, BK):
        i = first + tl.arange(0, BK)
        dO_S, dV_S, U_G = tl.zeros((C, BK), tl.float32), tl.zeros((C, BK), tl.float32), tl.zeros((C, BK), tl.float32)
        for start in range(0, V, BV):
            j = start + tl.arange(0, BV)
            S, G = _get(states + index * V * K, j, j < V, i, K), _get(dstates + index * V * K, j, j < V, i, K)
            dO_S = product(split(_get(do, rows, real, j, V), ROUGH), split(S, ROUGH), dO_S)
            dV_S = product(split(_get(dv, rows, real, j, V), ROUGH), split(S, ROUGH), dV_S)
            U_G = product(split(_get(e, rows, real, j, V), ROUGH), split(G, ROUGH), U_G)
            if decay is not None:
                start_to_end += tl.sum(S.to(tl.float32) * G.to(tl.float32))
        dO_S *= scale
        U_G *= b[:, None]
        queries, keys = _get(q, rows, real, i, K), _get(k, rows, real, i, K)
        if decay is not None:
            start_to_reads += tl.sum(queries * dO_S - keys * dV_S, 1)
            writes_to_end += tl.sum(keys * U_G, 1)
            dO_S *= prefix[:, None]
            dV_S *= prefix[:, None]
            U_G *= suffix[:, None]
        _put(dq, rows, real, i, K, product(reads, split(keys, ROUGH), dO_S))
        dK = product(transposed(reads), split(queries, ROUGH), U_G - dV_S)
        _put(dk, rows, real, i, K, product(recalls, split(keys, ROUGH), dK))

    if decay is not None:
        earlier = tl.load(ends + index * 2 * C + t - 1, mask=t > 0, other=1.0)  # p_(t-1)
        # Transposed, because Triton 3.6 compiles the same sum down the columns wrongly when K has several strips.
        from_start = tl.sum(tl.trans(_between(decay, rows, real, H, C, 0)) * start_to_reads[None, :], 1)
        from_start += suffix * start_to_end
        to_end = suffix * tl.sum(_between(decay, rows, real, H, C, 1) * writes_to_end[None, :], 1)
        tl.store(ddecay + rows, writes_to_reads + earlier * from_start + to_end, mask=real)


def _plan(q: Tensor, k: Tensor, v: Tensor) -> Plan:
    return plan(capability(q), q.shape[-1], v.shape[-1], {q.dtype, k.dtype, v.dtype})


def new_residuals(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None
) -> list[Tensor]:
    """Room for each chunk's P and M, and with a decay for its p and r."""
    (B, steps, H, _), how = k.shape, _plan(q, k, v)
    C, chunks = how.chunk, (steps + how.chunk - 1) // how.chunk
    scores = k.new_empty(B, H, chunks, C, C, dtype=how.storage)
    mixing = k.new_empty(B, H, chunks, C, C, dtype=torch.float32)
    return [scores, mixing, mixing.new_empty(B, H, chunks, 0 if decay is None else 2, C)]


@forward_by_factor
def forward(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None,
    o: Tensor, final: Tensor, residuals: list[Tensor], scale: float,
) -> None:  # fmt: skip
    (B, T, H, K), V, how = q.shape, v.shape[-1], _plan(q, k, v)
    scores, mixing, ends = residuals[0], residuals[1], None if decay is None else residuals[2]
    chunks = triton.cdiv(T, how.chunk)
    shared = {"H": H, "K": K, "C": how.chunk, "FINE": how.fine, "ROUGH": how.rough}
    launch(_prepare, B * H * chunks, q, k, beta, decay, scores, mixing, ends, scale, T, **shared, **how.prepare)
    launch(
        _forward, B * H * triton.cdiv(V, how.forward["BV"]),
        q, k, v, beta, initial, scores, mixing, ends, o, final, None, None, scale, T, loop_bound(chunks),
        V=V, **shared, **how.forward,
    )  # fmt: skip


@backward_by_factor
def backward(
    q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None,
    residuals: list[Tensor], do: Tensor, dfinal: Tensor | None,
    dq: Tensor, dk: Tensor, dv: Tensor, dbeta: Tensor, ddecay: Tensor | None, dinitial: Tensor | None, scale: float,
) -> None:  # fmt: skip
    (B, T, H, K), V, how = q.shape, v.shape[-1], _plan(q, k, v)
    scores, mixing, ends = residuals[0], residuals[1], None if decay is None else residuals[2]
    chunks, strips = triton.cdiv(T, how.chunk), triton.cdiv(V, how.backward_values["BV"])
    shared = {"H": H, "K": K, "V": V, "C": how.chunk, "ROUGH": how.rough}
    e, states = scores.new_empty(v.shape), scores.new_empty(B, H, chunks, V, K)
    launch(
        _forward, B * H * triton.cdiv(V, how.forward["BV"]),
        q, k, v, beta, initial, scores, mixing, ends, None, None, e, states, scale, T, loop_bound(chunks),
        FINE=how.fine, **shared, **how.forward,
    )  # fmt: skip
    dstates, dbeta_parts = torch.empty_like(states), mixing.new_empty(B, T, H, strips)
    launch(
        _backward_values, B * H * strips,
        q, k, beta, scores, mixing, ends, e, do, dfinal, dv, dbeta_parts, dinitial, dstates, scale, T,
        loop_bound(chunks), FINE=how.fine, **shared, **how.backward_values,
    )  # fmt: skip
    launch(
        _backward_keys, B * H * chunks, q, k, beta, decay, ends, e, do, dv, states, dstates, dq, dk, ddecay, scale, T,
        **shared, **how.backward_keys,
    )  # fmt: skip
    dbeta.copy_(dbeta_parts.sum(-1))
