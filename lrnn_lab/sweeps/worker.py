"""One job, in a process of its own: a crash takes nothing else with it, and no two jobs share a random generator.

A job's folder holds `checkpoint/` while it trains, then the saved run, or `failed.json`. Its `log.csv` grows
as it goes. A model whose test failed is kept in `untested/`.
"""

import contextlib
import dataclasses
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path
from typing import Any

import filelock
import torch

import lrnn_core
from lrnn_core import storage

from .config import Job
from .imports import find_functions, find_model, find_task

FAILED = "failed.json"
_VALIDATION_WORDS = 2048
_GRACE_SECONDS = 10  # for a job that is stopped to write its checkpoint
# Left alone, glibc gives memory back to the system after each step and faults it in again during the next.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "1000000000", "MALLOC_MMAP_THRESHOLD_": "33000000"}


def outcome(folder: Path) -> dict[str, Any] | None:
    """The record of a run that finished or diverged; None if there is work to do, as there is after a crash."""
    try:
        return dict(storage.read(folder)[0])
    except (OSError, ValueError):
        pass
    try:
        failure = json.loads((folder / FAILED).read_bytes())
        return failure if failure["status"] == "diverged" else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def launch(
    job: Job, out: str, checkpoint_seconds: float, stop: threading.Event | None = None, *, tensorboard: bool = False
) -> str:
    """Do a job in a new process, and return what went wrong, if anything did."""
    request = {
        "job": dataclasses.asdict(job),
        "out": out,
        "checkpoint_seconds": checkpoint_seconds,
        "tensorboard": tensorboard,
    }
    environment = _ALLOCATOR | os.environ | {"OMP_NUM_THREADS": str(job.threads), "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, "-c", f"from {__name__} import main; main()"]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment) as process,
    ):
        assert process.stdin
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        stop = stop or threading.Event()
        while process.poll() is None:
            if stop.wait(0.05):
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_GRACE_SECONDS)
                process.kill()
        log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
        lines = log.read().decode(errors="replace").strip().splitlines()
    if process.returncode == 0:
        return ""
    return lines[-1] if process.returncode == 1 and lines else f"its process ended with status {process.returncode}"


def _train(job: Job, folder: Path, checkpoint_seconds: float, tensorboard: bool) -> None:
    torch.set_num_threads(job.threads)
    checkpoint = folder / "checkpoint"
    try:
        storage.read(checkpoint)
    except (OSError, ValueError):  # absent or damaged: start again
        shutil.rmtree(checkpoint, ignore_errors=True)
    run = lrnn_core.train(
        find_task(job.task, job.paths), find_model(job.model, job.paths), preset=job.preset, seed=job.seed,
        device=job.device, start_from=job.start_from or None, log_file=folder / "log.csv",
        tensorboard=folder / "tensorboard" if tensorboard else None, checkpoint=checkpoint,
        checkpoint_seconds=checkpoint_seconds, **find_functions(job.options, job.paths),
    )  # fmt: skip
    if "test_error" in run.record:
        run.save(folder / "untested", overwrite=True)
        raise RuntimeError(f"the test failed ({run.record['test_error']}); the model is in {folder / 'untested'}")
    if run.record["status"] != "finished" or not run.metrics:
        raise KeyboardInterrupt
    if run.record["settings"] != job.settings:
        raise ValueError("the preset changed while the sweep ran, or this machine has another version of lrnn")
    if job.start_from and run.record["parent"]["weights"] not in job.sources:
        raise ValueError(f"the run in {job.start_from} changed while the sweep ran")
    words = min(job.settings["test_words"], _VALIDATION_WORDS)
    _, run.record["validation_metrics"] = run.evaluate_on_test_lengths(words, "validation")
    run.save(folder, overwrite=True)
    (folder / FAILED).unlink(missing_ok=True)
    for leftover in (checkpoint, folder / "untested"):
        shutil.rmtree(leftover, ignore_errors=True)


def _end_with_parent() -> None:
    """The pipe closes when the sweep's process ends, however it ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(2)


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    if os.name != "nt":  # there a blocked read of standard input stalls the loading of libraries
        threading.Thread(target=_end_with_parent, daemon=True).start()
    job = Job(**request["job"])
    folder = Path(request["out"], job.folder)
    folder.mkdir(exist_ok=True)
    with filelock.FileLock(folder / ".lock"):  # the system releases it if the holder dies
        if outcome(folder):
            return
        try:
            _train(job, folder, request["checkpoint_seconds"], request["tensorboard"])
        except Exception as error:
            status = "diverged" if isinstance(error, lrnn_core.Diverged) else "failed"
            failure = {"status": status, "error": str(error), "traceback": traceback.format_exc()}
            storage.write_atomically(folder / FAILED, json.dumps(failure, indent=1).encode())
            sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
