"""Checks for the chapter on transport and distillation."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lrnn_lab.teaching.exercises import compare, normal


def transported(answer: Callable[[Tensor, Tensor], Any]) -> None:
    """H multiplied from the right by each R in turn."""
    H, *Rs = normal(3, 3, 3)
    compare(
        answer(H.clone(), torch.stack(Rs)),
        H @ Rs[0] @ Rs[1],
        "Start from H, and multiply by each R in turn.",
        (H @ Rs[1] @ Rs[0], "The product is reversed. On this side, the first to act stands on the left."),
        (Rs[1] @ Rs[0] @ H, "That mixes the keys, which are the rows. The values are changed from the right."),
    )
