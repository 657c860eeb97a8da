"""Checks for the chapter on permutations."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    ROUGH,
    Mistake,
    array,
    close,
    in_numpy_or_torch,
    number,
    single,
    unit,
)


def _mirror(k: np.ndarray) -> np.ndarray:
    return np.eye(len(k)) - 2 * np.outer(k, k) / (k @ k)


def _turn(axis: np.ndarray, angle: float) -> np.ndarray:
    """By Rodrigues' formula."""
    cross = np.cross(np.eye(3), axis)
    return np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross


@in_numpy_or_torch
def ball(answer: Callable[[np.ndarray, int], Any]) -> None:
    """The place of a cup, read from the permutation matrix H."""
    for cups in ([1, 2, 3, 4, 0], [2, 0, 1], [0, 3, 1, 2]):
        got = [number(answer(single(np.eye(len(cups))[cups]), cup)) for cup in range(len(cups))]
        wanted = [cups.index(cup) for cup in range(len(cups))]
        if got == cups:
            raise Mistake("You read a row, which tells you the cup in a given place. A cup has a column.")
        if got == [place + 1 for place in wanted]:
            raise Mistake("Count the places from 0, as Python does.")
        if got != wanted:
            raise Mistake(f"When the cups stand in the order {cups}, cups 0, 1, ... are in the places {wanted}.")


def swap_key(answer: Callable[[int, int, int], Any]) -> None:
    """A unit key whose reflection swaps entries i and j of n."""
    for i, j, n in ((0, 1, 3), (3, 1, 5), (2, 5, 6)):
        I = np.eye(n)
        k = array(answer(i, j, n), (n,))
        if close(k, 0 * k):
            raise Mistake("A key of zeros has no direction. Which vector does the swap send to its negative?")
        if close(_mirror(k), _mirror(I[i] + I[j])):
            raise Mistake(
                "The swap leaves e_i + e_j alone, so that lies in the mirror. The key is at right angles to it."
            )
        if not close(_mirror(k), _mirror(I[i] - I[j])):
            raise Mistake(f"That does not swap entries {i} and {j}. Which vector does the swap send to its negative?")
        if not close(length := np.linalg.norm(k), 1.0, ROUGH):
            raise Mistake(f"The direction is right, but the length is {length:.3g}. With beta = 2 it must be 1.")


def fewest_swaps(answer: Callable[[list[int]], Any]) -> None:
    """The number of items less the number of cycles."""
    lists = [list(p) for n in (4, 5) for p in itertools.permutations(range(n))]
    got = [number(answer(p.copy())) for p in lists]
    wanted = [np.linalg.matrix_rank(np.eye(len(p)) - np.eye(len(p))[p]) for p in lists]
    moved = [sum(i != item for i, item in enumerate(p)) for p in lists]
    for wrong, hint in (
        (moved, "That is the number of items that move. One swap moves two."),
        ([len(p) - count for p, count in zip(lists, wanted, strict=True)], "That is the number of cycles."),
        (
            [sum(a > b for a, b in itertools.combinations(p, 2)) for p in lists],
            "That counts swaps of neighbours. Here any two places may be swapped.",
        ),
    ):
        if got == wrong:
            raise Mistake(hint)
    if all(count == max(m - 1, 0) for count, m in zip(got, moved, strict=True) if m):
        raise Mistake("That is Theorem 3's bound, which can be beaten: [1, 0, 3, 2] moves four items in two swaps.")
    for p, yours, right in zip(lists, got, wanted, strict=True):
        if yours != right:
            raise Mistake(f"{p} takes {right}, and you give {yours:g}. A cycle of c items takes c - 1 swaps.")


@in_numpy_or_torch
def two_keys(answer: Callable[[np.ndarray, float], Any]) -> None:
    """Two keys whose reflections, in order, turn space by an angle about a unit axis."""
    for direction, angle in (
        ((1, 2, -2), 1.0),
        ((1, 1, 1), 2 * math.pi / 3),
        *((e, 2.5) for e in np.eye(3).tolist()),
    ):
        axis = unit(single(direction))
        keys = answer(axis, angle)
        if keys is None or len(keys) != 2:
            raise Mistake("Return two keys, the one that acts first and then the other.")
        first, second = (array(k, (3,)) for k in keys)
        if not (np.linalg.norm(first) > 1e-6 and np.linalg.norm(second) > 1e-6):
            raise Mistake(f"For the axis {axis.tolist()} a key is zero or NaN. Did you cross the axis with itself?")
        if not all(close(unit(k) @ axis, 0.0) for k in (first, second)):
            raise Mistake("The axis must lie in both mirrors, so both keys must be at right angles to it.")
        R = _mirror(second) @ _mirror(first)
        if close(R, _turn(axis, -angle)):
            raise Mistake("That turns the other way. Exchange the keys.")
        if close(R, _turn(axis, 2 * angle)):
            raise Mistake("That turns twice as far. Two mirrors turn by double the angle between them.")
        if not close(R, _turn(axis, angle)):
            raise Mistake(
                "The axis is right and the angle is not. Turn the first key about the axis by half the angle."
            )
