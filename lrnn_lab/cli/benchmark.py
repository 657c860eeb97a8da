"""`lrnn bench`: runs the operators' benchmark, adds whole training steps and whole models, and prints them."""

import functools
import math
import statistics
from collections.abc import Callable
from typing import Any

import torch

from lrnn_core import presets
from lrnn_core.environment import hardware, pick_device, versions
from lrnn_core.names import choose
from lrnn_kernels.bench import measure, models, operators
from lrnn_kernels.dispatch import OPERATORS
from lrnn_lab.report.benchmarks import label

from . import step_benchmark

_QUICK: operators.Shape = (16, 32, 2, 16)
_SCALING: operators.Shape = (8, 1024, 4, 32)
_LARGE_HEADS: operators.Shape = (1, 512, 16, 128)  # those of Qwen3.5-0.8B
_CPU_ONLY = ("step", "busy", "models")
_TRAINING = [
    ("parity", "diagonal"),
    ("parity", "mamba"),
    ("parity", "deltanet"),
    ("S5-swaps", "deltanet"),
    ("S3", "deltaproduct"),
]
_HEADER = (
    f"{'operator':22}{'(B, T, H, K)':20}{'ms':>8}{'peer ms':>9}{'ratio':>7}{'error':>7}{'peer':>7}{'MB':>7}{'peer':>7}"
    f"  {'of the limit':14}fastest peer"
)
_MODEL_HEADER = (
    f"{'A whole model':22}{'pass':20}{'tokens':>7}{'s':>8}{'peer s':>8}{'ratio':>7}{'projections':>13}"
    f"{'difference':>12}  fastest peer"
)


def _shape(text: str) -> Any:
    parts = [part.strip() for part in text.strip("() ").split(",")]
    if len(parts) != 4 or not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise ValueError(f"a shape is four positive whole numbers, B,T,H,K, such as 16,512,4,32; not {text!r}")
    B, T, H, K = map(int, parts)
    if B * T * H * K > 2**27:
        raise ValueError(f"the shape {text} has more than the limit of 2^27 numbers a tensor; make it smaller")
    return B, T, H, K


def _line(row: dict[str, Any]) -> str:
    peer = row["peer"] or {}

    def cell(value: float | None, unit: float, form: str, width: int) -> str:
        return ("-" if value is None else format(value / unit, form)).rjust(width)

    return (
        f"{label(row):22}{tuple(row['shape'])!s:20}{cell(row['seconds'], 1e-3, '.2f', 8)}"
        f"{cell(peer.get('seconds'), 1e-3, '.1f', 9)}{cell(row.get('ratio'), 1, '.1f', 7)}"
        f"{cell(row['error'], 1, '.0e', 7)}{cell(peer.get('error'), 1, '.0e', 7)}"
        f"{cell(row['memory'], 1e6, '.1f', 7)}{cell(peer.get('memory'), 1e6, '.0f', 7)}"
        f"  {row['share']:4.0%} {row['bound']:9}{peer.get('name', 'none installed')}"
        + "".join(f"\n  {name} did not run: {why}" for name, why in row["refused"].items())
    )


def _model_line(row: dict[str, Any]) -> str:
    return (
        f"{row['model']:22}{row['pass']:20}{row['tokens']:7}{row['seconds']:8.2f}{row['peer']['seconds']:8.2f}"
        f"{row['ratio']:7.2f}{row['projections']:13.0%}{row['difference']:12.0e}  {row['peer']['name']}"
    )


def _step_seconds(task: str, model: str, backend: str, device: torch.device, steps: int) -> float:
    """The median time of a whole step of the laptop recipe at its longest length."""
    length = presets.recipe("laptop", task)["max_length"]
    times, _ = step_benchmark.timed_steps(task, model, backend=backend, device=device, steps=steps, min_length=length)
    return statistics.median(times)


def _training(task: str, model: str, device: torch.device, quick: bool) -> dict[str, Any]:
    seconds = functools.partial(_step_seconds, task, model, device=device, steps=5 if quick else 30)
    rounds = [(seconds("auto"), seconds("torch")) for _ in range(1 if quick else 3)]
    fused, plain = map(statistics.median, zip(*rounds, strict=True))
    return {"task": task, "model": model, "seconds": fused, "torch_seconds": plain, "ratio": plain / fused}


def run(
    parts: list[str],
    *,
    device: str = "auto",
    threads: int | None = None,
    quick: bool = False,
    shapes: list[str] | None = None,
    on_row: Callable[[dict[str, Any]], None] = lambda results: None,
) -> dict[str, Any]:
    """Print the benchmark as it goes, and return it as JSON values. `on_row` gets those so far after each case."""
    target = pick_device(device)
    usual = [*OPERATORS, "training", *(["step"] if target.type == "cpu" else [])]
    parts = [choose("benchmark", part, [*OPERATORS, "training", *_CPU_ONLY]) for part in parts] or usual
    chosen = [_shape(text) for text in shapes or []] or [_QUICK] * quick
    for part in parts:
        if part == "block_scan" and (large := [shape for shape in chosen if math.prod(shape) * shape[3] > 2**27]):
            raise ValueError(
                f"block_scan's A has over 2^27 numbers at {large[0]}; make it smaller, or name an operator"
            )
        if part in _CPU_ONLY and target.type != "cpu":
            raise ValueError(f"the benchmark of {part} measures the CPU kernels; add --device cpu")
    if threads is not None:
        if threads < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        torch.set_num_threads(threads)
    machine, limits = hardware(target), measure.limits(target)
    print(f"{machine['name']}, {machine['threads']} threads. Forward plus backward; medians of alternating turns.")
    print(f"Measured limits: matmul {limits['matmul'] / 1e9:.0f} GFLOP/s, memory {limits['memory'] / 1e9:.1f} GB/s.")
    results: dict[str, Any] = {
        "hardware": machine,
        "command": "lrnn bench",
        "versions": versions("fla-core", "transformers", "mambapy"),
        "limits": limits,
    }
    results |= {"operators": [], "scaling": [], "training": [], "models": []}

    names = [part for part in parts if part in OPERATORS]
    if names:
        print(f"\n{_HEADER}")
    for name in names:
        decays = (False, True) if name == "delta_rule" else (True,)
        cases = [operators.Case(name, shape, decay) for decay in decays for shape in chosen]
        for case in cases or operators.standard_cases(name, target):
            results["operators"].append(operators.compare(case, target, limits))
            print(_line(results["operators"][-1]), flush=True)
            on_row(results)

    if names and not chosen and target.type == "cpu":  # on a card, calls of this size would time only their launch
        columns = {
            "long": "10x length",
            "long_memory": "its memory",
            "signed": "signed",
            "fading": "denormals",
            "one_thread": "1 thread",
        }
        print(f"\n{f'Cost relative to {_SCALING}':36}" + "".join(f"{title:>12}" for title in columns.values()))
        print(f"(threads at {operators.THREADS_SHAPE}; blocks of {operators.SMALL_BLOCK})")
        for name in names:
            results["scaling"].append(
                operators.scaling(operators.Case(name, operators.sized_for(name, _SCALING)), target)
            )
            print(
                f"{name:36}" + "".join(f"{results['scaling'][-1][key] or float('nan'):12.2f}" for key in columns),
                flush=True,
            )

    if "training" in parts:
        print(f"\n{'A whole training step':30}{'ms':>8}{'torch back end':>16}{'ratio':>7}")
        for task, model in _TRAINING[: 1 if quick else None]:
            results["training"].append(row := _training(task, model, target, quick))
            print(
                f"{f'{model} on {task}':30}{row['seconds'] * 1e3:8.1f}"
                f"{row['torch_seconds'] * 1e3:16.1f}{row['ratio']:7.1f}",
                flush=True,
            )

    if "step" in parts:
        results["step"] = step_benchmark.print_steps(quick)
    if "busy" in parts:
        results["busy"] = step_benchmark.print_busy(quick)

    if "models" in parts:
        print(f"\n{_HEADER}")
        case = operators.Case("delta_rule", _QUICK if quick else _LARGE_HEADS)
        results["operators"].append(operators.compare(case, target, limits))
        print(_line(results["operators"][-1]), flush=True)
        print(f"\n{_MODEL_HEADER}")
        for name in models.MODELS:
            for row in models.compare(name, quick):
                results["models"].append(row)
                print(_model_line(row), flush=True)
    if parts != usual:
        results["command"] = f"lrnn bench {' '.join(parts)} --threads {machine['threads']}" + " --quick" * quick
    return results
