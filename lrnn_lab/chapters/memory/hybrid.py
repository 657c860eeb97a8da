"""Two layers of either kind in one, and the eigenvalue that each kind has at each token."""

from typing import Any

import torch
from torch import Tensor, nn

from lrnn_core.models import LAYERS
from lrnn_core.models.network import Block
from lrnn_core.models.norms import RMSNorm
from lrnn_core.models.transformer import Attention
from lrnn_core.names import choose


class ContentAttention(Attention):
    """Attention with no position encoding, as in many hybrids, so that a far key is as easy to find as a near one."""

    def _rotary(self, x: Tensor, first: int) -> Tensor:
        return x


def _layer(name: str, width: int, deltanet: dict[str, Any]) -> nn.Module:
    if choose("layer", name, ("deltanet", "content", "rotary")) == "deltanet":
        return LAYERS["deltanet"](width, **deltanet)
    return (ContentAttention if name == "content" else Attention)(width, heads=2, head_size=16)


class Pair(nn.Module):
    """In the network's own block, a two-layer model. Each is "deltanet", or attention: "content" or "rotary".

    `deltanet` has options for each DeltaNet layer.
    """

    def __init__(
        self, width: int, *, first: str = "content", second: str = "deltanet", deltanet: dict[str, Any] | None = None
    ) -> None:
        super().__init__()
        deltanet = {"heads": 4, "head_size": 8} | (deltanet or {})
        self.first = Block(_layer(first, width, deltanet), width, mlp_ratio=1)
        self.norm = RMSNorm(width)
        self.second = _layer(second, width, deltanet)

    def forward(self, x: Tensor) -> Tensor:
        y = self.first(x)
        return y - x + self.second(self.norm(y))  # the block around this layer adds x again


@torch.no_grad()
def eigenvalues(layer: nn.Module, x: Tensor) -> Tensor:
    """[B, T - 1, H]. For DeltaNet, 1 - beta, the one eigenvalue that is not 1.

    Attention is a recurrence on infinitely many features, whose transition is the scalar Z_{t-1} / Z_t, where Z_t is
    the denominator of the softmax at token t (Sieber et al., 2024).
    """
    if not isinstance(layer, Attention):
        return 1 - layer.factors(x).beta[:, 1:, 0]  # type: ignore[operator]
    q, k, _ = layer.to_qkv(x).unflatten(-1, layer.shape).permute(2, 0, 3, 1, 4)  # [B, H, T, K] each
    scores = layer._rotary(q, 0) @ layer._rotary(k, 0).mT * q.shape[-1] ** -0.5
    future = torch.ones_like(scores, dtype=torch.bool).triu(1)
    log_Z = scores.masked_fill(future, -torch.inf).logsumexp(-1)  # [B, H, T]
    return (-log_Z.diff()).exp().mT
