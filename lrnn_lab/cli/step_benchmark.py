"""The parts `step` and `busy` of `lrnn bench`: how near a training step comes to the machine, alone and in company."""

import contextlib
import functools
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypedDict

import torch

import lrnn_core
from lrnn_kernels.bench import measure

_LENGTH = 38  # of arithmetic's longest training word
WARM_UP = 3  # steps, in which kernels compile
_BUSY_PROCESSES = 2
_BUSY_LOOP = """
import sys, threading
reader = threading.Thread(target=sys.stdin.read)
reader.start()
while reader.is_alive():
    pass
"""

STEPS: dict[str, dict[str, Any]] = {
    "width 64, AdamW": {"optimizer": "adamw", "batch_size": 32, "steps": 30},
    "width 128, MLP 4x, AdamW": {
        "optimizer": "adamw",
        "width": 128,
        "head_size": 32,
        "mlp_ratio": 4,
        "batch_size": 132,
        "steps": 8,
    },
    "width 64, SOAP": {"batch_size": 26, "steps": 30},  # the preset's own step
}
BUSY: list[tuple[str, str, str]] = [
    ("arithmetic", "deltanet", "standard"),
    ("S5-swaps", "deltanet", "laptop"),
    ("parity", "mamba", "laptop"),
    ("S3", "transformer", "laptop"),
]


class StepRow(TypedDict):
    name: str
    weights: int
    tokens: int
    seconds: float
    products: dict[str, float]  # operations a second, by library
    share: float


class BusyRow(TypedDict):
    task: str
    model: str
    preset: str
    threads: int
    seconds: float
    one_thread_seconds: float
    ratio: float
    same_weights: bool  # in every turn, and as before the busy processes started


@contextlib.contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def timed_steps(
    task: str, model: str, clock: Callable[[], float] = time.perf_counter, **options: Any
) -> tuple[list[float], lrnn_core.Run]:
    """The time of each step after the first `WARM_UP`: data, model, loss and optimiser.

    Every step waits for its loss, so the clock on the host keeps pace with a device.
    """
    stamps: list[float] = []
    run = lrnn_core.train(
        task, model, test_words=1, on_interrupt="raise", on_step=lambda *_: stamps.append(clock()), **options
    )
    return [after - before for before, after in itertools.pairwise(stamps[WARM_UP - 1 :])], run


def step(name: str, rounds: int) -> StepRow:
    """6 x weights x tokens a step, as a share of the faster library's product, in CPU time on one thread.

    The two take turns, and the share is the median over the rounds, since a shared machine's speed drifts.
    """
    options = STEPS[name] | {"preset": "standard", "batch_tokens": 0, "min_length": _LENGTH}
    timed = functools.partial(timed_steps, "arithmetic", "deltanet", time.process_time, device="cpu", **options)
    seconds, rates = [], []
    with _threads(1):
        for _ in range(rounds):
            times, run = timed()
            seconds.append(statistics.median(times))
            rates.append(measure.product_rates(torch.device("cpu"), seconds=0.1, clock=time.process_time))
    weights, tokens = run.record["cost"]["parameters"], STEPS[name]["batch_size"] * _LENGTH
    shares = [6 * weights * tokens / took / max(rate.values()) for took, rate in zip(seconds, rates, strict=True)]
    return {
        "name": name,
        "weights": weights,
        "tokens": tokens,
        "seconds": statistics.median(seconds),
        "products": {library: statistics.median(rate[library] for rate in rates) for library in rates[0]},
        "share": statistics.median(shares),
    }


@contextlib.contextmanager
def _busy_processes() -> Iterator[None]:
    """Each ends when its input closes, and so even if this process is killed."""
    with contextlib.ExitStack() as stack:
        for _ in range(_BUSY_PROCESSES):
            stack.enter_context(subprocess.Popen([sys.executable, "-c", _BUSY_LOOP], stdin=subprocess.PIPE))
        yield


def busy(task: str, model: str, preset: str, rounds: int, steps: int) -> BusyRow:
    """Training's time by the clock on torch's threads and on one, in turns, beside two processes that never rest."""
    timed = functools.partial(timed_steps, task, model, device="cpu", preset=preset, steps=steps)
    weights = list(timed()[1].model.parameters())
    shared, alone, same = [], [], True
    with _busy_processes():
        for _ in range(rounds):
            times, run = timed()
            shared.append(sum(times))
            same &= all(map(torch.equal, weights, run.model.parameters()))
            with _threads(1):
                alone.append(sum(timed()[0]))
    return {
        "task": task,
        "model": model,
        "preset": preset,
        "threads": torch.get_num_threads(),
        "seconds": statistics.median(shared),
        "one_thread_seconds": statistics.median(alone),
        "ratio": statistics.median(a / b for a, b in zip(shared, alone, strict=True)),
        "same_weights": same,
    }


def print_steps(quick: bool) -> list[StepRow]:
    print(f"\n{'Three DeltaNet layers, one thread':36}{'tokens':>7}{'ms':>8}{'best GFLOP/s':>14}{'share':>7}")
    rows = []
    for name in list(STEPS)[: 1 if quick else None]:
        rows.append(row := step(name, rounds=1 if quick else 7))
        print(
            f"{name:36}{row['tokens']:7}{row['seconds'] * 1e3:8.1f}"
            f"{max(row['products'].values()) / 1e9:14.0f}{row['share']:7.0%}",
            flush=True,
        )
    return rows


def print_busy(quick: bool) -> list[BusyRow]:
    print(f"\n{'Beside two busy processes':36}{'s':>7}{'one thread':>12}{'ratio':>7}  same weights")
    rows = []
    for task, model, preset in BUSY[: 1 if quick else None]:
        rows.append(row := busy(task, model, preset, rounds=1 if quick else 3, steps=10 if quick else 200))
        print(
            f"{f'{model} on {task}':36}{row['seconds']:7.2f}{row['one_thread_seconds']:12.2f}{row['ratio']:7.2f}"
            f"  {'yes' if row['same_weights'] else 'no'}",
            flush=True,
        )
    return rows
