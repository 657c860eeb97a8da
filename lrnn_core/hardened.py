"""A linear RNN whose matrices hold only 0 and 1, with one 1 in each column. `lrnn harden` makes one from a trained run.

A state that starts one-hot stays one-hot, and each of its entries is a sum of zeros and at most one 1. So nothing is
ever rounded, in any float format.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import ops
from .models.network import checked_ids
from .rounding import MAX_TABLE


class HardenedNetwork(nn.Module):
    """Token ids [B, T] -> logits [B, T, classes], which are one-hot. Every head starts at place 0.

    Attributes:
        A: Each token's matrices, [tokens, H, n, n].
        table: The answer for each joint state [n^H], at the number whose digits in base n are the heads' places.
    """

    table: Tensor

    def __init__(self, tokens: int, classes: int, heads: int, head_size: int, *, backend: str = "auto") -> None:
        super().__init__()
        if not 0 < heads <= MAX_TABLE.bit_length() or not 0 < head_size**heads <= MAX_TABLE:
            raise ValueError(f"{heads} heads of size {head_size} must have from 1 to {MAX_TABLE:,} joint states")
        self.classes = classes
        self.backend = backend
        self.A = nn.Parameter(torch.eye(head_size).repeat(tokens, heads, 1, 1), requires_grad=False)
        self.register_buffer("table", torch.zeros(head_size**heads, dtype=torch.int32))

    def initial_state(self, batch: int) -> Tensor:
        """[B, H, n]."""
        _, H, n, _ = self.A.shape
        return torch.eye(n).to(self.A)[0].expand(batch, H, n)

    def readout(self, states: Tensor) -> Tensor:
        """The logits [..., classes] of states [..., H, n]."""
        _, H, n, _ = self.A.shape
        joint = (states.argmax(-1) * n ** torch.arange(H, device=states.device)).sum(-1)
        return F.one_hot(self.table[joint].long(), self.classes).to(self.A.dtype)

    def step(self, ids: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The logits for a piece of any length, and the state to pass in with the next piece."""
        ids = checked_ids(ids, len(self.A)).to(self.A.device, torch.long)
        state = self.initial_state(len(ids)) if state is None else state
        states, state = ops.block_scan(self.A[ids], initial_state=state, backend=self.backend)
        return self.readout(states), state

    def forward(self, ids: Tensor, *, with_start: bool = False) -> Tensor:
        """With `with_start`, the logits [B, 1 + T, classes] begin with the answer for the empty word."""
        logits = self.step(ids)[0]
        return torch.cat([self.readout(self.initial_state(len(ids)))[:, None], logits], dim=1) if with_start else logits
