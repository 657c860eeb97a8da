"""The paper's theorems as weights. Each is a module from token ids [B, T] to logits, running on the real operators.

Token ids and classes are those of the matching task, so `lrnn_core.evaluate` scores these like trained models.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from . import ops
from .tasks import Group, WordProblem

_NUMBERS_AT_ONCE = 2**22


class Construction(nn.Module, ABC):
    """A recurrence, then a linear decoder. `decoder` is [features, classes]; `cost` is numbers held per token."""

    decoder: Tensor

    def __init__(self, decoder: Tensor, cost: int, backend: str) -> None:
        super().__init__()
        self.cost = cost
        self.backend = backend
        self.register_buffer("decoder", decoder.float())

    @abstractmethod
    def read(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """What the decoder sees at each token, [B, T, features], and the state to continue from."""

    def step(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        features, state = self.read(ids.to(self.decoder.device), state)
        return features @ self.decoder, state

    def forward(self, ids: Tensor) -> Tensor:
        """The logits after each token, [B, T, classes]."""
        logits = []
        state = None
        for piece in ids.split(max(1, _NUMBERS_AT_ONCE // (self.cost * max(1, len(ids)))), dim=1):
            piece_logits, state = self.step(piece, state)
            logits.append(piece_logits)
        return torch.cat(logits, dim=1)


def _direction(angle: Tensor) -> Tensor:
    return torch.stack([angle.cos(), angle.sin()], dim=-1)


def _angles(m: int) -> Tensor:
    if not isinstance(m, int) or m < 2:
        raise ValueError(f"the modulus must be a whole number of at least 2, not {m!r}")
    return 2 * math.pi * torch.arange(m, dtype=torch.float64) / m


class ParityBySign(Construction):
    """h <- (1 - 2x) h from h = 1: a one flips the sign. Exact at any length.

    >>> ParityBySign()(torch.tensor([[1, 0, 1, 1]])).argmax(-1)
    tensor([[1, 1, 0, 1]])
    """

    def __init__(self, *, backend: str = "auto") -> None:
        super().__init__(torch.tensor([[1.0, -1.0]]), 1, backend)

    def read(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        a = 1 - 2 * ids[..., None].to(self.decoder.dtype)
        start = a.new_ones(len(ids), 1) if state is None else state
        return ops.scan(a, torch.zeros_like(a), initial_state=start, backend=self.backend)


class CyclicByRotation(Construction):
    """Z_m in one complex number: the token w turns h by 2 pi w / m. The features are h as a point in the plane."""

    turns: Tensor

    def __init__(self, m: int, *, backend: str = "auto") -> None:
        super().__init__(_direction(_angles(m)).T, 2, backend)
        self.register_buffer("turns", _direction(_angles(m)).float())

    def read(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        a = torch.view_as_complex(self.turns[ids])[..., None]
        start = a.new_ones(len(ids), 1) if state is None else state
        h, state = ops.scan(a, torch.zeros_like(a), initial_state=start, backend=self.backend)
        return torch.view_as_real(h[..., 0]), state


class CyclicByReflections(Construction):
    """Z_m in two layers with one reflection a token (Theorem 6).

    Layer 1 computes p = t mod 2. Layer 2 mirrors h about the line at half the angle (1 - 2w) pi / m when p = 1, and
    (1 + 2w) pi / m when p = 0. A sum of i then sits at the angle (1 - 2i) pi / m at odd t, and 2 i pi / m at even t.
    The features are h p and h (1 - p), so that the decoder can stay linear.

    Attributes:
        keys: [p, w, 2], the unit normal of each mirror.
    """

    keys: Tensor

    def __init__(self, m: int, *, backend: str = "auto") -> None:
        sums = _angles(m)
        super().__init__(torch.cat([_direction(math.pi / m - sums), _direction(sums)], dim=1).T, 16, backend)
        mirrors = torch.stack([math.pi / m + sums, math.pi / m - sums]) / 2
        self.register_buffer("keys", _direction(mirrors + math.pi / 2).float())

    def read(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        B, T = ids.shape
        I = torch.eye(2).to(self.keys)
        clock, h = state or (None, I[0].expand(B, 2, 2)[..., None])
        one = self.keys.new_ones(B, T, 1, 1)
        # A 1 x 1 reflection: p <- p + 2 (1/2 - p) = 1 - p.
        p, clock = ops.delta_rule(
            one, one, one / 2, 2 * one[..., 0], scale=1, initial_state=clock, backend=self.backend
        )
        # A head shows one number of its state, so two copies of the head show both coordinates.
        k = self.keys[p[..., 0, 0].long(), ids][:, :, None].expand(B, T, 2, 2)
        p = p[..., 0]
        two = one.expand(B, T, 2, 1)
        o, h = ops.delta_rule(
            I.expand(B, T, 2, 2), k, 0 * two, 2 * two[..., 0], scale=1, initial_state=h, backend=self.backend
        )
        return torch.cat([o[..., 0] * p, o[..., 0] * (1 - p)], dim=-1), (clock, h)


def swaps(permutation: Any) -> list[tuple[int, int]]:
    """The fewest swaps of positions that, done in order, rearrange a list s into s[permutation].

    >>> swaps([1, 2, 0])
    [(0, 1), (1, 2)]
    """
    current = list(range(len(permutation)))
    found = []
    for i, item in enumerate(permutation):
        if (j := current.index(item)) != i:
            current[i], current[j] = current[j], current[i]
            found.append((i, j))
    return found


class GroupBySwaps(Construction):
    """Any group's word problem in one layer (Theorem 3): the state is the product's permutation matrix.

    A swap is the factor with key e_i - e_j and beta = 1: the same reflection as its unit key with beta = 2, but with
    no square root to round. Every number stays a small integer, so this is exact at any length. The query
    (0, 1, ..., n - 1) reads out the position of each item, and the decoder matches that against each element's.

    Attributes:
        pairs: [tokens, factors, 2], the swaps of each token. Unused ones are (0, 0), whose key is zero.
    """

    pairs: Tensor
    MAX_POINTS = 256  # beyond this the decoder's sums are no longer whole numbers in float32

    def __init__(self, task: WordProblem | Group, *, backend: str = "auto") -> None:
        task = WordProblem(task) if isinstance(task, Group) else task
        group = task.group
        if group.points > self.MAX_POINTS:
            raise ValueError(f"{group.name} permutes {group.points} points, and the limit here is {self.MAX_POINTS}")
        if task.spacing > 1:
            raise ValueError(
                f"{task.name} wants its answers late, and this construction gives them at once; use {group.name}"
            )
        lists = [swaps(p.tolist()) for p in group.elements[task.elements]]
        self.factors = max(1, *map(len, lists))
        super().__init__(torch.from_numpy(group.elements.argsort(axis=1)).T, self.factors * group.points, backend)
        self.register_buffer("pairs", torch.tensor([found + [(0, 0)] * (self.factors - len(found)) for found in lists]))

    def read(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        B, T = ids.shape
        n = len(self.decoder)
        I = torch.eye(n).to(self.decoder)
        i, j = self.pairs[ids].flatten(1, 2).unbind(-1)
        k = (I[i] - I[j])[:, :, None]  # [B, T * factors, 1, n]
        o, state = ops.delta_rule(
            torch.arange(n).to(I).expand(B, T, 1, n), k, torch.zeros_like(k), torch.ones_like(k[..., 0]),
            num_householder=self.factors, scale=1, initial_state=I.expand(B, 1, n, n) if state is None else state,
            backend=self.backend,
        )  # fmt: skip
        return o[:, :, 0], state


def householder_factors(M: Tensor) -> tuple[Tensor, Tensor]:
    """Write an n x n matrix of norm at most 1 as factors I - beta k k^T (Proposition 1).

    There are at most 3n: reflections for each of the SVD's two rotations, and a factor for each singular value.
    An orthogonal matrix takes at most n, and a permutation at most n - 1.

    Returns:
        Unit keys [count, n] and betas [count] in [0, 2], in the order in which `delta_rule` applies them.

    >>> keys, betas = householder_factors(torch.tensor([[0.0, -1.0], [1.0, 0.0]]))
    >>> betas
    tensor([2., 2.])
    """
    M = torch.as_tensor(M)
    if M.ndim != 2 or M.shape[0] != M.shape[1] or not len(M) or M.is_complex() or not M.isfinite().all():
        raise ValueError(f"M must be a finite, real, square matrix; it is {M.dtype} with shape {list(M.shape)}")
    dtype = torch.promote_types(M.dtype, torch.float32)
    tolerance = 8 * len(M) ** 0.5 * torch.finfo(dtype).eps
    U, sigma, Vh = torch.linalg.svd(M.double())
    if sigma[0] > 1 + tolerance:
        raise ValueError(f"M has norm {sigma[0]:.7g}, and no product of these factors exceeds 1; divide M by its norm")
    I = torch.eye(len(M)).to(U)
    if sigma[-1] >= 1 - tolerance:
        factors = _reflections(U @ Vh, tolerance)
    else:
        shrinks = [(e, 1 - s) for e, s in zip(I, sigma.tolist(), strict=True) if s < 1 - tolerance]
        factors = _reflections(Vh, tolerance) + shrinks + _reflections(U, tolerance)
    keys = torch.stack([k for k, _ in factors]) if factors else I[:0]
    return keys.to(dtype), torch.tensor([beta for _, beta in factors], dtype=dtype, device=M.device)


def _reflections(Q: Tensor, tolerance: float) -> list[tuple[Tensor, float]]:
    """Mirror each column of an orthogonal Q onto its axis in turn. Undoing the mirrors, last first, rebuilds Q."""
    found = []
    for j in range(len(Q)):
        u = Q[:, j].clone()
        u[:j] = 0  # rounding only: the earlier axes are settled
        # u_j - 1, without the cancellation that spoils it when the column is nearly in place
        u[j] = -u[j + 1 :].square().sum() / (1 + u[j]) if u[j] > 0 else u[j] - 1
        if u.norm() > tolerance:
            k = u / u.norm()
            Q = Q - 2 * torch.outer(k, k @ Q)
            found.append((k, 2.0))
    return found[::-1]


def householder_product(keys: Tensor, betas: Tensor, *, backend: str = "auto") -> Tensor:
    """The matrix that `delta_rule` applies for one token with these factors, the first factor first."""
    count, n = keys.shape
    I = torch.eye(n).to(keys)
    if count == 0:
        return I
    k = keys[None, :, None]
    _, S = ops.delta_rule(
        k[:, :1], k, torch.zeros_like(k), betas[None, :, None], num_householder=count, initial_state=I[None, None],
        backend=backend,
    )  # fmt: skip
    return S[0, 0]
