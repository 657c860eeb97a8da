"""Run a job once and keep its result. Sweeps, recorded experiments and trials all come through here.

A job has a folder of its own, whose name holds a `digest` of all that decides the result. Whoever works on the job
holds the folder's lock. The result appears in one step: a saved run, or `result.json`, or `failed.json`.
"""

import contextlib
import dataclasses
import hashlib
import json
import shutil
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import filelock

import lrnn_core
from lrnn_core import Run, storage

RESULT = "result.json"
FAILED = "failed.json"
_CHECKPOINT = "checkpoint"
_UNTESTED = "untested"

Compute = Callable[[Path], Run | dict[str, Any]]
"""From a job's folder to its result: a trained run, or plain JSON values."""


class Busy(Exception):
    """Another process holds the lock."""


@dataclasses.dataclass(frozen=True)
class Outcome:
    """How a job ended for good. Divergence is such an end, because the same job would diverge again; a crash is not."""

    status: Literal["finished", "diverged"]
    result: Mapping[str, Any]
    """A run's record, a function's result or, after divergence, the `error`."""


def digest(*decisive: Any) -> str:
    """Of plain JSON values. Stored folders are found by it, so the formula must stay as it is."""
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()


@contextlib.contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Be the only process that writes to this folder. The system releases the lock if its holder dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lrnn.lock")
    try:
        lock.acquire(blocking=wait)
    except filelock.Timeout:
        raise Busy(folder) from None
    try:
        yield
    finally:
        lock.release()


def outcome(folder: Path) -> Outcome | None:
    """None if there is work to do: the job has not begun, or was stopped, or crashed, or its result is damaged."""
    with contextlib.suppress(OSError, ValueError):
        record, _ = storage.read(folder)
        return Outcome("finished", record)
    if (result := _json_object(folder / RESULT)) is not None:
        return Outcome("finished", result)
    failure = _json_object(folder / FAILED) or {}
    if failure.get("status") == "diverged":
        return Outcome("diverged", {"error": str(failure.get("error"))})
    return None


def _json_object(path: Path) -> dict[str, Any] | None:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return value if isinstance(value, dict) else None


def run_once(folder: Path, compute: Compute, *, wait: bool = True) -> Outcome:
    """The folder's outcome, computed now if it has none. An error is noted in `failed.json`, and raised.

    Raises:
        Busy: Another process is at work on the job, and `wait` is false.
    """
    with locked(folder, wait=wait):
        if stored := outcome(folder):
            return stored
        try:
            _store(folder, compute(folder))
        except lrnn_core.Diverged as error:
            _note_failure(folder, "diverged", error)
        except Exception as error:
            _note_failure(folder, "failed", error)
            raise
        if stored := outcome(folder):  # read back, so that the first caller gets just what later ones will
            return stored
    raise OSError(f"the result in {folder} cannot be read back; check the disk")


def run_each(jobs: Mapping[Path, Compute]) -> Iterator[tuple[Path, Outcome]]:
    """Processes that are given the same jobs share them: each passes over the busy ones, and waits for those last."""
    busy = []
    for folder, compute in jobs.items():
        try:
            yield folder, run_once(folder, compute, wait=False)
        except Busy:
            busy.append(folder)
    for folder in busy:
        yield folder, run_once(folder, jobs[folder])


def _store(folder: Path, result: Run | dict[str, Any]) -> None:
    if isinstance(result, Run):
        result.save(folder, overwrite=True)
    else:
        storage.write_atomically(folder / RESULT, json.dumps(result).encode())
    (folder / FAILED).unlink(missing_ok=True)
    for leftover in (_CHECKPOINT, _UNTESTED):
        shutil.rmtree(folder / leftover, ignore_errors=True)


def _note_failure(folder: Path, status: str, error: Exception) -> None:
    failure = {"status": status, "error": str(error), "traceback": traceback.format_exc()}
    storage.write_atomically(folder / FAILED, json.dumps(failure, indent=1).encode())


def train_in(folder: Path, *arguments: Any, **options: Any) -> Run:
    """`lrnn_core.train` for a job. It goes on from the folder's checkpoint, and returns only a run that finished."""
    checkpoint = folder / _CHECKPOINT
    try:
        storage.read(checkpoint)
    except (OSError, ValueError):  # absent or damaged: start again
        shutil.rmtree(checkpoint, ignore_errors=True)
    run = lrnn_core.train(*arguments, checkpoint=checkpoint, on_interrupt="raise", **options)
    if "test_error" in run.record:
        run.save(folder / _UNTESTED, overwrite=True)
        raise RuntimeError(f"the test failed ({run.record['test_error']}); the model is in {folder / _UNTESTED}")
    return run
