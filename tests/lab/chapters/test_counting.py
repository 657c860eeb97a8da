"""The usual wrong answers get the hint that names them, and other right answers pass."""

import cmath
import math

import numpy as np
import pytest
import torch

from lrnn_lab.chapters.exercises import check


def unit(angle):
    return torch.tensor([math.cos(angle), math.sin(angle)])


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("turn", lambda x, m: math.exp(2 * math.pi * x / m), "1j"),
        ("turn", lambda x, m: math.cos(2 * math.pi * x / m), "real part"),
        ("turn", lambda x, m: cmath.exp(1j * math.pi * x / m), "half as far"),
        ("turn", lambda x, m: cmath.exp(-2j * math.pi * x / m), "clockwise"),
        ("turn", lambda x, m: cmath.exp(360j * x / m), "radians"),
        ("turn", lambda x, m: cmath.exp(2j * math.pi / m), "whatever the token"),
        ("turn", lambda x, m: None, "return"),
        ("can_count", lambda m, layers: m <= 2**layers, "multiple of 3"),
        ("can_count", lambda m, layers: m % 2 == 0, "even is not enough"),
        ("can_count", lambda m, layers: m & (m - 1) == 0, "only reach"),
        ("can_count", lambda m, layers: m == 2**layers, "Spare layers"),
        ("can_count", lambda m, layers: 2 * layers % m == 0 and m != 6, "does not add"),
        ("keys", lambda a: (unit(0), unit(a)), "twice as far"),
        ("keys", lambda a: (unit(a / 2), unit(0)), "swap"),
        ("keys", lambda a: (unit(a), unit(0)), "Two things"),
        ("keys", lambda a: (unit(a), unit(a)), "same line"),
        ("keys", lambda a: (unit(0), 2 * unit(a / 2)), "length 1"),
        ("keys", lambda a: unit(a), "shape"),
        ("first_error", lambda a, m: int(360 / m / abs(a - 360 / m)) + 1, "half way"),
        ("first_error", lambda a, m: int(180 / m / (a - 360 / m)) + 1, "abs"),
        ("first_error", lambda a, m: 180 / m / abs(a - 360 / m), "whole number"),
        ("first_error", lambda a, m: math.ceil(180 / m / abs(a - 360 / m)), "not yet passed"),
        ("mod_four", lambda below: -torch.ones_like(below), "period 2"),
        ("mod_four", lambda below: below / 2, "fade"),
        ("mod_four", lambda below: 1j * below, "real"),
        ("mod_four", lambda below: below.cumprod(0), "position"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(f"counting.{name}", answer)
    assert not feedback
    assert hint in feedback.message


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("turn", lambda x, m: torch.polar(torch.tensor(1.0), torch.tensor(2 * math.pi * x / m))),
        ("can_count", lambda m, layers: np.log2(m) in range(layers + 1)),
        ("keys", lambda a: torch.stack([unit(1), -unit(1 + a / 2)])),
        ("keys", lambda a: [[1, 0], [np.cos(a / 2), np.sin(a / 2)]]),
        ("first_error", lambda a, m: 180 / m // abs(a - 360 / m) + 1),
        ("mod_four", lambda below: -below),
    ],
)
def test_other_right_answers(name, answer):
    assert check(f"counting.{name}", answer)
