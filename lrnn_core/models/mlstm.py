"""xLSTM's mLSTM (Beck et al., 2024): A = f I with a sigmoid f or 2 f - 1, and B = exp(i) k v^T.

A further column of the state sums the keys, and the output is divided by its match with the query, or by 1 if that
is smaller. So a signed f, under which that sum can pass through zero, never divides by zero.
"""

import itertools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_kernels import tracing
from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence, ShortConvolution
from .dense import Linear
from .norms import HeadNorm


def _running_max(x: Tensor) -> Tensor:
    """Along time, for x [B, T, H, 1]."""
    if tracing.transform() == tracing.ONNX:  # which has no cummax
        return torch.stack(list(itertools.accumulate(x.unbind(1), torch.maximum)), dim=1)
    return x.cummax(1).values


class MLSTM(LinearRecurrence):
    """The projections and the output gate are those of xLSTM 7B. The convolution, if any, feeds q and k."""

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
        self.convolution = ShortConvolution(width, convolution, bias=True, backend=backend) if convolution else None
        self.to_q = Linear(width, inner, bias=False, backend=backend)
        self.to_k = Linear(width, inner, bias=False, backend=backend)
        self.to_v = Linear(width, inner, bias=False, backend=backend)
        self.to_gate = Linear(width, inner, bias=False, backend=backend)
        self.to_i = Linear(width, heads, backend=backend)
        self.to_f = Linear(width, heads, backend=backend)
        self.to_f.bias = nn.Parameter(torch.linspace(3, 6, heads))  # start by remembering
        self.norm = HeadNorm(heads, head_size, backend=backend)
        self.out = Linear(inner, width, bias=False, backend=backend)

    def _select(self, x: Tensor, history: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Any]:
        """q and k [B, T, H, K], v [B, T, H, K + 1], the gates i and f [B, T, H, 1], and the convolution's history."""
        mixed = x
        if self.convolution is not None:
            mixed, history = self.convolution(x, history, silu=True)
        q, k, v = (z.unflatten(-1, self.shape) for z in (self.to_q(mixed), self.to_k(mixed), self.to_v(x)))
        dtype = widened(x.dtype)
        i = self.to_i(x).to(dtype)[..., None]
        s = self.to_f(x).to(dtype).sigmoid()[..., None]
        f = 2 * s - 1 if self.eigenvalues == "[-1,1]" else s
        return q, k, F.pad(v, (0, 1), value=1), i, f, history

    def _finish(self, x: Tensor, o: Tensor, floor: Tensor) -> Tensor:
        h = o[..., :-1] / torch.maximum(o[..., -1:].abs(), floor)
        return self.out(self.norm(h) * self.to_gate(x).sigmoid())

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        H, _ = self.shape
        S, m, history = state or (None, x.new_zeros(x.shape[0], 1, H, 1), None)
        q, k, v, i, f, history = self._select(x, history)
        # The state is stored times exp(-m). Any m gives the same output; this one cannot overflow.
        fade = f.detach().abs().clamp(min=1e-20).log().cumsum(1)
        m = torch.cat([m, (fade + torch.maximum(_running_max(i.detach() - fade), m)).clamp(0)], dim=1)
        decay = f * (m[:, :-1] - m[:, 1:]).exp()
        o, S = ops.dplr(q, k * (i - m[:, 1:]).exp(), v, decay=decay.expand_as(k), initial_state=S, backend=self.backend)
        return self._finish(x, o, (-m[:, 1:].clamp(max=80)).exp()), (S, m[:, -1:].clone(), history)

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        _, k, v, i, f, _ = self._select(x)
        return torch.diag_embed(f.expand_as(k)), (i.exp() * k)[..., None] * v[..., None, :]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        _, K = self.shape
        o = torch.einsum("bthkv,bthk->bthv", states, self._select(x)[0]) * K**-0.5
        return self._finish(x, o, o.new_ones(()))
