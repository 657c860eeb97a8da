"""Attention whose rotary positions are rewritten from the content, layer by layer, after TAPE (Zhu et al., 2025).

As in its authors' code, a position is a cosine and a sine for each head and pair of channels, and attention mixes
positions with the weights with which it mixes values. The gate that adds the mixture is simpler than theirs.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_core.models.norms import RMSNorm


def _turned(x: Tensor, position: Tensor) -> Tensor:
    (a, b), (cos, sin) = x.chunk(2, dim=-1), position.chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)


class _Stage(nn.Module):
    def __init__(self, width: int, heads: int, head_size: int, rewrites: bool) -> None:
        super().__init__()
        self.shape, self.norm = (heads, head_size), RMSNorm(width)
        self.to_qkv, self.out = nn.Linear(width, 3 * heads * head_size), nn.Linear(heads * head_size, width)
        self.mlp = nn.Sequential(RMSNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.to_gate = nn.Linear(width, heads * head_size // 2) if rewrites else None
        if self.to_gate is not None:  # so that training starts from plain rotary positions
            nn.init.zeros_(self.to_gate.weight), nn.init.zeros_(self.to_gate.bias)

    def forward(self, x: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
        q, k, v = self.to_qkv(self.norm(x)).unflatten(-1, (3, *self.shape)).permute(2, 0, 3, 1, 4)
        q, k = _turned(q, position), _turned(k, position)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        if self.to_gate is not None:
            gate = self.to_gate(self.norm(x)).unflatten(-1, (self.shape[0], -1)).transpose(1, 2)
            mixed = F.scaled_dot_product_attention(q, k, position, is_causal=True)
            position = position + gate.repeat(1, 1, 1, 2) * mixed  # one gate for a cosine and its sine
        return x + self.mlp(x), position


class PositionStack(nn.Module):
    """`depth` attention blocks in one layer, since they hand positions on. Without `contextual` these stay rotary."""

    def __init__(
        self, width: int, *, contextual: bool = True, depth: int = 3, heads: int = 2, head_size: int = 16
    ) -> None:
        super().__init__()
        self.shape = (heads, head_size)
        self.stages = nn.ModuleList(_Stage(width, heads, head_size, contextual and i < depth - 1) for i in range(depth))

    def forward(self, x: Tensor, first: int = 0) -> Tensor:
        """`first` is the first token's position, on which the output does not depend."""
        half = self.shape[1] // 2
        angle = (first + torch.arange(x.shape[1]).to(x))[:, None] * 10_000 ** -(torch.arange(half).to(x) / half)
        y, position = x, torch.cat([angle.cos(), angle.sin()], dim=-1).expand(len(x), self.shape[0], -1, -1)
        for stage in self.stages:
            y, position = stage(y, position)
        return y - x
