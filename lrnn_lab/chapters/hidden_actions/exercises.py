"""Checks for the chapter on hidden actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    compare,
    in_numpy_or_torch,
    single,
)


def maybe_beta(answer: Callable[[float], Any]) -> None:
    """The beta of a swap that happens with probability p."""
    for p in (0.25, 0.9):
        compare(
            answer(p),
            2 * p,
            "Average the identity, which is beta = 0, and the swap, which is beta = 2.",
            (p, "Beta is capped at 1 then, and a sure swap only projects. A sure swap needs beta = 2."),
            (1 - 2 * p, "That is the eigenvalue, 1 - beta."),
            (min(2 * p, 1.0) if p > 0.5 else -1.0, "Beta is capped at 1, so a likely swap cannot be expressed."),
        )


@in_numpy_or_torch
def filter_step(answer: Callable[[np.ndarray, np.ndarray, np.ndarray], Any]) -> None:
    """Move by T, and then condition on a mask."""
    belief = single([0.5, 0.3, 0.2])
    mask = single([1.0, 0.0, 1.0])
    T = single([[0.1, 0.6, 0.0], [0.7, 0.4, 0.5], [0.2, 0.0, 0.5]])
    h = mask * (T @ belief)
    early = T @ (mask * belief)
    transposed = mask * (T.T @ belief)
    compare(
        answer(belief, T, mask),
        h / h.sum(),
        "Multiply by T, then by the mask, then rescale.",
        (h, "That is the linear form. A belief adds up to 1."),
        (h / np.linalg.norm(h), "Divide by the sum, not by the Euclidean length."),
        (early / early.sum(), "The order is reversed: the look comes after the move."),
        (transposed / transposed.sum(), "A belief is a column, so T multiplies it from the left."),
    )
