"""Marking a folder of homework notebooks. It runs the students' code, with your permissions."""

import csv
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from lrnn_lab.report.tables import spreadsheet_text
from lrnn_lab.teaching.homework import notebooks
from lrnn_lab.teaching.homework.submissions import Submission, find

if TYPE_CHECKING:
    from lrnn_lab.teaching.homework.results import Result

_OTHER_COLUMNS = ("student", "total", "note", "reasons")


def grade(homework: Path, submissions: Path, seconds: int = 60) -> list[dict[str, Any]]:
    """A row for each submission. One that cannot be marked has a note, and an empty total.

    Args:
        homework: The instructor's copy, with the solutions and the hidden tests.
        submissions: A folder with a notebook or a folder for each student.
        seconds: The limit for each cell.
    """
    try:
        from lrnn_lab.teaching.homework.results import mark
    except ImportError:
        raise ValueError('marking needs a Jupyter kernel; install it with `pip install ".[grading]"`') from None
    if seconds < 1:
        raise ValueError(f"seconds must be at least 1, not {seconds}")
    source = notebooks.read_instructors_copy(homework)
    questions = [notebooks.name_of(cell) for cell in source.cells if notebooks.is_marked(cell)]
    if taken := [name for name in questions if name in _OTHER_COLUMNS]:
        raise ValueError(f"{homework} has a question called {taken[0]!r}, as a column of the table is; rename it")
    handed_in = find(submissions)
    _require_full_marks(mark(source, Submission("the instructor", homework), seconds), homework)
    return [_row(mark(source, one, seconds), questions) for one in tqdm(handed_in, unit="student", disable=None)]


def _require_full_marks(result: "Result", homework: Path) -> None:
    """A missing package or a broken test would otherwise cost every student the marks."""
    if result.reasons or not result.scores:
        raise ValueError(
            f"the solutions in {homework} do not get full marks here, so nobody was marked. Mend the notebook, "
            f"install what it needs, or allow more seconds:\n" + "\n".join([*result.notes, *result.reasons])
        )


def _row(result: "Result", questions: list[str]) -> dict[str, Any]:
    earned = {name: score.earned for name, score in result.scores.items() if score.earned is not None}
    by_hand = [name for name in result.scores if name not in earned]
    notes = [*result.notes, *([f"to mark by hand: {', '.join(by_hand)}"] if by_hand else [])]
    return {
        "student": result.student,
        **{name: earned.get(name, "") for name in questions},
        "total": sum(earned.values()) if result.scores else "",
        "note": "; ".join(notes),
        "reasons": " | ".join(result.reasons),
    }


def as_csv(rows: list[dict[str, Any]]) -> str:
    file = io.StringIO()
    cells = [[spreadsheet_text(x) if isinstance(x, str) else f"{x:g}" for x in row.values()] for row in rows]
    csv.writer(file, lineterminator="\n").writerows([list(rows[0]), *cells])
    return file.getvalue()


def feedback(row: dict[str, Any]) -> str:
    """A row as a text to give back to its student."""
    lines = [row["student"], ""]
    if row["total"] != "":
        reasons = row["reasons"].split(" | ")
        for name, earned in row.items():
            if name not in _OTHER_COLUMNS:
                lines.append(f"{name}: {'marked by hand' if earned == '' else format(earned, 'g')}")
                lines += [f"    {line.removeprefix(f'{name}: ')}" for line in reasons if line.startswith(f"{name}: ")]
        lines += ["", f"Total of the marks above: {row['total']:g}"]
    if row["note"]:
        lines.append(f"Note: {row['note']}")
    return "\n".join(lines) + "\n"
