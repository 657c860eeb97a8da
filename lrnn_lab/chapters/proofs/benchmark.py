"""The sweep `four-tasks`, set beside the published figures for the same tasks."""

from collections.abc import Callable

from lrnn_lab.report.book import book_cells
from lrnn_lab.report.cells import Cell, score
from lrnn_lab.report.fit import fits
from lrnn_lab.report.layouts import spread
from lrnn_lab.teaching.figures import family_name
from lrnn_lab.teaching.markdown import markdown_table

from .experiment import FOUR_TASKS

MODELS = ["stochastic", "pd-ssm", "kda", "deltaproduct", "deltanet", "mamba", "lstm", "transformer"]
PUBLISHED = {  # accuracy in percent, in the order of FOUR_TASKS, from the table in PD-SSM's repository
    "pd-ssm": (99.9, 99.5, 99.7, 96.2),
    "deltaproduct": (98.0, 46.3, 100, 78.4),  # with a gate, which ours lacks
    "deltanet": (97.7, 46.7, 100, 66.4),
    "mamba": (54.2, 48.4, 100, 33.1),  # with eigenvalues in [0, 1]
    "lstm": (100, 100, 100, 99.9),
    "transformer": (52.2, 24.4, 90.4, 23.6),
}


def cells() -> dict[tuple[str, str], Cell]:
    """By model and task."""
    return {(cell["model"], cell["task"]): cell for cell in book_cells("four-tasks")}


def percent(cell: Cell) -> float:
    """Right answers on long words, as a mean over the seeds."""
    return 100 * spread(cell, "accuracy").mean


def _table(entry: Callable[[Cell], str]) -> str:
    found = cells()
    rows = [[family_name(model), *(entry(found[model, task]) for task in FOUR_TASKS)] for model in MODELS]
    return markdown_table(["model", "parity", "cycle", "even pairs", "arith."], rows)


def beside_the_published() -> str:
    def entry(cell: Cell) -> str:
        ours = f"**{percent(cell):.1f}**" + ("" if fits(cell) else "\N{DAGGER}")
        if cell["model"] not in PUBLISHED:
            return ours
        return f"{ours} ({PUBLISHED[cell['model']][FOUR_TASKS.index(cell['task'])]:.1f})"

    return _table(entry)


def every_seed() -> str:
    return _table(lambda cell: ", ".join(f"{100 * score(run, 'accuracy'):.0f}" for run in cell.runs))
