"""From the instructor's copy of a homework, write the students' copy and the one that marks it."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("homework", type=Path, metavar="HOMEWORK", help="a notebook from the instructor's archive")
    parser.add_argument("--variant", type=int, metavar="SEED", help="any whole number, such as the year")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets NAME.ipynb and handout/NAME.ipynb")


def run(args: argparse.Namespace) -> int:
    from lrnn_lab.teaching.homework import notebooks

    for path in notebooks.write_copies(args.homework, args.out, args.variant):
        print(f"Wrote {path}")
    return 0
