"""Reading games in Portable Game Notation. This needs the optional `chess` library, which is under the GPL."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from lrnn_core.text import open_text

from .board import CASTLING, EN_PASSANT, Game, Move
from .movetext import GameText, split_games

Played = tuple[Game, list[str]]
"""A game's main line, with the library's own position after each move."""

_MOVE = re.compile(r"[NBRQK]?[a-h]?[1-8]?[-x]?[a-h][1-8](=?[NBRQnbrq])?|O-O(-O)?|0-0(-0)?")
_NULL_MOVES = ("--", "Z0")


class BadGame(ValueError):
    """A game that cannot be tracked. The message says where it is, and why."""


def parse_pgn(text: str) -> list[Played]:
    """Every game of a text. A bad one is an error."""
    return list(_all_good(_games(io.StringIO(text, newline=None), "the text")))


def read_pgn(path: str | os.PathLike[str]) -> Iterator[Played]:
    """The same from a file, a game at a time."""
    return _all_good(read_games(path))


def read_games(path: str | os.PathLike[str]) -> Iterator[Played | BadGame]:
    """Each game of a file, good or bad. A player's name that is not in UTF-8 gets a replacement character."""
    with open_text(path, errors="replace") as file:
        yield from _games(file, str(path))


def _all_good(games: Iterable[Played | BadGame]) -> Iterator[Played]:
    for game in games:
        if isinstance(game, BadGame):
            raise game
        yield game


def _games(file: TextIO, name: str) -> Iterator[Played | BadGame]:
    chess = _library()
    any_moves = False
    for number, text in enumerate(split_games(file), start=1):
        any_moves = any_moves or bool(text.words)
        try:
            game: Played | BadGame = _play(text, chess)
        except ValueError as error:
            game = BadGame(f"{name}:{text.line}, game {number}: {error}")
        yield game
    if not any_moves:
        raise ValueError(f"{name} holds no moves; export the game as PGN, which looks like 1. e4 e5 2. Nf3")


def _library() -> Any:
    try:
        import chess.pgn
    except ImportError:
        raise ValueError("reading PGN needs the chess library, which is under the GPL: pip install chess") from None
    return chess


def _play(text: GameText, chess: Any) -> Played:
    if text.problem:
        raise ValueError(text.problem)
    board = _first_board(text, chess)
    start = _position(board)
    moves, positions = list[Move](), list[str]()
    for word in text.words:
        if word in _NULL_MOVES:
            raise ValueError(f"it has a null move, {word}")
        if not _MOVE.fullmatch(word):
            raise ValueError(f"{word[:20]!r} is not a move; write moves in English algebraic notation, as in Nf3")
        move = board.parse_san(word)
        promotion = chess.Piece(move.promotion, board.turn).symbol() if move.promotion else ""
        moves.append(Move(move.from_square, move.to_square, promotion, _flag(board, move)))
        board.push(move)
        positions.append(_position(board))
    white, black, date = (text.tags.get(name, "?") for name in ("white", "black", "date"))
    return Game(f"{white} – {black}, {date[:4]:?<4}", moves, start), positions


def _first_board(text: GameText, chess: Any) -> Any:
    if text.first_number > 1 and "fen" not in text.tags and text.words and _MOVE.fullmatch(text.words[0]):
        raise ValueError(f"it begins at move {text.first_number}; add the moves before, or the position as a FEN tag")
    setup = {name: text.tags[name.lower()] for name in ("Variant", "FEN") if text.tags.get(name.lower())}
    board = chess.pgn.Headers(setup).board()
    if board.chess960 or board.uci_variant != "chess":
        raise ValueError(f"it is {setup.get('Variant', 'Chess960')}, and only standard chess can be tracked")
    return board


def _flag(board: Any, move: Any) -> str:
    if board.is_castling(move):
        return CASTLING
    return EN_PASSANT if board.is_en_passant(move) else ""


def _position(board: Any) -> str:
    """A letter or a dot for each square, from a1 to h8."""
    ranks = board.board_fen().split("/")[::-1]
    return re.sub(r"\d", lambda empty: "." * int(empty[0]), "".join(ranks))
