"""Normalisation along the last axis."""

import torch
from torch import Tensor, nn

from lrnn_kernels.normalize import UNIT_EPS, normalize


def unit_length(x: Tensor, backend: str = "auto") -> Tensor:
    """x / |x|."""
    return normalize(x, None, 1.0, UNIT_EPS, backend)


class RMSNorm(nn.RMSNorm):
    """On a fused kernel where torch has none."""

    eps: float

    def __init__(self, width: int, eps: float = 1e-6, *, backend: str = "auto") -> None:
        super().__init__(width, eps)
        self.backend = backend

    def forward(self, x: Tensor) -> Tensor:
        return normalize(x, self.weight, 1 / len(self.weight), self.eps, self.backend)


class HeadNorm(nn.Module):
    """Layer normalisation of each head on its own: [..., heads, size] -> [..., heads * size]."""

    def __init__(self, heads: int, size: int, eps: float = 1e-6, bias: bool = False, *, backend: str = "auto") -> None:
        super().__init__()
        self.eps = eps
        self.backend = backend
        self.weight = nn.Parameter(torch.ones(heads * size))
        self.bias = nn.Parameter(torch.zeros(heads * size)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(-1, keepdim=True)
        y = normalize(centred, None, 1 / int(x.shape[-1]), self.eps, self.backend).flatten(-2) * self.weight
        return y if self.bias is None else y + self.bias
