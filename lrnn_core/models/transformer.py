"""Causal softmax attention with rotary positions, as in Llama. A baseline: its state grows with the word."""

import contextlib
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from lrnn_kernels import tracing
from lrnn_kernels.checks import widened
from lrnn_kernels.dispatch import PLAIN

from .base import Layer
from .dense import Linear


def rotary_positions(x: Tensor, first: int = 0) -> Tensor:
    """x [B, H, T, K], whose first token is at position `first`."""
    half = x.shape[-1] // 2
    dtype = widened(x.dtype)
    position, pair = (torch.arange(count, dtype=dtype, device=x.device) for count in (x.shape[-2], half))
    angle = (first + position)[:, None] * 10_000 ** (-pair / half)
    a, b = x.split(half, dim=-1)
    cos, sin = angle.cos(), angle.sin()  # [T, K / 2]
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1).to(x.dtype)


class Attention(Layer):
    no_range = "attention has no transition matrix"

    def __init__(self, width: int, *, heads: int = 4, head_size: int = 16) -> None:
        super().__init__()
        if head_size % 2:
            raise ValueError(f"rotary positions turn pairs of numbers, so head_size must be even, not {head_size}")
        self.shape = (3, heads, head_size)  # q, k and v; H; K
        self.backend = "auto"
        self.to_qkv = Linear(width, 3 * heads * head_size, bias=False)
        self.out = Linear(heads * head_size, width, bias=False)

    def _rotary(self, x: Tensor, first: int) -> Tensor:
        return rotary_positions(x, first)

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        q, k, v = self.to_qkv(x).unflatten(-1, self.shape).permute(2, 0, 3, 1, 4)  # each [B, H, T, K]
        seen = state[0].shape[2] if state else 0
        mask = None
        q, k = self._rotary(q, seen), self._rotary(k, seen)
        if state:
            k, v = torch.cat([state[0], k], dim=2), torch.cat([state[1], v], dim=2)
            mask = torch.ones(x.shape[1], k.shape[2], dtype=torch.bool, device=x.device).tril(seen)
        # torch's own fused attention has no second or forward-mode derivative.
        with sdpa_kernel(SDPBackend.MATH) if self.backend in PLAIN or tracing.transform() else contextlib.nullcontext():
            o = F.scaled_dot_product_attention(q, k, v, attn_mask=mask, is_causal=mask is None)
        return self.out(o.transpose(1, 2).flatten(2)), (k, v)
