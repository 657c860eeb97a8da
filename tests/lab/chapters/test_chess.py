import random
import re
import sys

import chess
import chess.pgn
import numpy as np
import pytest
import torch

from lrnn_lab.chapters.chess import small
from lrnn_lab.chapters.chess.board import Game, Move, first_difference, read_out, track, track_with_kernel
from lrnn_lab.chapters.chess.pgn import parse_pgn, read_games, read_pgn
from lrnn_lab.chapters.exercises import check
from lrnn_lab.cli import main

PLAIN = "1. e4 d5 2. e5 f5 3. exf6 Nc6 4. fxg7 Be6 5. gxh8=N Qd7 6. Nf3 O-O-O 7. Be2 a6 8. O-O *\n"
EXPORTED = """[Event "Rated blitz"]
[White "Müller"]
[Black "b"]
[Variant "Standard"]

1. e4 { [%eval 0.2] [%clk 0:03:00] } 1... d5?! {A comment,

[with a gap]} (1... e5 2. Nf3 (2. f4!) 2... Nc6) 2. e5 $6 f5 3. exf6 e.p. Nc6 ; to the line's end
4. fxg7 Be6 5. gxh8=N!! Qd7 6. Nf3 0-0-0 7. Be2 a6 8. O-O 1-0
"""


def position(board):
    return "".join(piece.symbol() if (piece := board.piece_at(square)) else "." for square in chess.SQUARES)


def test_random_games_are_exact():
    rng, kinds = random.Random(0), set()
    for _ in range(12):
        board, wanted = chess.Board(), []
        while len(wanted) < 200 and (legal := list(board.legal_moves)):
            special = [m for m in legal if board.is_castling(m) or board.is_en_passant(m) or m.promotion]
            board.push(rng.choice(special or legal))
            wanted.append(position(board))
        ((game, positions),) = parse_pgn(str(chess.pgn.Game.from_board(board)))
        kinds |= {move.flag or bool(move.promotion) for move in game.moves}
        for span in ("[-1,1]", "[0,1]"):
            assert read_out(states := track(game, span)) == positions == wanted
            assert torch.equal(states, track_with_kernel(game, span))
        assert torch.equal(track(game, dtype=torch.float16).float(), track(game))
    assert kinds == {"castling", "en passant", True, False}


@pytest.mark.parametrize(("dtype", "lost"), [(torch.float16, 25), (torch.bfloat16, 134), (torch.float32, 150)])
def test_projections_lose_a_piece_below_the_smallest_number(dtype, lost):
    game = Game("", [Move(6, 21), Move(21, 6)] * 80)
    assert first_difference(read_out(track(game, "[0,1]", dtype)), read_out(track(game))) == lost


@pytest.mark.parametrize(
    "data",
    [
        EXPORTED.encode(),
        EXPORTED.encode("utf-8-sig"),
        EXPORTED.encode("utf-16"),
        EXPORTED.encode("latin-1"),
        EXPORTED.replace("\n", "\r\n").encode(),
        EXPORTED.replace("\n", "\r").encode(),
        EXPORTED.replace("\n", "  \n\n\n  ").encode(),
        EXPORTED.replace("]\n", "]").replace("Nc6 ; to the line's end", "Nc6").replace("\n", " ").encode(),
        PLAIN.replace(". ", ".").replace("exf6", "exf6e.p.").encode(),
        PLAIN.replace(".", "").replace("*", "1 : 0").encode() + b"\x1a",
        PLAIN.replace("1. e4 d5", "(1. d4) 1. e4 (1. c4 1-0) 1. ... d5 +/-").encode(),
        PLAIN.replace("N", "♘").replace(" ", "\N{NO-BREAK SPACE}").encode(),
    ],
)
def test_files_as_people_save_them(data, tmp_path):
    (tmp_path / "a.pgn").write_bytes(data)
    ((game, _),) = read_pgn(tmp_path / "a.pgn")
    assert game.moves == parse_pgn(PLAIN)[0][0].moves
    assert len(game.moves) == 15


def test_several_games_and_a_set_position(tmp_path, capsys):
    (tmp_path / "a.pgn").write_text(EXPORTED + '[FEN "4k3/P7/8/8/8/8/8/4K3 w - - 0 1"]\n1. a8=R+ Ke7', encoding="utf-8")
    assert main(["chess", str(tmp_path / "a.pgn"), "--eigenvalues", "0,1", "--dtype", "float16"]) == 0
    assert capsys.readouterr().out == "game 1: 15 half-moves, exact\ngame 2: 2 half-moves, exact\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no moves"),
        ("hello", "'hello' is not a move"),
        ("1. e4 e5 2. Sf3", "'Sf3' is not a move"),  # the library would play the pawn
        ("1. e4 e5 2. nf3", "'nf3' is not a move"),
        ("1. e4 e5 2. Ke3", "game 1: illegal"),
        ("1. e4 -- 2. d4", "null move"),
        ("1. e4 {never closed e5 2. Nf3", "comment is never closed"),
        ("1. e4 (1. d4 e5 2. Nf3", "variation is never closed"),  # the library would stop after e4
        ("1. e4 e5) 2. Nf3", "closes no variation"),
        ("1. e4 e5 * 2. Nf3", "game 2: it begins at move 2"),
        ("1. e4 e5 2. Nf3Nc6", "'Nf3Nc6' is not a move"),
        ("1. e4 e5 [2. Nf3]", "game 1: '.2' is not a move"),
        ('[Variant "Atomic"]\n1. e4', "only standard chess"),
        ('[Variant "Chess960"]\n1. e4', "only standard chess"),
        ('[FEN "nonsense"]\n1. e4', "game 1"),
        ("\0\1", "binary"),
        pytest.param("e4 " * 400_000, "line of over", id="long"),
    ],
)
def test_bad_games(text, message):
    with pytest.raises(ValueError, match=message):
        parse_pgn(text)


THREE = ["1. e4 e5", "1. d4 d5 2. c4", "1. c4"]  # joined, the first two would be a legal game


@pytest.mark.parametrize("ending", [" 1-0", " 0-1", " 1/2-1/2", " ½-½", " 0–1", " 1—0", "*", " 1-0 {resigns}", ""])
@pytest.mark.parametrize("gap", ["\n\n", "\n", " "])
@pytest.mark.parametrize("tags", ["", '[White "a"]\n'])
def test_games_are_told_apart_with_or_without_tags_and_results(tags, gap, ending):
    games = parse_pgn(gap.join(tags + moves + ending for moves in THREE))
    assert [len(game.moves) for game, _ in games] == [2, 3, 1]


def test_bare_moves_end_at_an_empty_line():
    assert [len(game.moves) for game, _ in parse_pgn("e4\ne5\n\nd4 d5 c4\n\nNf3")] == [2, 3, 1]


def test_a_game_without_moves_keeps_its_tags_to_itself():
    games = parse_pgn('[Event "a"]\n[FEN "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"]\n\n[Event "b"]\n\n1. e4')
    assert [(len(game.moves), game.start.count(".")) for game, _ in games] == [(0, 61), (1, 32)]


@pytest.mark.parametrize("tag", ['[FEN "{}"]', "[FEN {}]", "[fen “{}”]", '[ FEN  "{}" ]', '[FEN "{}"'])
def test_a_position_typed_by_hand_is_not_ignored(tag):
    ((game, _),) = parse_pgn(tag.format("4k3/8/8/8/8/8/4P3/4K3 w - - 0 9") + "\n9. e4")
    assert game.start.replace(".", "") == "KPk"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("1. e4 e5 2. Ke3 Nc6 *", "illegal"),
        ("1. e4 e5 2. Sf3 *", "not a move"),
        ("1. e4 Z0 2. d4 *", "null move"),
        ("1. e4 (1. d4 e5 *", "never closed"),
        ("1. e4 {oops e5 1-0", "never closed"),
        ("1. e4 e5 [diagram] 2. Nf3 *", "not a move"),
        ('[Variant "Chess960"]\n\n1. e4 *', "standard chess"),
        ('[Variant "Bughouse"]\n\n1. e4 *', "Bughouse"),
        ('[FEN "nonsense"]\n\n1. e4 *', "nonsense"),
    ],
)
@pytest.mark.parametrize("tags", ["", '[Event "Club night"]\n'])
def test_a_bad_game_is_reported_and_the_rest_are_tracked(tags, bad, cause, tmp_path, capsys):
    (tmp_path / "a.pgn").write_text(f"1. e4 e5 *\n\n{tags}{bad}\n\n{tags}1. d4 *\n")
    assert main(["chess", str(tmp_path / "a.pgn")]) == 1
    out, errors = capsys.readouterr()
    assert out == "game 1: 2 half-moves, exact\ngame 3: 1 half-moves, exact\n"
    assert re.search(f"a.pgn:3, game 2: .*{cause}.*\n.*1 of 3 games", errors)


@pytest.mark.parametrize("tags", ["", '[Event "b"]\n\n'])
def test_an_open_comment_does_not_swallow_the_next_game(tags, tmp_path):
    (tmp_path / "a.pgn").write_text(f"1. e4 {{oops *\n\n{tags}1. d4 {{fine}} d5 *")
    bad, (game, _) = read_games(tmp_path / "a.pgn")
    assert "never closed" in str(bad)
    assert len(game.moves) == 2


def test_damaged_games_are_tracked_exactly_or_refused():
    rng = random.Random(0)
    for _ in range(300):
        text = list(EXPORTED)
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice(["", *'(){}[]";%$\n 1aN-'])
        try:
            games = parse_pgn("".join(text))
        except ValueError:
            continue
        assert all(read_out(track(game)) == positions for game, positions in games)


def test_without_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "chess.pgn", None)
    with pytest.raises(ValueError, match="pip install"):
        parse_pgn(PLAIN)


def factor(n, i, j, beta, normalised=True):
    k = torch.eye(n)[i] - torch.eye(n)[j]
    return torch.eye(n) - beta * torch.outer(k, k) / (2 if normalised else 1)


def clear(n, i):
    return torch.eye(n) - torch.eye(n)[i].diag()


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("chess.move_matrix", lambda i, j, n: clear(n, j) @ factor(n, i, j, 2), "reversed"),
        ("chess.move_matrix", lambda i, j, n: factor(n, i, j, 1) @ clear(n, j), "needs beta = 2"),
        ("chess.move_matrix", lambda i, j, n: factor(n, i, j, 2, False) @ clear(n, j), "not normalised"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


@pytest.mark.parametrize("named", [False, True])
def test_the_small_board_against_a_dictionary(named):
    for moves, boards in zip(*small.random_games(20, 30, np.random.default_rng(0), named), strict=True):
        squares = dict(zip(small.SQUARES, "KQR.N....", strict=True))
        for move, after in zip(moves.tolist(), boards, strict=True):
            name = small.move_name(move, named)
            origin, target = name[-5:].split("-")
            assert move < small.token_count(named)
            assert squares[target] == "." != squares[origin] and name[:-5] == squares[origin] * named
            squares[origin], squares[target] = ".", squares[origin]
            assert list(squares.values()) == [small.PIECES[piece] for piece in after]
