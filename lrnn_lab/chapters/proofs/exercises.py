"""Checks for the chapter on proofs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    Mistake,
    compare,
    in_numpy_or_torch,
    normal,
    number,
)


@in_numpy_or_torch
def rounded(answer: Callable[[np.ndarray], Any]) -> None:
    """A 1 at the largest entry of each column."""
    weights = np.exp(normal(6, 6))
    A = weights / weights.sum(0)
    compare(
        answer(A),
        A.max(0, keepdims=True) == A,
        "Each column needs one 1, where its largest entry is, and zeros elsewhere.",
        (A.max(1, keepdims=True) == A, "That rounds each row. A column says where one place goes, so round columns."),
        (A.round(), "A column whose entries are all under one half would be lost. Keep each column's largest."),
    )


def longest_search(answer: Callable[[int, int, int], Any]) -> None:
    """The number of pairs of states, which no shortest wrong word can exceed."""
    for heads, places, states in [(4, 6, 120), (1, 32, 56)]:
        got = number(answer(heads, places, states))
        if got == heads * places * states and heads > 1:
            raise Mistake("Each head can be at any of its places, whatever the others do. So their counts multiply.")
        if got == places**heads + states:
            raise Mistake("The search visits pairs: a state of the model together with a state of the automaton.")
        if got != places**heads * states:
            raise Mistake("Count the joint states of the heads, and pair each with each state of the automaton.")
