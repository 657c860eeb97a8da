"""Reading an automaton from a JSON or CSV transition table. The manual shows both forms."""

import csv
import os
import re
import warnings
from pathlib import Path

from ..text import read_text
from .automaton import Automaton
from .csv_table import from_csv
from .json_table import from_json
from .marks import speaks_of_start
from .table import MAX_ROWS, Moves, Table, listed

__all__ = ["MAX_BYTES", "MAX_ROWS", "Moves", "open_table", "read_table"]

MAX_BYTES = 1_000_000


def open_table(path: str | os.PathLike[str]) -> Table:
    """A table as it is written. What the file holds, not its name, tells JSON from CSV."""
    text = read_text(path, MAX_BYTES)
    is_json = text.lstrip().startswith(("{", "[")) or Path(path).suffix.lower() == ".json"
    try:
        table = from_json(text) if is_json else from_csv(text)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    if not table.start_is_marked and (doubt := _doubt_about_first_row(table)):
        advice = "if another state is the start, mark it in a column headed start"
        warnings.warn(f"{path} marks no start, and {doubt}; {advice}", stacklevel=2)
    return table


def _doubt_about_first_row(table: Table) -> str:
    if unreached := table.unreached():
        return f"from its first row, {table.start!r}, no word leads to {listed(unreached, 5)}"
    like_a_start = [name for name in table.moves if speaks_of_start(name) or re.fullmatch("(?i)[qsz]_?[0₀]", name)]
    if like_a_start and table.start not in like_a_start:
        return f"its first row, {table.start!r}, is taken in place of {like_a_start[0]!r}"
    return ""


def read_table(path: str | os.PathLike[str]) -> Automaton:
    """The minimal automaton of a table."""
    return open_table(path).automaton()
