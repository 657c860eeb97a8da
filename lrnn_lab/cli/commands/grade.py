"""Mark homework. This runs the students' code and is no sandbox, so use an account that has nothing to lose."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("homework", type=Path, metavar="HOMEWORK", help="the instructor's copy, with the solutions")
    parser.add_argument("submissions", type=Path, metavar="DIR", help="with a notebook or a folder for each student")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new CSV file (default: standard output)")
    parser.add_argument("--feedback", type=Path, metavar="DIR", help="a new folder, with a text for each student")
    parser.add_argument("--seconds", type=int, default=60, help="the limit for each cell (default: 60)")


def run(args: argparse.Namespace) -> int:
    from lrnn_core import storage
    from lrnn_lab.cli.grading import as_csv, feedback, grade

    for path in filter(None, [args.out, args.feedback]):
        if path.exists():
            raise FileExistsError(f"{path} exists, and may hold marks that you changed; choose another name")
        storage.check_writable(path.parent)
    rows = grade(args.homework, args.submissions, args.seconds)
    if args.out:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        storage.write_atomically(args.out, as_csv(rows).encode("utf-8-sig"))
    else:
        print(as_csv(rows), end="")
    for row in rows if args.feedback else []:
        file = args.feedback / f"{row['student']}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(feedback(row), encoding="utf-8")
    unmarked = [row for row in rows if row["total"] == ""]
    for row in unmarked:
        print(f"lrnn: {row['student']} has no marks: {row['note']}", file=sys.stderr)
    return 1 if unmarked else 0
