"""Checks for the chapter on phases and positions."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lrnn_lab.teaching.exercises import compare


def angles(answer: Callable[[Tensor, int], Any]) -> None:
    """The angle, after each bit, of a dial that counts ones mod m."""
    bits = torch.tensor([1, 0, 1, 1, 1, 0, 1])
    m = 3

    def as_points(angle: Any) -> Any:
        return None if angle is None else torch.polar(torch.ones(()), torch.as_tensor(angle).float())

    step = 2 * torch.pi / m
    compare(
        as_points(answer(bits.clone(), m)),
        as_points(step * bits.cumsum(0)),
        "Each 1 adds an m-th of a full turn.",
        (as_points(step * torch.arange(1, 8)), "Rotary positions turn on every token. Turn only on a 1."),
        (as_points(step * bits), "Each turn adds to those before it."),
        (as_points(step / 2 * bits.cumsum(0)), "A full turn is 2 pi."),
    )
