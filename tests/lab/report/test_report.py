import csv
import io

import pytest
from markdown_it import MarkdownIt

import lrnn_core
from lrnn_lab.cli import main
from lrnn_lab.report import book, tables
from lrnn_lab.report.cells import cells
from lrnn_lab.runs import summaries as records
from lrnn_lab.sweeps import read_config, shipped_configs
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
    assert [row[name] for name in ("chosen", "best", "median", "seeds", "paper median")] == [
        "learning_rate=0.01", "0.600", "0.600", "0: 0.600, 1: 0.700, 2: diverged", "1.000",
    ]  # fmt: skip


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


@pytest.mark.parametrize("name", [name for name in shipped_configs() if (book.FOLDER / f"{name}.json").exists()])
def test_the_books_records_were_made_with_todays_settings(name):
    jobs = [(job.task, job.model, job.label, job.seed, job.settings) for job in read_config(name)]
    for row in records.read(book.FOLDER / f"{name}.json"):
        assert tuple(row[key] for key in ("task", "model", "label", "seed", "settings")) in jobs
    seeds = {job.seed for job in read_config(name)}
    assert all({row["seed"] for row in cell.runs} == seeds for cell in book.book_cells(name))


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
