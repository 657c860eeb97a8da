"""Repeat one of the book's recorded experiments. It resumes if stopped."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="such as parity; a wrong name lists them all")
    parser.add_argument(
        "--work", type=Path, default=Path("runs"), metavar="DIR", help="for each run's folder (default: runs)"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="the summary (default: NAME.json in the work folder)")
    parser.add_argument("--overwrite", action="store_true", help="replace --out even if it holds something else")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the folder that scripts/fetch-data.sh filled")
    parser.add_argument("--threads", type=int, default=1, help="default: 1, as in the book's records")
    parser.add_argument("--ship", action="store_true", help="replace the package's own record and checkpoints")


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.chapters.experiments import record

    summary = record(
        args.name, args.work, args.out, ship=args.ship, threads=args.threads, data=args.data, overwrite=args.overwrite
    )
    print(f"Wrote {summary}")
    return 0
