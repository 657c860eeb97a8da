"""The lab's two one-line changes, made in its own stubs, and the usual wrong answers."""

import nbformat
import numpy as np
import pytest

from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.lab.trainer import train
from support import ROOT

CELLS = nbformat.read(ROOT / "notebooks/lab.ipynb", 4).cells


def changed(name, line):
    """The function of that name as the student gets it, with another line in place of the marked one."""
    (stub,) = [cell.source for cell in CELLS if f"def {name}(" in cell.source and "# change this line" in cell.source]
    code = stub.rpartition("check(")[0].replace("= s  # change this line", f"= {line}")
    exec(code, names := {"np": np})
    return names[name]


@pytest.mark.parametrize("seed", range(3))
def test_the_change_takes_the_score_from_0_to_1(seed):
    assert abs(train(changed("layer", "s"), seed)) < 0.05
    assert train(changed("layer", "2 * s - 1"), seed) == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("s", "did a 1 need"),
        ("-s", "did a 0 need"),
        ("2 * s", "explode"),
        ("np.array([1, -1])", "ignores `gate`"),
        ("2 * t - 1", "Line 4 of your answer raised NameError"),
        ("1 - 2 * s", "Right"),
        ("np.tanh(gate)", "Right"),
    ],
)
def test_changes_to_the_layer(line, message):
    assert message in check("lab.one_line", changed("layer", line)).message


@pytest.mark.parametrize(
    ("line", "message"), [("s", "spreads evenly"), ("3 * s", "keep its size"), ("2", "do nothing"), ("2 * s", "Right")]
)
def test_changes_to_the_shell_game(line, message):
    assert message in check("lab.shell_game", changed("follow", line)).message


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("after_ones", lambda a, count: np.cumsum(a ** np.arange(count + 1)), "starting 0"),
        ("after_ones", lambda a, count: np.cumsum(a ** np.arange(1, count + 1)), "Multiply the old state first"),
        ("swap_key", lambda i, j, n: np.eye(n)[i] + np.eye(n)[j], "as it is"),
        ("swap_key", lambda i, j, n: np.eye(n)[i] - np.eye(n)[j], "Divide"),
        ("swap_key", lambda i, j, n: np.eye(n)[i], "be opposite"),
        ("by_hand", lambda bit: (1, bit), "Solve a + b = 0"),
        ("by_hand", lambda bit: (1 - 2 * bit, 0), "state 0 to 1"),
        ("by_hand", lambda bit: (-1, 1), "should change nothing"),
    ],
)
def test_wrong_answers(name, answer, hint):
    assert hint in check(f"lab.{name}", answer).message


def test_the_solutions_own_check_prints_no_result(capsys):
    assert check("lab.one_line", changed("layer", "2 * s - 1"), quiet=True)
    assert capsys.readouterr().out == ""
