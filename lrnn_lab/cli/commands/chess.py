"""Track the games of a PGN file with a linear recurrence, and compare every position with the chess library's."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="PGN")
    parser.add_argument("--eigenvalues", default="-1,1", help="0,1 or -1,1 (the default)")
    formats = ["float16", "bfloat16", "float32", "float64"]
    parser.add_argument("--dtype", type=str.lower, choices=formats, default="float32", help="default: float32")


def run(args: argparse.Namespace) -> int:
    import torch

    from lrnn_lab.chapters.chess.board import first_difference, read_out, track
    from lrnn_lab.chapters.chess.pgn import BadGame, read_games

    number = bad = 0
    for number, played in enumerate(read_games(args.file), start=1):
        if isinstance(played, BadGame):
            print(f"lrnn: {played}", file=sys.stderr)
            bad += 1
            continue
        game, positions = played
        lost = first_difference(read_out(track(game, args.eigenvalues, getattr(torch, args.dtype))), positions)
        verdict = f"wrong from half-move {lost}" if lost else "exact"
        print(f"game {number}: {len(positions)} half-moves, {verdict}", flush=True)
    if bad:
        raise ValueError(f"{bad:,} of {number:,} games could not be tracked")
    return 0
