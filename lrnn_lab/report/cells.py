"""From runs to the cells of a table. Every choice among runs is made on validation words."""

import dataclasses
import json
import statistics
from collections import ChainMap
from typing import Any

from lrnn_lab.runs.summaries import Row

TOLERANCE = 0.05


def score(row: Row, name: str = "scaled_accuracy", part: str = "metrics") -> float:
    """A run that failed counts as guessing."""
    return row[part][name] if row["status"] == "finished" and row.get(part) else 0.0


def _validation(row: Row) -> float:
    return score(row, part="validation_metrics")


@dataclasses.dataclass(frozen=True)
class Cell:
    """The seeds of one task, model, range, label and preset, under the settings that validate best in the median."""

    runs: list[Row]
    chosen: dict[str, Any]
    """The settings in which these runs differ from the cell's others."""

    def __getitem__(self, key: str) -> Any:
        return self.runs[0][key]

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self["model"], self["eigenvalues"], self["label"]]))

    def best(self, name: str = "scaled_accuracy") -> float:
        """The test score of the seed that is best on validation words."""
        return score(self.best_run, name)

    @property
    def best_run(self) -> Row:
        return max(self.runs, key=lambda row: (row["status"] == "finished", _validation(row)))

    def median(self, name: str = "scaled_accuracy") -> float:
        return statistics.median(score(row, name) for row in self.runs)

    def fit(self) -> float | None:
        """The median accuracy at the longest training length, over the runs that recorded it."""
        found = [row["fit"]["accuracy"] for row in self.runs if row.get("fit")]
        return statistics.median(found) if found else None

    def cost(self, name: str) -> float | None:
        """The median over the runs that finished."""
        found = [row["cost"][name] for row in self.runs if name in row.get("cost", {})]
        return statistics.median(found) if found else None

    def agrees_with(self, other: "Cell") -> bool:
        """Whether this median lies within `TOLERANCE` of the range of the other's seeds."""
        scores = [score(row) for row in other.runs]
        return min(scores) - TOLERANCE <= self.median() <= max(scores) + TOLERANCE


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key != "layer"} | settings.get("layer", {})


def key(row: Row | Cell) -> tuple[Any, ...]:
    return tuple(row[name] for name in ("task", "model", "eigenvalues", "label", "preset"))


def cells(rows: list[Row]) -> list[Cell]:
    """Settings compete for a cell only if all have validation scores, on the same lengths. Otherwise each keeps one."""
    groups: dict[tuple[Any, ...], dict[str, dict[int, Row]]] = {}
    for row in rows:
        groups.setdefault(key(row), {}).setdefault(json.dumps(row["settings"], sort_keys=True), {})[row["seed"]] = row
    found = []
    for group in groups.values():
        variants = [[runs[seed] for seed in sorted(runs)] for runs in group.values()]
        flat = [_flat(runs[0]["settings"]) for runs in variants]
        varied = [name for name in ChainMap(*flat) if any(other.get(name) != flat[0].get(name) for other in flat)]
        options = [Cell(runs, {name: f.get(name) for name in varied}) for runs, f in zip(variants, flat, strict=True)]
        scored = all("validation_metrics" in row or row["status"] != "finished" for runs in variants for row in runs)
        if scored and not {"test_min_length", "test_max_length"} & {*varied}:
            options = [max(options, key=lambda cell: statistics.median(map(_validation, cell.runs)))]
        found += options
    return found
