"""Gated linear attention (Yang et al., 2024): A = Diag(s) or Diag(2 s - 1), and B = k v^T."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence, ShortConvolution
from .dense import Linear, convolved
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
        self.eigenvalues = ops.eigenvalue_range(eigenvalues)
        self.backend = backend
        self.temperature = temperature
        self.shape = (heads, head_size)  # H, K
        inner = heads * head_size
        self.to_qkv = Linear(width, 3 * inner, bias=False, backend=backend)
        self.to_gate = Linear(width, inner, bias=False, backend=backend)
        self.convolution = ShortConvolution(3 * inner, convolution, backend=backend) if convolution else None
        self.to_decay = nn.Sequential(nn.Linear(width, _GATE_RANK, bias=False), nn.Linear(_GATE_RANK, inner))
        self.norm = RMSNorm(head_size, backend=backend)
        self.out = Linear(inner, width, bias=False, backend=backend)

    def _select(self, x: Tensor, history: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor, Any]:
        """q, k, v and the decay, each [B, T, H, K], and the convolution's history."""
        H, K = self.shape
        if self.convolution is not None:
            qkv, history = convolved(x, self.to_qkv, self.convolution, history)
        else:
            qkv = self.to_qkv(x)
        q, k, v = qkv.unflatten(-1, (3, H, K)).unbind(2)
        logits = self.to_decay(x).to(widened(x.dtype))
        s = (F.logsigmoid(logits) / self.temperature).exp().unflatten(-1, (H, K))
        decay = 2 * s - 1 if self.eigenvalues == "[-1,1]" else s
        return q, k, v, decay, history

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
        _, K = self.shape
        q = self._select(x)[0]
        return self._finish(x, torch.einsum("bthkv,bthk->bthv", states, q) * K**-0.5)
