"""The usual wrong answers get the hint that names them, and right answers unlike the notebook's pass too."""

import cmath
import math

import pytest
import torch

from lrnn_lab.chapters.exercises import check


def eigen(M, keys=lambda U: U.T, betas=lambda values: 1 - values):
    values, U = torch.linalg.eigh(M)
    return keys(U), betas(values)


def keys_at(angles):
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def aimed(z, first=None):
    first = first or 1 + abs(z)
    second = 1 + abs(z) ** 2 / (first - 1)
    return first, second, math.acos(math.sqrt((2 * z.real - 2 + first + second) / (first * second)))


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("gated", lambda g, b, n: [g * (1 - b)] + [1] * (n - 1), "also fades"),
        ("gated", lambda g, b, n: [g - b] + [g] * (n - 1), "term in beta"),
        ("gated", lambda g, b, n: [1 - b] + [1] * (n - 1), "DeltaNet's"),
        ("gated", lambda g, b, n: [g] + [g * (1 - b)] * (n - 1), "Only one direction"),
        ("gated", lambda g, b, n: [g * (1 - b), g], "shape"),
        ("gated", lambda g, b, n: [math.nan] * n, "Apply the matrix"),
        ("symmetric", lambda M: eigen(M, keys=lambda U: U), "columns"),
        ("symmetric", lambda M: eigen(M, betas=lambda v: v), "not beta"),
        ("symmetric", lambda M: eigen(M, keys=lambda U: U, betas=lambda v: v), "Two things"),
        ("symmetric", lambda M: eigen(M, betas=lambda v: 1 - v.abs()), "signs are lost"),
        ("symmetric", lambda M: (M, M[0]), "length 1"),
        ("symmetric", lambda M: (torch.eye(len(M)), 1 - M.diag()), "not M"),
        ("symmetric", lambda M: None, "keys and the betas"),
        ("projections", lambda n: keys_at(torch.linspace(0, math.pi, n)), "one is wasted"),
        ("projections", lambda n: keys_at(2 * math.pi * torch.arange(n) / n), "whole turn"),
        ("projections", lambda n: keys_at(torch.arange(n) * math.pi / 3), "one is wasted"),
        ("projections", lambda n: keys_at(torch.arange(n) / n), "equal steps"),
        ("aim", lambda z: (2, 2, cmath.phase(z) / 2), "determinant"),
        ("aim", lambda z: (1 - abs(z), 1 - abs(z), 1), "are real"),
        ("aim", lambda z: (-abs(z), -abs(z), 1), "between 0 and 2"),
        ("aim", lambda z: (1 + abs(z), 1 + abs(z), cmath.phase(z) / 2), "only for exact reflections"),
        ("aim", lambda z: (*aimed(z)[:2], math.degrees(aimed(z)[2])), "radians"),
        ("aim", lambda z: 1.0, "three numbers"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(f"spectra.{name}", answer)
    assert not feedback
    assert hint in feedback.message


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("gated", lambda g, b, n: torch.tensor([g] * (n - 1) + [g - g * b])),
        ("symmetric", lambda M: [part.flip(0).numpy() for part in eigen(M)]),
        ("projections", lambda n: keys_at(1 - math.pi * torch.arange(n) / n)),
        ("aim", lambda z: aimed(z, first=2)),
    ],
)
def test_other_right_answers(name, answer):
    assert check(f"spectra.{name}", answer)
