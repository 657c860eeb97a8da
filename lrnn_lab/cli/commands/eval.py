"""Test a saved run on fresh words of any length."""

import argparse
import json
from pathlib import Path
from typing import Any

from . import refuse_language_model, sequence_accuracy_line

_ROWS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("--length", type=int, metavar="N", help="the longest word (default: that of the run's test)")
    parser.add_argument("--shortest", type=int, metavar="N", help="default: the run's, or 1 if that is over --length")
    parser.add_argument("--words", type=int, metavar="N", help="default: the run's, or fewer if they are longer")
    parser.add_argument("--split", default="test", help="test (default) or validation")
    parser.add_argument("--model", metavar="MODULE:NAME", help="your own layer, if the run was trained with it")
    parser.add_argument("--block", metavar="MODULE:NAME", help="your own block, likewise")
    parser.add_argument("--task", help="your own task as module:name, or another task with the same tokens and answers")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def run(args: argparse.Namespace) -> int:
    import numpy as np

    import lrnn_core
    from lrnn_core.settings import LARGEST
    from lrnn_lab.sweeps.imports import find_functions, find_model, find_task

    for name in ("length", "shortest", "words"):
        if (value := getattr(args, name)) is not None and not 1 <= value <= 16 * LARGEST["test_max_length"]:
            raise ValueError(f"--{name} must be from 1 to {16 * LARGEST['test_max_length']:,}, not {value}")
    refuse_language_model(args.folder)
    here = [str(Path.cwd())]
    model: Any = find_model(args.model, here) if args.model else None
    task = find_task(args.task, here) if args.task else None
    block = find_functions({"block": args.block}, here)["block"]
    run = lrnn_core.load(args.folder, device=args.device, model=model, task=task, block=block)

    test = {"test_min_length": 1, "test_max_length": 256, "test_words": 1024} | run.record["settings"]  # if compiled
    length = args.length or test["test_max_length"]
    shortest = args.shortest or (test["test_min_length"] if test["test_min_length"] <= length else 1)
    if shortest > length:
        raise ValueError(f"--shortest {shortest} exceeds the length, {length}; set both")
    as_many_tokens = test["test_words"] * test["test_max_length"] // length
    words = args.words or min(test["test_words"], max(16, as_many_tokens))
    scores = run.evaluate(length, words, split=args.split, shortest=shortest)
    if np.isnan(scores.accuracy[shortest - 1 :]).all():
        raise ValueError(f"{run.task.name} asks nothing at lengths {shortest} to {length}; try longer words")

    summary = scores.summary(shortest)
    if args.json:
        about = {"task": run.task.name, "split": args.split, "shortest": shortest, "length": length, "words": words}
        print(json.dumps(about | summary | {"by_length": scores.curve()}))
        return 0
    print(f"{words} words of {run.task.name}\n{'lengths up to':>14}  scaled accuracy  sequence accuracy")
    curve = scores.curve(_ROWS)
    for row in zip(curve["length"], curve["scaled_accuracy"], curve["sequence_accuracy"], strict=True):
        print("{:14}  {:z15.3f}  {:17.3f}".format(*row))
    print(f"Scaled accuracy on lengths {shortest} to {length}: {summary['scaled_accuracy']:z.3f}")
    print(sequence_accuracy_line(int(curve["length"][-1]), summary["sequence_accuracy"], test))
    return 0
