"""PD-SSM (Terzic et al., 2025): A = P D, where each column of P holds a single 1, and D is a complex diagonal.

P rounds a mixture of a few learned matrices, and has the gradient of a softmax. This is the paper's P: its authors'
PyTorch code puts the 1 in each row. The state is kept as its real parts and then its imaginary parts.
"""

import math

import torch
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops
from .base import LinearRecurrence, straight_through
from .dense import Linear


def _gate(width: int, size: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, 2 * size), nn.GELU(), nn.Linear(2 * size, size))


class PDSSM(LinearRecurrence):
    """One head of `size` complex numbers, which starts at (1, 0, ..., 0). `dictionary` counts the learned matrices."""

    no_range = "its eigenvalues lie anywhere in the unit disc"

    def __init__(self, width: int, *, size: int = 32, dictionary: int = 8, backend: str = "auto") -> None:
        super().__init__()
        self.size = size
        self.backend = backend
        self.to_mixture = nn.Linear(width, dictionary, bias=False)
        self.dictionary = nn.Parameter(torch.randn(dictionary, size * size) / size**0.5)
        self.to_radius = _gate(width, size)
        self.to_angle = _gate(width, size)
        self.to_b = Linear(width, 2 * size, bias=False, backend=backend)
        self.out = Linear(2 * size, width, backend=backend)
        self.skip = nn.Parameter(torch.randn(width) / width**0.5)
        self.norm = nn.LayerNorm(width)
        nn.init.normal_(self.to_b.weight, std=(2 * size) ** -0.5)

    def _select(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """A [B, T, 1, 2 N, 2 N] and b [B, T, 1, 2 N]."""
        dtype = widened(x.dtype)
        logits = self.to_mixture(x).softmax(-1) @ self.dictionary
        P = straight_through(logits.to(dtype).unflatten(-1, (self.size, -1)), dim=-2)  # [B, T, N, N]
        radius = self.to_radius(x).to(dtype).sigmoid()[..., None, :]
        angle = 2 * math.pi * self.to_angle(x).to(dtype).sigmoid()[..., None, :]
        real, imaginary = P * (radius * angle.cos()), P * (radius * angle.sin())
        A = torch.cat([torch.cat([real, -imaginary], dim=-1), torch.cat([imaginary, real], dim=-1)], dim=-2)
        return A[:, :, None], self.to_b(x).to(dtype)[:, :, None]

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        A, b = self._select(x)
        if state is None:
            state = torch.eye(2 * self.size, dtype=b.dtype, device=b.device)[0].expand(x.shape[0], 1, -1)
        h, state = ops.block_scan(A, b, initial_state=state, backend=self.backend)
        return self.readout(x, h), state

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        A, b = self._select(x)
        first = b[:, :1] + A[:, :1, ..., 0]  # stands in for the start
        return A, torch.cat([first, b[:, 1:]], dim=1)[..., None]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        return self.norm(self.out(states.flatten(2).to(x.dtype)) + self.skip * x)
