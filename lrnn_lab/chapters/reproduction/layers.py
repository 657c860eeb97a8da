"""Layers that only one experiment uses. They train as any user's layer does."""

import torch
from torch import Tensor, nn

from lrnn_core import ops


class SharpDiagonal(nn.Module):
    """The diagonal layer of the authors' code: a is a sigmoid, or a tanh, of ten times an affine map of the input."""

    def __init__(self, width: int, eigenvalues: str = "[-1,1]") -> None:
        super().__init__()
        self.squash = torch.tanh if ops.eigenvalue_range(eigenvalues) == "[-1,1]" else torch.sigmoid
        self.to_a, self.to_b = nn.Linear(width, width), nn.Linear(width, width)
        for linear in (self.to_a, self.to_b):
            nn.init.uniform_(linear.weight, -1 / width, 1 / width)

    def forward(self, x: Tensor) -> Tensor:
        return ops.scan(self.squash(10 * self.to_a(x)), self.to_b(x))[0]
