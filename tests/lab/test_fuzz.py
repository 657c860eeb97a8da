"""Every reader, given a mangled input, gives the right result or an error that the command line can print."""

import contextlib
import itertools
import json
import os
import random
import re
import shutil

import pytest

import lrnn_core
from lrnn_core.automata import from_regex
from lrnn_lab.chapters.chess.board import first_difference, read_out, track
from lrnn_lab.chapters.chess.pgn import parse_pgn
from lrnn_lab.cli import main
from lrnn_lab.sweeps import read_config
from support import ROOT

ROUNDS = int(os.environ.get("LRNN_FUZZ", "100"))
ODD_VALUES = [None, True, -1, 0, 1.5, 10**400, float("nan"), "", "x", [], [[]], [None], {}, {"a": 1}]
GRID = """task = ["parity", "Z3"]
seed = [0, 1]
learning_rate = 0.01
[[grid]]
model = "deltaproduct"
eigenvalues = ["[0,1]", "[-1,1]"]
factors = 2
label = "{factors} factors"
"""
GAME = """[White "A"]
[FEN "r3k2r/1P6/8/3pP3/8/8/8/R3K2R w KQkq d6 0 1"]

1. exd6 {good} O-O (1... Kd7 2. b8=N+) 2. bxa8=Q $1 Rxa8 3. O-O-O 1-0
"""


def mangled(text, extra=""):
    """Copies with up to three pieces dropped, doubled, or replaced."""
    rng, pieces = random.Random(0), re.findall(r"\w+|.", text, re.S)
    pool = [*pieces, *extra.split(), *"\0\n\t ²٣é\\{}[]-", "", "9" * 5000]
    for _ in range(ROUNDS):
        copy = list(pieces)
        for at in rng.choices(range(len(copy)), k=rng.randint(1, 3)):
            copy[at] = rng.choice(["", 2 * copy[at], rng.choice(pool), copy[at] + rng.choice(pool)])
        yield "".join(copy)


def with_odd_values(text):
    """Copies of a JSON document with one value dropped or replaced."""
    rng = random.Random(0)
    for _ in range(ROUNDS):
        child = document = json.loads(text)
        while child is document or (child and isinstance(child, dict | list) and rng.random() < 0.8):
            parent, key = child, rng.choice(list(child) if isinstance(child, dict) else range(len(child)))
            child = parent[key]
        parent[key] = rng.choice(ODD_VALUES)
        if rng.random() < 0.2:
            del parent[key]
        yield json.dumps(document)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_expression_that_compiles_agrees_with_re():
    words, compiled = ["".join(w) for n in range(5) for w in itertools.product("ab", repeat=n)], 0
    for regex in mangled(r"^(?:a|b{1,2})*?[^b]\w?(a+|)$", r"\b \B \Z (?i) (?= \1 . {0} {3,}"):
        try:
            automaton = from_regex(regex, "ab")
        except ValueError:
            continue
        task, compiled = lrnn_core.make_task(automaton), compiled + 1
        assert [task.solve(w) == "accept" for w in words] == [bool(re.fullmatch(regex, w)) for w in words], regex
    assert compiled


def test_an_expression_that_is_solved_agrees_with_sympy():
    sympy, task, solved = pytest.importorskip("sympy"), lrnn_core.make_task("arithmetic-brackets"), 0
    for text in mangled("((3+-1)*(-2))-4*3="):
        with contextlib.suppress(ValueError):
            answer, solved = task.solve(text), solved + 1
            assert int(answer) == sympy.sympify("".join(text.split()).rstrip("=")) % 5, text
    assert solved


@pytest.mark.parametrize(
    ("name", "word"), [("parity", "1 0 1"), ("Z60", "59 0 7"), ("D4", "r1 f0"), ("S5-4tokens", "21345 _ _ _")]
)
def test_typed_words_and_names_of_tasks(name, word):
    task = lrnn_core.make_task(name)
    for text, other in zip(mangled(word), mangled(name), strict=True):
        with contextlib.suppress(ValueError):
            assert task.solve(text) in task.answers
        with contextlib.suppress(ValueError):
            assert lrnn_core.make_task(other).tokens


def test_a_game_that_is_read_is_tracked_exactly():
    games = []
    for text in mangled(GAME, "-- Z0 1/2-1/2 e8 Variant ; %"):
        with contextlib.suppress(ValueError):
            games += parse_pgn(text)
    assert games
    assert not any(first_difference(read_out(track(game)), positions) for game, positions in games)


def test_a_sweeps_file(tmp_path):
    jobs = []
    for text in mangled(GRID, "true nan inf 1979-05-27 {a=1} [] [[]] 1e400 .x [0] !r :>9 :"):
        (tmp_path / "grid.toml").write_text(text, encoding="utf-8")
        with contextlib.suppress(ValueError, OSError):
            jobs += read_config(tmp_path / "grid.toml")
    assert jobs
    assert all(job.task in ("parity", "Z3") and re.fullmatch(r"[\w-]+", job.folder) for job in jobs)


@pytest.mark.parametrize(
    ("fixture", "command"),
    [
        ("sweep-1", "report {} --check"),
        ("format-1", "report {}"),
        ("format-1", "predict {} {}/words.txt"),
        ("format-1-compiled", "predict {} {}/words.txt"),
        ("format-1-language", "lm generate {} a --tokens 1"),
    ],
)
def test_a_stored_record(fixture, command, tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests/fixtures" / fixture, tmp_path / "copy")
    (folder / "words.txt").write_text("\n")
    (record,) = folder.glob("*.json")
    for text in with_odd_values(record.read_text(encoding="utf-8")):
        record.write_text(text)
        status, (out, error) = main([word.replace("{}", str(folder)) for word in command.split()]), capsys.readouterr()
        assert out if status == 0 else error.startswith("lrnn: ") or "NOT within" in out
