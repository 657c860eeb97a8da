"""A = Diag(r exp(i theta)): each channel shrinks and turns by amounts that the input chooses."""

import torch
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence, unit_gate
from .dense import Linear


class ComplexDiagonal(LinearRecurrence):
    """Each complex channel is a head."""

    no_range = "its eigenvalues lie anywhere in the unit disc"

    def __init__(self, width: int, *, saturating: bool = False, backend: str = "auto") -> None:
        super().__init__()
        self.saturating = saturating
        self.backend = backend
        channels = (width + 1) // 2  # as many real numbers of state as the real diagonal layer has
        self.to_radius = Linear(width, channels, backend=backend)
        self.to_angle = Linear(width, channels, backend=backend)
        self.to_b = Linear(width, 2 * channels, backend=backend)
        self.out = Linear(2 * channels, width, bias=False, backend=backend)
        nn.init.constant_(self.to_radius.bias, 2.0)  # start with a memory of several tokens

    def coefficients(self, x: Tensor) -> tuple[Tensor, Tensor]:
        dtype = widened(x.dtype)  # there is no complex bfloat16
        radius = unit_gate(self.to_radius(x).to(dtype), self.saturating)
        angle = self.to_angle(x).to(dtype)
        a = torch.complex(radius * angle.cos(), radius * angle.sin())
        return a, torch.view_as_complex(self.to_b(x).to(dtype).unflatten(-1, (-1, 2)))

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        h, state = ops.scan(*self.coefficients(x), initial_state=state, backend=self.backend)
        return self.readout(x, h), state

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        a, b = self.coefficients(x)
        return a[..., None, None], b[..., None, None]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        return self.out(torch.view_as_real(states).flatten(2).to(x.dtype))
