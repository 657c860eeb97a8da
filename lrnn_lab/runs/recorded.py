"""Recorded experiments: runs that are too many or too long for a chapter to train live.

A chapter's experiment.py lists an experiment's `CELLS`, or its `TRIALS`. `lrnn record NAME` runs them, and the book's
copy of the result is `lrnn_lab/records/NAME.json`.
"""

import dataclasses
import hashlib
import importlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch

import lrnn_core
from lrnn_core import Run, checkpoints, presets, settings, storage
from lrnn_core.names import choose

from .fitting import finished
from .trials import Trial, run_trials

RECORDS = Path(__file__).parents[1] / "records"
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
    "phases": "lrnn_lab.chapters.phases.experiment",
    "repair": "lrnn_lab.chapters.how_long.experiment",
    "traces": "lrnn_lab.chapters.code.experiment",
    "transport": "lrnn_lab.chapters.transport.experiment",
}


@dataclasses.dataclass(frozen=True)
class Cell:
    """One configuration, trained once for each seed.

    Attributes:
        options: Passed on to `train`.
        label: Tells apart cells of one task, model and range.
        ship: The first seed's weights become the `pretrained` checkpoint.
        measure: Further JSON values to record about each trained run.
    """

    task: str
    model: str
    eigenvalues: str | None
    seeds: Iterable[int]
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    label: str = ""
    ship: bool = False
    measure: Callable[[Run], dict[str, Any]] | None = None

    def resolved(self) -> dict[str, Any]:
        """The settings that `train` would use today."""
        span = {"eigenvalues": self.eigenvalues} if self.eigenvalues else {}
        return settings.as_json(settings.resolve(self.model, presets.recipe("laptop", self.task), self.options | span))


def names() -> list[str]:
    return list(EXPERIMENTS)


def _module(name: str) -> Any:
    return importlib.import_module(EXPERIMENTS[choose("experiment", name, names())])


def cells(name: str) -> list[Cell]:
    return getattr(_module(name), "CELLS", [])


def trials(name: str) -> list[Trial]:
    return getattr(_module(name), "TRIALS", [])


def recorded(name: str, **where: Any) -> list[dict[str, Any]]:
    """The book's runs of an experiment, one dictionary each, optionally filtered as in `model="mamba"`.

    Each has task, model, eigenvalues, label, seed, seconds, cpu_seconds, parameters, the test metrics, `settings`,
    `hardware`, and whatever the experiment measured. A run that diverged has NaN for its metrics. A trial has its
    function's name as `trial`, its arguments, its results and cpu_seconds.
    """
    record = read_record(name)
    runs = [{"hardware": record["hardware"]} | trial for trial in record.get("trials", [])] or [
        {"hardware": record["hardware"]}
        | {key: value for key, value in cell.items() if key != "runs"}
        | {key: float("nan") if value is None else value for key, value in run.items()}
        for cell in record["cells"]
        for run in cell["runs"]
    ]
    return [run for run in runs if all(key in run and run[key] == value for key, value in where.items())]


def read_record(name: str) -> dict[str, Any]:
    """A shipped record, whole."""
    name = choose("record", name, sorted(path.stem for path in RECORDS.glob("*.json")))
    return json.loads((RECORDS / f"{name}.json").read_bytes())


def _trained(cell: Cell, seed: int, work: Path) -> Run[Any]:
    """The folder's name holds a digest of the settings, so changed settings never find an old run."""
    digest = hashlib.sha256(json.dumps([cell.resolved(), torch.get_num_threads()], sort_keys=True).encode()).hexdigest()
    folder = work / f"{cell.task}_{cell.model}_{digest[:10]}_seed{seed}"
    if (folder / storage.RECORD).exists():
        return lrnn_core.load(folder)
    run = lrnn_core.train(cell.task, cell.model, eigenvalues=cell.eigenvalues, seed=seed, device="cpu", **cell.options)
    finished(run).save(folder)
    return run


def _run_cells(name: str, work: Path, ship: bool) -> dict[str, Any]:
    summary: dict[str, Any] = {"preset": "laptop", "cells": []}
    for cell in cells(name):
        rows: list[dict[str, Any]] = []
        for seed in cell.seeds:
            try:
                run = _trained(cell, seed, work)
            except lrnn_core.Diverged as error:
                print(error, flush=True)
                rows.append({"seed": seed} | dict.fromkeys(["accuracy", "scaled_accuracy", "sequence_accuracy"]))
                continue
            print(cell.label, run, flush=True)
            if ship and cell.ship and not rows:
                run.save(
                    checkpoints.SHIPPED / checkpoints.shipped_name(cell.task, cell.model, cell.eigenvalues),
                    overwrite=True,
                )
            cost = {key: run.record["cost"][key] for key in ("seconds", "cpu_seconds", "parameters")}
            rows.append({"seed": seed} | run.metrics | cost | (cell.measure(run) if cell.measure else {}))
            summary |= {key: run.record[key] for key in ("versions", "hardware")}
        about = {"task": cell.task, "model": cell.model, "eigenvalues": cell.eigenvalues, "label": cell.label}
        summary["cells"].append(about | {"settings": cell.resolved(), "runs": rows})
    return summary


def record(
    name: str, work: Path, out: Path | None = None, *, ship: bool = False, threads: int = 1, data: Path | None = None
) -> Path:
    """Run whatever `work` does not hold yet, on the CPU, and write the summary. `data` holds the public data."""
    name = choose("experiment", name, names())
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    torch.set_num_threads(threads)
    summary = {"command": f"lrnn record {name}" + " --data DIR" * any(trial.wants("data") for trial in trials(name))}
    if cells(name):
        summary |= _run_cells(name, work, ship)
    else:
        summary |= run_trials(trials(name), work / name, data, RECORDS / name if ship else None)
    path = out or (RECORDS if ship else work) / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    rounded = json.loads(json.dumps(summary), parse_float=lambda text: float(f"{float(text):.5g}"))
    text = json.dumps(rounded, separators=(",", ":")).replace('{"seed"', '\n{"seed"').replace('{"trial"', '\n{"trial"')
    storage.write_atomically(path, (text + "\n").encode())
    return path
