"""A sweep's bookkeeping: which jobs have a result, and the summary that lists them."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lrnn_lab.runs import once, summaries
from lrnn_lab.runs.rows import Row, row
from lrnn_lab.runs.summaries import Summary

from . import ship
from .config import CONFIGS, Job

# Writing the summary takes time in proportion to its runs, so doing it after each run would be quadratic. With a pause
# that grows in the same proportion, it stays a small, fixed share of the sweep's time.
_PAUSE_FOR_EACH_RUN = 0.01  # seconds


class Ledger:
    """Opening it looks for earlier results in `out`, and writes the summary.

    Args:
        config: The sweep's file.
        shipping: Take the runs in the shipped record as done if they have the same digests, and add new ones to it.
    """

    def __init__(self, config: Path, jobs: list[Job], out: Path, *, shipping: bool = False) -> None:
        self.name = config.stem
        self.config = _as_seen_from(out, config)
        self.jobs = jobs
        self.out = out
        self.shipping = shipping
        self._results: dict[str, Row] = {}  # by folder, which jobs that differ only in their label share

        with once.locked(out):
            self.path = summaries.path_for(out, self.name, self._is_my_summary)
            self._rename_released_folders()
            self._look_for_results()
            if shipping:
                shipped = {each.get("folder", ""): each for each in ship.stored_rows(self.name)}
                self._results = shipped | self._results
            self._write()

    def _is_my_summary(self, summary: Summary) -> bool:
        if (summary.command, summary.name) != ("sweep", self.name):
            return False
        if summary.config == self.config:
            return True
        if summary.config and (summary.config == self.name or (self.out / summary.config).exists()):
            return False
        # Its file has moved, or release 0.1.0 wrote it and did not name the file. Take it over if no row gets lost.
        return set(map(ship.identity, summary.rows)) <= set(map(ship.identity, self.jobs))

    def _rename_released_folders(self) -> None:
        """Release 0.1.0 had other digests for some code. The runs that it began count as made by today's."""
        for job in self.jobs:
            if job.released_sources != job.sources:
                released = self.out / job.released_folder
                if released.is_dir() and not (self.out / job.folder).exists():
                    released.rename(self.out / job.folder)

    def _look_for_results(self) -> None:
        """Other processes may be at work on the same sweep."""
        present = set(os.listdir(self.out))
        for job in self.jobs:
            if job.folder in present and not self.is_done(job) and (outcome := once.outcome(self.out / job.folder)):
                self._results[job.folder] = _row(job, {**outcome.result, "status": outcome.status})

    def is_done(self, job: Job) -> bool:
        return job.folder in self._results and self._results[job.folder]["status"] != "failed"

    def enter(self, job: Job, error: str) -> Row:
        """Note that a job's process has ended, with this error if it had one."""
        if outcome := once.outcome(self.out / job.folder):
            result = {**outcome.result, "status": outcome.status}
        else:
            result = {"status": "failed", "error": error or f"no run appeared in {self.out}; can the workers see it?"}
        self._results[job.folder] = _row(job, result)
        self._has_news = True
        return self._results[job.folder]

    def rows(self, jobs: list[Job]) -> list[Row]:
        """For those of these jobs that have ended."""
        return [_row(job, self._results[job.folder]) for job in jobs if job.folder in self._results]

    def write_if_due(self) -> None:
        if self._has_news and time.monotonic() - self._written_at >= _PAUSE_FOR_EACH_RUN * len(self.jobs):
            self.write()

    def write(self) -> None:
        with once.locked(self.out):
            self._look_for_results()
            self._write()

    def _write(self) -> None:
        rows = self.rows(self.jobs)
        summaries.write(self.path, self.name, rows, pending=len(self.jobs) - len(rows), config=self.config)
        if self.shipping:
            ship.add_to_record(self.name, self.jobs, rows)
        self._has_news = False
        self._written_at = time.monotonic()


def _as_seen_from(out: Path, config: Path) -> str:
    """A name for the sweep's file that survives a move of the whole project, and a new installation of the book's."""
    config = config.resolve()
    if config.parent == CONFIGS.resolve():
        return config.stem
    if config.drive != out.resolve().drive:  # on Windows, where no relative path leads to another drive
        return config.as_posix()
    return Path(os.path.relpath(config, out.resolve())).as_posix()


def _row(job: Job, result: Mapping[str, Any]) -> Row:
    about = {key: getattr(job, key) for key in ("task", "model", "seed", "preset", "label", "settings", "folder")}
    if job.sources:
        about["sources"] = job.sources
    return row({**result, **about})
