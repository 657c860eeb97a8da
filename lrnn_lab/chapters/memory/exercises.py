"""Checks for the chapter on memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lrnn_lab.teaching.exercises import compare, normal


def corrected(answer: Callable[[Tensor, Tensor], Any]) -> None:
    """u_t = v_t - sum over i < t of (k_t . k_i) u_i."""
    K, V = normal(2, 5, 3)
    K = K / K.norm(dim=1, keepdim=True)
    I = torch.eye(5)
    overlap = K @ K.T
    compare(
        answer(K.clone(), V.clone()),
        torch.linalg.solve(I + overlap.tril(-1), V),
        "Work out u row by row.",
        (V - overlap.tril(-1) @ V, "Subtract the earlier corrected values u, not the raw values v."),
        (torch.linalg.solve(I + overlap.tril(), V), "Sum over earlier tokens only: leave out i = t."),
        (torch.linalg.solve(I + overlap.triu(1), V), "The order is reversed: a token depends on those before it."),
    )
