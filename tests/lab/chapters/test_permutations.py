"""The usual wrong answers get the hint that names them. The notebook itself checks its own solutions."""

import itertools
import math

import numpy as np
import pytest
import torch
from sympy.combinatorics import Permutation

from lrnn_core import make_task
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.permutations.plots import cube, dodecahedron


def keys(axis, angle, start=(0.3, 0.5, 0.9)):
    first = torch.linalg.cross(axis, torch.tensor(start))
    return first, math.cos(angle) * first + math.sin(angle) * torch.linalg.cross(axis, first)


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("ball", lambda H, cup: H[cup].argmax(), "read a row"),
        ("ball", lambda H, cup: H[:, cup].argmax() + 1, "from 0"),
        ("ball", lambda H, cup: cup, "are in the places"),
        ("ball", lambda H, cup: H[:, cup], "shape"),
        ("swap_key", lambda i, j, n: torch.eye(n)[i] - torch.eye(n)[j], "length is 1.41"),
        ("swap_key", lambda i, j, n: (torch.eye(n)[i] + torch.eye(n)[j]) / 2**0.5, "lies in the mirror"),
        ("swap_key", lambda i, j, n: torch.eye(n)[i], "does not swap"),
        ("swap_key", lambda i, j, n: torch.zeros(n), "no direction"),
        ("fewest_swaps", lambda p: len(Permutation(p).support()), "items that move"),
        ("fewest_swaps", lambda p: len(Permutation(p).support()) - 1, "Theorem 3"),
        ("fewest_swaps", lambda p: Permutation(p).cycles, "number of cycles"),
        ("fewest_swaps", lambda p: Permutation(p).inversions(), "neighbours"),
        ("fewest_swaps", lambda p: len(p) - 1, "takes 0"),
        ("two_keys", keys, "twice as far"),
        ("two_keys", lambda axis, angle: keys(axis, angle / 2)[::-1], "other way"),
        ("two_keys", lambda axis, angle: keys(axis, angle / 3), "angle is not"),
        ("two_keys", lambda axis, angle: keys(axis, angle / 2, start=(0.0, 0.0, 1.0)), "with itself"),
        ("two_keys", lambda axis, angle: (axis, axis), "right angles"),
        ("two_keys", lambda axis, angle: None, "Return two"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(f"permutations.{name}", answer)
    assert not feedback
    assert hint in feedback.message


def test_other_right_answers():
    assert check("permutations.swap_key", lambda i, j, n: (np.eye(n)[j] - np.eye(n)[i]) / 2**0.5)
    assert check("permutations.fewest_swaps", lambda p: len(p) - Permutation(p).cycles)
    assert check("permutations.two_keys", lambda axis, angle: torch.stack(keys(axis, angle / 2)))


@pytest.mark.parametrize(("solid", "group", "sides"), [(cube(), "S4", [4] * 6), (dodecahedron(), "A5", [5] * 12)])
def test_a_solids_rotations_multiply_as_its_group(solid, group, sides):
    task = make_task(group)
    mirrors = [np.eye(3) - 2 * np.outer(k, k) / (k @ k) for k in solid.mirrors]
    rotations = {solid.rearrangement(a @ b): a @ b for a, b in itertools.product(mirrors, repeat=2)}
    assert sorted(rotations) == task.tokens
    for s, p in itertools.product(rotations, repeat=2):
        assert np.allclose(rotations[p] @ rotations[s], rotations[task.solve(f"{s} {p}")])
    assert list(map(len, solid.faces)) == sides
    edges = np.array([solid.corners[face] - solid.corners[np.roll(face, 1)] for face in solid.faces])
    assert np.ptp(np.linalg.norm(edges, axis=-1)) < 1e-12
