"""The row: what a report knows of one run or trial, whichever command made it."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, cast

from lrnn_core.records import Columns


class Row(TypedDict):
    """The keys that it shares with `lrnn_core.records.RunRecord` mean the same here."""

    task: str
    model: str
    eigenvalues: str | None
    label: str
    preset: str
    seed: int
    settings: dict[str, Any]
    """For a trial, its arguments apart from the seed."""
    status: str
    """One of "finished", "diverged" and "failed"; a saved run may have any status of its record."""
    error: NotRequired[str]
    folder: NotRequired[str]
    """In a sweep, the name of the run's folder, which holds its digest."""
    sources: NotRequired[list[str]]
    """In a sweep, the digests of the user's code and tables, and of the weights that the run started from."""
    trial: NotRequired[str]
    """The name of a trial's function. A trial has no `metrics`."""

    metrics: NotRequired[dict[str, float]]
    validation_metrics: NotRequired[dict[str, float]]
    fit: NotRequired[dict[str, float]]
    commonest: NotRequired[float]
    by_length: NotRequired[Columns]
    validation: NotRequired[Columns]
    stopped_early: NotRequired[str]
    measured: NotRequired[dict[str, Any]]
    """A trial's results, or what a recorded experiment measured besides the test."""

    cost: NotRequired[dict[str, float]]
    hardware: NotRequired[dict[str, Any]]
    versions: NotRequired[dict[str, str | None]]


METRICS = ("accuracy", "scaled_accuracy", "sequence_accuracy")
COSTS = ("seconds", "cpu_seconds", "parameters")
_SCORES = ("scaled_accuracy", "sequence_accuracy")
_REQUIRED = {"task": str, "model": str, "seed": int, "preset": str, "label": str, "settings": dict, "status": str}
_OPTIONAL: dict[str, Any] = {
    "folder": str,
    "sources": list,
    "trial": str,
    "error": str,
    "metrics": dict,
    "validation_metrics": dict,
    "commonest": int | float,
    "by_length": dict,
    "validation": dict,
    "cost": dict,
    "hardware": dict,
    "versions": dict,
    "fit": dict,
    "stopped_early": str,
    "measured": dict,
}


def row(record: Mapping[str, Any]) -> Row:
    """What a report needs from a run's record."""
    kept = {key: record[key] for key in (*_REQUIRED, *_OPTIONAL) if key in record}
    return cast(Row, {"label": "", "eigenvalues": record["settings"]["layer"].get("eigenvalues")} | kept)


def cell_row(cell: Mapping[str, Any], run: Mapping[str, Any], preset: str) -> Row:
    """One run of one cell, from the summary of `lrnn record`. There a run that diverged has None for its metrics."""
    diverged = run["scaled_accuracy"] is None
    return Row(
        task=cell["task"],
        model=cell["model"],
        eigenvalues=cell["eigenvalues"],
        label=cell["label"],
        preset=preset,
        seed=run["seed"],
        settings=cell["settings"],
        status="diverged" if diverged else "finished",
        metrics={} if diverged else {name: run[name] for name in METRICS},
        cost={name: run[name] for name in COSTS if name in run},
        measured={name: value for name, value in run.items() if name not in ("seed", *METRICS, *COSTS)},
    )


def trial_row(trial: Mapping[str, Any], argument_names: list[str] | None) -> Row:
    """One trial, from the summary of `lrnn record`. Arguments other than a task, model and range make its label."""
    if argument_names is None:
        argument_names = _leading_arguments(trial)
    arguments = {name: trial[name] for name in argument_names if name in trial}
    results = {name: value for name, value in trial.items() if name not in ("trial", "diverged", *arguments, *COSTS)}
    seed = arguments.pop("seed") if isinstance(arguments.get("seed"), int) else 0
    label = [
        f"{name}={value}"
        for name, value in arguments.items()
        if name not in ("task", "model", "eigenvalues") and not isinstance(value, dict)
    ]
    return Row(
        trial=trial["trial"],
        task=str(arguments.get("task", "")),
        model=str(arguments.get("model", "")),
        eigenvalues=str(arguments["eigenvalues"]) if "eigenvalues" in arguments else None,
        label=", ".join([trial["trial"], *label]),
        preset="",
        seed=seed,
        settings=arguments,
        status="diverged" if "diverged" in trial else "finished",
        cost={name: trial[name] for name in COSTS if name in trial and name not in arguments},
        measured=results,
    )


def _leading_arguments(trial: Mapping[str, Any]) -> list[str]:
    """Summaries of release 0.1.0 do not say which keys are arguments. Those come first, and end with one of a few."""
    names = [name for name in trial if name != "trial"]
    while names and names[-1] not in ("seed", "recipe", "steps", "stage_steps", "traces", "games"):
        names.pop()
    return names


def _is_number(value: Any) -> bool:
    """NaN is let through, since a run that overflowed may have scored it."""
    return isinstance(value, int | float) and not abs(value) > 1e300


def is_valid(row: Any) -> bool:
    """Whether a row from a file has everything that a table or a plot reads, and of the right kind."""
    try:
        kinds = _REQUIRED | {key: kind for key, kind in _OPTIONAL.items() if key in row}
        scores = [row[key][name] for key in ("metrics", "validation_metrics") if row.get(key) for name in _SCORES]
        if row.get("fit"):
            scores += [row["fit"][name] for name in ("length", *METRICS)]
        curves = [row["by_length"][name] for name in ("length", *_SCORES) if "by_length" in row]
        sizes = [*row.get("cost", {}).values(), row["settings"].get("max_length", 1)]
        return (
            all(isinstance(row[key], kind) for key, kind in kinds.items())
            and isinstance(row["eigenvalues"], str | None)
            and isinstance(row["settings"].get("layer", {}), dict)
            and all(isinstance(curve, list) and len(curve) == len(curves[0]) for curve in curves)
            and all(map(_is_number, itertools.chain(scores, sizes, [row.get("commonest", 0)], *curves)))
            and not any(map(math.isnan, sizes))
        )
    except (KeyError, TypeError, AttributeError):
        return False
