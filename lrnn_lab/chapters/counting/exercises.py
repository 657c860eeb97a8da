"""Checks for the chapter on modular counting."""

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
    number,
    single,
)


def turn(answer: Callable[[int, int], Any]) -> None:
    """The complex number that turns the state anticlockwise by x / m of a circle."""
    for x, m in ((1, 3), (3, 7), (7, 60), (0, 4)):
        got = complex(array(answer(x, m), ()))
        angle = 2 * math.pi * x / m
        if close(got, cmath.exp(1j * angle)):
            continue
        for wrong, hint in (
            (math.exp(angle), "That is a real number, so it stretches and cannot turn. Is `1j` missing?"),
            (math.cos(angle), "The cosine is only the real part. The sine is the imaginary part."),
            (cmath.exp(0.5j * angle), "That turns half as far as it should. A whole circle is 2π."),
            (cmath.exp(-1j * angle), "That turns clockwise. It would count, but our dial runs the other way."),
            (cmath.exp(360j * x / m), "`exp` takes radians, not degrees."),
            (cmath.exp(2j * math.pi / m), "That turns one place whatever the token. The token x turns x places."),
        ):
            if close(got, wrong):
                raise Mistake(hint)
        raise Mistake(f"For x = {x} and m = {m} you give {got:.3g}. It should have size 1 and the angle 2πx/m.")


def can_count(answer: Callable[[int, int], Any]) -> None:
    """Whether m divides 2 ** layers, the condition in the proof of Theorem 2."""
    for m, layers, wanted, hint in (
        (2, 1, True, "One layer with a sign computes parity."),
        (3, 5, False, "A period of 32 is longer than 3, but it has to be a multiple of 3."),
        (6, 3, False, "Being even is not enough: 6 has the factor 3, and no power of two does."),
        (8, 2, False, "8 is a power of two, but two layers only reach the period 4."),
        (4, 2, True, "Each layer can double the period, so two layers reach 4."),
        (8, 3, True, "Each layer multiplies the period by two; it does not add two."),
        (4, 5, True, "Spare layers do no harm: m need only divide the longest period."),
        (12, 6, False, "Does m divide the longest period that these layers can have?"),
        (64, 6, True, "Does m divide the longest period that these layers can have?"),
    ):
        if bool(array(answer(m, layers), ())) != wanted:
            raise Mistake(f"For m = {m} and layers = {layers} the answer is {wanted}. {hint}")


def _rotation(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def keys(answer: Callable[[float], Any]) -> None:
    """Any two unit keys whose reflections, the first one first, turn the plane anticlockwise by the angle."""
    for angle in (0.7, 2 * math.pi / 3, 4.0, 0.0):
        pair = answer(angle)
        if isinstance(pair, tuple | list) and pair:
            pair = np.stack([array(key, (2,)) for key in pair])
        pair = array(pair, (2, 2))
        if not close(np.linalg.norm(pair, axis=1), np.ones(2)):
            raise Mistake("Each key must have length 1, or its factor is not a reflection.")
        first, second = (np.eye(2) - 2 * np.outer(key, key) for key in pair)
        if close(second @ first, _rotation(angle)):
            continue
        for wrong, hint in (
            (2 * angle, "That turns twice as far as it should. The turn is double the angle between the mirrors."),
            (-angle, "That turns clockwise. Order matters: swap the two keys."),
            (-2 * angle, "Two things: the turn is twice as far as it should be, and clockwise."),
            (0, "Your two mirrors are the same line, so the second undoes the first."),
        ):
            if close(second @ first, _rotation(wrong)):
                raise Mistake(hint)
        raise Mistake(f"Your mirrors do not turn by {angle:.3g} radians. Mirrors δ apart turn by 2δ.")


def first_error(answer: Callable[[float, int], Any]) -> None:
    """The first step at which turning by `angle` leaves the state over half a place from where it should be."""
    for angle, m in ((120.7, 3), (119.93, 3), (6.007, 60), (71.3, 5), (121.0, 3)):
        got = number(answer(angle, m))
        drift = abs(angle - 360 / m)
        wanted = math.floor(180 / m / drift) + 1
        if got == wanted:
            continue
        if got < 0:
            raise Mistake("A turn that is too small drifts as fast as one that is too large. Use `abs`.")
        if got != int(got):
            raise Mistake(f"{got:.2f} is not a whole number of steps. Which is the first one past the boundary?")
        if abs(got - 360 / m / drift) <= 1:
            hint = "The decoder picks the nearest place, so it goes wrong half way to the next one."
        elif got == wanted - 1:
            hint = "At that step the state has not yet passed the boundary."
        else:
            hint = "Each step adds the error angle - 360 / m. How much error can the decoder take?"
        raise Mistake(f"For angle {angle} and m = {m} you give {got:g}. {hint}")


@in_numpy_or_torch
def mod_four(answer: Callable[[np.ndarray], Any]) -> None:
    """Layer 2's multipliers, from layer 1's signs, such that the two layers' signs give the count mod 4."""
    count = np.arange(1, 25)
    below = single(1 - 2 * (count % 2))
    a = array(answer(below), below.shape)
    if np.iscomplexobj(a):
        raise Mistake("A complex multiplier could do it in one layer. Here the multipliers must be real.")
    if not close(a[2:], a[:-2]):
        raise Mistake("Each multiplier may depend only on layer 1's sign at that step, not on the position.")
    if close(a[0], a[1]):
        raise Mistake("With one multiplier for every step, layer 2 has period 2 at most. Make it depend on layer 1.")
    if not close(abs(a), np.ones_like(a)):
        raise Mistake("A multiplier other than +1 or -1 makes the state fade or explode.")
