"""A chess position as the state of a linear recurrence, H_t = A(move) H_{t-1} + B(move).

H has a row for each square, a1 to h8, and a column for each of the twelve pieces. A and B depend on the move alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from lrnn_core import ops

PIECES = "PNBRQKpnbrqk"
START = "RNBQKBNR" + "P" * 8 + "." * 32 + "p" * 8 + "rnbqkbnr"
"""A position is 64 characters, from a1 along each rank."""
FACTORS = 4
CASTLING, EN_PASSANT = "castling", "en passant"


class Move(NamedTuple):
    origin: int
    target: int
    promotion: str = ""  # the new piece, such as "Q" or "n"
    flag: str = ""  # CASTLING, for which the move is the king's, or EN_PASSANT


class Game(NamedTuple):
    title: str
    moves: list[Move]
    start: str = START


Factor = tuple[int, int | None, float, str]
"""(i, j, beta, piece): the key is e_i - e_j, or e_i if j is None, and the value is the piece, or nothing."""


def factors(move: Move, eigenvalues: str = "[-1,1]") -> list[Factor]:
    """The key e_i - e_j has a squared length of 2, so beta = 1 exchanges two squares and 1/2 averages them."""
    origin, target, promotion, flag = move
    signed = ops.eigenvalue_range(eigenvalues) == "[-1,1]"

    def carry(i: int, j: int) -> list[Factor]:
        """To an empty square. An average leaves half of the piece behind, which a projection then removes."""
        return [(i, j, 1.0, "")] if signed else [(i, j, 0.5, ""), (i, None, 1.0, "")]

    if promotion:
        return [(origin, None, 1.0, ""), (target, None, 1.0, promotion)]
    if flag == CASTLING:
        rook = origin + 3 if target > origin else origin - 4
        return carry(origin, target) + carry(rook, (origin + target) // 2)
    captured = origin // 8 * 8 + target % 8 if flag == EN_PASSANT else target
    return [(captured, None, 1.0, ""), *carry(origin, target)]


def state_of(position: str) -> Tensor:
    return torch.tensor([[float(square == piece) for piece in PIECES] for square in position])


def read_out(states: Tensor) -> list[str]:
    """The position in each state [T, 64, 12]. A square is empty if its row is zero."""
    size, piece = states.max(-1)
    return ["".join((PIECES + ".")[i] for i in row) for row in piece.where(size > 0, len(PIECES)).tolist()]


def _tensors(moves: Sequence[Move], eigenvalues: str) -> tuple[Tensor, Tensor, Tensor]:
    """k [T * FACTORS, 64], v [T * FACTORS, 12] and beta [T * FACTORS]. A spare factor has beta = 0."""
    spare: list[Factor] = [(0, None, 0.0, "")] * FACTORS
    rows = [factor for move in moves for factor in (factors(move, eigenvalues) + spare)[:FACTORS]]
    numbers = [(i, 64 if j is None else j, PIECES.index(piece) if piece else 12) for i, j, _, piece in rows]
    i, j, piece = torch.tensor(numbers, dtype=torch.long).view(-1, 3).T
    squares = torch.eye(65, 64)  # the last row is zero, for no square
    pieces = torch.eye(13, 12)  # and for no piece
    return squares[i] - squares[j], pieces[piece], torch.tensor([beta for _, _, beta, _ in rows])


def track(game: Game, eigenvalues: str = "[-1,1]", dtype: torch.dtype = torch.float32) -> Tensor:
    """The state after each move, [T, 64, 12], by the delta rule as a plain loop that rounds to `dtype`."""
    H = state_of(game.start).to(dtype)
    states = H.new_empty(len(game.moves), *H.shape)
    for t, (k, v, beta) in enumerate(zip(*(x.to(dtype) for x in _tensors(game.moves, eigenvalues)), strict=True)):
        if beta:
            H = H + (beta * k)[:, None] * (v - (k[:, None] * H).sum(0))
        states[t // FACTORS] = H
    return states


def track_with_kernel(game: Game, eigenvalues: str = "[-1,1]") -> Tensor:
    """The same by `ops.delta_rule`, in float32: 64 heads share the factors, and each asks for one square."""
    k, v, beta = (x[None, :, None].expand(-1, -1, 64, *x.shape[1:]) for x in _tensors(game.moves, eigenvalues))
    q = torch.eye(64).expand(1, len(game.moves), -1, -1)
    start = state_of(game.start).expand(1, 64, -1, -1)
    squares, _ = ops.delta_rule(q, k, v, beta, num_householder=FACTORS, scale=1.0, initial_state=start)
    return squares[0]


def first_difference(found: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The first move, counting each side's from 1, after which two lists of positions differ."""
    return next((t for t, (a, b) in enumerate(zip(found, wanted, strict=True), start=1) if a != b), None)
