"""Several Householder factors a token, for code that knows only one.

Each factor becomes a token of its own. The decay goes with a token's first factor, and the query with its last.
"""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F
from torch import Tensor


def on_last(x: Tensor, factors: int) -> Tensor:
    """[B, T, H, D] -> [B, T * factors, H, D], zero on the other factors."""
    return x if factors == 1 else F.pad(x[:, :, None], (0, 0, 0, 0, factors - 1, 0)).flatten(1, 2).contiguous()


def on_first(decay: Tensor | None, factors: int) -> Tensor | None:
    """[B, T, H] -> [B, T * factors, H], one on the other factors."""
    if decay is None or factors == 1:
        return decay
    return F.pad(decay[:, :, None], (0, 0, 0, factors - 1), value=1).flatten(1, 2).contiguous()


def forward_by_factor(single: Callable[..., None]) -> Callable[..., None]:
    """A fused back end's `forward`, from one for a single factor that takes its residuals as a list."""

    def forward(
        q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None,
        o: Tensor, final: Tensor, *rest: Any,
    ) -> None:  # fmt: skip
        *residuals, scale = rest
        n = k.shape[1] // q.shape[1]
        every = o if n == 1 else v.new_empty(v.shape)
        single(on_last(q, n), k, v, beta, on_first(decay, n), initial, every, final, residuals, scale)
        if n > 1:
            o.copy_(every[:, n - 1 :: n])

    return forward


def backward_by_factor(single: Callable[..., None]) -> Callable[..., None]:
    """The same for `backward`."""

    def backward(
        q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None, initial: Tensor | None, *rest: Any
    ) -> None:
        *residuals, do, dfinal, dq, dk, dv, dbeta, ddecay, dinitial, scale = rest
        n = k.shape[1] // q.shape[1]
        every_dq = dq if n == 1 else dq.new_empty(k.shape)
        every_ddecay = ddecay if n == 1 or ddecay is None else ddecay.new_empty(beta.shape)
        single(
            on_last(q, n), k, v, beta, on_first(decay, n), initial, residuals, on_last(do, n), dfinal,
            every_dq, dk, dv, dbeta, every_ddecay, dinitial, scale,
        )  # fmt: skip
        if n > 1:
            dq.copy_(every_dq[:, n - 1 :: n])
            if ddecay is not None:
                ddecay.copy_(every_ddecay[:, ::n])

    return backward
