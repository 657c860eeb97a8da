"""Cells as a table in Markdown, CSV or LaTeX. In each, a user's names and labels stay plain text."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Any

from lrnn_lab.runs.rows import Row
from lrnn_lab.teaching.markdown import markdown_table

from .cells import Cell, score
from .layouts import Spread
from .published import comparable

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # at the start of a row, \\ would take them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _seeds(cell: Cell) -> str:
    return ", ".join(
        f"{row['seed']}: {format(score(row), 'z.3f') if _is_scored(row) else row['status']}" for row in cell.runs
    )


def _is_scored(row: Row) -> bool:
    return row["status"] == "finished" and "trial" not in row


def _unless_trial(column: Callable[[Cell], float | None]) -> Callable[[Cell], float | None]:
    return lambda cell: None if cell.is_trial else column(cell)


def _whole(value: float | None) -> int | None:
    return None if value is None else round(value)


COLUMNS: dict[str, Callable[[Cell], Any]] = {
    "task": lambda cell: cell["task"],
    "model": lambda cell: cell["model"],
    "range": lambda cell: cell["eigenvalues"],
    "label": lambda cell: cell["label"],
    "preset": lambda cell: cell["preset"],
    "chosen": lambda cell: ", ".join(f"{name}={value}" for name, value in cell.chosen.items()),
    "parameters": lambda cell: _whole(cell.cost("parameters")),
    "best": _unless_trial(Cell.best),
    "median": _unless_trial(Cell.median),
    "seeds": _seeds,
    "at training length": Cell.fit,
    "sequence accuracy": _unless_trial(lambda cell: cell.median("sequence_accuracy")),
    "commonest answer": lambda cell: cell.best_run.get("commonest"),
    "paper best": lambda cell: comparable(cell)[0],
    "paper median": lambda cell: comparable(cell)[1],
    "seconds": lambda cell: _whole(cell.cost("seconds")),
    "measured": lambda cell: ", ".join(f"{name}={value:z.6g}" for name, value in cell.measured().items()),
}


def by_cell(cells: list[Cell], columns: Sequence[str] | None = None) -> list[list[Any]]:
    """A header, and a row for each cell."""
    names = list(columns or COLUMNS)
    return [names, *([COLUMNS[name](cell) for name in names] for cell in cells)]


def _texts(table: list[list[Any]], escape: Callable[[str], str], plus_minus: str = " ± ") -> list[list[str]]:
    def text(value: Any) -> str:
        if isinstance(value, str):
            return escape(" ".join(value.split()))
        if isinstance(value, Spread):
            return plus_minus.join(text(part) for part in value if part is not None)
        return "" if value is None else format(value, "z.3f" if isinstance(value, float) else "")

    return [[text(value) for value in row] for row in table]


def _markdown(table: list[list[Any]]) -> str:
    """Columns with nothing in them are left out."""

    def escape(text: str) -> str:
        return re.sub(r"[\\`*_<>&$~]|\](?=[(\[])", r"\\\g<0>", text)

    used = [column for column in zip(*_texts(table, escape), strict=True) if any(column[1:])]
    header, *rows = zip(*used, strict=True)
    return markdown_table(header, rows) + "\n"


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + text
    return text


def _csv(table: list[list[Any]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(_texts(table, spreadsheet_text, " +/- "))
    return file.getvalue()


def _latex(table: list[list[Any]]) -> str:
    grid = _texts(table, lambda text: "".join(_LATEX.get(character, character) for character in text), r" $\pm$ ")
    header, *rows = (" & ".join(row) + r" \\" for row in grid)
    return "\n".join([rf"\begin{{tabular}}{{{'l' * len(grid[0])}}}", header, r"\hline", *rows, r"\end{tabular}", ""])


WRITERS = {"markdown": _markdown, "csv": _csv, "latex": _latex}
"""Each takes a header and rows of values."""


def markdown(cells: list[Cell], columns: Sequence[str] | None = None) -> str:
    return _markdown(by_cell(cells, columns))


def as_csv(cells: list[Cell], columns: Sequence[str] | None = None) -> str:
    return _csv(by_cell(cells, columns))


def latex(cells: list[Cell], columns: Sequence[str] | None = None) -> str:
    return _latex(by_cell(cells, columns))


FORMATS = {"markdown": markdown, "csv": as_csv, "latex": latex}
