"""Checks for the chapter on transport and distillation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    compare,
    in_numpy_or_torch,
    normal,
)


@in_numpy_or_torch
def transported(answer: Callable[[np.ndarray, np.ndarray], Any]) -> None:
    """H multiplied from the right by each R in turn."""
    H, *Rs = normal(3, 3, 3)
    compare(
        answer(H, np.stack(Rs)),
        H @ Rs[0] @ Rs[1],
        "Start from H, and multiply by each R in turn.",
        (H @ Rs[1] @ Rs[0], "The product is reversed. On this side, the first to act stands on the left."),
        (Rs[1] @ Rs[0] @ H, "That mixes the keys, which are the rows. The values are changed from the right."),
    )
