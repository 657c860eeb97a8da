"""`lrnn eval`, and the open loop as `lrnn train` and a sweep reach it."""

import json
import os
import signal
import sys

import pytest

import lrnn_core
from lrnn_core import Run
from lrnn_core.checkpoints import SHIPPED
from lrnn_lab.cli import main
from lrnn_lab.sweeps import read_config, sweep
from support import ROOT

QUICK = ["--steps", "4", "--set", "test_words=4", "--quiet", "--device", "cpu"]
PARITY = str(SHIPPED / "parity_mamba_signed")
OWN = """
import signal, torch

def layer(width):
    return torch.nn.Linear(width, width)

def sgd(groups, lr):
    return torch.optim.SGD(groups, lr, momentum=0.9)

def doubling(step):
    return 2**step

def terminating(step):
    if step == 2:
        signal.raise_signal(signal.SIGTERM)
    return 4
"""


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("own", None)


def evaluated(capsys, *words):
    capsys.readouterr()
    assert main(["eval", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_eval_repeats_the_runs_test_and_goes_to_any_length(capsys):
    assert main(["train", "arithmetic", "--model", "own:layer", "--out", "run", *QUICK]) == 0
    assert "Accuracy at the training length, 38" in capsys.readouterr().out
    with open("run/run.json") as file:
        assert json.load(file)["metrics"].items() <= evaluated(capsys, "run", "--model", "own:layer").items()
    found = evaluated(capsys, PARITY, "--length", "3000", "--words", "4")
    assert found.items() >= lrnn_core.load(PARITY).evaluate(3000, 4).summary(40).items()
    assert main(["eval", PARITY, "--length", "10"]) == 0
    assert "Scaled accuracy on lengths 1 to 10: 1.000" in capsys.readouterr().out


def test_a_sequence_accuracy_that_was_not_trained_for_says_so(capsys):
    assert main(["train", "arithmetic", "--model", "lstm", "--preset", "standard", "--out", "run", *QUICK]) == 0
    assert main(["eval", "run"]) == main(["eval", PARITY, "--length", "8"]) == 0
    assert capsys.readouterr().out.count("which were not trained") == 2


def test_eval_takes_a_compiled_model(capsys):
    lrnn_core.compile_language("(ab)*", "ab").save("compiled")
    assert evaluated(capsys, "compiled", "--length", "20")["accuracy"] == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--length", "0"], "--length must be"), (["--length", "5", "--shortest", "9"], "exceeds"),
     (["--split", "tset"], "Did you mean 'test'"), (["--task", "Z3"], "do not fit")],
)  # fmt: skip
def test_eval_refuses(words, message, capsys):
    assert main(["eval", PARITY, *words]) == 1
    assert message in capsys.readouterr().err


def test_train_with_a_parent_an_optimiser_a_schedule_and_a_log(tmp_path):
    own = ["--set", "optimizer=own:sgd", "--set", "length_schedule=own:doubling", "--log-file", "log.csv"]
    assert main(["train", "parity", "--start-from", PARITY, "--out", "run", *own, *QUICK]) == 0
    record = lrnn_core.load("run").record
    assert (record["model"], record["parent"]["folder"]) == ("mamba", PARITY)
    assert record["settings"]["optimizer"] == "own:sgd"
    assert [row.split(",")[3] for row in (tmp_path / "log.csv").read_text().split()] == ["longest", "2", "4", "8", "16"]


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal that it could handle")
def test_sigterm_saves_the_run():
    assert main(["train", "parity", "--set", "length_schedule=own:terminating", "--out", "run", *QUICK]) == 143
    record = lrnn_core.load("run").record
    assert (record["status"], record["cost"]["steps"]) == ("interrupted", 2)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_the_model_is_on_disk_before_its_test_and_stays_if_that_fails(monkeypatch, capsys):
    def fail(*_):
        raise MemoryError(f"the saved run is {lrnn_core.load('run').record['status']}")

    monkeypatch.setattr(Run, "evaluate_on_test_lengths", fail)
    assert main(["train", "parity", "--out", "run", *QUICK]) == 1
    assert "the saved run is untested), so the model was saved" in capsys.readouterr().err
    assert evaluated(capsys, "run", "--length", "8")["length"] == 8


def test_a_sweep_reaches_all_of_it(tmp_path, capsys):
    lrnn_core.load(PARITY).save("parent")
    (tmp_path / "grid.toml").write_text(
        'task = "parity"\nmodel = "mamba"\nsteps = 8\ntest_words = 4\nstart_from = "parent"\noptimizer = "own:sgd"\n'
        "length_schedule = [4, 8]\nstop_at = 0.5\nlearning_rate = 1e-4\n"
    )
    (row,) = sweep("grid.toml", "out", device="cpu", progress=False)
    assert (row["status"], row["cost"]["steps"], row["fit"]["accuracy"]) == ("finished", 1, 1), row
    assert len((tmp_path / "out" / row["folder"] / "log.csv").read_text().split()) == 2
    assert main(["report", "out"]) == 0
    assert "at training length" in capsys.readouterr().out

    folders = {row["folder"]}
    lrnn_core.train("parity", "mamba", start_from="parent", steps=1, test_words=1).save("parent", overwrite=True)
    folders.add(read_config("grid.toml", "cpu")[0].folder)
    (tmp_path / "own.py").write_text(OWN.replace("0.9", "0.8"))
    folders.add(read_config("grid.toml", "cpu")[0].folder)
    assert len(folders) == 3


def test_an_earlier_log_is_replaced_only_when_asked(tmp_path, capsys):
    command = ["train", "parity", *QUICK, "--log-file", str(tmp_path / "log.csv"), "--out"]
    assert main([*command, str(tmp_path / "first")]) == 0
    log = (tmp_path / "log.csv").read_text()
    assert main([*command, str(tmp_path / "second"), "--seed", "1"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "log.csv").read_text() == log
    assert main([*command, str(tmp_path / "second"), "--seed", "1", "--overwrite"]) == 0
    assert (tmp_path / "log.csv").read_text() != log


@pytest.mark.parametrize("command", ["predict {} -", "eval {}", "train parity --start-from {} --out run"])
def test_a_language_model_is_sent_to_its_own_command(command, capsys):
    assert main([word.format(ROOT / "tests/fixtures/format-1-language") for word in command.split()]) == 1
    assert "lrnn lm generate" in capsys.readouterr().err
