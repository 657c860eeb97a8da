"""Checks for the chapter on how long a solution lasts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    Mistake,
    array,
    close,
    in_numpy_or_torch,
    number,
)


def needed_distance(answer: Callable[[int, float], float]) -> None:
    """The distance from -1 at which the swing falls to the margin after exactly that many flips."""
    for flips, margin in [(1000, 0.1), (1_000_000, 0.5)]:
        got = number(answer(flips, margin))
        wanted = 1 - margin ** (1 / flips)
        if abs(got) > 0.9:
            raise Mistake("That looks like the eigenvalue. Return its distance from -1.")
        if not math.isclose(got, wanted, rel_tol=0.01):
            raise Mistake("Solve (1 - distance) ** flips = margin. The swing shrinks by a factor, not by an amount.")


@in_numpy_or_torch
def snap_pair(answer: Callable[[np.ndarray, np.ndarray], Any]) -> None:
    """The second key turned, within the plane of the two, to exactly 60 or 120 degrees from the first."""
    first, across = np.array([[0.6, 0.0, 0.8], [0.0, 1.0, 0.0]])
    for angle, exact in [(1.02, math.pi / 3), (2.11, 2 * math.pi / 3)]:
        got = array(answer(first, math.cos(angle) * first + math.sin(angle) * across), (3,))
        if not close(np.linalg.norm(got), 1, 1e-6):
            raise Mistake("The key must keep unit length, or its eigenvalue is no longer -1.")
        if close(got @ first, -math.cos(exact), 1e-6):
            raise Mistake("Keep the sign of the cosine: this pair is nearer to the other angle.")
        if not close(got, math.cos(exact) * first + math.sin(exact) * across, 1e-6):
            raise Mistake("Split the second key into a part along the first and a part across it, and rescale both.")


@in_numpy_or_torch
def common_point(answer: Callable[[np.ndarray, np.ndarray], Any]) -> None:
    """The nearest values of the form K s."""
    angles = np.arange(3) * math.pi / 3
    K = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    v = np.array([1.0, 0.4, -0.3])
    got = array(answer(K, v), (3,))
    if not close(got[0] - got[1] + got[2], 0):  # the keys obey this relation
        raise Mistake("No one point s has k . s = v for all three. Find the best s by least squares, and return K s.")
    if not close(K.T @ (got - v), np.zeros(2)):
        raise Mistake("These mirrors do meet in a point, but other values are nearer to the learned ones.")
