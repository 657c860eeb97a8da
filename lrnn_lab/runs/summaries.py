"""A sweep's summary: one JSON file with a row for each run, small enough to commit."""

import itertools
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lrnn_core import storage
from lrnn_core.text import read_text

FORMAT_VERSION, MAX_BYTES = 1, 200_000_000
Row = dict[str, Any]
_REQUIRED = {"task": str, "model": str, "seed": int, "preset": str, "label": str, "settings": dict, "status": str}
_OPTIONAL = {
    "folder": str, "error": str, "metrics": dict, "validation_metrics": dict, "commonest": (int, float),
    "by_length": dict, "validation": dict, "cost": dict, "hardware": dict, "versions": dict, "fit": dict,
    "stopped_early": str,
}  # fmt: skip
_SCORES = ("scaled_accuracy", "sequence_accuracy")


def row(record: Mapping[str, Any]) -> Row:
    """What a report needs from a run's record."""
    kept = {key: record[key] for key in (*_REQUIRED, *_OPTIONAL) if key in record}
    return {"label": "", "eigenvalues": record["settings"]["layer"].get("eigenvalues")} | kept


def write(path: Path, name: str, rows: list[Row]) -> None:
    lines = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    text = f'{{"format_version":{FORMAT_VERSION},"sweep":{json.dumps(name)},"runs":[\n{lines}\n]}}\n'
    storage.write_atomically(path, text.encode())


def read(path: str | os.PathLike[str]) -> list[Row]:
    """The rows of a summary, of a saved run, or of a folder: its summaries or, if it has none, its runs."""
    path = Path(path)
    if path.name == storage.RECORD or (path / storage.RECORD).is_file():
        if not _is_whole(found := row(storage.read(path if path.is_dir() else path.parent)[0])):
            raise ValueError(f"{path} is not a run on a task, or its record is damaged; give a run of `lrnn train`")
        return [found]
    if path.is_dir():
        inside = [file for file in sorted(path.glob("*.json")) if _is_summary(file)]
        if not (inside := inside or sorted(path.glob(f"*/{storage.RECORD}"))):
            raise ValueError(f"{path} holds no runs; give the --out folder of `lrnn sweep` or `lrnn train`")
        return [found for file in inside for found in read(file)]
    text = read_text(path, MAX_BYTES)
    try:
        summary = json.loads(text)
        version, rows = summary["format_version"], summary["runs"]
        newer = version > FORMAT_VERSION
        whole = newer or all(map(_is_whole, rows))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        whole = False
    if not whole:
        raise ValueError(f"{path} is not a sweep's summary, or is damaged; move it away and run the sweep again")
    if newer:
        raise ValueError(f"{path} has format version {version}, newer than this release reads; upgrade lrnn")
    return rows


def _is_summary(path: Path) -> bool:
    try:
        return '"format_version"' in (text := read_text(path, MAX_BYTES)) and '"sweep"' in text
    except ValueError:
        return False


def _is_number(value: Any) -> bool:
    """NaN is let through, since a run that overflowed may have scored it."""
    return isinstance(value, int | float) and not abs(value) > 1e300


def _is_whole(row: Row) -> bool:
    """Whether everything that a table or a plot reads is there, and of the right kind."""
    kinds = _REQUIRED | {key: kind for key, kind in _OPTIONAL.items() if key in row}
    try:
        scores = [row[key][name] for key in ("metrics", "validation_metrics") if row.get(key) for name in _SCORES]
        scores += [row["fit"]["accuracy"]] if row.get("fit") else []
        curves = [row["by_length"][name] for name in ("length", *_SCORES) if "by_length" in row]
        sizes = [*row.get("cost", {}).values(), row["settings"].get("max_length", 1)]
        return (
            all(isinstance(row[key], kind) for key, kind in kinds.items())  # type: ignore[arg-type]
            and isinstance(row["eigenvalues"], str | None)
            and isinstance(row["settings"].get("layer", {}), dict)
            and all(isinstance(curve, list) and len(curve) == len(curves[0]) for curve in curves)
            and all(map(_is_number, itertools.chain(scores, sizes, [row.get("commonest", 0)], *curves)))
            and not any(map(math.isnan, sizes))
        )
    except (KeyError, TypeError, AttributeError):
        return False
