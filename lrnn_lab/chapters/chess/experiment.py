"""The hand-built chess recurrence against the `chess` library, on real games."""

import collections
import itertools
import json
from pathlib import Path
from typing import Any

import torch

from lrnn_lab.runs.recorded import RECORDS
from lrnn_lab.runs.trials import grid

from .board import Game, Move, first_difference, read_out, track, track_with_kernel
from .pgn import read_pgn

SAMPLE = "sample.json"


def sample() -> list[tuple[Game, str, str]]:
    """The games that ship, each with what it shows and the `chess` library's last position.

    They come from GNU Chess's book of games, version 1.02, which is in the public domain.
    """
    kept = json.loads((RECORDS / "chess" / SAMPLE).read_bytes())
    return [(Game(g["title"], [Move(*move) for move in g["moves"]], g["start"]), g["shows"], g["end"]) for g in kept]


def real_games(games: int, data: Path, keep: Path) -> dict[str, Any]:
    """Also keeps a sample: the first game with each special move, and the first that [0,1] loses in float16."""
    counts: collections.Counter[str] = collections.Counter()
    busiest: collections.Counter[int] = collections.Counter()
    chosen: dict[str, dict[str, Any]] = {}
    for game, positions in itertools.islice(read_pgn(data / "games.pgn"), games):
        signed = track_with_kernel(game)
        halved = track_with_kernel(game, "[0,1]")
        exact = read_out(signed) == positions and bool(((signed == 0) | (signed == 1)).all())
        halvings = round(-halved[halved > 0].min().log2().item()) if positions else 0
        # Short of 15 halvings, every number is a normal float16, so it computes just what float32 does.
        lost = halvings > 14 and first_difference(read_out(track(game, "[0,1]", torch.float16)), positions) is not None
        kinds = [move.flag or "promotion" for move in game.moves if move.flag or move.promotion]
        counts.update(kinds)
        counts.update(games=1, half_moves=len(positions), exact=exact, positive_float16=not lost)
        counts.update(positive_float32=read_out(halved) == positions)
        busiest[halvings] += 1
        if lost:
            kinds.append("a busy piece")
        for kind in dict.fromkeys(kinds):
            if kind not in chosen and game.title not in [kept["title"] for kept in chosen.values()]:
                chosen[kind] = game._asdict() | {"shows": kind, "end": positions[-1]}
    keep.mkdir()
    (keep / SAMPLE).write_text(json.dumps([chosen[kind] for kind in sorted(chosen)]) + "\n", encoding="utf-8")
    return {**counts, "busiest": [busiest[n] for n in range(max(busiest) + 1)]}


TRIALS = grid(real_games, games=10_000)
