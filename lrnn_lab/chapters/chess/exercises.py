"""Checks for the chapter on chess."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    compare,
)


def move_matrix(answer: Callable[[int, int, int], Any]) -> None:
    """Clear the target, and then exchange it with the origin."""
    for origin, target, n in ((0, 2, 4), (4, 1, 5)):
        I = np.eye(n)
        clear = I - np.diag(I[target])
        outer = np.outer(I[origin] - I[target], I[origin] - I[target])
        compare(
            answer(origin, target, n),
            (I - outer) @ clear,
            "Project out the target's square, and then reflect.",
            (clear @ (I - outer), "The product is reversed. The factor that acts first stands on the right."),
            (I - outer, "A captured piece would come back on the origin. Clear the target first."),
            ((I - 2 * outer) @ clear, "The key is not normalised: e_i - e_j has a squared length of 2."),
            ((I - outer / 2) @ clear, "With beta = 1 the two squares are averaged. An exchange needs beta = 2."),
        )
