"""Summaries: the JSON files, small enough to commit, in which `lrnn sweep` and `lrnn record` list their results.

A sweep's summary holds its rows under `runs`. An experiment's holds `cells` or `trials`, which are read into rows.
"""

import dataclasses
import glob
import itertools
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from lrnn_core import storage
from lrnn_core.text import read_text

from .rows import Row, cell_row, is_valid, row, trial_row

FORMAT_VERSION = 1
MAX_BYTES = 200_000_000
RECORD_COMMAND = "lrnn record "


@dataclasses.dataclass(frozen=True)
class Summary:
    command: Literal["sweep", "record", "train"]
    name: str
    rows: list[Row]
    pending: int = 0
    """How many of a sweep's runs have no row yet."""
    config: str = ""
    """Which sweep of this name: the path of its file from the summary's folder, or the name of one of the book's."""
    outdated: list[Row] = dataclasses.field(default_factory=list)
    """In a shipped record, the runs that the sweep no longer asks for. No report shows them."""


def write(
    path: Path, name: str, rows: Sequence[Row], *, pending: int = 0, config: str = "", outdated: Sequence[Row] = ()
) -> None:
    """Write a sweep's summary."""
    summary: dict[str, Any] = {"format_version": FORMAT_VERSION, "sweep": name}
    if config:
        summary["config"] = config
    if pending:
        summary["pending"] = pending
    summary["runs"] = rows
    if outdated:
        summary["outdated"] = outdated
    write_json(path, summary)


def write_json(path: Path, summary: Mapping[str, Any]) -> None:
    """Write a summary of either kind, in one step."""
    storage.write_atomically(path, f"{_with_a_line_for_each_run(summary)}\n".encode())


def _with_a_line_for_each_run(summary: Mapping[str, Any]) -> str:
    """Compact JSON, but so laid out that a diff shows which runs changed."""

    def compact(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"))

    fields = []
    for key, value in summary.items():
        if key == "cells":
            text = "[" + ",".join(map(_with_a_line_for_each_run, value)) + "]"
        elif key in ("runs", "trials", "outdated"):
            text = "[\n" + ",\n".join(map(compact, value)) + "\n]"
        else:
            text = compact(value)
        fields.append(f"{compact(key)}:{text}")
    return "{" + ",".join(fields) + "}"


def path_for(folder: Path, name: str, is_mine: Callable[[Summary], bool]) -> Path:
    """Where a command may write its summary: over its own earlier one, or else to a name that is free.

    That is NAME.json, or NAME-2.json and so on. Hold the folder's lock from this call until the summary is written.
    """
    stem = "run-sweep" if f"{name}.json" == storage.RECORD else name  # or the folder would pass for a saved run
    first = folder / f"{stem}.json"
    for path in [first, *sorted(folder.glob(f"{glob.escape(stem)}-[0-9]*.json"))]:
        if is_summary(path) and is_mine(open_summary(path)):
            return path
    numbered = (folder / f"{stem}-{number}.json" for number in itertools.count(2))
    return next(path for path in itertools.chain([first], numbered) if not os.path.lexists(path))


def is_summary(path: Path) -> bool:
    """Whether a file claims to be one. It may still be damaged."""
    try:
        text = read_text(path, MAX_BYTES)
    except (ValueError, OSError):
        return False
    return ('"format_version"' in text and '"sweep"' in text) or ('"command"' in text and f'"{RECORD_COMMAND}' in text)


def open_summary(path: Path) -> Summary:
    text = read_text(path, MAX_BYTES)
    try:
        stored = json.loads(text)
        version = stored.get("format_version", FORMAT_VERSION)
        summary = None if version > FORMAT_VERSION else _parsed(stored)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(
            f"{path} is not a sweep's summary or an experiment's, or is damaged; "
            "move it away, and run the command that wrote it again"
        ) from None
    if summary is None:
        raise ValueError(f"{path} has format version {version}, newer than this release reads; upgrade lrnn")
    return summary


def _parsed(stored: dict[str, Any]) -> Summary:
    if "format_version" in stored:
        summary = Summary(
            command="sweep",
            name=str(stored.get("sweep", "")),
            rows=stored["runs"],
            pending=stored.get("pending", 0),
            config=str(stored.get("config", "")),
            outdated=stored.get("outdated", []),
        )
    else:
        _, name, *_ = stored["command"].split(RECORD_COMMAND)
        summary = Summary("record", name.split()[0], _experiment_rows(stored))
    if not all(map(is_valid, summary.rows + summary.outdated)) or type(summary.pending) is not int:
        raise ValueError("a row is damaged")
    return summary


def _experiment_rows(stored: dict[str, Any]) -> list[Row]:
    if "trials" in stored:
        arguments = stored.get("arguments", {})
        return [trial_row(trial, arguments.get(trial["trial"])) for trial in stored["trials"]]
    return [cell_row(cell, run, stored["preset"]) for cell in stored["cells"] for run in cell["runs"]]


def find(path: str | os.PathLike[str]) -> list[Summary]:
    """A summary or a saved run; or those in a folder: its summaries or, if it has none, its runs."""
    path = Path(path)
    if path.name == storage.RECORD and not path.is_dir():
        return [_saved_run(path.parent)]
    if (path / storage.RECORD).is_file():
        return [_saved_run(path)]
    if not path.is_dir():
        return [open_summary(path)]
    if files := sorted(filter(is_summary, path.glob("*.json")), key=lambda file: file.stem):
        return [open_summary(file) for file in files]
    if records := sorted(path.glob(f"*/{storage.RECORD}")):
        return [_saved_run(record.parent) for record in records]
    raise ValueError(f"{path} holds no runs; give the folder of `lrnn sweep`, `lrnn record` or `lrnn train`")


def _saved_run(folder: Path) -> Summary:
    record, _ = storage.read(folder)
    if not is_valid(saved := row(record)):
        raise ValueError(f"{folder} is not a run on a task, or its record is damaged; give a run of `lrnn train`")
    return Summary("train", folder.name, [saved])


def read(path: str | os.PathLike[str]) -> list[Row]:
    """The rows of all that `find` finds."""
    return [each for summary in find(path) for each in summary.rows]
