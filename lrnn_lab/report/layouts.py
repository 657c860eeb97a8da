"""Two tables for a paper, besides the one with a row for each cell: models by tasks, and a row for each run."""

import statistics
from typing import Any, NamedTuple

from .cells import Cell, differences, score

SCORES = {"scaled": "scaled_accuracy", "raw": "accuracy", "sequence": "sequence_accuracy"}


class Spread(NamedTuple):
    """Over seeds. One seed has no standard deviation."""

    mean: float
    deviation: float | None


def spread(cell: Cell, name: str) -> Spread:
    scores = [score(row, name) for row in cell.runs]
    return Spread(statistics.mean(scores), statistics.stdev(scores) if len(scores) > 1 else None)


def models_by_tasks(cells: list[Cell], name: str) -> list[list[Any]]:
    """A header, and a row for each model. Its last column is the mean over the tasks, if it has them all."""
    cells = [cell for cell in cells if not cell.is_trial]
    if not cells:
        raise ValueError("trials have no accuracies to set out by task; use --table cells")
    tasks = list(dict.fromkeys(cell["task"] for cell in cells))
    presets = {cell["preset"] for cell in cells}
    models: dict[str, dict[str, Spread]] = {}
    for cell in cells:
        title = f"{cell.name} ({cell['preset']})" if len(presets) > 1 else cell.name
        if cell["task"] in models.setdefault(title, {}):
            raise ValueError(
                f"{title} has several sets of settings on {cell['task']}, and this table has room for one; "
                "give each a label in the sweep, or use --table cells"
            )
        models[title][cell["task"]] = spread(cell, name)

    rows: list[list[Any]] = [["model", *tasks, "mean"]]
    for title, found in models.items():
        mean = statistics.mean(each.mean for each in found.values()) if len(found) == len(tasks) else None
        rows.append([title, *map(found.get, tasks), mean])
    return rows


def each_run(rows: list[Any]) -> list[list[Any]]:
    """A header, and every run, whether or not its settings validate best. Settings in which runs differ get columns."""
    settings = differences(rows)
    varied = [name for name in settings[0] if name != "eigenvalues"]
    about = ["task", "model", "eigenvalues", "label", "preset", "seed", "status"]
    measured = {
        **{name: ("metrics", name) for name in SCORES.values()},
        "validation_scaled_accuracy": ("validation_metrics", "scaled_accuracy"),
        "accuracy_at_training_length": ("fit", "accuracy"),
        "weights": ("cost", "parameters"),
        "seconds": ("cost", "seconds"),
    }
    table: list[list[Any]] = [[*about, *measured, *varied]]
    for row, own in zip(rows, settings, strict=True):
        values = [(row.get(part) or {}).get(name) for part, name in measured.values()]
        table.append(
            [*map(row.get, about), *values, *(None if own[name] is None else str(own[name]) for name in varied)]
        )
    return table
