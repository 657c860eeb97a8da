"""Checks for the chapter on code."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    compare,
    in_numpy_or_torch,
    single,
)


@in_numpy_or_torch
def swap_step(answer: Callable[[np.ndarray, int, int], Any]) -> None:
    """Rows i and j of H exchanged."""
    H = single(np.arange(12).reshape(4, 3) ** 2)
    I = np.eye(4)
    for i, j in ((0, 1), (3, 1)):
        change = np.outer(I[i] - I[j], I[i] - I[j]) @ H
        compare(
            answer(H, i, j),
            H - change,
            "Use the key e_i - e_j at unit length, and write nothing.",
            (H - 2 * change, "The key is not normalised: e_i - e_j has a squared length of 2."),
            (H - change / 2, "That averages the two rows, as beta = 1 does. A reflection needs beta = 2."),
        )


def copy_matrix(answer: Callable[[int, int, int], Any]) -> None:
    """The matrix of the assignment `variable i = variable j`."""
    for i, j, n in ((0, 1, 3), (3, 1, 4)):
        I = np.eye(n)
        wanted = I[[j if row == i else row for row in range(n)]]
        compare(
            answer(i, j, n),
            wanted,
            "Row i of the new state is row j of the old, and the other rows stay.",
            (wanted.T, "That is the transpose. The matrix multiplies the state from the left."),
            (I[[i if row == j else row for row in range(n)]], "That copies i into j. The target stands on the left."),
            (wanted + np.diag(I[i]), "The old value is still there. An assignment replaces it."),
        )
