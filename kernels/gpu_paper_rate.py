"""How long the preset `paper` would take: a few of its steps, timed, for each kind of task."""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

from lrnn_core import presets
from lrnn_lab.cli.step_benchmark import WARM_UP, timed_steps

RUNS = [(task, model) for task in ("parity", "arithmetic", "S5-swaps") for model in ("deltanet", "mamba")]


def rate(task: str, model: str, device: str, steps: int) -> dict[str, Any]:
    """Whole steps, with the preset's own mix of lengths."""
    times, _ = timed_steps(task, model, preset="paper", device=device, steps=WARM_UP + steps, validate_every=0)
    seconds = statistics.mean(times)
    return {"task": task, "model": model, "seconds": seconds, "steps": presets.recipe("paper", task, model)["steps"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    rows = []
    for task, model in RUNS:
        rows.append(row := rate(task, model, args.device, steps=100 if args.device == "cuda" else 1))
        hours = row["seconds"] * row["steps"] / 3600
        print(f"{model} on {task}: {row['seconds'] * 1e3:.1f} ms a step, so {hours:.2f} hours for a run", flush=True)
        args.out.write_text(json.dumps({"rates": rows}), encoding="utf-8")


if __name__ == "__main__":
    main()
