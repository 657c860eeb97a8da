"""RWKV-7's time mixing (Peng et al., 2025): A = Diag(w) - (a * kappa) kappa^T, and B = k v^T.

Later layers of the original also mix in the first layer's values. A layer here sees only its own input, so they do not.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence
from .dense import Linear
from .norms import HeadNorm, unit_length


def _low_rank(width: int, rank: int, between: nn.Module, size: int, bias: bool = True) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, rank, bias=False), between, nn.Linear(rank, size, bias=bias))


class RWKV7(LinearRecurrence):
    """`removal` multiplies the rank-one term. Released models use 1. With 2 a swap is in reach, and so is overflow."""

    no_range = "its eigenvalues lie between -0.455 and 1 by design; removal=2 reaches -1, but also passes it"

    def __init__(
        self, width: int, *, heads: int = 4, head_size: int = 16, removal: float = 1.0, backend: str = "auto"
    ) -> None:
        super().__init__()
        self.shape = (heads, head_size)  # H, K
        self.removal = removal
        self.backend = backend
        inner = heads * head_size
        rank = max(16, width // 16)
        self.shift = nn.Parameter(torch.linspace(1, 0, width).repeat(6))  # each input's share of the token before
        self.to_r = Linear(width, inner, bias=False, backend=backend)
        self.to_k = Linear(width, inner, bias=False, backend=backend)
        self.to_v = Linear(width, inner, bias=False, backend=backend)
        self.to_w = _low_rank(width, rank, nn.Tanh(), inner)
        self.to_a = _low_rank(width, rank, nn.Identity(), inner)
        self.to_w[2].bias = nn.Parameter(torch.linspace(-6.5, -1.5, head_size).repeat(heads))
        self.to_gate = _low_rank(width, 2 * rank, nn.Sigmoid(), inner, bias=False)
        self.kappa_scale = nn.Parameter(torch.full((inner,), 0.85))
        self.k_mix = nn.Parameter(torch.ones(inner))
        self.bonus = nn.Parameter(torch.zeros(inner))
        self.norm = HeadNorm(heads, head_size, eps=64e-5, bias=True, backend=backend)
        self.out = Linear(inner, width, bias=False, backend=backend)

    def _select(self, x: Tensor, before: Tensor | None = None) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The arguments of `dplr`, each [B, T, H, K], the output gate, and the last token."""
        B, _, width = x.shape
        padded = torch.cat([x.new_zeros(B, 1, width) if before is None else before, x], dim=1)
        change = padded[:, :-1] - x
        dtype = widened(x.dtype)
        maps = (self.to_r, self.to_w, self.to_k, self.to_v, self.to_a, self.to_gate)
        r, w, k, v, a, gate = (
            f(torch.addcmul(x, change, share)).to(dtype) for f, share in zip(maps, self.shift.chunk(6), strict=True)
        )
        w = torch.exp(-math.exp(-0.5) * w.sigmoid())
        a = a.sigmoid()
        kappa = unit_length((k * self.kappa_scale).unflatten(-1, self.shape), self.backend)
        k = k * (1 + (a - 1) * self.k_mix)
        r, w, k, v, a = (z.unflatten(-1, self.shape) for z in (r, w, k, v, a))
        chosen = {"q": r, "k": k, "v": v, "a": -self.removal * kappa, "b": a * kappa, "decay": w}
        return chosen, gate, padded[:, -1:].clone()

    def _finish(self, chosen: dict[str, Tensor], gate: Tensor, o: Tensor) -> Tensor:
        current = (chosen["q"] * chosen["k"] * self.bonus.view(self.shape)).sum(-1, keepdim=True) * chosen["v"]
        return self.out((self.norm(o) + current.flatten(2)) * gate)

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        S, before = state or (None, None)
        chosen, gate, before = self._select(x, before)
        o, S = ops.dplr(**chosen, scale=1.0, initial_state=S, backend=self.backend)
        return self._finish(chosen, gate, o), (S, before)

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        c = self._select(x)[0]
        A = torch.diag_embed(c["decay"]) + c["b"][..., None] * c["a"][..., None, :]
        return A, c["k"][..., None] * c["v"][..., None, :]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        chosen, gate, _ = self._select(x)
        return self._finish(chosen, gate, torch.einsum("bthkv,bthk->bthv", states, chosen["q"]))
