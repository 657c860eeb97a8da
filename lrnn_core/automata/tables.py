"""Reading an automaton from a JSON or CSV transition table. The manual shows both forms."""

import csv
import os
import warnings
from pathlib import Path

from ..text import read_text
from .automaton import Automaton
from .csv_table import from_csv
from .json_table import from_json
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
    if not table.start_is_marked and (unreached := table.unreached()):
        warnings.warn(
            f"{path} marks no start, and from its first row, {table.start!r}, no word leads to {listed(unreached, 5)}; "
            "if another state is the start, mark it in a column headed start",
            stacklevel=2,
        )
    return table


def read_table(path: str | os.PathLike[str]) -> Automaton:
    """The minimal automaton of a table."""
    return open_table(path).automaton()
