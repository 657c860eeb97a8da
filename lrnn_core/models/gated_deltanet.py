"""Gated DeltaNet (Yang et al., 2025): A = g (I - beta k k^T), with a decay g in (0, 1) and a gate on the output."""

import torch.nn.functional as F
from torch import Tensor

from .deltanet import DeltaProduct
from .dense import Linear


class GatedDeltaNet(DeltaProduct):
    def __init__(
        self,
        width: int,
        *,
        eigenvalues: str = "[-1,1]",
        heads: int = 4,
        head_size: int = 16,
        convolution: int = 4,
        saturating: bool = False,
        backend: str = "auto",
    ) -> None:
        super().__init__(
            width, eigenvalues=eigenvalues, factors=1, heads=heads, head_size=head_size, gated=True,
            convolution=convolution, saturating=saturating, backend=backend,
        )  # fmt: skip
        self.to_gate = Linear(width, heads * head_size, bias=False, backend=backend)

    def _finish(self, x: Tensor, o: Tensor) -> Tensor:
        return self.out(self.norm(o).flatten(2) * F.silu(self.to_gate(x)))
