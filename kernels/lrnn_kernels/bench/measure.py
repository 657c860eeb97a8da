"""Time, memory, and the limits of the machine."""

import functools
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from .. import buffers

Job = Callable[[], Any]
Clock = Callable[[], float]


def once(job: Job, device: torch.device, clock: Clock = time.perf_counter) -> float:
    """Seconds."""
    wait = torch.accelerator.synchronize if device.type != "cpu" else lambda: None
    wait()
    started = clock()
    job()
    wait()
    return clock() - started


def race(jobs: dict[str, Job], device: torch.device, rounds: int = 7) -> dict[str, float]:
    """Median seconds. The jobs take turns, so that a busy moment slows them all; a turn lasts at least 30 ms."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            turn = [once(job, device)]
            while sum(turn) < 0.03:
                turn.append(once(job, device))
            times[name].append(statistics.median(turn))
    return {name: statistics.median(found) for name, found in times.items()}


def paired_ratio(job: Job, base: Job, device: torch.device, pairs: int = 31) -> float:
    """The median over back-to-back pairs, each call after a warm-up. A shared machine's speed drifts more slowly."""

    def warm(timed: Job) -> float:
        timed()
        return once(timed, device)

    return statistics.median(warm(job) / warm(base) for _ in range(pairs))


def peak_memory(job: Job, device: torch.device) -> int | None:
    """The most bytes that torch's allocator held for the job at once. The kernels' scratch comes from there too."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        job()
        return torch.cuda.max_memory_allocated(device) - before
    if device.type != "cpu":
        return None
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # the profiler would announce itself
    with buffers.from_torch_only(), torch.autograd.profiler.profile(profile_memory=True) as profile:
        job()
    held = peak = 0
    for event in sorted(profile.kineto_results.events(), key=lambda event: event.start_ns()):
        if event.name() == "[memory]":
            held += event.nbytes()
            peak = max(peak, held)
    return peak


def _best(job: Job, device: torch.device, seconds: float = 1.0, clock: Clock = time.perf_counter) -> float:
    """The fastest call in so many seconds of trying. A coarse clock can miss a call altogether."""
    times = [once(job, device, clock), once(job, device, clock)]
    while sum(times) < seconds:
        times.append(once(job, device, clock))
    return min(filter(None, times))


def product_rates(device: torch.device, seconds: float = 1.0, clock: Clock = time.perf_counter) -> dict[str, float]:
    """The best rate of float32 matrix products, in operations a second, of each library that torch has here."""
    rates: dict[str, float] = {}
    for n in (512, 1024, 4096 if device.type == "cuda" else 2048):
        a, b, c = torch.randn(3, n, n, device=device)
        jobs = {"torch.mm": functools.partial(torch.mm, a, b, out=c)}
        if device.type == "cpu" and torch.backends.mkldnn.is_available():
            jobs["oneDNN"] = functools.partial(F.linear, a.to_mkldnn(), b.to_mkldnn())
        for library, job in jobs.items():
            rates[library] = max(rates.get(library, 0), 2 * n**3 / _best(job, device, seconds, clock))
    return rates


def limits(device: torch.device) -> dict[str, float]:
    """The faster library's rate of products (operations a second), and memory throughput (bytes a second)."""
    matmul = max(product_rates(device).values())
    a, b, c = torch.ones(3, 2**25, device=device)  # 128 MiB each: far beyond any cache
    seconds = _best(functools.partial(torch.add, a, b, out=c), device)
    return {"matmul": matmul, "memory": 3 * a.nbytes / seconds}
