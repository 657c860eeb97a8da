"""Commands in a pipeline: lines that arrive one at a time, and output that nobody reads."""

import io
import os
import signal
import sys
import types

import pytest

import lrnn_core
from lrnn_core.checkpoints import SHIPPED
from lrnn_lab.cli import main

PARITY = str(SHIPPED / "parity_mamba_signed")
TRAIN = ["train", "parity", "--steps", "3", "--set", "test_words=2", "--device", "cpu"]


class Keyboard(io.RawIOBase):
    """Gives a piece for each read, and notes what had been printed by then."""

    def __init__(self, pieces, printed):
        self.pieces = list(pieces)
        self.printed = printed
        self.seen = []

    def readable(self):
        return True

    def readinto(self, buffer):
        self.seen.append(self.printed.getvalue().decode().split())
        piece = self.pieces.pop(0) if self.pieces else b""
        buffer[: len(piece)] = piece
        return len(piece)


def test_a_line_is_answered_before_the_next_is_waited_for(monkeypatch):
    keyboard = Keyboard([b"1\n", b"\n", b"1 0\r\n1 1\n1", b" 1 1\n"], printed=io.BytesIO())
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(buffer=io.BufferedReader(keyboard)))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(keyboard.printed))
    assert main(["predict", PARITY, "-"]) == 0
    assert ["".join(answers) for answers in keyboard.seen] == ["", "1", "10", "1010", "10101"]


@pytest.mark.parametrize(("bad", "message"), [(b"2", "line 3001: '2'"), (b"\xff", "line 3001 is not UTF-8")])
def test_a_file_is_answered_in_order_up_to_its_first_bad_line(bad, message, tmp_path, capsys):
    words = [f"{number:b}" for number in range(3000)]
    (tmp_path / "words").write_bytes("\n".join(words).encode() + b"\n" + bad + b"\n1\n")
    assert main(["predict", PARITY, str(tmp_path / "words")]) == 1
    out, errors = capsys.readouterr()
    assert out.split() == [str(word.count("1") % 2) for word in words]
    assert message in errors


def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    return open(writing, "w", buffering=1)


def test_a_closed_pipe_loses_no_training(tmp_path, monkeypatch):
    with closed_pipe() as out, closed_pipe() as errors, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", errors)
        assert main([*TRAIN, "--out", str(tmp_path)]) == 0
    assert lrnn_core.load(tmp_path).record["status"] == "finished"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_to_a_full_disk_loses_no_training_and_is_an_error(tmp_path, capsys, monkeypatch):
    with open("/dev/full", "w") as out, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        assert main([*TRAIN, "--quiet", "--out", str(tmp_path)]) == 1
    assert "the printed output is incomplete" in capsys.readouterr().err
    assert lrnn_core.load(tmp_path).record["status"] == "finished"


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as an invalid argument")
def test_a_closed_pipe_quietly_ends_a_command_that_only_prints(tmp_path, capsys, monkeypatch):
    (tmp_path / "words").write_text("1\nnever read\n")
    with closed_pipe() as out, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        assert main(["predict", PARITY, str(tmp_path / "words")]) == 1
    assert not capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGHUP")
@pytest.mark.parametrize(("handler", "status", "steps"), [("SIG_DFL", 143, 2), ("SIG_IGN", 0, 3)])
def test_a_closed_terminal_saves_the_run_and_nohup_goes_on(handler, status, steps, tmp_path, monkeypatch):
    def train(*arguments, **options):
        return real(*arguments, on_step=lambda step, *_: step == 2 and signal.raise_signal(signal.SIGHUP), **options)

    real = lrnn_core.train
    monkeypatch.setattr(lrnn_core, "train", train)
    previous = signal.signal(signal.SIGHUP, getattr(signal, handler))
    try:
        assert main([*TRAIN, "--quiet", "--out", str(tmp_path)]) == status
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert lrnn_core.load(tmp_path).record["cost"]["steps"] == steps
