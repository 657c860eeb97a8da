import csv

import nbformat
import pytest
from kit.students import handout

from lrnn_lab.cli import main
from support import ROOT

HOMEWORK = ROOT / "homework/homework.ipynb"
SOURCE = nbformat.read(HOMEWORK, 4)


def submission(change=lambda answer: answer):
    """The handout, with the solutions typed in after a change. None leaves an answer out."""
    notebook = handout(SOURCE)
    for cell, solved in zip(notebook.cells, SOURCE.cells, strict=True):
        if cell.metadata.get("nbgrader", {}).get("solution"):
            cell.source = change(solved.source) or cell.source
    return notebook


@pytest.mark.slow
def test_right_half_right_and_empty_submissions(tmp_path, capsys):
    half = submission(lambda text: text.replace("later @ so_far", "so_far @ later").replace(" / k.dot(k)", ""))
    half.metadata.kernelspec.name = "a-kernel-on-their-laptop"
    empty = submission(lambda text: None)
    for cell in empty.cells:
        if cell.metadata.get("nbgrader", {}).get("grade"):
            cell.source = "pass"  # nbgrader puts the tests back
    (folder := tmp_path / "handed in").mkdir()
    (folder / "right [1].ipynb").write_text(nbformat.writes(submission()), encoding="utf-8-sig", newline="\r\n")
    nbformat.write(half, folder / "half.IPYNB")
    nbformat.write(empty, folder / "=empty.ipynb")
    (folder / "torn.ipynb").write_text('{"cells": [')
    assert main(["grade", str(HOMEWORK), str(folder), "--out", str(tmp_path / "marks.csv")]) == 1
    assert "torn has no marks" in capsys.readouterr().err
    assert list(csv.reader((tmp_path / "marks.csv").read_text(encoding="utf-8-sig").splitlines())) == [
        ["student", "switch", "factor", "word", "cycle", "total", "note"],
        ["'=empty", "0", "0", "0", "0", "0", ""],
        ["half", "2", "0", "0", "3", "5", ""],
        ["right [1]", "2", "3", "2", "3", "10", ""],
        ["torn", "", "", "", "", "", "torn.ipynb is not a notebook, or is damaged"],
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("later @ so_far", "so_far @ later", "reversed"),
        (" / k.dot(k)", "", "normalise the key"),
        ("(1 - eigenvalue)", "min(1, 1 - eigenvalue)", "beta must be able to pass 1"),
        (".flip(0)", "", "check the order"),
    ],
)
def test_the_hidden_tests_name_the_usual_mistakes(right, wrong, message):
    code = "\n".join(cell.source for cell in SOURCE.cells if cell.cell_type == "code")
    with pytest.raises(AssertionError, match=message):
        exec(code.replace(right, wrong), {})


def test_mistakes_in_the_command(tmp_path, capsys):
    nbformat.write(handout(SOURCE), tmp_path / "handout.ipynb")
    (tmp_path / "none").mkdir()
    for arguments, message in [
        ([tmp_path / "handout.ipynb", tmp_path], "instructor's copy"),
        ([HOMEWORK, tmp_path / "none"], "holds no notebooks"),
        ([HOMEWORK, tmp_path, "--out", tmp_path / "handout.ipynb"], "exists"),
    ]:
        assert main(["grade", *map(str, arguments)]) == 1
        assert message in capsys.readouterr().err
