"""Making a finished sweep the book's record."""

import shutil
from pathlib import Path

import lrnn_core
from lrnn_core import checkpoints
from lrnn_lab.report import book
from lrnn_lab.report.cells import cells
from lrnn_lab.runs import summaries as records

from .config import read_config, shipped_configs


def ship(name: str, out: Path) -> None:
    """Copy the summary into the package, and the best seed of each cell marked `ship` to `pretrained`."""
    if name not in shipped_configs():
        raise ValueError(f"only the book's own sweeps can be shipped: {', '.join(shipped_configs())}")
    book.FOLDER.mkdir(exist_ok=True)
    shutil.copyfile(out / f"{name}.json", book.FOLDER / f"{name}.json")
    marked = {(job.task, job.model, job.eigenvalues, job.label) for job in read_config(name) if job.ship}
    for cell in cells(records.read(out / f"{name}.json")):
        if (*(about := (cell["task"], cell["model"], cell["eigenvalues"])), cell["label"]) in marked:
            run = lrnn_core.load(out / cell.best_run["folder"])
            run.save(checkpoints.SHIPPED / checkpoints.shipped_name(*about), overwrite=True)
