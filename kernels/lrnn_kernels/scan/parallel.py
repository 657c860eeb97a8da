"""The scan in log T rounds and linear work. It only multiplies and adds, so any sign is fine, and zero too."""

from collections.abc import Callable

import torch
from torch import Tensor

Product = Callable[[Tensor, Tensor], Tensor]


def run(a: Tensor, b: Tensor, h: Tensor, times: Product = torch.mul) -> tuple[Tensor, Tensor]:
    """`times` applies a step's a to a state, or to an earlier a. It need not commute."""
    b = torch.cat([times(a[:, :1], h[:, None]) + b[:, :1], b[:, 1:]], dim=1)
    states = _from_zero(a, b, times)
    return states, states[:, -1].clone()


def _from_zero(a: Tensor, b: Tensor, times: Product) -> Tensor:
    """Merge neighbouring steps in pairs, scan the half-length problem, then fill in the steps between."""
    T = a.shape[1]
    if T == 1:
        return b
    if T % 2:
        head = _from_zero(a[:, :-1], b[:, :-1], times)
        return torch.cat([head, times(a[:, -1:], head[:, -1:]) + b[:, -1:]], dim=1)
    (a0, a1), (b0, b1) = (x.unflatten(1, (T // 2, 2)).unbind(2) for x in (a, b))
    second = _from_zero(times(a1, a0), times(a1, b0) + b1, times)
    before = torch.cat([torch.zeros_like(second[:, :1]), second[:, :-1]], dim=1)
    return torch.stack([times(a0, before) + b0, second], dim=2).flatten(1, 2)
