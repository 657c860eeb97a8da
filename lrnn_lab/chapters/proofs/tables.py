"""The chapter's tables of recorded and published results, in Markdown."""

import statistics
from typing import Any

from lrnn_lab.runs.recorded import recorded
from lrnn_lab.teaching.markdown import markdown_table

from .experiment import ARMS, FOUR_TASKS, GROUPS, LONG_WORD

PUBLISHED = {  # accuracy in percent, in the order of FOUR_TASKS, from the table in PD-SSM's repository
    "LSTM": (100, 100, 100, 99.9),
    "PD-SSM": (99.9, 99.5, 99.7, 96.2),
    "Gated DeltaProduct [−1, 1]": (98.0, 46.3, 100, 78.4),
    "DeltaNet [−1, 1]": (97.7, 46.7, 100, 66.4),
    "Mamba": (54.2, 48.4, 100, 33.1),
    "Transformer": (52.2, 24.4, 90.4, 23.6),
}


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


def beside_the_published() -> str:
    ours = [
        100 * statistics.mean(run["accuracy"] for run in recorded("proofs", trial="prove", task=task))
        for task in FOUR_TASKS
    ]
    rows = [[name, *(f"{x:.1f}" for x in scores)] for name, scores in {"**ours**": ours, **PUBLISHED}.items()]
    return markdown_table(["model", "parity", "cycle", "even pairs", "arith."], rows)


def ablations() -> str:
    def lasted(run: dict[str, Any]) -> str:
        return "all" if run["lifetime"] == LONG_WORD else f"{run['lifetime']:.0f}"

    rows = []
    for arm in ARMS:
        runs = recorded("proofs", trial="ablate", arm=arm)
        fit = statistics.median(run["fit"] for run in runs)
        rows.append([arm, _proved(runs), f"{fit:.2f}", ", ".join(map(lasted, runs))])
    return markdown_table(["recipe", "proved", "accuracy at length 32", "tokens before a mistake"], rows)
