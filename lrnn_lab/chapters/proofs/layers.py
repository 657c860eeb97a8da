"""The stochastic layer as the ablations need it."""

import torch
from torch import Tensor, nn

from lrnn_core import ops
from lrnn_core.models import Stochastic
from lrnn_core.models.base import Advice, Review


class OneTry(Stochastic):
    """It never restarts, so that an arm which learns slowly gets all of its steps."""

    forward_from_tokens = Stochastic.forward_from_tokens  # a subclass has to ask for this shortcut

    def review(self, review: Review) -> Advice:
        return super().review(review._replace(may_restart=False))


class WithAddedInput(OneTry):
    """h_t = A(x_t) h_{t-1} + b(x_t), as in most linear RNNs. b starts small, so that it does not drown the state."""

    def __init__(self, width: int, *, heads: int = 16, head_size: int = 6, backend: str = "auto") -> None:
        super().__init__(width, heads=heads, head_size=head_size, backend=backend)
        self.to_b = nn.Linear(width, heads * head_size, bias=False)
        nn.init.normal_(self.to_b.weight, std=0.01 / width**0.5)

    def _added(self, x: Tensor) -> Tensor:
        """[B, T, H, n]."""
        return self.to_b(x).unflatten(-1, (self.heads, -1))[:, :, : self.heads_in_use]

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if state is None:
            A, B = self.transitions(x)
            h, state = ops.block_scan(A, B[..., 0], backend=self.backend)
        else:
            h, state = ops.block_scan(self.matrices(x), self._added(x), initial_state=state, backend=self.backend)
        return self.readout(x, h), state

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        B = torch.cat([self._start(x)[:, None], self._added(x[:, 1:])], dim=1)
        return self.matrices(x), B[..., None]
