"""Checks for the chapter on eigenvalue spectra."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    Mistake,
    array,
    close,
    in_numpy_or_torch,
    normal,
    number,
)


def _product(keys: np.ndarray, betas: np.ndarray) -> np.ndarray:
    product = np.eye(keys.shape[1])
    for k, beta in zip(keys, betas, strict=True):
        product = product - beta * np.outer(k, k @ product)
    return product


def _unit_keys(value: Any, shape: tuple[int, int]) -> np.ndarray:
    keys = array(value, shape)
    if not close(np.linalg.norm(keys, axis=1), np.ones(len(keys))):
        raise Mistake("Each row of the keys must have length 1.")
    return keys


def _parts(value: Any, count: int, names: str) -> tuple[Any, ...]:
    if not isinstance(value, tuple | list) or len(value) != count:
        raise Mistake(f"Your function should return {names}.")
    return tuple(value)


def gated(answer: Callable[[float, float, int], Any]) -> None:
    """The n eigenvalues of g (I - beta k k^T), in any order."""
    for g, beta, n in ((0.9, 1.7, 4), (0.5, 0.25, 3), (1.0, 2.0, 1)):
        got = np.sort(array(answer(g, beta, n), (n,)).real)
        if close(got, sorted([g * (1 - beta)] + [g] * (n - 1))):
            continue
        for along, across, hint in (
            (g * (1 - beta), 1, "The gate multiplies the whole matrix, so it also fades the directions across k."),
            (g - beta, g, "The gate multiplies the term in beta too: along k, take g times the factor's eigenvalue."),
            (1 - beta, 1, "Those are DeltaNet's eigenvalues. What does multiplying a matrix by g do to them?"),
            (g, g * (1 - beta), "Only one direction lies along k. The other n - 1 lie across it."),
        ):
            if close(got, sorted([along] + [across] * (n - 1))):
                raise Mistake(hint)
        raise Mistake("Apply the matrix to k, and then to a vector at right angles to k.")


@in_numpy_or_torch
def symmetric(answer: Callable[[np.ndarray], Any]) -> None:
    """n unit keys and n betas whose factors multiply to a symmetric M."""
    for values in ([-0.8, 0.1, 0.6], [-1.0, -0.3, 0.0, 1.0]):
        n = len(values)
        Q = np.linalg.qr(normal(n, n).astype(float))[0]
        M = Q * values @ Q.T
        keys, betas = _parts(answer(M), 2, "two things, the keys and the betas")
        keys = _unit_keys(keys, (n, n))
        betas = array(betas, (n,))
        if close(_product(keys, betas), M):
            continue
        for mended, hint in (
            (_product(keys.T, betas), "`eigh` puts its eigenvectors in columns, and each key should be a row."),
            (_product(keys, 1 - betas), "A factor's eigenvalue is 1 - beta, not beta."),
            (_product(keys.T, 1 - betas), "Two things: keys are rows, and a factor's eigenvalue is 1 - beta."),
        ):
            if close(mended, M):
                raise Mistake(hint)
        if close(_product(keys, betas), Q * np.abs(values) @ Q.T):
            raise Mistake("The signs are lost. Use eigenvalues, not singular values, and let beta pass 1.")
        raise Mistake("The product is not M. Along which directions does M act like a single number?")


def projections(answer: Callable[[int], Any]) -> None:
    """Keys in the plane whose projections multiply to the eigenvalue -cos(pi / count)^count."""
    for count in (3, 4, 7, 50):
        keys = _unit_keys(answer(count), (count, 2))
        # The product has rank one, so its trace is its only eigenvalue that may not be zero.
        got = float(_product(keys, np.ones(count)).trace())
        wanted = -(math.cos(math.pi / count) ** count)
        if close(got, wanted):
            continue
        if close(abs(keys[0] @ keys[-1]), 1):
            raise Mistake("Your first and last keys lie on one line, so one is wasted. Stop a step short of the end.")
        if close(got, math.cos(2 * math.pi / count) ** count):
            raise Mistake(
                "Your keys go round a whole turn, which brings the state back unflipped. Half a turn will do."
            )
        raise Mistake(f"With {count} keys your eigenvalue is {got:.3f}, not {wanted:.3f}. Turn in equal steps.")


def aim(answer: Callable[[complex], Any]) -> None:
    """Two betas and the angle between two keys, whose product has a given eigenvalue."""
    for target in (cmath.rect(0.6, 2.0), cmath.rect(1.0, 0.7), cmath.rect(0.2, -1.1), cmath.rect(0.95, 3.0)):
        parts = _parts(answer(target), 3, "three numbers: two betas and an angle")
        first, second, angle = (number(part) for part in parts)
        if not (0 <= first <= 2 + 1e-6 and 0 <= second <= 2 + 1e-6):
            raise Mistake(f"Both betas must lie between 0 and 2; yours are {first:.3g} and {second:.3g}.")
        if min(first, second) <= 1:
            raise Mistake("With a beta of 1 or less the eigenvalues are real. Both factors need a negative eigenvalue.")
        determinant = (1 - first) * (1 - second)
        if not close(determinant, abs(target) ** 2):
            raise Mistake(f"The determinant should be |λ|² = {abs(target) ** 2:.3f}, and yours is {determinant:.3f}.")
        trace, from_degrees = (
            2 - first - second + first * second * math.cos(phi) ** 2 for phi in (angle, math.radians(angle))
        )
        if close(trace, 2 * target.real):
            continue
        if close(from_degrees, 2 * target.real):
            raise Mistake("Give the angle in radians.")
        raise Mistake(
            f"The size is right. The trace should be 2 Re λ = {2 * target.real:.3f}, and yours is {trace:.3f}. "
            "Half the angle of λ works only for exact reflections."
        )
