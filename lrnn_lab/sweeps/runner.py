"""Run a sweep's jobs, here or on a Dask cluster, and keep its summary up to date."""

import concurrent.futures
import contextlib
import functools
import os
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
from lrnn_lab.runs import summaries as records

from . import worker
from .config import Job, locate, read_config

Finished = Iterator[tuple[Job, str]]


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
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Train what `out` does not hold yet, write the summary `out/NAME.json`, and return a row for each chosen run.

    Args:
        workers: Runs at once on this machine. The default is one on a GPU, and otherwise enough to fill the cores.
        threads: For each run.
        scheduler: The address of a Dask scheduler, whose workers must see `out` at the same path.
        only: Keep only the runs with these values, as in `{"model": "mamba", "seed": 0}`.
        tensorboard: Beside each run's `log.csv`, write the same curves for TensorBoard.
    """
    if threads < 1 or (workers is not None and workers < 1):
        raise ValueError("workers and threads must be at least 1")
    if tensorboard:
        summary_writer()  # says now if it is missing
    device = device.strip().lower() if scheduler else str(pick_device(device))
    jobs, folder, name = read_config(config, device, threads), Path(out).absolute(), locate(config).stem
    chosen = _filtered(jobs, only or {})
    storage.check_target(folder, overwrite=True)
    folder.mkdir(parents=True, exist_ok=True)
    summary = folder / (f"{name}.json" if name != "run" else "run-sweep.json")
    if summary.exists():
        records.read(summary)  # refuse to replace anything but a summary
    outcomes = {job.folder: found for job in jobs if (found := worker.outcome(folder / job.folder))}
    to_do = list({job.folder: job for job in chosen if job.folder not in outcomes}.values())

    def rows(among: list[Job]) -> list[dict[str, Any]]:
        return [_row(job, outcomes[job.folder]) for job in among if job.folder in outcomes]

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = workers or (max(1, cores // threads) if device == "cpu" else 1)
    total = len({job.folder for job in chosen})
    launch = functools.partial(
        worker.launch, out=str(folder), checkpoint_seconds=checkpoint_seconds, tensorboard=tensorboard
    )
    finished = _on_dask(to_do, launch, scheduler) if scheduler else _locally(to_do, launch, workers)
    with (
        contextlib.closing(finished),  # type: ignore[type-var]
        tqdm(total=total, initial=total - len(to_do), unit="run", disable=not progress, leave=False) as bar,
    ):
        for job, error in finished:
            missing: Any = {
                "status": "failed",
                "error": error or f"no run appeared in {folder}; can the workers see it?",
            }
            found = outcomes[job.folder] = worker.outcome(folder / job.folder) or missing
            records.write(summary, name, rows(jobs))
            if progress:
                result = found.get("error") or f"validation {found['validation_metrics']['scaled_accuracy']:z.3f}"
                bar.write(f"{job}: {found['status']}, {result}")
            bar.update()
    outcomes |= {job.folder: found for job in jobs if (found := worker.outcome(folder / job.folder))}
    records.write(summary, name, rows(jobs))
    return rows(chosen)


def _row(job: Job, record: dict[str, Any]) -> dict[str, Any]:
    about = {key: getattr(job, key) for key in ("task", "model", "seed", "preset", "label", "settings", "folder")}
    return records.row(record | about)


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
        if not (jobs := [job for job, value in zip(jobs, present, strict=True) if text(value) == text(wanted)]):
            raise ValueError(f"no run has {key}={wanted}; choose from {', '.join(dict.fromkeys(map(str, present)))}")
    return jobs


def _locally(jobs: list[Job], launch: Callable[..., str], workers: int) -> Finished:
    stop, pool = threading.Event(), concurrent.futures.ThreadPoolExecutor(workers)
    try:
        futures = {pool.submit(launch, job, stop=stop): job for job in jobs}
        for future in concurrent.futures.as_completed(futures):
            yield futures[future], _error(future)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        stop.set()
        pool.shutdown()


def _on_dask(jobs: list[Job], launch: Callable[..., str], address: str) -> Finished:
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
        futures = {client.submit(launch, job, pure=False): job for job in jobs}
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], _error(future)


def _error(future: Any) -> str:
    try:
        return future.result()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
