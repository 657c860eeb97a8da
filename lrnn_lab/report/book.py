"""The book's own sweeps, as recorded."""

from pathlib import Path

import lrnn_core
from lrnn_core import checkpoints
from lrnn_core.names import choose
from lrnn_lab.runs import once
from lrnn_lab.runs.summaries import Summary
from lrnn_lab.sweeps import shipped_configs
from lrnn_lab.sweeps.ship import FOLDER, shipped_jobs, shipped_record

from .cells import Cell, cells, key

__all__ = ["FOLDER", "book_cells", "book_summaries", "ship_checkpoints"]


def book_summaries(name: str | None = None) -> list[Summary]:
    """The record of one of the book's sweeps, or those of all, each with its count of `pending` runs."""
    names = [choose("sweep", name, shipped_configs())] if name else shipped_configs()
    return [shipped_record(each) for each in names]


def book_cells(name: str | None = None) -> list[Cell]:
    """The cells of one of the book's sweeps, or of all. They hold only runs that the sweep's file asks for today."""
    return [cell for summary in book_summaries(name) for cell in cells(summary.rows)]


def ship_checkpoints(name: str, out: Path) -> list[Path]:
    """Make the best recorded run of each cell marked `ship` its `pretrained` checkpoint, and list those folders.

    A cell whose best run is not in `out` keeps its checkpoint, which the machine that trained that run has shipped.
    """
    marked = {(job.task, job.model, job.eigenvalues, job.label, job.preset) for job in shipped_jobs(name) if job.ship}
    written = []
    for cell in book_cells(name):
        best = out / cell.best_run["folder"]
        if key(cell) in marked and (outcome := once.outcome(best)) and outcome.status == "finished":
            shipped = checkpoints.SHIPPED / checkpoints.shipped_name(cell["task"], cell["model"], cell["eigenvalues"])
            lrnn_core.load(best).save(shipped, overwrite=True)
            written.append(shipped)
    return written
