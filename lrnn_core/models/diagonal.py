"""The smallest selective layer: A = Diag(s) or Diag(2 s - 1), with s a sigmoid of the input."""

from torch import Tensor

from .. import ops
from .base import LinearRecurrence, unit_gate
from .dense import Linear


class Diagonal(LinearRecurrence):
    """Each channel is a head with a 1 x 1 transition."""

    def __init__(
        self, width: int, *, eigenvalues: str = "[-1,1]", saturating: bool = False, backend: str = "auto"
    ) -> None:
        super().__init__()
        self.eigenvalues = ops.eigenvalue_range(eigenvalues)
        self.saturating = saturating
        self.backend = backend
        self.to_a = Linear(width, width, backend=backend)
        self.to_b = Linear(width, width, backend=backend)
        self.out = Linear(width, width, bias=False, backend=backend)

    def a(self, x: Tensor) -> Tensor:
        s = unit_gate(self.to_a(x), self.saturating)
        return 2 * s - 1 if self.eigenvalues == "[-1,1]" else s

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        h, state = ops.scan(self.a(x), self.to_b(x), initial_state=state, backend=self.backend)
        return self.out(h), state

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.a(x)[..., None, None], self.to_b(x)[..., None, None]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        return self.out(states.flatten(2))
