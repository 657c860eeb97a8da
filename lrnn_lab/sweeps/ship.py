"""The shipped record of one of the book's sweeps. It grows as runs finish, on whichever machine."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from lrnn_lab.runs import once, summaries
from lrnn_lab.runs.rows import Row
from lrnn_lab.runs.summaries import Summary

from .config import CONFIGS, Job, read_config

FOLDER = Path(__file__).parents[1] / "records" / "sweeps"


def shipped_jobs(name: str) -> list[Job]:
    return read_config(CONFIGS / f"{name}.toml", "cpu")


def shipped_record(name: str) -> Summary:
    """The record as the sweep's file stands today: what it no longer asks for is outdated, and what it adds pending."""
    return _sorted_out(name, shipped_jobs(name), stored_rows(name))


def stored_rows(name: str) -> list[Row]:
    """All that the record holds, current or not."""
    path = FOLDER / f"{name}.json"
    if not path.exists():
        return []
    stored = summaries.open_summary(path)
    return stored.outdated + stored.rows


def add_to_record(name: str, jobs: list[Job], rows: list[Row]) -> None:
    """Merge these rows in. Each replaces only an earlier row of the same job; a run that crashed stays pending."""
    with once.locked(FOLDER):
        record = _sorted_out(name, jobs, stored_rows(name) + [row for row in rows if row["status"] != "failed"])
        summaries.write(FOLDER / f"{name}.json", name, record.rows, pending=record.pending, outdated=record.outdated)


def identity(run: Row | Job) -> tuple[Any, ...]:
    """What a run is asked to do, wherever it does that and under whatever label."""
    if isinstance(run, Job):
        return run.task, run.model, run.seed, json.dumps(run.settings, sort_keys=True)
    return run["task"], run["model"], run["seed"], json.dumps(run["settings"], sort_keys=True)


def _has_the_code_of(job: Job, row: Row) -> bool:
    if row.get("sources", []) == job.sources:
        return True
    # The rows of release 0.1.0 name no sources. They were trained on one thread of a CPU, so their digests tell.
    return row.get("folder") == dataclasses.replace(job, device="cpu", threads=1).folder


def _sorted_out(name: str, jobs: list[Job], rows: list[Row]) -> Summary:
    """A row for each job that has one, in the jobs' order. Of several rows for one job, the last counts."""
    jobs_by_identity: dict[tuple[Any, ...], list[int]] = {}
    for index, job in enumerate(jobs):
        jobs_by_identity.setdefault(identity(job), []).append(index)

    current: dict[int, Row] = {}
    outdated = []
    for row in rows:
        indices = [index for index in jobs_by_identity.get(identity(row), []) if _has_the_code_of(jobs[index], row)]
        for index in indices:
            current[index] = {**row, "label": jobs[index].label, "preset": jobs[index].preset}
        if not indices:
            outdated.append(row)
    in_order = [current[index] for index in sorted(current)]
    return Summary("sweep", name, in_order, pending=len(jobs) - len(in_order), outdated=outdated)
