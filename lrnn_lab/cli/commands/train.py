"""Train a model and save the run. Ctrl-C or SIGTERM saves what has been trained."""

import argparse
import inspect
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import INTERRUPTED, name_and_value, refuse_language_model, sequence_accuracy_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", help="parity, arithmetic, Z3, D4, S3, A5, S5, S5-swaps, ..., or module:name")
    parser.add_argument(
        "--model",
        help="such as mamba, mamba+transformer or module:name; a wrong name lists them all (default: deltanet)",
    )
    parser.add_argument("--eigenvalues", help="0,1 or -1,1 (default: -1,1 where the model has a range)")
    parser.add_argument("--preset", default="laptop", help="laptop (default), standard or paper")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda or mps")
    parser.add_argument("--steps", type=int, help="short for --set steps=N")
    parser.add_argument(
        "--set",
        type=name_and_value,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting or layer option",
    )
    parser.add_argument("--start-from", type=Path, metavar="RUN", help="take this run's model, sizes and weights")
    parser.add_argument("--log-file", type=Path, metavar="FILE", help="write curves to this CSV file while training")
    parser.add_argument("--tensorboard", type=Path, metavar="DIR", help="and to this folder, for TensorBoard")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--overwrite", action="store_true", help="replace a run in DIR, and an earlier log")
    parser.add_argument("--quiet", action="store_true", help="no progress bar")


def run(args: argparse.Namespace) -> int:
    import lrnn_core
    from lrnn_core import storage
    from lrnn_lab.sweeps.imports import find_functions, find_model, find_task

    options = dict(args.set)
    if args.steps is not None:
        options["steps"] = args.steps
    arguments = inspect.signature(lrnn_core.train).parameters.keys() - {"checkpoint_seconds", "overrides"}
    if flags := sorted(options.keys() & arguments):
        raise ValueError(f"{flags[0]} cannot be given with --set; see `lrnn train --help`")
    storage.check_target(args.out, args.overwrite)
    if args.log_file and args.log_file.exists() and not args.overwrite:
        raise FileExistsError(f"{args.log_file} exists; choose another name, or pass --overwrite")
    if args.start_from:
        refuse_language_model(args.start_from)
    here = [str(Path.cwd())]
    saver = _Saver(args.out, args.overwrite)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "interrupted after|the test failed")
        run = lrnn_core.train(
            find_task(args.task, here),
            find_model(args.model or _default_model(args.start_from), here),
            eigenvalues=args.eigenvalues,
            preset=args.preset,
            seed=args.seed,
            device=args.device,
            start_from=args.start_from,
            progress=not args.quiet,
            log_file=args.log_file,
            tensorboard=args.tensorboard,
            before_test=saver.save,
            **find_functions(options, here),
        )
    saver.save(run)
    if saver.error:
        raise OSError(f"{saver.error}. The run was saved in {saver.folder} instead.")
    _print_summary(run.record, args.out)
    if "test_error" in run.record:
        raise ValueError(
            f"the test failed ({run.record['test_error']}), so the model was saved without scores. "
            f"To test it on shorter words, run: lrnn eval {args.out} --length N"
        )
    return 0 if run.record["status"] == "finished" else INTERRUPTED


def _default_model(parent: Path | None) -> str:
    from lrnn_core.planning import open_parent

    if parent is None:
        return "deltanet"
    record = open_parent(parent).record
    if record["custom_model"]:
        raise ValueError(f"{parent} was trained with your own layer; name it, as --model MODULE:{record['model']}")
    return record["model"]


class _Saver:
    """Saves a run before its test and again after, in a spare folder if its own fails."""

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self.folder = folder
        self.overwrite = overwrite
        self.error: OSError | None = None

    def save(self, run: Any) -> None:
        try:
            run.save(self.folder, overwrite=self.overwrite)
        except OSError as error:
            self.error = self.error or error
            self.folder = Path(tempfile.mkdtemp(prefix="lrnn-run-"))
            run.save(self.folder)
        self.overwrite = True


def _print_summary(record: Mapping[str, Any], folder: Path) -> None:
    settings = record["settings"]
    metrics = record["metrics"]
    opening = "Interrupted after" if record["status"] == "interrupted" else "Trained"
    print(f"{opening} {record['cost']['steps']} steps; saved in {folder}")
    if "stopped_early" in record:
        print(f"Stopped early: {record['stopped_early']}")
    if fit := record.get("fit"):
        print(f"Accuracy at the training length, {fit['length']}: {fit['accuracy']:.3f}")
    if metrics:
        shortest, longest = settings["test_min_length"], settings["test_max_length"]
        print(f"Scaled accuracy on lengths {shortest} to {longest}: {metrics['scaled_accuracy']:.3f}")
        print(sequence_accuracy_line(longest, metrics["sequence_accuracy"], settings))
