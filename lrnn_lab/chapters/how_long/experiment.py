"""How long parity and S5 from swaps last before and after `repair`, and with each of its fixes left out."""

import functools
from typing import Any

from lrnn_core import Run
from lrnn_lab.analysis.extraction import extract
from lrnn_lab.analysis.lifetimes import lifetimes
from lrnn_lab.analysis.repair import FIXES, repair
from lrnn_lab.runs.recorded import Configuration

WORDS = 20
SEEDS = range(10, 20)
"""The repair was designed on seeds 0 to 9."""
ABLATED_SEEDS = 3


def _measure(run: Run, *, length: int, ablate: bool) -> dict[str, Any]:
    def lasted(fixes: list[str]) -> list[int]:
        return lifetimes(repair(run, fixes=fixes), length, WORDS).tolist()

    automaton = extract(run).automaton
    row = {"length": length, "before": lifetimes(run, length, WORDS).tolist(), "states": len(automaton)}
    row["equal"] = automaton.shortest_difference(run.task.automaton) is None  # type: ignore[attr-defined]
    try:
        row["after"] = lasted([*FIXES])
    except ValueError as error:
        return row | {"after": row["before"], "refused": str(error)}
    if ablate and run.record["seed"] in SEEDS[:ABLATED_SEEDS]:
        row["without"] = {fix: lasted([other for other in FIXES if other != fix]) for fix in FIXES}
        row["readout_only"] = lasted([])
    return row


CELLS = [
    Configuration(
        "S5-swaps", "deltanet", "[-1,1]", SEEDS, measure=functools.partial(_measure, length=100_000, ablate=True)
    ),
    Configuration(
        "parity", "diagonal", "[-1,1]", SEEDS, measure=functools.partial(_measure, length=1_000_000, ablate=False)
    ),
    Configuration(
        "parity", "deltanet", "[-1,1]", SEEDS, measure=functools.partial(_measure, length=1_000_000, ablate=False)
    ),
]
