"""Track the games of a PGN file with a linear recurrence, and compare every position with the chess library's."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="PGN")
    parser.add_argument("--eigenvalues", default="-1,1", help="0,1 or -1,1 (the default)")
    formats = ["float16", "bfloat16", "float32", "float64"]
    parser.add_argument("--dtype", type=str.lower, choices=formats, default="float32", help="default: float32")


def run(args: argparse.Namespace) -> int:
    import torch

    from lrnn_lab.chapters.chess.board import first_difference, read_out, track
    from lrnn_lab.chapters.chess.pgn import read_pgn

    for number, (game, positions) in enumerate(read_pgn(args.file), start=1):
        lost = first_difference(read_out(track(game, args.eigenvalues, getattr(torch, args.dtype))), positions)
        print(f"game {number}: {len(positions)} half-moves, {f'wrong from half-move {lost}' if lost else 'exact'}")
    return 0
