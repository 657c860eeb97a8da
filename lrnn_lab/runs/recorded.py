"""Recorded experiments: runs that are too many or too long for a chapter to train live.

A chapter's experiment.py lists an experiment's `CELLS`, or its `TRIALS`. `lrnn record NAME` runs them, and the book's
copy of the result is `lrnn_lab/records/NAME.json`.
"""

import dataclasses
import functools
import json
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch

import lrnn_core
from lrnn_core import Run, checkpoints, make_task, settings, storage
from lrnn_core.environment import hardware, versions
from lrnn_core.families import as_model
from lrnn_core.names import choose
from lrnn_core.planning import plan

from . import once, sources, summaries
from .rows import COSTS, METRICS
from .summaries import Summary
from .trials import Trial, run_trials

RECORDS = Path(__file__).parents[1] / "records"
_PRESET = "laptop"


@dataclasses.dataclass(frozen=True)
class Configuration:
    """What is trained, once for each seed, to fill one of an experiment's `CELLS`.

    Attributes:
        options: Passed on to `train`.
        label: Tells apart cells of one task, model and range.
        ship: The first seed's weights become the `pretrained` checkpoint.
        measure: Further JSON values to record about each trained run. They are measured anew each time.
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
        options = self.options | ({"eigenvalues": self.eigenvalues} if self.eigenvalues else {})
        return settings.as_json(plan(make_task(self.task), as_model(self.model), _PRESET, options))

    def folder(self, seed: int) -> str:
        """With a digest of the settings, and of any function among them, so that a change never finds an old run."""
        code = [sources.function_digest(x, ours=["lrnn_lab"]) for x in self.options.values() if callable(x)]
        digest = once.digest(self.resolved(), torch.get_num_threads(), *code)
        return f"{self.task}_{self.model}_{digest[:10]}_seed{seed}"

    def train(self, seed: int, folder: Path) -> Run:
        print(f"Training {folder.name}", flush=True)
        options = {"eigenvalues": self.eigenvalues, "preset": _PRESET, "seed": seed, "device": "cpu"}
        return once.train_in(folder, self.task, self.model, **options, **self.options)


def read_record(name: str) -> dict[str, Any]:
    """A shipped record, whole."""
    name = choose("record", name, sorted(path.stem for path in RECORDS.glob("*.json")))
    return json.loads((RECORDS / f"{name}.json").read_bytes())


def recorded(name: str, **where: Any) -> list[dict[str, Any]]:
    """The book's runs of an experiment, one dictionary each, optionally filtered as in `model="mamba"`.

    Each has task, model, eigenvalues, label, seed, seconds, cpu_seconds, parameters, the test metrics, `settings`,
    `hardware`, and whatever the experiment measured. A run that diverged has NaN for its metrics. A trial has its
    function's name as `trial`, its arguments, its results and cpu_seconds.
    """
    record = read_record(name)
    runs = record["trials"] if "trials" in record else _runs_of_cells(record["cells"])
    runs = [{"hardware": record["hardware"]} | run for run in runs]
    for key, value in where.items():
        runs = [run for run in runs if key in run and run[key] == value]
    return runs


def _runs_of_cells(cells: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for cell in cells:
        about = {key: value for key, value in cell.items() if key != "runs"}
        for run in cell["runs"]:
            yield about | {key: math.nan if value is None else value for key, value in run.items()}


def run_experiment(
    name: str,
    cells: list[Configuration],
    trials: list[Trial],
    work: Path,
    out: Path | None = None,
    *,
    ship: bool = False,
    threads: int = 1,
    data: Path | None = None,
    overwrite: bool = False,
) -> Path:
    """Run whatever `work` does not hold yet, on the CPU, write the summary, and return its path.

    Args:
        out: The summary's file. By default it goes into `work`, or with `ship` into the package.
        data: The folder of public data.
        overwrite: Replace `out` even if it is not this experiment's summary.
    """
    if threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    if out is None and ship:
        out = RECORDS / f"{name}.json"
        overwrite = True
    storage.check_writable(work)
    _check_summary(out, name, overwrite)  # before the work as well as after it
    torch.set_num_threads(threads)

    summary: dict[str, Any] = {"command": summaries.RECORD_COMMAND + name}
    if any(trial.wants("data") for trial in trials):
        summary["command"] += " --data DIR"
    if cells:
        summary |= _run_cells(cells, work, ship)
    else:
        summary |= run_trials(trials, work / name, data, RECORDS / name if ship else None)

    rounded = json.loads(json.dumps(summary), parse_float=lambda text: float(f"{float(text):.5g}"))
    with once.locked(work):
        _check_summary(out, name, overwrite)
        path = out or summaries.path_for(work, name, functools.partial(_is_summary_of, name))
        path.parent.mkdir(parents=True, exist_ok=True)
        summaries.write_json(path, rounded)
    return path


def _is_summary_of(name: str, summary: Summary) -> bool:
    return (summary.command, summary.name) == ("record", name)


def _check_summary(out: Path | None, name: str, overwrite: bool) -> None:
    """Raise if the summary could not be written to `out`, or would replace something else."""
    if out is None:
        return
    if out.is_dir():
        raise IsADirectoryError(f"{out} is a folder; --out names the summary's file, and --work the folder")
    if not out.exists():
        storage.check_writable(out.parent)
    if overwrite or not out.is_file():
        return
    if not summaries.is_summary(out) or not _is_summary_of(name, summaries.open_summary(out)):
        raise FileExistsError(f"{out} is not a summary of {name}; choose another name, or pass --overwrite")


def _run_cells(cells: list[Configuration], work: Path, ship: bool) -> dict[str, Any]:
    folders = [{seed: work / cell.folder(seed) for seed in cell.seeds} for cell in cells]
    jobs = {
        folder: functools.partial(cell.train, seed)
        for cell, own in zip(cells, folders, strict=True)
        for seed, folder in own.items()
    }
    outcomes = dict(once.run_each(jobs))

    summary: dict[str, Any] = {"preset": _PRESET, "cells": []}
    summary |= {"versions": versions(), "hardware": hardware(torch.device("cpu"))}
    for cell, own in zip(cells, folders, strict=True):
        runs: list[dict[str, Any]] = []
        for seed, folder in own.items():
            if outcomes[folder].status == "diverged":
                print(outcomes[folder].result["error"], flush=True)
                runs.append({"seed": seed} | dict.fromkeys(METRICS))
                continue
            run: Run[Any] = lrnn_core.load(folder, block=cell.options.get("block"))
            print(cell.label, run, flush=True)
            if ship and cell.ship and not runs:
                shipped = checkpoints.SHIPPED / checkpoints.shipped_name(cell.task, cell.model, cell.eigenvalues)
                run.save(shipped, overwrite=True)
            stored = outcomes[folder].result
            cost = {key: stored["cost"][key] for key in COSTS}
            measured = cell.measure(run) if cell.measure else {}
            runs.append({"seed": seed} | run.metrics | cost | measured)
            summary |= {key: stored[key] for key in ("versions", "hardware")}  # those that trained, not today's
        about = {"task": cell.task, "model": cell.model, "eigenvalues": cell.eigenvalues, "label": cell.label}
        summary["cells"].append(about | {"settings": cell.resolved(), "runs": runs})
    return summary
