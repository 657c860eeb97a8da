"""Checks for the chapter on parity."""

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
)

_NOT_OUTER = (
    "`k.T` does nothing to a vector, so `k @ k.T` is one number and `k * k.T` is a vector. "
    "The matrix k kᵀ is `np.outer(k, k)`."
)
_NOT_IDENTITY = "`1 - ...` puts a 1 in every entry. The identity matrix is `np.eye(len(k))`."


def signs(answer: Callable[[int], float]) -> None:
    """a(x) such that h <- a(x) h, from h = 1, is +1 for even and -1 for odd."""
    try:
        zero, one = (number(answer(bit)) for bit in (0, 1))
    except TypeError as error:
        if "Tensor" not in str(error):
            raise
        raise Mistake("`bit` is a Python int, not a tensor. Plain arithmetic, or an `if`, is all you need.") from None
    if (zero, one) == (-1, 1):
        raise Mistake("That flips on the zeros, so it tracks their parity. A 1 should flip the sign.")
    if zero != 1:
        raise Mistake(f"A 0 must leave the state alone, but your a(0) = {zero:g} changes it.")
    if one >= 0:
        raise Mistake(f"a(1) = {one:g} is not negative, so the state can never change sign: that is Theorem 1.")
    if one != -1:
        raise Mistake(
            f"a(1) = {one:g} flips the sign, but the state {'fades' if one > -1 else 'explodes'}. Keep its size."
        )


@in_numpy_or_torch
def stretch(answer: Callable[[np.ndarray], np.ndarray]) -> None:
    """The increasing affine map from [0, 1] onto [-1, 1]."""
    s = single(np.linspace(0, 1, 11))
    got = array(answer(s), s.shape)
    for wrong, hint in (
        (-s, "Negating gives [-1, 0]. That loses +1, which a 0 needs in order to leave the state alone."),
        (s - 1, "Shifting alone gives [-1, 0]. The new range is twice as wide as the old."),
        (2 * s, "That is [0, 2]: right for DeltaNet's beta, but as an eigenvalue it lets the state explode."),
        (
            1 - 2 * s,
            "The range is right but reversed. Keep s = 1 meaning 'remember', as the layer's initial weights assume.",
        ),
        (np.tanh(s), "tanh of a number in [0, 1] is still not negative."),
    ):
        if close(got, wrong, ROUGH):
            raise Mistake(hint)
    if not close(got[::5], [-1, 0, 1], ROUGH):
        raise Mistake(
            f"s = 0, 0.5 and 1 should give -1, 0 and 1; yours give {got[0]:.3g}, {got[5]:.3g} and {got[10]:.3g}."
        )
    if not close(got, 2 * s - 1, ROUGH):
        raise Mistake("The ends and the middle are right, but the map should be a straight line between them.")


@in_numpy_or_torch
def reflection(answer: Callable[[np.ndarray], np.ndarray]) -> None:
    """The matrix with eigenvalue -1 along k, of any length, and +1 across it."""
    for k in (single([1, 2, -2]), single([0.3, -0.4])):
        I = np.eye(len(k))
        outer = np.outer(k, k)
        length = np.linalg.norm(k)
        got = array(answer(k), I.shape)
        for wrong, hint in (
            (
                I - outer / length**2,
                "That is beta = 1, a projection: it sends k to 0. To send k to -k, go twice as far.",
            ),
            (
                I - 2 * outer,
                "The key is not normalised, so your eigenvalue is 1 - 2|k|². Divide k by its length first.",
            ),
            (I - outer, "Two things: the key is not normalised, and beta = 1 only projects."),
            (I - 2 * outer / length, "k appears twice in k kᵀ, so divide by its length twice."),
            (2 * outer / length**2 - I, "That keeps k and flips everything else. Change the overall sign."),
            (I - 2, _NOT_OUTER),
            (I - 2 * length**2, _NOT_OUTER),
            (I - 2 * k * k, _NOT_OUTER),
            (I - 2 * k * k / length**2, _NOT_OUTER),
            (1 - 2 * outer, _NOT_IDENTITY),
            (1 - 2 * outer / length**2, _NOT_IDENTITY),
        ):
            if close(got, wrong, ROUGH):
                raise Mistake(hint)
        if not close(got, I - 2 * outer / length**2, ROUGH):
            raise Mistake(
                "A should send k to -k and leave vectors at right angles to k alone. Start from I - beta k kᵀ."
            )


def lifetime(answer: Callable[[float, float], Any]) -> None:
    """The smallest number of ones n for which |eigenvalue|^n < margin."""
    for eigenvalue, margin in ((-0.9, 0.1), (-0.999, 0.01), (-0.5, 0.3), (-0.99, 0.5), (-0.5, 0.25)):
        try:
            got = number(answer(eigenvalue, margin))
        except ValueError:
            got = math.nan
        if math.isnan(got):
            raise Mistake("A negative number has no logarithm. The size of the swing depends on |eigenvalue|.")
        wanted = next(n for n in itertools.count() if abs(eigenvalue) ** n < margin)
        if got == wanted:
            continue
        if got == 1:
            raise Mistake("After one step the state is negative, so below any margin. Compare its size, with abs.")
        if got != int(got):
            raise Mistake(f"{got:.2f} is not a whole number of ones. Which whole number is the first below the margin?")
        hint = (
            "At that many ones the swing is still at or above the margin."
            if got == wanted - 1
            else "Solve |λ|ⁿ < margin for n."
        )
        raise Mistake(f"For eigenvalue {eigenvalue} and margin {margin} you give {got:g}. {hint}")


def rounding(answer: Callable[[float, float], Any]) -> None:
    """Parity from the state of a layer whose eigenvalues are 0, and which is rounded to float16 at each step."""
    A = np.array([[-1.5, 1.5], [-1.5, 1.5]])
    B = np.array([1.0, 0.1])
    state = np.zeros(2, dtype=np.float16)
    for ones in range(4):  # these are all the states that there are
        first, second = state.tolist()
        got = number(answer(first, second))
        if got != ones % 2:
            hint = (
                "The first two rows of the table come before the state starts to alternate."
                if ones < 2
                else "The last two states differ only in the fourth decimal of the first number."
            )
            raise Mistake(
                f"With {ones} ones read, the state is ({first:.5f}, {second:.5f}) and you give {got:g}. {hint}"
            )
        state = (A @ state + B).astype(np.float16)
