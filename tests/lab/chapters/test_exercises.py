"""The table of exercises. Each chapter's tests try its wrong answers, and its notebook checks the solutions."""

import importlib
import inspect
import json
import re

import numpy as np
import pytest
import torch

from lrnn_lab import chapters
from lrnn_lab.chapters.exercises import EXERCISES, check
from support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_notebook_has_one_folder_with_just_its_exercises(notebook):
    folders = {name: importlib.import_module(f"{chapters.__name__}.{name}") for name in EXERCISES}
    (chapter,) = [name for name, folder in folders.items() if notebook.name in folder.__doc__]
    asked = set(re.findall(r'check\(\\"([\w.]+)', notebook.read_text(encoding="utf-8")))
    assert asked == {f"{chapter}.{exercise}" for exercise in EXERCISES[chapter]}

    module = importlib.import_module(f"{chapters.__name__}.{chapter}.exercises")
    functions = inspect.getmembers(module, inspect.isfunction)
    checkers = {name for name, f in functions if f.__module__ == module.__name__ and not name.startswith("_")}
    assert checkers == set(EXERCISES[chapter])


@pytest.mark.parametrize(
    ("key", "hint"), [("cod.swap_step", "'code'"), ("code.swap", "'swap_step'"), ("applied.swap", "swap_step")]
)
def test_a_misspelt_key_lists_the_right_ones(key, hint):
    with pytest.raises(ValueError, match=hint):
        check(key, None)


RELEASED_SOLUTIONS = json.loads((ROOT / "tests/fixtures/solutions_in_torch.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("key", RELEASED_SOLUTIONS)
def test_the_released_solutions_in_torch_still_pass(key):
    name, code = RELEASED_SOLUTIONS[key]
    exec(code, names := {"torch": torch, "np": np})
    assert check(key, names[name]).verdict == "right"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda k: np.eye(len(k)) - 2 * np.outer(k, k), "not normalised"),
        (lambda k: torch.eye(len(k)) - 2 * torch.outer(k, k), "not normalised"),
        (lambda k: np.eye(len(k)) / k.astype(float).lenght, "no attribute 'lenght'"),
        (lambda k: torch.eye(len(k)) / k.norm().lenght, "no attribute 'lenght'"),
        (lambda k: "a matrix", "should hold numbers"),
    ],
)
def test_a_wrong_answer_is_judged_in_its_own_library(answer, message):
    assert message in check("parity.reflection", answer).message


def test_an_answer_may_change_its_argument_or_have_a_gradient():
    def in_place(s):
        s *= 2
        s -= 1
        return s

    assert check("parity.stretch", in_place)
    assert check("parity.stretch", lambda s: 2 * s.requires_grad_() - 1)


def test_a_quiet_check_speaks_only_of_a_fault(capsys):
    assert check("parity.stretch", lambda s: 2 * s - 1, quiet=True)
    assert capsys.readouterr().out == ""
    assert not check("parity.stretch", lambda s: -s, quiet=True)
    assert "Negating" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("key", "answer", "message"),
    [
        ("permutations.swap_key", lambda i, j, n: 0.707 * (np.eye(n)[i] - np.eye(n)[j]), "Right"),
        ("permutations.swap_key", lambda i, j, n: 0.7 * (np.eye(n)[i] - np.eye(n)[j]), "length is 0.99."),
        ("parity.stretch", lambda s: 2 * s.half() - 1, "Right"),
        ("parity.stretch", lambda s: -np.cos(np.pi * s), "straight line"),
        ("permutations.ball", lambda H, cup: H[:, cup].nonzero(), "Right"),
        ("permutations.ball", lambda H, cup: torch.where(H[:, cup] == 1)[0], "Right"),
        ("parity.reflection", lambda k: np.eye(len(k)) - 2 * k @ k.T, "does nothing to a vector"),
        ("parity.reflection", lambda k: np.eye(len(k)) - 2 * k * k.T / (k @ k), "does nothing to a vector"),
        ("parity.reflection", lambda k: 1 - 2 * np.outer(k, k) / (k @ k), "np.eye"),
        ("parity.signs", lambda bit: torch.where(bit == 1, -1, 1), "Python int"),
    ],
)
def test_answers_as_students_really_write_them(key, answer, message):
    assert message in check(key, answer).message
