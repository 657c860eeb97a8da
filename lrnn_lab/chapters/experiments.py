"""Every recorded experiment, by the name that `lrnn record` takes and that its record has."""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

from lrnn_core.names import choose
from lrnn_lab.runs.recorded import Configuration, run_experiment
from lrnn_lab.runs.trials import Trial

EXPERIMENTS = {
    "beliefs": "lrnn_lab.chapters.hidden_actions.experiment",
    "chess": "lrnn_lab.chapters.chess.experiment",
    "concurvity": "lrnn_lab.chapters.concurvity.experiment",
    "counting": "lrnn_lab.chapters.counting.experiment",
    "language": "lrnn_lab.chapters.language.experiment",
    "memory": "lrnn_lab.chapters.memory.experiment",
    "parity": "lrnn_lab.chapters.parity.experiment",
    "parity-tuning": "lrnn_lab.chapters.parity.tuning",
    "permutations": "lrnn_lab.chapters.permutations.experiment",
    "permuting-code": "lrnn_lab.chapters.code.permuting",
    "phases": "lrnn_lab.chapters.phases.experiment",
    "proofs": "lrnn_lab.chapters.proofs.experiment",
    "repair": "lrnn_lab.chapters.how_long.experiment",
    "small-chess": "lrnn_lab.chapters.chess.learning",
    "traces": "lrnn_lab.chapters.code.experiment",
    "transport": "lrnn_lab.chapters.transport.experiment",
}


def names() -> list[str]:
    return list(EXPERIMENTS)


def _module(name: str) -> ModuleType:
    return importlib.import_module(EXPERIMENTS[choose("experiment", name, names())])


def cells(name: str) -> list[Configuration]:
    return getattr(_module(name), "CELLS", [])


def trials(name: str) -> list[Trial]:
    return getattr(_module(name), "TRIALS", [])


def record(name: str, work: Path, out: Path | None = None, **options: Any) -> Path:
    """Run one of the book's experiments, and return its summary's path. The options are those of `run_experiment`."""
    name = choose("experiment", name, names())
    return run_experiment(name, cells(name), trials(name), work, out, **options)
