"""One job, in a process of its own: a crash takes nothing else with it, and no two jobs share a random generator.

A job's folder holds `checkpoint/` while it trains, then the saved run, or `failed.json`. Its `log.csv` grows
as it goes. A model whose test failed is kept in `untested/`.
"""

import contextlib
import dataclasses
import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import torch

from lrnn_core import Run
from lrnn_lab.runs import once

from .config import Job
from .digests import source, source_names
from .imports import find_functions, find_model, find_task

BUSY = "another process is at work on it"
_BUSY_STATUS = 75  # EX_TEMPFAIL
_VALIDATION_WORDS = 2048
_GRACE_SECONDS = 10  # for a job that is stopped to write its checkpoint
# Left alone, glibc gives memory back to the system after each step and faults it in again during the next.
_ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "1000000000", "MALLOC_MMAP_THRESHOLD_": "33000000"}


def launch(
    job: Job,
    out: str,
    checkpoint_seconds: float,
    stop: threading.Event | None = None,
    *,
    tensorboard: bool = False,
    wait: bool = True,
) -> str:
    """Do a job in a new process, and return what went wrong, if anything did. Without `wait`, that may be `BUSY`."""
    if once.outcome(Path(out, job.folder)):  # another sweep has done it meanwhile
        return ""
    request = {
        "job": dataclasses.asdict(job),
        "out": out,
        "checkpoint_seconds": checkpoint_seconds,
        "tensorboard": tensorboard,
        "wait": wait,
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
        _wait_or_stop(process, stop or threading.Event())
        size = log.seek(0, os.SEEK_END)
        log.seek(max(0, size - 2000))
        last_lines = log.read().decode(errors="replace").strip().splitlines()
    if process.returncode == 0:
        return ""
    if process.returncode == _BUSY_STATUS and not wait:
        return BUSY
    if process.returncode == 1 and last_lines:
        return last_lines[-1]
    return f"its process ended with status {process.returncode}"


def _wait_or_stop(process: subprocess.Popen[bytes], stop: threading.Event) -> None:
    while process.poll() is None:
        if stop.wait(0.05):
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            process.kill()


def _train(job: Job, folder: Path, *, checkpoint_seconds: float, tensorboard: bool) -> Run:
    """The sweep took the job's digest when it began, so a result of anything that has changed since is refused."""
    torch.set_num_threads(job.threads)
    for name in source_names(job.task, job.model, job.options):
        if not set(source(name, job.paths).digests) <= set(job.sources):
            raise ValueError(f"{name} changed while the sweep ran; run the sweep again")
    run = once.train_in(
        folder,
        find_task(job.task, job.paths),
        find_model(job.model, job.paths),
        preset=job.preset,
        seed=job.seed,
        device=job.device,
        start_from=job.start_from or None,
        log_file=folder / "log.csv",
        tensorboard=folder / "tensorboard" if tensorboard else None,
        checkpoint_seconds=checkpoint_seconds,
        **find_functions(job.options, job.paths),
    )
    if run.record["settings"] != job.settings:
        raise ValueError("the preset changed while the sweep ran, or this machine has another version of lrnn")
    if job.start_from and run.record["parent"]["weights"] not in job.sources:
        raise ValueError(f"the run in {job.start_from} changed while the sweep ran")
    words = min(job.settings["test_words"], _VALIDATION_WORDS)
    _, run.record["validation_metrics"] = run.evaluate_on_test_lengths(words, "validation")
    return run


def _end_with_parent() -> None:
    """The pipe closes when the sweep's process ends, however it ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(2)


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    if os.name != "nt":  # there a blocked read of standard input stalls the loading of libraries
        threading.Thread(target=_end_with_parent, daemon=True).start()
    job = Job(**request["job"])
    train = functools.partial(
        _train, job, checkpoint_seconds=request["checkpoint_seconds"], tensorboard=request["tensorboard"]
    )
    try:
        once.run_once(Path(request["out"], job.folder), train, wait=request["wait"])
    except once.Busy:
        sys.exit(_BUSY_STATUS)
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
