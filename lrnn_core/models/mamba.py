"""Mamba (Gu and Dao, 2023): A = Diag(s) or Diag(2 s - 1), with s = exp(-delta * rate) and delta from the input."""

import math
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import ops
from .base import LinearRecurrence, ShortConvolution
from .dense import Linear, convolved


def step_size_bias(count: int) -> Tensor:
    """Mamba's initial bias: its softplus is log-uniform on [0.001, 0.1]."""
    return torch.empty(count).uniform_(math.log(0.001), math.log(0.1)).exp().expm1().log()


class Mamba(LinearRecurrence):
    """Each of the `expand * width` inner channels is a head with `states` numbers. `convolution=0` leaves it out."""

    undecayed = ("log_rate",)
    own_recipe: ClassVar[dict[str, Any]] = {"parity": {"learning_rate": 3e-3}}

    def __init__(
        self,
        width: int,
        *,
        eigenvalues: str = "[-1,1]",
        states: int = 16,
        expand: int = 2,
        convolution: int = 4,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        self.eigenvalues = ops.eigenvalue_range(eigenvalues)
        self.backend = backend
        inner = expand * width
        rank = math.ceil(width / 16)
        self.sizes = [rank, states, states]
        self.to_u = Linear(width, inner, bias=False, backend=backend)
        self.to_gate = Linear(width, inner, bias=False, backend=backend)
        self.convolution = ShortConvolution(inner, convolution, bias=True, backend=backend) if convolution else None
        self.select = Linear(inner, sum(self.sizes), bias=False, backend=backend)
        self.to_delta = Linear(rank, inner, backend=backend)
        self.to_delta.bias = nn.Parameter(step_size_bias(inner))
        self.log_rate = nn.Parameter(torch.arange(1.0, states + 1).log().repeat(inner, 1))
        self.skip = nn.Parameter(torch.ones(inner))
        self.out = Linear(inner, width, bias=False, backend=backend)

    def _select(self, x: Tensor, history: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor | None]:
        """u and delta [B, T, inner], B and C [B, T, states], and the convolution's history."""
        if self.convolution is not None:
            u, history = convolved(x, self.to_u, self.convolution, history)
        else:
            u = F.silu(self.to_u(x))
        low_rank, B, C = self.select(u).split(self.sizes, dim=-1)
        return u, F.softplus(self.to_delta(low_rank)), B, C, history

    def _finish(self, x: Tensor, u: Tensor, y: Tensor) -> Tensor:
        return self.out(torch.addcmul(y, self.skip, u) * F.silu(self.to_gate(x)))

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        h, history = state or (None, None)
        u, delta, B, C, history = self._select(x, history)
        y, h = ops.selective_scan(
            u, delta, -self.log_rate.exp(), B, C, eigenvalues=self.eigenvalues, initial_state=h, backend=self.backend
        )
        return self._finish(x, u, y), (h, history)

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        u, delta, B, _, _ = self._select(x)
        s = torch.exp(-delta[..., None] * self.log_rate.exp())  # [B, T, inner, states]
        a = 2 * s - 1 if self.eigenvalues == "[-1,1]" else s
        return torch.diag_embed(a), ((delta * u)[..., None] * B[:, :, None])[..., None]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        u, _, _, C, _ = self._select(x)
        return self._finish(x, u, torch.einsum("btdn,btn->btd", states[..., 0], C))
