"""Time forward plus backward beside other libraries."""

import argparse
import json
from pathlib import Path
from typing import Any

_MAX_BYTES = 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "operator",
        nargs="*",
        help="scan, delta_rule, selective_scan, dplr, block_scan, training and step, which are the default; busy, "
        "which trains beside two busy processes; or models, which times whole transformers models on a CPU",
    )
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, help="default: as many as torch uses")
    parser.add_argument("--shape", action="append", metavar="B,T,H,K", help="instead of the standard shapes")
    parser.add_argument("--quick", action="store_true", help="one small shape for each operator")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="also write the results as JSON; until the end, to FILE.unfinished"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace --out even if it is no benchmark's result")


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.cli import benchmark as bench

    options = {"device": args.device, "threads": args.threads, "quick": args.quick, "shapes": args.shape}
    if not args.out:
        bench.run(args.operator, **options)
        return 0

    unfinished = Path(f"{args.out}.unfinished")
    _check_target(args.out, args.overwrite)
    _check_target(unfinished, args.overwrite)
    results = bench.run(args.operator, **options, on_row=lambda so_far: _write(unfinished, so_far))
    _write(args.out, results)
    unfinished.unlink(missing_ok=True)
    return 0


def _check_target(path: Path, overwrite: bool) -> None:
    """Raise now if the results could not be written there, or would replace something else."""
    from lrnn_core import storage

    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file")
    if path.is_file() and not overwrite and not _holds_results(path):
        raise FileExistsError(f"{path} is not a benchmark's result; choose another name, or pass --overwrite")
    storage.check_writable(path.parent)


def _holds_results(path: Path) -> bool:
    from lrnn_core.text import read_text

    try:
        stored = json.loads(read_text(path, _MAX_BYTES))
        return "operators" in stored and stored["command"].startswith("lrnn bench")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False


def _write(path: Path, results: dict[str, Any]) -> None:
    from lrnn_core import storage

    path.parent.mkdir(parents=True, exist_ok=True)
    storage.write_atomically(path, (json.dumps(results, indent=1) + "\n").encode())
