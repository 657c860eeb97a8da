"""How often one stochastic layer is proved right, which parts of its recipe matter, and free blocks on Z60.

The recipes were tuned on seeds 0 to 5 and from 100 up.
"""

import statistics
import time
from typing import Any

import lrnn_core
from lrnn_core import Run
from lrnn_core.training import StopTraining
from lrnn_lab.analysis.hardening import harden
from lrnn_lab.analysis.lifetimes import lifetimes
from lrnn_lab.analysis.proof import certify
from lrnn_lab.runs.trials import grid

from .layers import OneTry, WithAddedInput

SEEDS = list(range(10, 20))
GROUPS = ["S5", "A5"]
FOUR_TASKS = ["parity", "cycle-navigation", "even-pairs", "arithmetic"]
ABLATION_STEPS = 2000
LONG_WORD = 10_000
ARMS: dict[str, dict[str, Any]] = {
    "the whole recipe": {},
    "words of 32 from the start": {"min_length": 32},
    "an added input": {"model": WithAddedInput},
    "8 heads of 12 places": {"heads": 8, "head_size": 12},
    "2 heads of 24 places": {"heads": 2, "head_size": 24},
    "no reviews": {"review_every": 0, "steps": ABLATION_STEPS},
}


def _train(task: str, seed: int, model: Any = "stochastic", **options: Any) -> Run:
    fixed: dict[str, Any] = {"preset": "standard", "device": "cpu", "on_interrupt": "raise"}
    return lrnn_core.train(task, model, seed=seed, test_words=1024, **fixed, **options)


def _accuracy(run: Run[Any]) -> float:
    """The mean over lengths 40 to 256."""
    return lrnn_core.evaluate(run.model, run.task, 256, 1024, shortest=40).summary(40)["accuracy"]


def prove(task: str, seed: int) -> dict[str, Any]:
    started = time.process_time()
    run = _train(task, seed)
    hardened = harden(run)
    mistake = certify(hardened)
    return {
        "proved": mistake is None,
        "seconds": round(time.process_time() - started, 1),
        "steps": run.record["cost"]["steps"],
        "tries": 1 + len(run.record.get("restarts", [])),
        "heads": len(hardened.record["hardening"]["heads"]),
        "pairs": hardened.record.get("certificate", {}).get("pairs"),
        "accuracy": _accuracy(run),
        "hardened_accuracy": _accuracy(hardened),
    }


def ablate(arm: str, seed: int) -> dict[str, Any]:
    """One try at S5. An arm with reviews stops sooner if it is exact."""

    def stop(step: int, *_: Any) -> None:
        if step == ABLATION_STEPS:
            raise StopTraining

    run = _train("S5", seed, on_step=stop, **{"model": OneTry} | ARMS[arm])
    return {
        "proved": certify(harden(run)) is None,
        "steps": run.record["cost"]["steps"],
        "fit": run.record["fit"]["accuracy"],
        "lifetime": statistics.median(lifetimes(run, LONG_WORD).tolist()),
    }


def free_blocks(seed: int) -> dict[str, Any]:
    run = _train("Z60", seed, model="block", layers=1, test_max_length=512)
    return {"fit": run.record["fit"]["sequence_accuracy"], "sequence_accuracy": run.metrics["sequence_accuracy"]}


TRIALS = [
    *grid(prove, task=[*GROUPS, *FOUR_TASKS], seed=SEEDS),
    *grid(ablate, arm=list(ARMS), seed=SEEDS[:5]),
    *grid(free_blocks, seed=SEEDS),
]
