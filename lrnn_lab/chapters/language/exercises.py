"""Checks for the chapter on language models."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    Mistake,
    array,
    close,
    compare,
    in_numpy_or_torch,
    single,
)


@in_numpy_or_torch
def perplexity(answer: Callable[[np.ndarray], Any]) -> None:
    """From the probability that the model gave each right token."""
    p = single([0.5, 0.125, 0.25, 0.02])
    loss = -np.log(p).mean()
    compare(
        answer(p),
        math.exp(loss),
        "Take the mean of -log p, and undo the logarithm.",
        (loss, "That is the mean loss. Perplexity is its exponential."),
        ((1 / p).mean(), "Average the logarithms first. Otherwise one rare token decides everything."),
        (math.exp(-loss), "The sign is wrong: a perplexity is at least 1."),
    )


def break_even(answer: Callable[[int, int], Any]) -> None:
    """The length at which attention's keys and values are as many numbers as DeltaNet's state."""
    for width, heads in ((1024, 8), (64, 4)):
        got = array(answer(width, heads), ())
        size = width / heads
        if close(got, size):
            raise Mistake("Attention keeps a key and a value for each token, so 2 * width numbers.")
        if not close(got, size / 2):
            raise Mistake("Each head's state is a square matrix, with width / heads rows.")
