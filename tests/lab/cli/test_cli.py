import json
import os
import signal
import subprocess
import sys

import pytest

import lrnn_core
from lrnn_core.checkpoints import SHIPPED
from lrnn_lab.cli import doctor, main, words
from support import environment, python, succeeds

PARITY = str(SHIPPED / "parity_mamba_signed")
QUICK = ["--steps", "2", "--set", "test_words=2", "--quiet", "--device", "cpu"]


def test_train_then_refuse_to_overwrite(tmp_path, capsys):
    command = [
        "train",
        "Parity",
        "--model",
        "mamba",
        "--eigenvalues",
        "-1,1",
        "--set",
        "learning-rate=1e-3",
        *QUICK,
        "--out",
        str(tmp_path),
    ]
    assert main(command) == 0
    assert lrnn_core.load(tmp_path).record["settings"]["learning_rate"] == 1e-3
    assert main([*command, "--eigenvalues=0,1"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert lrnn_core.load(tmp_path).eigenvalues == "[-1,1]"
    assert main([*command, "--eigenvalues=0,1", "--overwrite"]) == 0
    assert lrnn_core.load(tmp_path).eigenvalues == "[0,1]"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "gru"], "choose from diagonal"),
        (["--set", "step=3"], "Did you mean 'steps'"),
        (["--set", "seed=3"], "cannot be given with --set"),
        (["--set", "learning_rate=1e25", "--model", "mamba"], "diverged"),
        (["--out", __file__], "is a file"),
    ],
)
def test_errors_are_one_message_and_leave_no_folder(arguments, message, tmp_path, capsys):
    assert main(["train", "parity", *QUICK, "--out", str(tmp_path / "run"), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_unknown_flag_lists_the_valid_ones(capsys):
    with pytest.raises(SystemExit):
        main(["train", "parity", "--out", "x", "--eigen=0,1"])
    assert "--eigenvalues" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_words_files_as_people_save_them(encoding, newline, ending, tmp_path, capsys):
    (tmp_path / "words").write_text("1 0 0\n\n 1101\t\n1,\u00a01" + ending, encoding=encoding, newline=newline)
    assert main(["predict", PARITY, str(tmp_path / "words")]) == 0
    assert capsys.readouterr().out == "1\n0\n1\n0\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1\n1 x\n", "line 2: 'x' at position 2"),
        (b"1\n\xff\xd8\n", "line 2 is not UTF-8"),
        (b"1" * 200, "line 1 is longer"),
    ],
)
def test_bad_words_files(data, message, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(words, "MAX_LINE", 100)
    (tmp_path / "words").write_bytes(data)
    assert main(["predict", PARITY, str(tmp_path / "words")]) == 1
    assert message in capsys.readouterr().err


def test_an_ascii_locale_and_a_path_with_spaces(tmp_path):
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "cwd": tmp_path}
    folder = tmp_path / "my runs" / "parit\u00e9 1"
    succeeds(python("-m", "lrnn_lab", "train", "parity", *QUICK, "--out", folder, **plain))
    answers = succeeds(python("-m", "lrnn_lab", "predict", folder, "-", input=b"\xef\xbb\xbf1 0\r\n1\r\n", **plain))
    assert answers.split() == [lrnn_core.load(folder).predict(word) for word in ("1 0", "1")]
    script = (
        "import lrnn_lab.runs.recorded as e, lrnn_lab.widgets as w; w.source('quiz'); print(len(e.recorded('parity')))"
    )
    assert succeeds(python("-c", script, **plain)) == "60\n"


def test_training_in_spawned_processes(tmp_path):
    (tmp_path / "two seeds.py").write_text("""
import multiprocessing, lrnn_core
def losses(seed):
    return lrnn_core.train("parity", "deltanet", seed=seed, steps=3, test_words=1, device="cpu").record["history"]
if __name__ == "__main__":
    here = losses(0)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        print([there == here for there in pool.map(losses, [0, 1])])
""")
    assert succeeds(python(tmp_path / "two seeds.py")) == "[True, False]\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_saves_the_run(tmp_path):
    command = [sys.executable, "-m", "lrnn_lab", "train", "parity", "--steps", "100000", "--out", str(tmp_path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment()) as process:
        assert process.stderr.read(1)  # the progress bar has appeared
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
    assert process.returncode == 130
    record = lrnn_core.load(tmp_path).record
    assert record["status"] == "interrupted"
    assert 0 < record["cost"]["steps"] < 100_000


def test_doctor_says_what_works_and_why_the_rest_does_not(capsys, monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    assert main(["doctor"]) == 0
    lines = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines() if line.startswith("  "))
    assert lines["cpu"].startswith("works")
    assert "needs CUDA tensors" in lines["triton-chunked"] or "cannot be imported" in lines["triton-chunked"]
    monkeypatch.setattr(doctor, "discrepancy", lambda *_, **__: 0.5)
    assert main(["doctor"]) == 1
    assert "FAILS" in capsys.readouterr().out


@pytest.mark.slow
def test_bench_reports_every_column(tmp_path, capsys):
    assert main(["bench", "--quick", "--device", "cpu", "--out", str(tmp_path / "bench.json")]) == 0
    results = json.loads((tmp_path / "bench.json").read_bytes())
    printed = capsys.readouterr().out
    timed = [row["operator"] for row in results["operators"]]
    assert timed == ["scan", "delta_rule", "delta_rule", "selective_scan", "dplr", "block_scan"]
    for row in results["operators"]:
        assert row["ratio"] == row["peer"]["seconds"] / row["seconds"]
        assert max(row["error"], row["peer"]["error"]) < 1e-4
        assert 0 < row["memory"] <= row["peer"]["memory"]
        assert row["peer"]["name"] in printed
    assert main(["bench", "--shape", "1,2,3"]) == 1


def test_compile_then_predict_with_case_and_spaces_significant(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("state,a,A,space,accept\np,q,p,q,yes\nq,p,q,p,no\n")
    (tmp_path / "words").write_bytes(b"\xef\xbb\xbfaa\r\naA\r\n\r\n \r\na \r\nab\r\n")
    for source in (["--regex", "(A|[a ]A*[a ])*", "--alphabet", "aA "], ["--automaton", str(tmp_path / "t.csv")]):
        assert main(["compile", *source, "--out", str(tmp_path / "run"), "--overwrite"]) == 0
        assert "2 states into 1 layer;" in capsys.readouterr().out
        assert main(["predict", str(tmp_path / "run"), str(tmp_path / "words")]) == 1
        printed = capsys.readouterr()
        assert printed.out.split() == ["accept", "reject", "accept", "reject", "accept"]
        assert "line 6: 'b' at position 2" in printed.err
    assert main(["compile", "--regex", "a", "--out", str(tmp_path / "other")]) == 1
    assert "alphabet" in capsys.readouterr().err
    assert not (tmp_path / "other").exists()


def test_compile_says_what_it_understood(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("state,a,accept,Notes\nq,q,yes,all\np,q,no,\n")
    assert main(["compile", "--automaton", str(tmp_path / "t.csv"), "--out", str(tmp_path / "run")]) == 0
    out, errors = capsys.readouterr()
    assert out.splitlines()[:5] == [
        "Start: 'q' (the first row, since none is marked)",
        "Accepting: 'q'",
        "Letters: 'a'",
        "Never reached: 'p'",
        "Left out: the column 'Notes'",
    ]
    assert errors.startswith("lrnn: ") and "marks no start" in errors
