"""A memory that is also multiplied from the right: H_t = A_t H_{t-1} R_t + B_t.

The idea is SHiPPO's (Mizuguchi and Kim, 2026), of which we could read only the abstract. Theirs has HiPPO's
polynomial memory on the left; this has the delta rule.
"""

import torch
from torch import Tensor, nn

from lrnn_core.models.norms import RMSNorm, unit_length
from lrnn_core.names import choose


def two_sided(q: Tensor, k: Tensor, v: Tensor, beta: Tensor, R: Tensor) -> Tensor:
    """H <- H R, then a step of the delta rule, then H^T q. Shapes are `delta_rule`'s, and R is [B, T, H, V, V]."""
    B, _, heads, K = k.shape
    H = v.new_zeros(B, heads, K, v.shape[-1])
    outputs = []
    for q_t, k_t, v_t, beta_t, R_t in zip(*(x.unbind(1) for x in (q, k, v, beta, R)), strict=True):
        H = H @ R_t
        error = v_t - (k_t[..., None] * H).sum(-2)  # [B, heads, V]
        H = torch.addcmul(H, (beta_t[..., None] * k_t)[..., None], error[..., None, :])
        outputs.append((q_t[..., None] * H).sum(-2))
    return torch.stack(outputs, dim=1)


class Transported(nn.Module):
    """`right` is "householder", "diagonal" (any two of which commute) or "none", which leaves DeltaNet [-1,1]."""

    def __init__(self, width: int, *, right: str = "householder", heads: int = 2, head_size: int = 8) -> None:
        super().__init__()
        self.right = choose("right", right, ("householder", "diagonal", "none"))
        self.heads = heads
        self.project = nn.Linear(width, 4 * heads * head_size)
        self.to_betas = nn.Linear(width, 2 * heads)
        self.norm = RMSNorm(head_size)
        self.out = nn.Linear(heads * head_size, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v, r = self.project(x).unflatten(-1, (4, self.heads, -1)).unbind(2)  # [B, T, H, K] each
        beta, gamma = (2 * self.to_betas(x).sigmoid()).chunk(2, dim=-1)  # [B, T, H], for the left and the right factor
        R = torch.diag_embed(r.tanh() if self.right == "diagonal" else torch.ones_like(r))
        if self.right == "householder":
            r = unit_length(r)
            R = R - (gamma[..., None] * r)[..., None] * r[..., None, :]
        o = two_sided(unit_length(q), unit_length(k), v, beta, R)
        return self.out(self.norm(o).flatten(2))
