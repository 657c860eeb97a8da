"""The book's own sweeps, as recorded."""

from pathlib import Path

from lrnn_core.names import choose
from lrnn_lab.runs import summaries as records

from .cells import Cell, cells

FOLDER = Path(__file__).parents[1] / "records" / "sweeps"


def book_cells(name: str | None = None) -> list[Cell]:
    """The cells of one of the book's sweeps, or of all. A sweep that has not been recorded has none."""
    from lrnn_lab.sweeps import shipped_configs

    names = [choose("sweep", name, shipped_configs())] if name else shipped_configs()
    return [cell for n in names if (path := FOLDER / f"{n}.json").exists() for cell in cells(records.read(path))]
