"""The block scan in log T rounds: the scan itself, with products of matrices. A step then costs n^3, not n^2."""

import torch
from torch import Tensor

from ..scan import parallel


def run(A: Tensor, b: Tensor | None, h: Tensor) -> tuple[Tensor, Tensor]:
    added = A.new_zeros(A.shape[:-1]) if b is None else b
    states, final = parallel.run(A, added[..., None], h[..., None], times=torch.matmul)  # vectors as columns
    return states[..., 0], final[..., 0]
