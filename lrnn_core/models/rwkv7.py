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
        self.shape, self.removal, self.backend = (heads, head_size), removal, backend
        inner, rank = heads * head_size, max(16, width // 16)
        self.shift = nn.Parameter(torch.linspace(1, 0, width).repeat(6))  # each input's share of the token before
        self.to_r, self.to_k, self.to_v = (nn.Linear(width, inner, bias=False) for _ in range(3))
        self.to_w, self.to_a = _low_rank(width, rank, nn.Tanh(), inner), _low_rank(width, rank, nn.Identity(), inner)
        self.to_w[2].bias = nn.Parameter(torch.linspace(-6.5, -1.5, head_size).repeat(heads))
        self.to_gate = _low_rank(width, 2 * rank, nn.Sigmoid(), inner, bias=False)
        self.kappa_scale, self.k_mix, self.bonus = (nn.Parameter(torch.full((inner,), x)) for x in (0.85, 1.0, 0.0))
        self.norm = HeadNorm(heads, head_size, eps=64e-5, bias=True, backend=backend)
        self.out = nn.Linear(inner, width, bias=False)

    def _select(self, x: Tensor, before: Tensor | None = None) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The arguments of `dplr`, the output gate, and the last token."""
        padded = torch.cat([x.new_zeros(x.shape[0], 1, x.shape[2]) if before is None else before, x], dim=1)
        change, dtype = padded[:, :-1] - x, widened(x.dtype)
        maps = (self.to_r, self.to_w, self.to_k, self.to_v, self.to_a, self.to_gate)
        r, w, k, v, a, gate = (
            f(torch.addcmul(x, change, share)).to(dtype) for f, share in zip(maps, self.shift.chunk(6), strict=True)
        )
        w, a = torch.exp(-math.exp(-0.5) * w.sigmoid()), a.sigmoid()
        kappa = unit_length((k * self.kappa_scale).unflatten(-1, self.shape), self.backend)
        r, w, k, v, a = (z.unflatten(-1, self.shape) for z in (r, w, k * (1 + (a - 1) * self.k_mix), v, a))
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
