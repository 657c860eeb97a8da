"""Mark homework with nbgrader. This runs the students' code, so use an account that has nothing to lose."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("homework", type=Path, metavar="HOMEWORK", help="homework.ipynb from the instructor's archive")
    parser.add_argument("submissions", type=Path, metavar="DIR", help="with one NAME.ipynb for each student")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new CSV file (default: standard output)")
    parser.add_argument("--seconds", type=int, default=60, help="the limit for each cell (default: 60)")


def run(args: argparse.Namespace) -> int:
    from lrnn_core import storage
    from lrnn_lab.cli.grading import as_csv, grade

    if args.out and args.out.exists():
        raise FileExistsError(f"{args.out} exists, and may hold marks that you changed; choose another name")
    if args.out:
        storage.check_writable(args.out.parent)
    rows = grade(args.homework, args.submissions, args.seconds)
    if args.out:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        storage.write_atomically(args.out, as_csv(rows).encode("utf-8-sig"))
    else:
        print(as_csv(rows), end="")
    unmarked = [row for row in rows if row["note"]]
    for row in unmarked:
        print(f"lrnn: {row['student']} has no marks: {row['note']}", file=sys.stderr)
    return 1 if unmarked else 0
