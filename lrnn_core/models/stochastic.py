"""h_t = A(x_t) h_{t-1}, where each column of A is a softmax: a head is a small automaton whose moves are still soft."""

import torch
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence
from .dense import Linear

_LOGIT_SCALE = 0.5
_FIRST_LOGITS = 0.3  # their standard deviation; larger ones commit a head to moves that mean nothing
_STATE_GAIN = 20.0  # without it, the token in the residual stream drowns the state, and the MLP memorises short words


class Stochastic(LinearRecurrence):
    """A head's state is a distribution over `head_size` places, and A[i, j] is the chance of a move from j to i.

    Every head starts at place 0. The first position of a word, where `Network` puts its start token, moves nothing.
    """

    no_range = "its entries are never negative, yet a swap has the eigenvalue -1, and a longer cycle complex ones"
    embedding_rate = 30.0

    def __init__(self, width: int, *, heads: int = 16, head_size: int = 6, backend: str = "auto") -> None:
        super().__init__()
        self.heads, self.head_size = heads, head_size
        self.backend = backend
        self.to_logits = Linear(width, heads * head_size**2, bias=False, backend=backend)
        self.out = Linear(heads * head_size, width, bias=False, backend=backend)
        nn.init.normal_(self.to_logits.weight, std=_FIRST_LOGITS / _LOGIT_SCALE / width**0.5)

    def matrices(self, x: Tensor) -> Tensor:
        """A [..., H, n, n] for inputs [..., width]."""
        logits = self.to_logits(_LOGIT_SCALE * x).to(widened(x.dtype))
        columns = logits.unflatten(-1, (self.head_size, -1)).softmax(-2)  # [..., n, H * n]: quicker than head by head
        return columns.unflatten(-1, (self.heads, -1)).transpose(-3, -2)

    def _start(self, x: Tensor) -> Tensor:
        """[B, H, n]."""
        place = torch.eye(self.head_size, dtype=widened(x.dtype), device=x.device)[0]
        return place.expand(x.shape[0], self.heads, -1)

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if state is not None:
            h, state = ops.block_scan(self.matrices(x), initial_state=state, backend=self.backend)
            return self.readout(x, h), state
        start = self._start(x)
        h, state = ops.block_scan(self.matrices(x[:, 1:]), initial_state=start, backend=self.backend)
        return self.readout(x, torch.cat([start[:, None], h], dim=1)), state

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        A = self.matrices(x)
        B = torch.cat([self._start(x)[:, None], torch.zeros_like(A[:, 1:, ..., 0])], dim=1)  # the first B is the start
        return A, B[..., None]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        return self.out(_STATE_GAIN * states.flatten(2).to(x.dtype))
