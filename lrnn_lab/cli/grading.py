"""Marking a folder of homework notebooks with nbgrader. It runs the students' code, with your permissions."""

import collections
import csv
import io
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from lrnn_core.text import read_text
from lrnn_lab.report.tables import spreadsheet_text

_MAX_BYTES, _NAME = 50_000_000, "homework"


def _notebook(path: Path) -> Any:
    """Checked, and set to run on this Python whatever kernel it was saved with."""
    import nbformat

    text = read_text(path, _MAX_BYTES)
    try:
        notebook = nbformat.reads(text, as_version=4)
        marked = any("nbgrader" in cell.metadata for cell in notebook.cells)
    except Exception:  # nbformat raises many kinds for a damaged file
        raise ValueError(f"{path.name} is not a notebook, or is damaged") from None
    if not marked:
        raise ValueError(f"{path.name} has none of the homework's cells; answer in the handout itself")
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return notebook


def _place(notebook: Any, folder: Path) -> None:
    (folder / _NAME).mkdir(parents=True)
    (folder / _NAME / f"{_NAME}.ipynb").write_text(json.dumps(notebook), encoding="utf-8")


def _nbgrader(course: Path, *arguments: str) -> str:
    """The errors that it logged, if it failed."""
    command = [sys.executable, "-m", "nbgrader", *arguments]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])  # it calls `alembic` by name
    result = subprocess.run(
        command, cwd=course, env=os.environ | {"PATH": path}, capture_output=True, encoding="utf-8", errors="replace"
    )
    return (result.stderr.strip()[-1500:] or "it stopped") if result.returncode else ""


def grade(homework: Path, submissions: Path, seconds: int = 60) -> list[dict[str, Any]]:
    """A row for each NAME.ipynb in `submissions`. One that cannot be run has a note, and no marks.

    Args:
        homework: The instructor's copy, with the solutions and the hidden tests.
        seconds: The limit for each cell.
    """
    try:
        from nbgrader.api import Gradebook, MissingEntry
    except ImportError:
        raise ValueError('marking needs nbgrader; install the extra with `pip install ".[grading]"`') from None
    if seconds < 1:
        raise ValueError(f"seconds must be at least 1, not {seconds}")
    source = _notebook(homework)
    if not any("### BEGIN SOLUTION" in cell.source for cell in source.cells):
        raise ValueError(f"{homework} has no solutions; give the instructor's copy, not the handout")
    files = sorted(p for p in submissions.iterdir() if p.suffix.lower() == ".ipynb" and not p.name.startswith("."))
    if not files:
        raise ValueError(f"{submissions} holds no notebooks; save each student's as NAME.ipynb there")
    questions = [
        cell.metadata.nbgrader.grade_id for cell in source.cells if cell.metadata.get("nbgrader", {}).get("grade")
    ]
    notes: dict[int, str] = collections.defaultdict(str)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        course = Path(scratch)
        _place(source, course / "source")
        if error := _nbgrader(course, "generate_assignment", _NAME):
            raise ValueError(f"nbgrader refuses {homework}:\n{error}")
        for number, path in enumerate(files):  # numbers, since nbgrader reads a name as a pattern
            try:
                _place(_notebook(path), course / "submitted" / str(number))
            except (ValueError, OSError) as problem:
                notes[number] = str(problem)
        _nbgrader(course, "autograde", _NAME, f"--Execute.timeout={seconds}")
        rows = []
        with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
            for number, path in enumerate(files):
                marks: dict[str, Any] = dict.fromkeys([*questions, "total"], "")
                try:
                    if (course / "autograded" / str(number) / _NAME / f"{_NAME}.ipynb").exists():
                        marks = {name: book.find_grade(name, _NAME, _NAME, str(number)).score for name in questions}
                        marks["total"] = sum(marks.values())
                except MissingEntry:
                    pass
                note = notes[number]
                if not note and marks["total"] == "":
                    note = "nbgrader could not run it; mark it by hand"
                rows.append({"student": path.stem} | marks | {"note": note})
    return rows


def as_csv(rows: list[dict[str, Any]]) -> str:
    file = io.StringIO()
    cells = [[spreadsheet_text(x) if isinstance(x, str) else f"{x:g}" for x in row.values()] for row in rows]
    csv.writer(file, lineterminator="\n").writerows([list(rows[0]), *cells])
    return file.getvalue()
