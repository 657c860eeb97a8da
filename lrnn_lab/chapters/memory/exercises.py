"""Checks for the chapter on memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    compare,
    in_numpy_or_torch,
    normal,
    unit,
)


@in_numpy_or_torch
def corrected(answer: Callable[[np.ndarray, np.ndarray], Any]) -> None:
    """u_t = v_t - sum over i < t of (k_t . k_i) u_i."""
    K, V = normal(2, 5, 3)
    K = unit(K)
    I = np.eye(5)
    overlap = K @ K.T
    compare(
        answer(K, V),
        np.linalg.solve(I + np.tril(overlap, -1), V),
        "Work out u row by row.",
        (V - np.tril(overlap, -1) @ V, "Subtract the earlier corrected values u, not the raw values v."),
        (np.linalg.solve(I + np.tril(overlap), V), "Sum over earlier tokens only: leave out i = t."),
        (np.linalg.solve(I + np.triu(overlap, 1), V), "The order is reversed: a token depends on those before it."),
    )
