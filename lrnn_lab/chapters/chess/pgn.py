"""Reading games in Portable Game Notation. This needs the optional `chess` library, which is under the GPL."""

import io
import os
import re
from collections.abc import Iterator
from typing import Any, TextIO

from lrnn_core.text import encoding_of

from .board import CASTLING, EN_PASSANT, Game, Move

MAX_LINE, MAX_MOVES = 1_000_000, 20_000
_AS_TYPESET = str.maketrans(
    "♔♕♖♗♘♚♛♜♝♞\N{EN DASH}\N{MULTIPLICATION SIGN}\N{NO-BREAK SPACE}", "KQRBNKQRBN-x ", "♙♟\ufeff"
)
_NOT_MOVES = re.compile(
    r"\{[^}]*\}|^\s*\[.*\]\s*$|^%.*|;.*|\$\d+|\be\.p\.|1-0|0-1|1/2-1/2|½-½|\d+\s*[.…]+|[().…*!?+#]", re.M
)


def _chess() -> Any:
    try:
        import chess.pgn
    except ImportError:
        raise ValueError("reading PGN needs the chess library, which is under the GPL: pip install chess") from None
    return chess


class _Lines:
    """What the parser reads. It keeps the game's text, and drops the empty lines that would end it early."""

    def __init__(self, file: TextIO) -> None:
        self.file, self.text, self.waiting, self.in_moves, self.in_comment = file, list[str](), "", False, False

    def readline(self) -> str:
        while line := self.waiting or self.file.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE or "\0" in line:
                raise ValueError(f"this is not PGN: it is binary, or has a line of over {MAX_LINE:,} characters")
            self.waiting, line = "", line.translate(_AS_TYPESET).strip()
            if not line:
                continue
            header = line[0] == "[" and not self.in_comment
            if header and self.in_moves:
                self.waiting, self.in_moves = line, False
                return "\n"
            if not header and line[0] not in "%;":
                self.in_moves = True
                self.in_comment = line.rfind("{") > line.rfind("}") or self.in_comment and "}" not in line
            self.text.append(line)
            return line + "\n"
        return ""


def _position(board: Any) -> str:
    return re.sub(r"\d", lambda run: "." * int(run[0]), "".join(board.board_fen().split("/")[::-1]))


def _converted(game: Any, text: str) -> tuple[Game, list[str]]:
    chess, headers = _chess(), game.headers
    if game.errors:
        raise ValueError(str(game.errors[0]))
    board = game.board()
    if board.chess960 or board.uci_variant != "chess":
        raise ValueError(f"it is {headers.get('Variant', 'Chess960')}, and only standard chess can be tracked")
    for word in _NOT_MOVES.sub(" ", text).split():  # the library skips these in silence, and may then misread the rest
        if not re.fullmatch(
            r"[NBRQK]?[a-h]?[1-8]?[-x]?[a-h][1-8](=?[NBRQnbrq])?|O-O(-O)?|0-0(-0)?|--|Z0|[-=/∞±∓⩲⩱]+", word
        ):
            raise ValueError(f"{word[:20]!r} is not a move; write moves in English algebraic notation, as in Nf3")
    start, moves, positions = _position(board), list[Move](), []
    for move in game.mainline_moves():
        if not move or len(moves) == MAX_MOVES:
            raise ValueError(f"it has a null move, or more than {MAX_MOVES:,} moves")
        flag = CASTLING if board.is_castling(move) else EN_PASSANT if board.is_en_passant(move) else ""
        promotion = chess.Piece(move.promotion, board.turn).symbol() if move.promotion else ""
        moves.append(Move(move.from_square, move.to_square, promotion, flag))
        board.push(move)
        positions.append(_position(board))
    return Game(f"{headers['White']} – {headers['Black']}, {headers['Date'][:4]}", moves, start), positions


def _games(file: TextIO, name: str) -> Iterator[tuple[Game, list[str]]]:
    chess, lines, number, any_moves = _chess(), _Lines(file), 0, False

    class Quiet(chess.pgn.GameBuilder):  # type: ignore[name-defined]
        def handle_error(self, error: Exception) -> None:
            self.game.errors.append(error)

        def begin_variation(self) -> Any:
            return chess.pgn.SKIP

        def end_variation(self) -> None:
            pass

    try:
        while (number := number + 1) and (game := chess.pgn.read_game(lines, Visitor=Quiet)) is not None:
            yield (found := _converted(game, "\n".join(lines.text)))
            any_moves, lines.text = any_moves or bool(found[1]), []
    except ValueError as error:
        raise ValueError(f"{name}, game {number}: {error}") from None
    if not any_moves:
        raise ValueError(f"{name} holds no moves; export the game as PGN, which looks like 1. e4 e5 2. Nf3")


def parse_pgn(text: str) -> list[tuple[Game, list[str]]]:
    """Each game's main line, with the library's own position after each move."""
    return list(_games(io.StringIO(text, newline=None), "the text"))


def read_pgn(path: str | os.PathLike[str]) -> Iterator[tuple[Game, list[str]]]:
    """The same from a file, a game at a time. A name that is not in UTF-8 gets a replacement character."""
    with open(path, "rb") as file:
        encoding = encoding_of(file.read(4))
    with open(path, encoding=encoding, errors="replace") as text:
        yield from _games(text, str(path))
