"""The check for the primer."""

from collections.abc import Callable
from typing import Any

from lrnn_lab.teaching.exercises import (
    Mistake,
    array,
    close,
    in_numpy_or_torch,
    normal,
)


@in_numpy_or_torch
def merge(answer: Callable[..., Any]) -> None:
    """Two steps (A, B) as one."""
    A1, B1, A2, B2 = normal(4, 3, 3)
    result = answer((A1, B1), (A2, B2))
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Mistake("Return a pair: the merged A and the merged B.")
    A, B = (array(x, (3, 3)) for x in result)
    if close(A, A1 @ A2):
        raise Mistake("The product is reversed. The first step acts on the state first, so it stands on the right.")
    if close(A, A1 * A2):
        raise Mistake("`*` multiplies entry by entry. The matrix product is `@`.")
    if close(B, B1 + B2):
        raise Mistake("What the first step wrote is in the state when the second step multiplies it.")
    if not (close(A, A2 @ A1) and close(B, A2 @ B1 + B2)):
        raise Mistake("Put H1 = A1 H0 + B1 into H2 = A2 H1 + B2, and collect the terms with and without H0.")
