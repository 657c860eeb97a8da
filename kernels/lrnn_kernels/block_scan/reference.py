"""The block scan as a loop."""

import torch
from torch import Tensor


def run(A: Tensor, b: Tensor | None, h: Tensor) -> tuple[Tensor, Tensor]:
    added = A.new_zeros(A.shape[:-1]) if b is None else b
    states = []
    for A_t, b_t in zip(A.unbind(1), added.unbind(1), strict=True):
        h = (A_t @ h[..., None])[..., 0] + b_t  # [B, H, n, n] @ [B, H, n, 1]
        states.append(h)
    return torch.stack(states, dim=1), h
