"""Checks for the chapter on reproducing the paper."""

import statistics
from collections.abc import Callable

import numpy as np

from lrnn_lab.teaching.exercises import (
    Mistake,
    array,
    close,
    in_numpy_or_torch,
)


@in_numpy_or_torch
def constant_score(answer: Callable[[np.ndarray, int], float]) -> None:
    """The scaled accuracy of always giving the commonest label."""
    for labels, classes, share in [([0, 3, 3, 1, 3, 4, 2, 3], 5, 1 / 2), ([1, 1, 0, 1], 2, 3 / 4)]:
        got = array(answer(np.array(labels, dtype=np.int64), classes), ())
        if close(got, share):
            raise Mistake("That is the plain accuracy. Scale it, so that guessing scores 0.")
        if close(got, share - 1 / classes):
            raise Mistake("Guessing now scores 0, but a perfect model should score 1. Divide.")
        if not close(got, (share - 1 / classes) / (1 - 1 / classes)):
            raise Mistake("Count the commonest label, which need not be 0. Chance is 1 / classes.")


def fair_score(answer: Callable[[dict[float, list[tuple[float, float]]]], float]) -> None:
    """The median test score of the learning rate with the best median validation score."""
    runs = {
        0.001: [(0.60, 0.71), (0.62, 0.72), (0.64, 0.73)],
        0.01: [(0.99, 0.98), (0.10, 0.11), (0.12, 0.13)],
        0.003: [(0.65, 0.61), (0.70, 0.66), (0.72, 0.68)],
    }
    got = array(answer(runs), ())
    if close(got, 0.72):
        raise Mistake("You chose the learning rate by its test scores. Choose on validation, then look at the test.")
    if close(got, 0.98) or close(got, 0.13):
        raise Mistake("One lucky seed chose that learning rate. Compare the medians.")
    if not close(got, statistics.median(test for _, test in runs[0.003])):
        raise Mistake("Report the median of the chosen learning rate's test scores, the second of each pair.")
