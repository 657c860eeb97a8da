"""From runs to the cells of a table. Every choice among runs is made on validation words."""

import bisect
import dataclasses
import json
import statistics
from collections.abc import Mapping
from typing import Any, Literal

from lrnn_lab.runs.rows import Row

TOLERANCE = 0.05


def score(row: Row, name: str = "scaled_accuracy", part: Literal["metrics", "validation_metrics"] = "metrics") -> float:
    """A run that failed counts as guessing."""
    return row[part][name] if row["status"] == "finished" and row.get(part) else 0.0


def sequence_accuracy_at(row: Row, length: int) -> float:
    """Sequence accuracy never rises, so between two points of the curve the later one is a lower bound."""
    if "by_length" not in row:
        return 0.0
    curve = row["by_length"]
    return curve["sequence_accuracy"][bisect.bisect_left(curve["length"], length)]


def _at_training_length(row: Row, name: str) -> float | None:
    if row.get("fit"):
        return row["fit"][name]
    # Runs of release 0.1.0 have only their curves, whose other scores are means over bands of lengths.
    longest = row["settings"].get("max_length")
    if name == "sequence_accuracy" and longest in row.get("by_length", {}).get("length", []):
        return sequence_accuracy_at(row, longest)
    return None


def _validation(row: Row) -> float:
    return score(row, part="validation_metrics")


@dataclasses.dataclass(frozen=True)
class Cell:
    """The seeds of one task, model, range, label and preset, under the settings that validate best in the median."""

    runs: list[Row]
    chosen: dict[str, Any]
    """The settings in which these runs differ from the cell's others."""

    def __getitem__(self, key: str) -> Any:
        """A value of the first run, such as "task" or "settings"."""
        first: Mapping[str, Any] = self.runs[0]
        return first[key]

    @property
    def is_trial(self) -> bool:
        """A trial has what it `measured`, and no accuracies."""
        return "trial" in self.runs[0]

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

    def fit(self, name: str = "accuracy") -> float | None:
        """The median score at the longest training length, over the runs that recorded it."""
        scores = [found for row in self.runs if (found := _at_training_length(row, name)) is not None]
        return statistics.median(scores) if scores else None

    def median_at(self, length: int) -> float:
        """The median sequence accuracy at one of the lengths of the recorded curves."""
        return statistics.median(sequence_accuracy_at(row, length) for row in self.runs)

    def cost(self, name: str) -> float | None:
        """The median over the runs that finished."""
        costs = [row["cost"][name] for row in self.runs if name in row.get("cost", {})]
        return statistics.median(costs) if costs else None

    def measured(self) -> dict[str, float]:
        """The median of each single number that a recorded experiment measured, over the runs that have it."""
        values: dict[str, list[float]] = {}
        for row in self.runs:
            for name, value in _numbers(row.get("measured", {})).items():
                values.setdefault(name, []).append(value)
        return {name: statistics.median(numbers) for name, numbers in values.items()}

    def agrees_with(self, other: "Cell") -> bool:
        """Whether this median lies within `TOLERANCE` of the range of the other's seeds."""
        scores = [score(row) for row in other.runs]
        return min(scores) - TOLERANCE <= self.median() <= max(scores) + TOLERANCE


def _numbers(results: dict[str, Any]) -> dict[str, float]:
    """Those at the top or, if there are none, those one level down, under names such as "test.rmse"."""

    def among(values: dict[str, Any], prefix: str = "") -> dict[str, float]:
        return {prefix + name: x for name, x in values.items() if isinstance(x, int | float) and abs(x) < 1e300}

    if numbers := among(results):
        return numbers
    for name, table in results.items():
        if isinstance(table, dict):
            numbers |= among(table, f"{name}.")
    return numbers


def key(row: Row | Cell) -> tuple[Any, ...]:
    return row["task"], row["model"], row["eigenvalues"], row["label"], row["preset"]


def cells(rows: list[Row]) -> list[Cell]:
    """A cell for each task, model, range, label and preset; or several, if its settings cannot be ranked."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return [cell for group in groups.values() for cell in _best_or_all(_variants(group))]


def _variants(rows: list[Row]) -> list[Cell]:
    """A cell for each set of settings. Of two rows with the same settings and seed, the later counts."""
    by_settings: dict[str, dict[int, Row]] = {}
    for row in rows:
        by_settings.setdefault(json.dumps(row["settings"], sort_keys=True), {})[row["seed"]] = row
    variants = [[by_seed[seed] for seed in sorted(by_seed)] for by_seed in by_settings.values()]
    return list(map(Cell, variants, differences([runs[0] for runs in variants])))


def differences(rows: list[Row]) -> list[dict[str, Any]]:
    """For each run, its values of the settings and layer options in which the runs differ."""
    settings = [_flat(row["settings"]) for row in rows]
    names = dict.fromkeys(name for each in reversed(settings) for name in each)
    varied = [name for name in names if any(each.get(name) != settings[0].get(name) for each in settings)]
    return [{name: each.get(name) for name in varied} for each in settings]


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != "layer"} | settings.get("layer", {})


def _best_or_all(variants: list[Cell]) -> list[Cell]:
    """Settings compete only if all have validation scores, on the same lengths."""
    finished = [row for cell in variants for row in cell.runs if row["status"] == "finished"]
    same_test = not {"test_min_length", "test_max_length"} & variants[0].chosen.keys()
    if same_test and all("validation_metrics" in row for row in finished):
        return [max(variants, key=lambda cell: statistics.median(map(_validation, cell.runs)))]
    return variants
