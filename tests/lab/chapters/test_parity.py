"""The usual wrong answers get the hint that names them. The notebooks themselves check the right ones."""

import math

import pytest
import torch

from lrnn_lab.chapters.exercises import check


def mirror(k, beta, power):
    return torch.eye(len(k)) - beta * torch.outer(k, k) / k.norm() ** power


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("primer.merge", lambda a, b: (a[0] @ b[0], b[0] @ a[1] + b[1]), "reversed"),
        ("primer.merge", lambda a, b: (b[0] @ a[0], a[1] + b[1]), "first step wrote"),
        ("parity.signs", lambda bit: 2 * bit - 1, "flips on the zeros"),
        ("parity.signs", lambda bit: 1 - bit, "Theorem 1"),
        ("parity.signs", lambda bit: -bit, "leave the state alone"),
        ("parity.signs", lambda bit: None, "return"),
        ("parity.stretch", lambda s: -s, "loses +1"),
        ("parity.stretch", lambda s: 2 * s, "beta"),
        ("parity.reflection", lambda k: mirror(k, 1, 2), "projection"),
        ("parity.reflection", lambda k: mirror(k, 2, 0), "not normalised"),
        ("parity.reflection", lambda k: -k, "shape"),
        ("parity.lifetime", lambda a, m: math.log(m) / math.log(a), "no logarithm"),
        ("parity.lifetime", lambda a, m: int(math.log(m) / math.log(-a)), "still at or above"),
        ("parity.rounding", lambda first, second: first > -0.35, "first two rows"),
        ("parity.rounding", lambda first, second: first > 0, "fourth decimal"),
        ("parity.lifetime", lambda a, m: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


def test_an_untouched_exercise_is_unanswered():
    def stub(bit):
        raise NotImplementedError

    assert check("parity.signs", stub).verdict == "unanswered"
    assert check("parity.signs", lambda bit: (-1) ** bit)
