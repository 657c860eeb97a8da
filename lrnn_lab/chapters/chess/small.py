"""Four pieces on a board of 3 x 3. A move takes any piece to any empty square."""

import numpy as np
import torch
from torch import Tensor

SQUARES = [file + rank for rank in "123" for file in "abc"]
PIECES = ".KQRN"
"""Number 0 is an empty square."""
START = [1, 2, 3, 0, 4, 0, 0, 0, 0]


def token_count(named: bool) -> int:
    return len(SQUARES) ** 2 * (len(PIECES) - 1 if named else 1)


def random_games(count: int, length: int, rng: np.random.Generator, named: bool = False) -> tuple[Tensor, Tensor]:
    """The moves [count, length], and what stands on each square after each of them, [count, length, 9].

    A token has the move's origin and target and, if `named`, the piece too.
    """
    games = np.arange(count)
    board = np.tile(START, (count, 1))
    moves = np.empty((count, length), dtype=np.int64)
    boards = np.empty((count, length, len(SQUARES)), dtype=np.int64)
    for t, draws in enumerate(1 + rng.random((length, count, len(SQUARES)))):
        origin, target = (draws * (board > 0)).argmax(1), (draws * (board == 0)).argmax(1)
        piece = board[games, origin]
        board[games, target], board[games, origin] = piece, 0
        moves[:, t] = (named * (piece - 1) * len(SQUARES) + origin) * len(SQUARES) + target
        boards[:, t] = board
    return torch.from_numpy(moves), torch.from_numpy(boards)


def move_name(token: int, named: bool = False) -> str:
    """As in `a1-c2`, or `Ka1-c2`."""
    piece, origin, target = np.unravel_index(token, (len(PIECES) - 1, len(SQUARES), len(SQUARES)))
    return f"{PIECES[piece + 1] * named}{SQUARES[origin]}-{SQUARES[target]}"
