"""The numbers in the exam's answers."""

import math

import numpy as np
import pytest

from support import ROOT

ANSWERS = (ROOT / "homework/exam.md").read_text(encoding="utf-8").partition("## Answers")[2]


def mirror(k):
    return np.eye(len(k)) - 2 * np.outer(k, k) / np.dot(k, k)


def test_merging_steps():
    def run(h):
        for a, b in [(2, 1), (-1, 3), (0.5, 0), (3, -1)]:
            h = a * h + b
        return h

    assert f"Together they are $({run(1) - run(0):g}, {run(0):g})$" in ANSWERS


def test_one_factor():
    first, second = (f"$({x:.2f}, {y:.2f})$" for x, y in mirror([3, 4]))
    assert f"{first} and {second}" in ANSWERS
    stretch = np.linalg.eigvalsh(np.eye(2) - 2 * np.outer([3, 4], [3, 4])).min()
    assert f"{stretch**3:,.0f}".replace(",", "{,}") in ANSWERS


def test_two_mirrors_and_the_cups():
    first, second = (mirror([-math.sin(angle), math.cos(angle)]) for angle in np.radians([10, 46]))
    assert np.angle(np.linalg.eigvals(second @ first)).max() == pytest.approx(2 * math.pi / 5)
    token = mirror([0, 1, -1, 0]) @ mirror([1, -1, 0, 0])
    assert (token @ [1, 2, 3, 4]).tolist() == [2, 3, 1, 4]
    assert np.linalg.matrix_rank(np.eye(4) - token) == 2


def test_drift():
    assert f"{round(math.log(0.5, 0.9995), -2):,.0f}".replace(",", "{,}") + "$ flips" in ANSWERS
    assert f"about {round(math.pi / 12 / 1e-4, -2):,.0f} steps" in ANSWERS
    assert f"has lost {1 - 0.9995**40:.0%}" in ANSWERS
