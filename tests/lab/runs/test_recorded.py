import json

import pytest
import torch

import lrnn_core
from lrnn_lab.chapters import experiments
from lrnn_lab.cli import main
from lrnn_lab.runs import recorded, summaries
from lrnn_lab.runs.trials import grid, run_trials


@pytest.mark.parametrize("name", experiments.names())
def test_records_were_made_with_todays_recipes(name):
    trials, rows = experiments.trials(name), recorded.read_record(name).get("trials", [])
    assert all(trial.about.items() <= row.items() for trial, row in zip(trials, rows, strict=True))
    cells, record = experiments.cells(name), recorded.read_record(name).get("cells", [])
    wanted = [(cell.task, cell.model, cell.label, cell.resolved(), list(cell.seeds)) for cell in cells]
    assert [
        (c["task"], c["model"], c["label"], c["settings"], [run["seed"] for run in c["runs"]]) for c in record
    ] == wanted


def test_recording_resumes_and_never_reuses_other_settings(tmp_path, monkeypatch):
    def record(steps):
        cell = recorded.Configuration("parity", "diagonal", "[0,1]", range(2), {"steps": steps, "test_words": 2})
        monkeypatch.setattr(experiments, "cells", lambda name: [cell])
        return experiments.record("parity", tmp_path).read_text()

    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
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


@pytest.fixture
def experiment(monkeypatch):
    """Makes the experiment `parity` one tiny cell."""

    def define(**options):
        options = {"width": 8, "steps": 12, "batch_size": 4, "test_words": 8} | options
        cell = recorded.Configuration("parity", "diagonal", "[-1,1]", [0], options)
        monkeypatch.setattr(experiments, "cells", lambda name: [cell])
        return cell

    threads = torch.get_num_threads()
    yield define
    torch.set_num_threads(threads)


def test_a_cell_has_the_folder_that_the_release_gave_it(experiment):
    torch.set_num_threads(1)
    assert experiment().folder(0) == "parity_diagonal_fa0e6f523b_seed0"


def test_a_cell_that_is_stopped_goes_on_from_its_checkpoint(experiment, tmp_path, monkeypatch):
    steps = []
    train = lrnn_core.train

    def on_step(step, *_):
        steps.append(step)
        if len(steps) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(lrnn_core, "train", lambda *a, **k: train(*a, **k, on_step=on_step, checkpoint_seconds=0))
    experiment()
    assert main(["record", "parity", "--work", str(tmp_path)]) == 130
    assert main(["record", "parity", "--work", str(tmp_path)]) == 0
    assert steps[5] >= 5
    assert steps[-1] == 12


def test_divergence_is_recorded_and_not_repeated(experiment, tmp_path, monkeypatch):
    experiment(learning_rate=1e30)
    first = experiments.record("parity", tmp_path).read_text()
    monkeypatch.delattr(lrnn_core, "train")
    assert experiments.record("parity", tmp_path).read_text() == first
    assert [row["status"] for row in summaries.read(tmp_path)] == ["diverged"]


def test_a_trial_that_diverges_stops_no_other(tmp_path):
    def inverse(x):
        if x == 0:
            raise lrnn_core.Diverged("too far")
        return {"y": 1 / x}

    summary = {"command": "lrnn record inverse"} | run_trials(grid(inverse, x=[0, 2]), tmp_path, None)
    summaries.write_json(tmp_path / "inverse.json", summary)
    assert [(row["label"], row["status"], row["measured"]) for row in summaries.read(tmp_path)] == [
        ("inverse, x=0", "diverged", {}),
        ("inverse, x=2", "finished", {"y": 0.5}),
    ]


def test_a_trial_sees_new_data(tmp_path):
    def reading(data):
        return {"text": (data / "table.csv").read_text()}

    (tmp_path / "data").mkdir()
    for text in ("old", "new"):
        (tmp_path / "data/table.csv").write_text(text)
        assert run_trials(grid(reading), tmp_path / "work", tmp_path / "data")["trials"][0]["text"] == text


def test_recording_leaves_a_sweeps_summary_and_the_users_files_alone(experiment, tmp_path):
    experiment()
    summaries.write(tmp_path / "parity.json", "parity", [], pending=1)
    (tmp_path / "parity-2.json").write_text("mine")
    before = {path: path.read_text() for path in tmp_path.iterdir()}
    for path in before:
        with pytest.raises(FileExistsError, match="--overwrite"):
            experiments.record("parity", tmp_path, path)
    assert not list(tmp_path.glob("*/run.json"))  # refused before any training
    assert (
        experiments.record("parity", tmp_path) == experiments.record("parity", tmp_path) == tmp_path / "parity-3.json"
    )
    assert all(path.read_text() == text for path, text in before.items())
    assert [summary.command for summary in summaries.find(tmp_path)] == ["sweep", "record"]
    replaced = experiments.record("parity", tmp_path, tmp_path / "parity-2.json", overwrite=True)
    assert json.loads(replaced.read_text())["command"] == "lrnn record parity"
