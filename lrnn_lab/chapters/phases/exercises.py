"""Checks for the chapter on phases and positions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    array,
    compare,
    in_numpy_or_torch,
)


@in_numpy_or_torch
def angles(answer: Callable[[np.ndarray, int], Any]) -> None:
    """The angle, after each bit, of a dial that counts ones mod m."""
    bits = np.array([1, 0, 1, 1, 1, 0, 1], dtype=np.int64)
    m = 3

    def as_points(angle: Any) -> Any:
        return np.exp(1j * array(angle))

    step = 2 * np.pi / m
    compare(
        as_points(answer(bits, m)),
        as_points(step * bits.cumsum(0)),
        "Each 1 adds an m-th of a full turn.",
        (as_points(step * np.arange(1, 8)), "Rotary positions turn on every token. Turn only on a 1."),
        (as_points(step * bits), "Each turn adds to those before it."),
        (as_points(step / 2 * bits.cumsum(0)), "A full turn is 2 pi."),
    )
