"""The chapter's tables of recorded trials, in Markdown."""

import statistics
from typing import Any

from lrnn_lab.report.cells import Cell, score
from lrnn_lab.runs.recorded import recorded
from lrnn_lab.teaching.markdown import markdown_table

from .experiment import ARMS, FOUR_TASKS, GROUPS, LONG_WORD


def _proved(runs: list[dict[str, Any]]) -> str:
    return f"{sum(run['proved'] for run in runs)} of {len(runs)}"


def reliability() -> str:
    rows = []
    for task in (*GROUPS, *FOUR_TASKS):
        runs = recorded("proofs", trial="prove", task=task)
        seconds = [run["seconds"] for run in runs]
        restarted = sum(run["tries"] > 1 for run in runs)
        rows.append([task, _proved(runs), f"{statistics.median(seconds):.0f}; {max(seconds):.0f}", restarted])
    return markdown_table(["task", "seeds proved", "seconds: median; slowest", "seeds that restarted"], rows)


def six_points(cells: list[Cell]) -> str:
    rows = []
    for cell in cells:
        right = ", ".join(f"{score(run, 'sequence_accuracy'):.0%}" for run in cell.runs)
        rows.append([cell["task"], right, ", ".join(f"{run['cost']['cpu_seconds']:.0f}" for run in cell.runs)])
    return markdown_table(["group", "long words right", "seconds of training"], rows)


def ablations() -> str:
    def lasted(run: dict[str, Any]) -> str:
        return "all" if run["lifetime"] == LONG_WORD else f"{run['lifetime']:.0f}"

    rows = []
    for arm in ARMS:
        runs = recorded("proofs", trial="ablate", arm=arm)
        fit = statistics.median(run["fit"] for run in runs)
        rows.append([arm, _proved(runs), f"{fit:.2f}", ", ".join(map(lasted, runs))])
    return markdown_table(["recipe", "proved", "accuracy at length 32", "tokens before a mistake"], rows)
