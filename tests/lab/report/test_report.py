import csv
import errno
import io
import os
import statistics

import pytest
from markdown_it import MarkdownIt

import lrnn_core
from lrnn_lab.chapters import experiments
from lrnn_lab.cli import main
from lrnn_lab.report import book, tables
from lrnn_lab.report.cells import cells
from lrnn_lab.runs import recorded
from lrnn_lab.runs import summaries as records
from support import ROOT, TINY


def run(seed, rate, validation, test, **more):
    scores = [{"scaled_accuracy": x, "sequence_accuracy": x} for x in (validation, test)]
    return {
        "task": "parity", "model": "mamba", "eigenvalues": "[-1,1]", "label": "", "preset": "laptop", "seed": seed,
        "status": "finished", "settings": {"learning_rate": rate}, "validation_metrics": scores[0],
        "metrics": scores[1],
    } | more  # fmt: skip


def test_settings_and_the_best_seed_are_chosen_on_validation_and_failures_count():
    lucky = [run(seed, 0.1, 0.2, 1.0) for seed in range(3)]
    sound = [run(0, 0.01, 0.9, 0.6), run(1, 0.01, 0.8, 0.7), run(2, 0.01, 1.0, 1.0, status="diverged")]
    (row,) = csv.DictReader(io.StringIO(tables.as_csv(cells(lucky + sound))))
    assert [row[name] for name in ("chosen", "best", "median", "seeds")] == [
        "learning_rate=0.01", "0.600", "0.600", "0: 0.600, 1: 0.700, 2: diverged",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("change", "figure"),
    [
        ({}, "0.826"),
        ({"optimizer": "soap", "width": 8}, "0.826"),
        ({"labels": "all"}, ""),
        ({"max_length": 64}, ""),
        ({"test_max_length": 64}, ""),
    ],
)
def test_the_papers_figure_stands_only_beside_the_papers_problem(change, figure):
    theirs = {"labels": "last", "max_length": 38, "test_min_length": 38, "test_max_length": 254}
    found = cells([run(0, 0.1, 1.0, 1.0, task="arithmetic", model="deltanet", settings=theirs | change)])
    (row,) = csv.DictReader(io.StringIO(tables.as_csv(found)))
    assert row["paper median"] == figure


def test_an_easier_test_does_not_win_the_cell():
    rows = [run(0, 0.1, x, x, settings={"test_max_length": length}) for x, length in [(1.0, 64), (0.1, 4096)]]
    assert [cell.median() for cell in cells(rows)] == [1.0, 0.1]


def test_a_summary_of_format_1_still_opens():
    (cell,) = cells(records.read(ROOT / "tests/fixtures/sweep-1"))
    assert (cell.name, cell.median() > 0.9) == ("deltaproduct [-1,1]", True)


def test_a_users_text_stays_text():
    label = "=1+1|<b>*x*</b> [a](b) $_%&\\input{x}"
    found = cells([run(0, 0.1, 1.0, -0.5, label=label)])
    html = MarkdownIt().enable("table").render(tables.markdown(found, ["label", "best"]))
    assert f">{label.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')}</td>" in html
    assert list(csv.reader(io.StringIO(tables.as_csv(found, ["label", "best"]))))[1] == ["'" + label, "-0.500"]
    assert r"\$\_\%\&\textbackslash{}input\{x\} & -0.500" in tables.latex(found, ["label", "best"])


def test_saved_runs_are_reported_without_being_ranked_on_test_scores(tmp_path, capsys):
    for name, width in {"a": 8, "b": 16}.items():
        trained = lrnn_core.train("S3", "gla", width=width, **TINY)
        trained.save(tmp_path / name)
    lrnn_core.compile_language("a*", "ab").save(tmp_path / "has no score")
    assert main(["report", str(tmp_path), "--plot", str(tmp_path / "new" / "plot.png")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 4
    assert "width=16" in lines[3]
    assert f" {sum(p.numel() for p in trained.model.parameters())} " in lines[3]
    assert (tmp_path / "new" / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "not a sweep's summary"),
        ('{"format_version": 1, "runs": [{"task": 3}]}', "not a sweep's summary"),
        ('{"format_version": 2, "runs": 0}', "upgrade lrnn"),
    ],
)
def test_bad_summaries(text, message, tmp_path):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        records.read(tmp_path / "s.json")


@pytest.mark.parametrize("name", experiments.names())
def test_every_recorded_experiment_is_read_into_rows(name):
    rows = records.read(recorded.RECORDS / f"{name}.json")
    runs = recorded.recorded(name)
    assert [row["seed"] for row in rows] == [run.get("seed", 0) for run in runs]
    assert sum(len(cell.runs) for cell in cells(rows)) == len(runs)  # no row hides another
    for trial, row in zip(experiments.trials(name), rows, strict=False):
        assert row["settings"] == {key: x for key, x in trial.about.items() if key not in ("trial", "seed")}


def table_of(capsys, *arguments):
    assert main(["report", *map(str, arguments), "--format", "csv"]) == 0
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def test_one_table_holds_a_sweep_an_experiments_cells_and_trials(capsys):
    paths = [book.FOLDER / "s5.json", recorded.RECORDS / "parity.json", recorded.RECORDS / "beliefs.json"]
    rows = table_of(capsys, *paths)
    table = {(row["model"], row["range"]): row for row in rows}
    assert len(table) == 2 + 6 + 3
    scores = [run["scaled_accuracy"] for run in recorded.recorded("parity", model="mamba", eigenvalues="[0,1]")]
    assert float(table["mamba", "[0,1]"]["median"]) == pytest.approx(statistics.median(scores), abs=5e-4)
    for words, row in zip(["random", "half draining"], [row for row in rows if row["model"] == "LSTM"], strict=True):
        score = statistics.median(run["score"] for run in recorded.recorded("beliefs", model="LSTM", words=words))
        assert f"score={score}" in row["measured"]
    assert table["LSTM", ""]["median"] == ""  # a divergence is no accuracy


def test_a_report_says_how_many_runs_are_pending(tmp_path, capsys):
    records.write(tmp_path / "grid.json", "grid", [run(0, 0.1, 1.0, 1.0)], pending=2)
    assert main(["report", str(tmp_path)]) == 0
    assert capsys.readouterr().out.endswith("Pending in sweep grid: 2 of 3 runs.\n")
    assert len(table_of(capsys, tmp_path)) == 1  # there it goes to standard error
    records.write(tmp_path / "grid.json", "grid", [], pending=3)
    assert main(["report", str(tmp_path)]) == 1
    assert "3 of 3 runs" in capsys.readouterr().err


@pytest.mark.parametrize(("flag", "name"), [("--out", "paper.tex"), ("--plot", "figure.png")])
def test_a_report_replaces_a_file_only_when_asked_and_only_whole(flag, name, tmp_path, monkeypatch, capsys):
    (tmp_path / name).write_text("mine")
    command = ["report", str(book.FOLDER / "s5.json"), flag, str(tmp_path / name)]
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err

    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full_disk)
        assert main([*command, "--overwrite"]) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert main([*command, "--overwrite"]) == 0
    assert (tmp_path / name).read_bytes().startswith((b"\\begin{tabular}", b"\x89PNG"))
    assert main(command) == 0  # the same report again loses nothing


@pytest.mark.parametrize("plot", ["figure", "sub/../figure.png"])
def test_the_plot_does_not_take_the_tables_file(plot, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["report", str(book.FOLDER / "s5.json"), "--out", "figure.png", "--plot", plot]) == 1
    assert "a file of its own" in capsys.readouterr().err


@pytest.mark.slow
def test_a_reviewer_retrains_cheap_cells_and_finds_the_books_numbers(tmp_path, capsys):
    only = ["--only", "model=deltanet", "--only", "seed=0"]
    assert main(["sweep", "parity", "--out", str(tmp_path), "--device", "cpu", *only]) == 0
    assert main(["report", str(tmp_path), "--check"]) == 0
    assert capsys.readouterr().out.count("is within 0.05") == 2
    rows = records.read(tmp_path)
    rows[0]["metrics"]["scaled_accuracy"] = 0.5
    records.write(tmp_path / "parity.json", "parity", rows)
    assert main(["report", str(tmp_path), "--check"]) == 1
