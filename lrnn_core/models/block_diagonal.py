"""h_t = A(x_t) h_{t-1}, where each head's A is a small free matrix, and only the direction of its state is read."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from lrnn_kernels.checks import widened
from lrnn_kernels.tracing import before_loop

from .. import ops
from .base import LinearRecurrence
from .dense import Linear
from .norms import unit_length

_STRETCH = 8  # tokens between two rescalings: few enough that a state stays far from overflow, and from the norm's eps
_STATE_GAIN = 10.0  # so that the token in the residual stream does not drown the state


class BlockDiagonal(LinearRecurrence):
    """Products of free matrices grow or shrink without bound, so `step` rescales the state every few tokens.

    That changes no output, because nothing is added to the state. For the same reason A may have any scale, and it gets
    that of a rotation: its squared entries sum to `head_size`.
    """

    no_range = "its matrices are unconstrained, but for their scale"
    embedding_rate = 30.0
    own_recipe: ClassVar[dict[str, Any]] = {"group": {"head_size": 6}}  # a block costs the square of its size

    def __init__(self, width: int, *, heads: int = 16, head_size: int = 5, backend: str = "auto") -> None:
        super().__init__()
        self.heads, self.head_size = heads, head_size
        self.backend = backend
        self.to_A = Linear(width, heads * head_size**2, bias=False, backend=backend)
        self.out = Linear(heads * head_size, width, bias=False, backend=backend)
        self.start = nn.Parameter(torch.randn(heads * head_size))

    def matrices(self, x: Tensor) -> Tensor:
        """A [..., H, n, n] for inputs [..., width]."""
        entries = self.to_A(x).to(widened(x.dtype)).unflatten(-1, (self.heads, -1))
        return (self.head_size**0.5 * unit_length(entries, self.backend)).unflatten(-1, (self.head_size, -1))

    def _start(self, x: Tensor) -> Tensor:
        """[B, H, n]."""
        return self.start.to(widened(x.dtype)).view(self.heads, -1).expand(x.shape[0], -1, -1)

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        state = self._start(x) if state is None else state
        stretches = []
        for A in self.matrices(before_loop(x)).split(_STRETCH, dim=1):
            h, state = ops.block_scan(A, initial_state=unit_length(state, self.backend), backend=self.backend)
            stretches.append(h)
        return self.readout(x, torch.cat(stretches, dim=1)), state

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        A = self.matrices(x)
        first = A[:, :1] @ unit_length(self._start(x), self.backend)[:, None, ..., None]  # stands in for the start
        return A, torch.cat([first, torch.zeros_like(A[:, 1:, ..., :1])], dim=1)

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        directions = unit_length(states.flatten(3), self.backend)  # [B, T, H, n]
        return self.out(_STATE_GAIN * directions.flatten(2).to(x.dtype))
