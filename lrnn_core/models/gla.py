"""Gated linear attention (Yang et al., 2024): A = Diag(s) or Diag(2 s - 1), and B = k v^T."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence, ShortConvolution
from .norms import RMSNorm

_GATE_RANK = 16


class GLA(LinearRecurrence):
    """s is a sigmoid to the power 1 / `temperature`, so the published 16 keeps it near 1."""

    def __init__(
        self,
        width: int,
        *,
        eigenvalues: str = "[-1,1]",
        heads: int = 4,
        head_size: int = 16,
        temperature: float = 16.0,
        convolution: int = 0,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        self.eigenvalues, self.backend, self.temperature = ops.eigenvalue_range(eigenvalues), backend, temperature
        self.shape, inner = (heads, head_size), heads * head_size
        self.to_qkv, self.to_gate = nn.Linear(width, 3 * inner, bias=False), nn.Linear(width, inner, bias=False)
        self.convolution = ShortConvolution(3 * inner, convolution, backend=backend) if convolution else None
        self.to_decay = nn.Sequential(nn.Linear(width, _GATE_RANK, bias=False), nn.Linear(_GATE_RANK, inner))
        self.norm, self.out = RMSNorm(head_size, backend=backend), nn.Linear(inner, width, bias=False)

    def _select(self, x: Tensor, history: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor, Any]:
        qkv = self.to_qkv(x)
        if self.convolution is not None:
            qkv, history = self.convolution(qkv, history, silu=True)
        q, k, v = qkv.unflatten(-1, (3, *self.shape)).unbind(2)
        logits = self.to_decay(x).to(widened(x.dtype))
        s = (F.logsigmoid(logits) / self.temperature).exp().unflatten(-1, self.shape)
        return q, k, v, 2 * s - 1 if self.eigenvalues == "[-1,1]" else s, history

    def _finish(self, x: Tensor, o: Tensor) -> Tensor:
        return self.out(self.norm(o).flatten(2) * F.silu(self.to_gate(x)))

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        S, history = state or (None, None)
        q, k, v, decay, history = self._select(x, history)
        o, S = ops.dplr(q, k, v, decay=decay, initial_state=S, backend=self.backend)
        return self._finish(x, o), (S, history)

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        _, k, v, decay, _ = self._select(x)
        return torch.diag_embed(decay), k[..., None] * v[..., None, :]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        return self._finish(x, torch.einsum("bthkv,bthk->bthv", states, self._select(x)[0]) * self.shape[1] ** -0.5)
