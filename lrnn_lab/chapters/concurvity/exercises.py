"""Checks for the chapter on concurvity."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lrnn_lab.teaching.exercises import compare, normal


def penalty(answer: Callable[[Tensor], Any]) -> None:
    """The mean absolute correlation over pairs of different columns."""
    parts = normal(20, 3) @ torch.tensor([[1.0, -1, 0], [0, 1, 2], [0, 0, 1]]) + 3
    pairs = torch.triu_indices(3, 3, 1).unbind()
    correlation = parts.T.corrcoef()
    compare(
        answer(parts.clone()),
        correlation[pairs].abs().mean(),
        "Correlate the columns, and average over the pairs.",
        (correlation[pairs].mean(), "That rewards the negative correlation of parts that cancel. Take its size."),
        (correlation.abs().mean(), "Leave out each column's correlation with itself."),
        (parts.T.cov()[pairs].abs().mean(), "That is the covariance, which shrinking the parts would lower."),
    )
