"""Would another recipe rescue [0,1] on parity? One grid for both ranges, scored on validation words."""

from typing import Any

from lrnn_core import Run
from lrnn_lab.runs.recorded import Configuration


def _validation(run: Run) -> dict[str, Any]:
    return {"validation": run.evaluate(256, words=256, split="validation").summary(40)["scaled_accuracy"]}


CELLS = [
    Configuration(
        "parity",
        model,
        eigenvalues,
        [100],
        {"learning_rate": rate, "label_smoothing": smoothing},
        label=f"rate {rate}, smoothing {smoothing}",
        measure=_validation,
    )
    for model in ("diagonal", "mamba", "deltanet")
    for eigenvalues in ("[0,1]", "[-1,1]")
    for rate in (3e-3, 1e-2, 3e-2)
    for smoothing in (0.0, 0.3)
]
