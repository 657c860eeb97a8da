"""Run a sweep's jobs, here or on a Dask cluster."""

import concurrent.futures
import contextlib
import functools
import os
import queue
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from lrnn_core import storage
from lrnn_core.environment import pick_device
from lrnn_core.logs import summary_writer
from lrnn_core.names import choose
from lrnn_core.settings import setting_defaults
from lrnn_lab.runs.rows import Row

from . import worker
from .config import CONFIGS, Job, locate, read_config, shipped_configs
from .ledger import Ledger

Submit = Callable[..., Any]
"""Takes a job and further arguments of `worker.launch`, and gives a future of what that returns."""


def sweep(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    threads: int = 1,
    device: str = "auto",
    scheduler: str | None = None,
    only: dict[str, Any] | None = None,
    checkpoint_seconds: float = 30.0,
    tensorboard: bool = False,
    ship: bool = False,
    collect: bool = False,
    progress: bool = True,
) -> list[Row]:
    """Train what `out` does not hold yet, write the summary `out/NAME.json`, and return a row for each chosen run.

    Args:
        workers: Runs at once on this machine. The default is one on a GPU, and otherwise enough to fill the cores.
        threads: For each run.
        scheduler: The address of a Dask scheduler, whose workers must see `out` at the same path.
        only: Keep only the runs with these values, as in `{"model": "mamba", "seed": 0}`.
        tensorboard: Beside each run's `log.csv`, write the same curves for TensorBoard.
        ship: For one of the book's sweeps: skip the runs that its shipped record holds, and add the others to that
            record as they finish.
        collect: Train nothing, and only gather the runs that have finished.
    """
    if threads < 1 or (workers is not None and workers < 1):
        raise ValueError("workers and threads must be at least 1")
    if tensorboard:
        summary_writer()  # says now if it is missing
    file = locate(config)
    if ship and file.resolve().parent != CONFIGS.resolve():
        raise ValueError(f"only the book's own sweeps can be shipped: {', '.join(shipped_configs())}")
    device = device.strip().lower()
    trained_elsewhere = scheduler or (collect and device != "auto")
    if not trained_elsewhere:
        device = str(pick_device(device))
    jobs = read_config(file, device, threads)
    chosen = _filtered(jobs, only or {})
    folder = Path(out).absolute()
    storage.check_target(folder, overwrite=True)

    ledger = Ledger(file, jobs, folder, shipping=ship)
    distinct = list({job.folder: job for job in chosen}.values())  # one run may stand under two labels
    to_do = [job for job in distinct if not ledger.is_done(job)]
    if collect or not to_do:
        return ledger.rows(chosen)

    launch = functools.partial(
        worker.launch, out=str(folder), checkpoint_seconds=checkpoint_seconds, tensorboard=tensorboard
    )
    pool = _on_dask(launch, scheduler) if scheduler else _locally(launch, workers or _default_workers(device, threads))
    bar = tqdm(total=len(distinct), initial=len(distinct) - len(to_do), unit="run", disable=not progress, leave=False)
    try:
        with bar, pool as submit:
            for job, error in _as_they_end(to_do, submit, meanwhile=ledger.write_if_due):
                row = ledger.enter(job, error)
                if progress:
                    bar.write(f"{job}: {_in_brief(row)}")
                bar.update()
    finally:
        ledger.write()
    return ledger.rows(chosen)


def _in_brief(row: Row) -> str:
    if "validation_metrics" in row:
        return f"{row['status']}, validation {row['validation_metrics']['scaled_accuracy']:z.3f}"
    return f"{row['status']}, {row.get('error')}"


def _filtered(jobs: list[Job], only: dict[str, Any]) -> list[Job]:
    def text(value: Any) -> str:
        return "".join(str(value).split()).strip("[]").lower()

    def values(job: Job) -> dict[str, Any]:
        own = {key: getattr(job, key) for key in ("task", "model", "eigenvalues", "label", "seed")}
        general = setting_defaults() | {key: x for key, x in job.settings.items() if key != "layer"}
        return job.settings["layer"] | general | own

    for typed, wanted in only.items():
        key = choose("name for --only", typed, dict.fromkeys(key for job in jobs for key in values(job)))
        present = [values(job).get(key) for job in jobs]
        jobs = [job for job, value in zip(jobs, present, strict=True) if text(value) == text(wanted)]
        if not jobs:
            raise ValueError(f"no run has {key}={wanted}; choose from {', '.join(dict.fromkeys(map(str, present)))}")
    return jobs


def _as_they_end(jobs: list[Job], submit: Submit, meanwhile: Callable[[], None]) -> Iterator[tuple[Job, str]]:
    """Each job with what went wrong, if anything did. `meanwhile` is called after each, and every second.

    A job that another sweep is at work on goes to the back of the queue, so that the two share the work.
    """
    ended: queue.SimpleQueue[Job] = queue.SimpleQueue()
    futures = {}

    def start(job: Job, wait: bool) -> None:
        futures[job.folder] = submit(job, wait=wait)
        futures[job.folder].add_done_callback(lambda _: ended.put(job))

    for job in jobs:
        start(job, wait=False)
    while futures:
        meanwhile()
        try:
            job = ended.get(timeout=1)
        except queue.Empty:
            continue
        error = _error(futures.pop(job.folder))
        if error == worker.BUSY:
            start(job, wait=True)
        else:
            yield job, error


def _error(future: Any) -> str:
    try:
        return future.result()
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _default_workers(device: str, threads: int) -> int:
    if device != "cpu":
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores // threads)


@contextlib.contextmanager
def _locally(launch: Callable[..., str], workers: int) -> Iterator[Submit]:
    stop = threading.Event()
    pool = concurrent.futures.ThreadPoolExecutor(workers)
    try:
        yield functools.partial(pool.submit, launch, stop=stop)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        stop.set()
        pool.shutdown()


@contextlib.contextmanager
def _on_dask(launch: Callable[..., str], address: str) -> Iterator[Submit]:
    """If a worker dies, Dask gives its job to another, which goes on from the checkpoint."""
    try:
        import distributed
    except ImportError:
        raise ValueError('a scheduler needs Dask; install it with `pip install "dask[distributed]"`') from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}; start one with `dask scheduler`") from error
    with client:
        yield functools.partial(client.submit, launch, pure=False)
