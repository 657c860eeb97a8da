import pytest

from lrnn_lab.runs import recorded as experiments
from lrnn_lab.runs.trials import grid, run_trials


@pytest.mark.parametrize("name", experiments.names())
def test_records_were_made_with_todays_recipes(name):
    trials, rows = experiments.trials(name), experiments.read_record(name).get("trials", [])
    assert all(trial.about.items() <= row.items() for trial, row in zip(trials, rows, strict=True))
    cells, record = experiments.cells(name), experiments.read_record(name).get("cells", [])
    wanted = [(cell.task, cell.model, cell.label, cell.resolved(), list(cell.seeds)) for cell in cells]
    assert [
        (c["task"], c["model"], c["label"], c["settings"], [run["seed"] for run in c["runs"]]) for c in record
    ] == wanted


def test_recording_resumes_and_never_reuses_other_settings(tmp_path, monkeypatch):
    def record(steps):
        cell = experiments.Cell("parity", "diagonal", "[0,1]", range(2), {"steps": steps, "test_words": 2})
        monkeypatch.setattr(experiments, "cells", lambda name: [cell])
        return experiments.record("parity", tmp_path).read_text()

    monkeypatch.setattr(experiments.torch, "set_num_threads", lambda count: None)
    assert record(2) == record(2)  # the times too, so nothing was trained again
    record(3)
    assert len(list(tmp_path.glob("*/run.json"))) == 4


def test_trials_resume_keep_their_files_and_never_reuse_other_arguments(tmp_path):
    calls = []

    def square(x, keep):
        calls.append(x)
        keep.mkdir()
        (keep / f"{x}.txt").touch()
        return {"y": x * x}

    run_trials(grid(square, x=[1, 2]), tmp_path / "work", None)
    rows = run_trials(grid(square, x=[2, 3]), tmp_path / "work", None, tmp_path / "shipped")["trials"]
    assert (calls, [row["y"] for row in rows]) == ([1, 2, 3], [4, 9])
    assert sorted(path.name for path in (tmp_path / "shipped").iterdir()) == ["2.txt", "3.txt"]
    with pytest.raises(ValueError, match="--data DIR"):
        run_trials(grid(lambda data: {}), tmp_path / "work", None)
