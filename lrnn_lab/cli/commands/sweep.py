"""Train a grid of runs from a TOML file. The same command resumes it."""

import argparse
import sys
from pathlib import Path

from . import name_and_value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a TOML file, or the name of one of the book's sweeps")
    parser.add_argument("--out", type=Path, default=Path("runs"), metavar="DIR", help="default: runs")
    parser.add_argument("--workers", type=int, help="runs at once (default: one a core, or one on a GPU)")
    parser.add_argument("--threads", type=int, default=1, help="for each run (default: 1)")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    parser.add_argument(
        "--only", type=name_and_value, action="append", default=[], metavar="NAME=VALUE", help="such as model=mamba"
    )
    parser.add_argument("--checkpoint-seconds", type=float, default=30, metavar="S", help="default: 30")
    parser.add_argument("--tensorboard", action="store_true", help="also write each run's curves for TensorBoard")
    parser.add_argument("--ship", action="store_true", help="replace the package's own record and checkpoints")
    parser.add_argument("--quiet", action="store_true", help="no progress")


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.sweeps import sweep
    from lrnn_lab.sweeps.ship import ship

    rows = sweep(
        args.config, args.out, workers=args.workers, threads=args.threads, device=args.device, only=dict(args.only),
        scheduler=args.scheduler, checkpoint_seconds=args.checkpoint_seconds, tensorboard=args.tensorboard,
        progress=not args.quiet,
    )  # fmt: skip
    if args.ship:
        ship(args.config, args.out)
    failed = [row for row in rows if row["status"] != "finished"]
    print(f"{len(rows) - len(failed)} of {len(rows)} runs finished. For the table, run: lrnn report {args.out}")
    for row in failed:
        print(f"lrnn: {args.out / row['folder']} {row['status']}: {row['error']}", file=sys.stderr)
    return int(bool(failed))
