"""Kimi Delta Attention (Kimi Team, 2025): A = (I - beta k k^T) Diag(alpha), with a decay for each channel.

The range [-1, 1] is the signed form of Siems et al. (2026): beta reaches 2, and alpha takes either sign. A sign and a
reflection together can turn the state, so the product's eigenvalues may be complex.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence, ShortConvolution
from .dense import Linear, convolved
from .mamba import step_size_bias
from .norms import RMSNorm, unit_length

_SMALLEST_DECAY = math.exp(-5)  # in size, of the signed form


class KDA(LinearRecurrence):
    def __init__(
        self,
        width: int,
        *,
        eigenvalues: str = "[-1,1]",
        heads: int = 4,
        head_size: int = 16,
        convolution: int = 4,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        self.eigenvalues = ops.eigenvalue_range(eigenvalues)
        self.backend = backend
        self.shape = (heads, head_size)  # H, K
        inner = heads * head_size
        self.to_qkv = Linear(width, 3 * inner, bias=False, backend=backend)
        self.convolution = ShortConvolution(3 * inner, convolution, backend=backend) if convolution else None
        self.to_beta = Linear(width, heads, bias=False, backend=backend)
        self.to_decay = nn.Sequential(nn.Linear(width, head_size, bias=False), nn.Linear(head_size, inner))
        self.to_gate = nn.Sequential(nn.Linear(width, head_size, bias=False), nn.Linear(head_size, inner, bias=False))
        self.norm = RMSNorm(head_size, backend=backend)
        self.out = Linear(inner, width, bias=False, backend=backend)

        bias = step_size_bias(inner)
        if self.eigenvalues == "[0,1]":
            self.log_rate = nn.Parameter(torch.empty(heads).uniform_(1, 16).log())
        else:  # decays of size exp(-step), and every other one negative
            size = (torch.exp(-F.softplus(bias)) - _SMALLEST_DECAY) / (1 - _SMALLEST_DECAY)
            bias = 2 * size.atanh() * (1 - 2 * (torch.arange(inner) % 2))
        self.to_decay[1].bias = nn.Parameter(bias)

    def _decay(self, logits: Tensor) -> Tensor:
        if self.eigenvalues == "[0,1]":
            return torch.exp(-self.log_rate.exp()[:, None] * F.softplus(logits))
        a = torch.tanh(logits / 2)
        return (1 - _SMALLEST_DECAY) * a + _SMALLEST_DECAY * a.sign()

    def _select(self, x: Tensor, history: Tensor | None = None) -> tuple[dict[str, Tensor], Tensor | None]:
        """The arguments of `dplr`, each [B, T, H, K], and the convolution's history."""
        if self.convolution is not None:
            qkv, history = convolved(x, self.to_qkv, self.convolution, history)
        else:
            qkv = self.to_qkv(x)
        dtype = widened(x.dtype)
        q, k, v = qkv.to(dtype).unflatten(-1, (3, *self.shape)).unbind(2)
        q, k = unit_length(q, self.backend), unit_length(k, self.backend)
        beta = self.to_beta(x).to(dtype).sigmoid()[..., None] * (2 if self.eigenvalues == "[-1,1]" else 1)
        alpha = self._decay(self.to_decay(x).to(dtype).unflatten(-1, self.shape))
        return {"q": q, "k": beta * k, "v": v, "a": alpha * k, "b": -beta * k, "decay": alpha}, history

    def _finish(self, x: Tensor, o: Tensor) -> Tensor:
        return self.out(self.norm(o).flatten(2).to(x.dtype) * self.to_gate(x).sigmoid())

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        S, history = state or (None, None)
        chosen, history = self._select(x, history)
        o, S = ops.dplr(**chosen, scale=None, initial_state=S, backend=self.backend)
        return self._finish(x, o), (S, history)

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        c = self._select(x)[0]
        A = torch.diag_embed(c["decay"]) + c["b"][..., None] * c["a"][..., None, :]
        return A, c["k"][..., None] * c["v"][..., None, :]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        _, K = self.shape
        return self._finish(x, torch.einsum("bthkv,bthk->bthv", states, self._select(x)[0]["q"]) * K**-0.5)
