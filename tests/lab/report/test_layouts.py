import csv
import io

import numpy as np
import pytest
from test_report import run

from lrnn_lab.cli import main
from lrnn_lab.report import layouts, tables
from lrnn_lab.report.book import FOLDER, book_summaries
from lrnn_lab.report.cells import cells


def test_models_by_tasks_has_means_and_deviations_and_counts_a_failure():
    rows = [run(seed, 0.1, 1.0, x) for seed, x in enumerate([0.2, 0.9])] + [run(2, 0.1, 1.0, 1.0, status="diverged")]
    rows += [run(0, 0.1, 1.0, 0.5, task="Z_3"), run(0, 0.1, 1.0, 0.25, model="lstm", eigenvalues=None)]
    mean, deviation = np.mean([0.2, 0.9, 0]), np.std([0.2, 0.9, 0], ddof=1)
    assert tables.WRITERS["latex"](layouts.models_by_tasks(cells(rows), "scaled_accuracy")).splitlines()[1:5] == [
        r"model & parity & Z\_3 & mean \\",
        r"\hline",
        rf"mamba {{[}}-1,1{{]}} & {mean:.3f} $\pm$ {deviation:.3f} & 0.500 & {(mean + 0.5) / 2:.3f} \\",
        r"lstm & 0.250 &  &  \\",
    ]


def test_two_settings_that_cannot_be_ranked_do_not_share_a_place():
    rows = [run(0, 0.1, x, x, settings={"test_max_length": length}) for x, length in [(1.0, 64), (0.1, 4096)]]
    with pytest.raises(ValueError, match="several sets of settings on parity"):
        layouts.models_by_tasks(cells(rows), "scaled_accuracy")


def test_every_run_has_a_row_with_the_settings_that_differ():
    rows = [run(0, 0.1, 0.2, 1.0), run(0, 1e-5, 0.9, 0.6), run(1, 1e-5, 0, 0, status="failed", metrics=None)]
    found = csv.DictReader(io.StringIO(tables.WRITERS["csv"](layouts.each_run(rows))))
    assert [(row["learning_rate"], row["status"], row["scaled_accuracy"]) for row in found] == [
        ("0.1", "finished", "1.000"),
        ("1e-05", "finished", "0.600"),
        ("1e-05", "failed", ""),
    ]


def test_the_command_gives_raw_accuracy(capsys):
    path = str(FOLDER / "arithmetic-standard.json")
    assert main(["report", path, "--table", "tasks", "--score", "raw", "--format", "csv"]) == 0
    shown = {row["model"]: row["mean"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))}
    (summary,) = book_summaries("arithmetic-standard")
    for model in ("deltanet", "mamba"):
        rows = [row for row in summary.rows if (row["model"], row["eigenvalues"]) == (model, "[0,1]")]
        scaled = [row["metrics"]["scaled_accuracy"] for row in rows]
        assert shown[f"{model} [0,1]"] == f"{0.2 + 0.8 * np.mean(scaled):.3f}"
    assert main(["report", path, "--score", "raw"]) == 1
    assert "--table tasks" in capsys.readouterr().err
