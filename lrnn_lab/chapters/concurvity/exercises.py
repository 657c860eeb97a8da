"""Checks for the chapter on concurvity."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    compare,
    in_numpy_or_torch,
    normal,
    single,
)


@in_numpy_or_torch
def penalty(answer: Callable[[np.ndarray], Any]) -> None:
    """The mean absolute correlation over pairs of different columns."""
    parts = normal(20, 3) @ single([[1.0, -1, 0], [0, 1, 2], [0, 0, 1]]) + 3
    pairs = np.triu_indices(3, 1)
    correlation = np.corrcoef(parts.T)
    compare(
        answer(parts),
        abs(correlation[pairs]).mean(),
        "Correlate the columns, and average over the pairs.",
        (correlation[pairs].mean(), "That rewards the negative correlation of parts that cancel. Take its size."),
        (abs(correlation).mean(), "Leave out each column's correlation with itself."),
        (abs(np.cov(parts.T)[pairs]).mean(), "That is the covariance, which shrinking the parts would lower."),
    )
