"""The paper's full-matrix baseline: H_t = A(x_t) H_{t-1} from H_0 = I, with nothing to bound A."""

import torch
from torch import Tensor

from lrnn_kernels.tracing import before_loop

from .base import LinearRecurrence
from .dense import Linear


class FullMatrix(LinearRecurrence):
    """A is affine in the input. That gives each token a free matrix if the width is at least the number of tokens."""

    no_range = "its matrices are unconstrained"

    def __init__(self, width: int, *, size: int = 32) -> None:
        super().__init__()
        self.size = size
        self.to_A = Linear(width, size**2)
        self.out = Linear(size**2, width, bias=False)

    def _A(self, x: Tensor) -> Tensor:
        """Scaled so that a step of the optimiser moves a matrix by little, since a word multiplies many."""
        change = self.to_A(x).unflatten(-1, (self.size, self.size)).to(x.dtype) / self.size
        return torch.eye(self.size).to(x) + change

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        states = [torch.eye(self.size).to(x).expand(x.shape[0], -1, -1) if state is None else state]
        for A in self._A(before_loop(x)).unbind(1):
            states.append(A @ states[-1])
        return self.readout(x, torch.stack(states, dim=1)[:, 1:]), states[-1]

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        A = self._A(x)[:, :, None]
        return A, torch.cat([A[:, :1], torch.zeros_like(A[:, 1:])], dim=1)  # the first B stands in for H_0 = I

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        flat = states.flatten(2)
        return self.out(flat / flat.norm(dim=-1, keepdim=True).clamp(min=1))  # onto the unit ball
