"""Recorded experiments that are more than one call of `train`: a trial is any function with JSON in and out."""

import dataclasses
import hashlib
import inspect
import itertools
import json
import shutil
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import torch

from lrnn_core import storage
from lrnn_core.environment import hardware, versions

_RESULT = "result.json"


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
        """With a digest of the arguments, so that changed ones never find an old result."""
        decisive = json.dumps([self.about, torch.get_num_threads(), metadata.version("lrnn")], sort_keys=True)
        return f"{self.function.__name__}_{hashlib.sha256(decisive.encode()).hexdigest()[:12]}"

    def wants(self, name: str) -> bool:
        return name in inspect.signature(self.function).parameters


def grid(function: Callable[..., dict[str, Any]], **axes: Any) -> list[Trial]:
    """A trial for each combination of the arguments that are lists."""
    lists = [values if isinstance(values, list) else [values] for values in axes.values()]
    return [Trial(function, dict(zip(axes, point, strict=True))) for point in itertools.product(*lists)]


def _run(trial: Trial, folder: Path, data: Path | None) -> None:
    shutil.rmtree(folder / "keep", ignore_errors=True)
    given = {name: x for name, x in {"data": data, "keep": folder / "keep"}.items() if trial.wants(name)}
    started = time.process_time()
    result = trial.function(**trial.arguments, **given) | {"cpu_seconds": round(time.process_time() - started, 1)}
    storage.write_atomically(folder / _RESULT, json.dumps(result).encode())
    shown = {key: x for key, x in (trial.about | result).items() if not isinstance(x, list | dict)}
    print(" ".join(f"{key}={x:.4g}" if isinstance(x, float) else f"{key}={x}" for key, x in shown.items()), flush=True)


def run_trials(trials: list[Trial], work: Path, data: Path | None, ship_to: Path | None = None) -> dict[str, Any]:
    """Run what `work` does not hold yet. Several processes on one folder share the trials between them."""
    if any(trial.wants("data") for trial in trials) and not (data and data.is_dir()):
        raise ValueError("this experiment reads public data: run scripts/fetch-data.sh DIR, then give --data DIR")
    for timeout in (0, -1):  # first whatever nobody else has begun, then wait for the rest
        for trial in trials:
            (folder := work / trial.folder).mkdir(parents=True, exist_ok=True)
            try:
                with filelock.FileLock(folder / ".lock", timeout=timeout):
                    if not (folder / _RESULT).exists():
                        _run(trial, folder, data)
            except filelock.Timeout:
                continue
    if ship_to:
        shutil.rmtree(ship_to, ignore_errors=True)
        for kept in filter(Path.is_dir, (work / trial.folder / "keep" for trial in trials)):
            shutil.copytree(kept, ship_to, dirs_exist_ok=True)
    rows = [trial.about | json.loads((work / trial.folder / _RESULT).read_bytes()) for trial in trials]
    return {"versions": versions(), "hardware": hardware(torch.device("cpu")), "trials": rows}
