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
    parser.add_argument(
        "--ship", action="store_true", help="skip the runs in the package's own record, and add the others to it"
    )
    parser.add_argument("--collect", action="store_true", help="train nothing; only gather the runs that have finished")
    parser.add_argument("--quiet", action="store_true", help="no progress")


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.sweeps import sweep

    try:
        rows = sweep(
            args.config,
            args.out,
            workers=args.workers,
            threads=args.threads,
            device=args.device,
            scheduler=args.scheduler,
            only=dict(args.only),
            checkpoint_seconds=args.checkpoint_seconds,
            tensorboard=args.tensorboard,
            ship=args.ship,
            collect=args.collect,
            progress=not args.quiet,
        )
    except KeyboardInterrupt:
        if args.ship:  # the record holds the runs that finished, so their checkpoints belong with it
            _ship_checkpoints(args.config, args.out)
        raise
    failed = [row for row in rows if row["status"] != "finished"]
    finished = len(rows) - len(failed)
    count = f"Finished runs so far: {finished}" if args.collect else f"{finished} of {len(rows)} runs finished"
    print(f"{count}. For the table, run: lrnn report {args.out}")
    for row in failed:
        print(f"lrnn: {args.out / row['folder']} {row['status']}: {row['error']}", file=sys.stderr)
    if args.ship:
        _ship_checkpoints(args.config, args.out)
    return 1 if failed else 0


def _ship_checkpoints(config: str, out: Path) -> None:
    from lrnn_lab.report.book import book_summaries, ship_checkpoints
    from lrnn_lab.sweeps.config import locate

    name = locate(config).stem
    for folder in ship_checkpoints(name, out):
        print(f"Wrote {folder}")
    (record,) = book_summaries(name)
    print(f"The book's record of {name} holds {len(record.rows)} runs; pending: {record.pending}")
