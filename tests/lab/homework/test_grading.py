import csv

import nbformat
import pytest
from a_class import CLASS, HOMEWORK, Notebook

from lrnn_lab.cli import main
from lrnn_lab.cli.grading import grade
from lrnn_lab.teaching.homework.submissions import find
from support import ROOT

QUESTIONS = ["switch", "factor", "word", "cycle"]


@pytest.mark.parametrize(
    "students",
    [
        pytest.param([student for student in CLASS if student.quick], marks=pytest.mark.slow, id="a few"),
        pytest.param(CLASS, marks=pytest.mark.exhaustive, id="forty"),
    ],
)
def test_a_class_gets_the_marks_worked_out_beforehand(students, tmp_path, capsys):
    assert len(CLASS) == 40
    for student in students:
        student.hand_in(tmp_path / "handed in")
    options = ["--out", tmp_path / "marks.csv", "--feedback", tmp_path / "back", "--seconds", 30]
    assert main(["grade", *map(str, [HOMEWORK, tmp_path / "handed in", *options])]) == 1
    assert "torn has no marks" in capsys.readouterr().err

    table = csv.DictReader((tmp_path / "marks.csv").read_text(encoding="utf-8-sig").splitlines())
    rows = {row["student"].replace("'=", "="): row for row in table}
    assert table.fieldnames == ["student", *QUESTIONS, "total", "note", "reasons"]
    assert rows["=untouched"]["student"] == "'=untouched"  # or a spreadsheet would take it for a formula
    assert {name: [row[column] for column in [*QUESTIONS, "total"]] for name, row in rows.items()} == {
        student.name: [*map(str, student.marks), str(sum(student.marks))] if student.marks else [""] * 5
        for student in students
    }
    for student in students:
        said = rows[student.name]["note"] + rows[student.name]["reasons"]
        assert student.says in said and bool(said) == bool(student.says), (student.name, said)
        lost = [
            name for name, got, most in zip(QUESTIONS, student.marks or (), (2, 3, 2, 3), strict=False) if got < most
        ]
        assert all(f"{name}: " in said for name in lost)
    assert "cycle: 2\n    They move each entry one place on (-1)" in (tmp_path / "back/copied.txt").read_text("utf-8")


@pytest.mark.slow
def test_the_released_homework_still_grades(tmp_path):
    released = ROOT / "tests/fixtures/homework-0.1.0.ipynb"
    notebook = Notebook(released).change("    along =", "    k = torch.tensor(k)\n    along =")  # which warns
    (tmp_path / "ann.ipynb").write_text(notebook.change("later @ so_far", "so_far @ later").text())
    (row,) = grade(released, tmp_path)
    assert [row[name] for name in [*QUESTIONS, "total", "note"]] == [2, 3, 0, 3, 8, ""]
    assert row["reasons"] == "word: The test raised AssertionError: the order is reversed (-2)."


def own_homework(path, test, answer="x = 2"):
    def cell(source, name, **roles):
        return nbformat.v4.new_code_cell(source, metadata={"nbgrader": {"grade_id": name, **roles}})

    cells = [
        cell(f"### BEGIN SOLUTION\n{answer}\n### END SOLUTION", "x", solution=True),
        cell(test, "q", grade=True, points=2),
    ]
    path.parent.mkdir(exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
    return path


@pytest.mark.slow
def test_a_test_that_ends_in_a_number_gives_that_many_marks(tmp_path):
    own_homework(tmp_path / "in/ann.ipynb", "x", answer="x = 0.5")
    (row,) = grade(own_homework(tmp_path / "own.ipynb", "x"), tmp_path / "in")
    assert (row["total"], row["reasons"]) == (0.5, "q: The test gave 0.5 of 2.")


@pytest.mark.slow
def test_nobody_is_marked_if_the_instructors_solutions_fail(tmp_path):
    with pytest.raises(ValueError, match="(?s)nobody was marked.*No module named 'absent'"):
        grade(own_homework(tmp_path / "own.ipynb", "import absent"), tmp_path)


def test_every_file_is_marked_or_listed(tmp_path):
    for name in [
        "bo.ipynb", "bo.ipynb.json", "index.html", ".DS_Store", "__MACOSX/bo.ipynb",
        "ann/deep/work.ipynb", "ann/plot.png", "ann/.ipynb_checkpoints/work-checkpoint.ipynb",
        "export/cy/hw.ipynb", "export/di.ipynb.txt",
    ]:  # fmt: skip
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "ed").mkdir()
    assert [(one.student, one.notebook and one.notebook.name, *one.notes) for one in find(tmp_path)] == [
        ("ann", "work.ipynb", "plot.png is not a notebook, and was not marked"),
        ("bo.ipynb", "bo.ipynb"),
        ("bo.ipynb.json", "bo.ipynb.json"),
        ("ed", None, "the folder is empty"),
        ("export/cy", "hw.ipynb"),
        ("export/di", "di.ipynb.txt"),
        ("index.html", None, "index.html is not a notebook, and was not marked"),
    ]


def test_mistakes_in_the_command(tmp_path, capsys):
    (handout := tmp_path / "handout.ipynb").write_text(Notebook(answered=False).text())
    (twice := tmp_path / "twice.ipynb").write_text(Notebook().copy("word").text())
    (tmp_path / "none").mkdir()
    for arguments, message in [
        (["grade", handout, tmp_path], "instructor's copy"),
        (["grade", twice, tmp_path], "two cells with the grade_id 'word'"),
        (["grade", HOMEWORK, tmp_path / "none"], "holds no notebooks"),
        (["grade", HOMEWORK, handout], "unpacking it"),
        (["grade", HOMEWORK, tmp_path, "--out", handout], "exists"),
        (["grade", HOMEWORK, tmp_path, "--feedback", tmp_path], "exists"),
        (["handout", HOMEWORK, "--variant", 3, "--out", tmp_path], "has no variants"),
        (["handout", HOMEWORK, "--out", HOMEWORK.parent], "exists"),
    ]:
        assert main(list(map(str, arguments))) == 1
        assert message in capsys.readouterr().err
