"""Attention whose rotary positions are rewritten from the content, layer by layer, after TAPE (Zhu et al., 2025).

As in its authors' code, a position is a cosine and a sine for each head and pair of channels, and attention mixes
positions with the weights with which it mixes values. The gate that adds the mixture is simpler than theirs.
A second update then mixes the positions of the heads, by amounts that the content chooses.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_core.models.norms import RMSNorm


def _apply_rotary(x: Tensor, position: Tensor) -> Tensor:
    """Both are [B, H, T, K]; a position holds K / 2 cosines and then their sines."""
    a, b = x.chunk(2, dim=-1)
    cos, sin = position.chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)


class _AcrossHeads(nn.Module):
    """e <- e + W_down Diag(SiLU(W x)) W_up e, where the two outer matrices act on the axis of the heads."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm = RMSNorm(width)
        self.to_gate = nn.Linear(width, 4 * heads)
        self.up = nn.Linear(heads, 4 * heads, bias=False)
        self.down = nn.Linear(4 * heads, heads, bias=False)
        nn.init.zeros_(self.down.weight)  # so that training starts from plain rotary positions

    def forward(self, x: Tensor, position: Tensor) -> Tensor:
        gate = F.silu(self.to_gate(self.norm(x)))  # [B, T, 4H]
        mixing = (self.down.weight * gate[:, :, None]) @ self.up.weight  # [B, T, H, H]
        return position + (mixing @ position.transpose(1, 2)).transpose(1, 2)


class _Stage(nn.Module):
    def __init__(self, width: int, heads: int, head_size: int, rewrites: bool) -> None:
        super().__init__()
        self.heads = heads
        self.norm = RMSNorm(width)
        self.to_qkv = nn.Linear(width, 3 * heads * head_size)
        self.out = nn.Linear(heads * head_size, width)
        self.mlp = nn.Sequential(RMSNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.to_gate = nn.Linear(width, heads * head_size // 2) if rewrites else None
        if self.to_gate is not None:  # so that training starts from plain rotary positions
            nn.init.zeros_(self.to_gate.weight)
            nn.init.zeros_(self.to_gate.bias)

    def forward(self, x: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
        q, k, v = self.to_qkv(self.norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)  # [B, H, T, K]
        q, k = _apply_rotary(q, position), _apply_rotary(k, position)
        o = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(o.transpose(1, 2).flatten(2))
        if self.to_gate is not None:
            gate = self.to_gate(self.norm(x)).unflatten(-1, (self.heads, -1)).transpose(1, 2)  # [B, H, T, K / 2]
            mixed = F.scaled_dot_product_attention(q, k, position, is_causal=True)
            position = position + gate.repeat(1, 1, 1, 2) * mixed  # one gate for a cosine and its sine
        return x + self.mlp(x), position


class PositionStack(nn.Module):
    """`depth` attention blocks in one layer, since they hand positions on.

    Args:
        contextual: Attention mixes the positions of the tokens, which is TAPE's first update.
        across_heads: Its second update. With neither, the positions stay rotary.
        rotary: If false, every token starts at the same position, so that only the causal mask shows the order.
    """

    def __init__(
        self,
        width: int,
        *,
        contextual: bool = True,
        across_heads: bool = False,
        rotary: bool = True,
        depth: int = 3,
        heads: int = 2,
        head_size: int = 16,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.head_size = head_size
        self.rotary = rotary
        self.stages = nn.ModuleList(_Stage(width, heads, head_size, contextual and i < depth - 1) for i in range(depth))
        self.mixers = nn.ModuleList(_AcrossHeads(width, heads) for _ in range(depth - 1) if across_heads)

    def forward(self, x: Tensor, first: int = 0) -> Tensor:
        """`first` is the first token's position, on which the output does not depend."""
        B, T, _ = x.shape
        half = self.head_size // 2
        frequencies = self.rotary * 10_000 ** -(torch.arange(half).to(x) / half)
        angle = (first + torch.arange(T).to(x))[:, None] * frequencies  # [T, K / 2]
        position = torch.cat([angle.cos(), angle.sin()], dim=-1).expand(B, self.heads, -1, -1)
        y = x
        for index, stage in enumerate(self.stages):
            y, position = stage(y, position)
            if index < len(self.mixers):
                position = self.mixers[index](y, position)
        return y - x  # the block around this layer adds x again
