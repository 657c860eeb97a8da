"""Recorded experiments that are more than one call of `train`: a trial is any function with JSON in and out."""

import dataclasses
import functools
import inspect
import itertools
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from lrnn_core import presets
from lrnn_core.environment import hardware, versions

from . import once, sources

_KEEP = "keep"


@dataclasses.dataclass(frozen=True)
class Trial:
    """`function(**arguments)`, which may also ask for `data`, the folder of public data, and `keep`, a folder for
    files that ship beside the record."""

    function: Callable[..., dict[str, Any]]
    arguments: dict[str, Any]

    @property
    def about(self) -> dict[str, Any]:
        return json.loads(json.dumps({"trial": self.function.__name__} | self.arguments))

    @property
    def folder(self) -> str:
        """With a digest of the arguments and of all the code that the function can reach, the presets included."""
        code = sources.function_digest(self.function, ours=("lrnn_core", "lrnn_lab"))
        recipes = sources.constants_digest(presets)  # as they are now, which a notebook may have changed
        digest = once.digest(self.about, torch.get_num_threads(), code, recipes)
        return f"{self.function.__name__}_{digest[:12]}"

    def wants(self, name: str) -> bool:
        return name in inspect.signature(self.function).parameters


def grid(function: Callable[..., dict[str, Any]], **axes: Any) -> list[Trial]:
    """A trial for each combination of the arguments that are lists."""
    lists = [values if isinstance(values, list) else [values] for values in axes.values()]
    return [Trial(function, dict(zip(axes, point, strict=True))) for point in itertools.product(*lists)]


def run_trials(trials: list[Trial], work: Path, data: Path | None, ship_to: Path | None = None) -> dict[str, Any]:
    """Run what `work` does not hold yet. Several processes on one folder share the trials between them.

    A trial that diverged has no results, and its error as `diverged`.
    """
    folders = _folders(trials, work, data)
    jobs = {folder: functools.partial(_call, trial, data) for folder, trial in zip(folders, trials, strict=True)}
    outcomes = dict(once.run_each(jobs))

    rows = []
    arguments: dict[str, list[str]] = {}
    for folder, trial in zip(folders, trials, strict=True):
        outcome = outcomes[folder]
        if outcome.status == "diverged":
            rows.append(trial.about | {"diverged": outcome.result["error"]})
            print(_in_one_line(rows[-1]), flush=True)
        else:
            rows.append(trial.about | dict(outcome.result))
        names = arguments.setdefault(trial.function.__name__, [])
        names += [name for name in trial.arguments if name not in names]
    if ship_to:
        _replace_files(ship_to, [folder / _KEEP for folder in folders if outcomes[folder].status == "finished"])
    return {"versions": versions(), "hardware": hardware(torch.device("cpu")), "arguments": arguments, "trials": rows}


def _folders(trials: list[Trial], work: Path, data: Path | None) -> list[Path]:
    """The name of a trial that reads data also has a digest of that."""
    if not any(trial.wants("data") for trial in trials):
        return [work / trial.folder for trial in trials]
    if not (data and data.is_dir()):
        raise ValueError("this experiment reads public data: run scripts/fetch-data.sh DIR, then give --data DIR")
    if work.resolve().is_relative_to(data.resolve()):
        raise ValueError(f"the results in {work} would count as data; choose a --work folder outside {data}")
    digest = sources.data_digest(data)[:8]
    return [work / (f"{trial.folder}_{digest}" if trial.wants("data") else trial.folder) for trial in trials]


def _call(trial: Trial, data: Path | None, folder: Path) -> dict[str, Any]:
    shutil.rmtree(folder / _KEEP, ignore_errors=True)  # left by an attempt that was stopped
    places = {name: path for name, path in {"data": data, _KEEP: folder / _KEEP}.items() if trial.wants(name)}
    started = time.process_time()
    result = trial.function(**trial.arguments, **places)
    result = result | {"cpu_seconds": round(time.process_time() - started, 1)}
    print(_in_one_line(trial.about | result), flush=True)
    return result


def _in_one_line(values: dict[str, Any]) -> str:
    scalars = {name: value for name, value in values.items() if not isinstance(value, list | dict)}
    return " ".join(f"{name}={x:.4g}" if isinstance(x, float) else f"{name}={x}" for name, x in scalars.items())


def _replace_files(target: Path, kept: list[Path]) -> None:
    """Make `target` hold just the files of these folders. It changes only once all of them have been copied."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as staging:
        new = Path(staging, "new")
        for folder in filter(Path.is_dir, kept):
            shutil.copytree(folder, new, dirs_exist_ok=True)
        if target.exists():
            target.rename(Path(staging, "old"))
        if new.exists():
            new.rename(target)
