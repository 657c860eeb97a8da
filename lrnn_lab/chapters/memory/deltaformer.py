"""DeltaFormer (Zhong et al., 2025): the delta rule corrects the values, and softmax attention then reads them."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_core.models.norms import unit_length
from lrnn_core.models.transformer import rotary_positions
from lrnn_core.names import choose


def corrected(similarity: Tensor, v: Tensor, beta: Tensor) -> Tensor:
    """u_t = v_t - beta_t sum_{i<t} similarity_{t,i} u_i, as one triangular solve. v is [..., T, V]."""
    return torch.linalg.solve_triangular(beta[..., None] * similarity, v, upper=False, unitriangular=True)


def earlier_softmax(q: Tensor, k: Tensor) -> Tensor:
    """Each token's attention over the tokens before it. The first row has none, and `corrected` does not read it."""
    hidden = torch.ones(q.shape[-2], q.shape[-2], dtype=torch.bool, device=q.device).triu()
    hidden[:1] = False
    return (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(hidden, -torch.inf).softmax(-1)


def rounded(x: Tensor) -> Tensor:
    """To two decimals, as in the paper's experiment, with the gradient of the identity."""
    return x + (x.round(decimals=2) - x).detach()


_ON_UNIT_KEYS: dict[str, Callable[[Tensor], Tensor]] = {"linear": torch.clone, "relu": F.relu, "rounded": rounded}


class DeltaFormer(nn.Module):
    """
    Args:
        correction: The kernel with which a token corrects its value. "softmax" is flash-linear-attention's operator.
            "linear", "relu" and "rounded" compare unit keys, and have beta in [0, 2], as DeltaNet [-1,1] does. "none"
            leaves plain attention.
        softmax_beta: The top of beta's range with the softmax.
        rotary: Give the queries and keys with which it reads rotary positions. Otherwise it has no position encoding.
    """

    def __init__(
        self,
        width: int,
        *,
        correction: str = "softmax",
        heads: int = 4,
        head_size: int = 16,
        softmax_beta: float = 1.0,
        rotary: bool = False,
    ) -> None:
        super().__init__()
        self.correction = choose("correction", correction, ("softmax", *_ON_UNIT_KEYS, "none"))
        self.heads = heads
        self.softmax_beta = softmax_beta
        self.rotary = rotary
        self.to_beta = nn.Linear(width, heads)
        self.to_qkv = nn.Linear(width, 3 * heads * head_size, bias=False)
        self.out = nn.Linear(heads * head_size, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.to_qkv(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)  # [B, H, T, K] each
        gate = self.to_beta(x).sigmoid().mT  # [B, H, T]
        if self.correction in _ON_UNIT_KEYS:
            k = unit_length(k)
            v = corrected(_ON_UNIT_KEYS[self.correction](k @ k.mT), 2 * gate[..., None] * v, 2 * gate)
        if self.rotary:
            q, k = rotary_positions(q), rotary_positions(k)
        if self.correction == "softmax":
            v = corrected(earlier_softmax(q, k), v, self.softmax_beta * gate)
        o = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(o.transpose(1, 2).flatten(2))
