"""A sweep's summary, its digests and its shipped record. No run here really trains."""

import hashlib
import json
import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest

import lrnn_core
from lrnn_core import checkpoints
from lrnn_lab.cli import main
from lrnn_lab.report import book
from lrnn_lab.runs import once, sources, summaries
from lrnn_lab.sweeps import config, digests, ledger, read_config, runner, ship, shipped_configs, sweep, worker
from support import TINY

GRID = 'task = "parity"\nmodel = "diagonal"\nseed = [0, 1, 2]\n'
QUIETLY = {"device": "cpu", "workers": 1, "progress": False}


def scores(seed):
    metrics = {"scaled_accuracy": seed / 10, "sequence_accuracy": 0.0}
    return {"metrics": metrics, "validation_metrics": metrics}


@pytest.fixture
def launched(monkeypatch):
    """The jobs that were launched. Each scores a tenth of its seed at once."""
    jobs = []

    def launch(job, out, **_):
        jobs.append(job)
        once.run_once(Path(out, job.folder), lambda _: scores(job.seed))
        return ""

    monkeypatch.setattr(worker, "launch", launch)
    return jobs


@pytest.fixture
def books_sweep(tmp_path, monkeypatch):
    """The file of the book's only sweep, `grid`, which has no record yet."""
    for module in (config, ledger, runner, ship):
        monkeypatch.setattr(module, "CONFIGS", tmp_path / "configs")
    monkeypatch.setattr(ship, "FOLDER", tmp_path / "records")
    monkeypatch.setattr(checkpoints, "SHIPPED", tmp_path / "shipped")
    return written(tmp_path / "configs/grid.toml", GRID)


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def seeds_and_pending(summary):
    return [row["seed"] for row in summary.rows], summary.pending


def stored_record():
    return summaries.open_summary(ship.FOLDER / "grid.json")


def test_two_files_of_one_name_keep_a_summary_each(tmp_path, launched):
    first = written(tmp_path / "a/grid.toml", GRID)
    second = written(tmp_path / "b/grid.toml", GRID.replace("parity", "Z3"))
    for path in (first, second, first, second):
        sweep(path, tmp_path / "out", **QUIETLY)
    written(first, GRID.replace("0, 1, 2", "5"))  # an edited file still owns its summary
    sweep(first, tmp_path / "out", **QUIETLY)
    assert [(row["task"], row["seed"]) for row in summaries.read(tmp_path / "out")] == [
        ("parity", 5),
        *[("Z3", seed) for seed in range(3)],
    ]


def test_a_file_that_moved_takes_its_summary_along(tmp_path, launched):
    sweep(written(tmp_path / "a/grid.toml", GRID), tmp_path / "out", **QUIETLY)
    sweep((tmp_path / "a").rename(tmp_path / "b") / "grid.toml", tmp_path / "out", **QUIETLY)
    assert len(summaries.read(tmp_path / "out")) == len(launched) == 3


@pytest.mark.parametrize("text", ["my notes", '{"command": "lrnn record grid", "trials": []}'])
def test_a_sweep_replaces_no_other_file(text, tmp_path, launched):
    other = written(tmp_path / "out/grid.json", text)
    sweep(written(tmp_path / "grid.toml", GRID), tmp_path / "out", **QUIETLY)
    assert other.read_text() == text
    assert len(summaries.read(tmp_path / "out")) == 3


def test_the_rows_written_do_not_grow_with_the_square_of_the_runs(tmp_path, launched, monkeypatch):
    counts = []
    monkeypatch.setattr(summaries, "write", lambda path, name, rows, **_: counts.append(len(rows)))
    ticks = iter(range(10**6))
    monkeypatch.setattr(ledger, "time", type("Clock", (), {"monotonic": lambda: next(ticks) / 20}))  # 20 runs a second
    sweep(written(tmp_path / "grid.toml", GRID.replace("[0, 1, 2]", str([*range(200)]))), tmp_path / "out", **QUIETLY)
    assert counts[-1] == 200
    assert 200 < sum(counts) < 10 * 200  # after each run, it would be 100 * 200


def test_a_run_that_another_sweep_is_at_work_on_goes_to_the_back(tmp_path, launched, monkeypatch):
    launch = worker.launch

    def first_is_busy(job, wait, **options):
        return worker.BUSY if job.seed == 0 and not wait else launch(job, **options)

    monkeypatch.setattr(worker, "launch", first_is_busy)
    rows = sweep(written(tmp_path / "grid.toml", GRID), tmp_path / "out", **QUIETLY)
    assert [job.seed for job in launched] == [1, 2, 0]
    assert [row["status"] for row in rows] == ["finished"] * 3


def test_a_new_version_number_finds_the_releases_folders(tmp_path, monkeypatch):
    monkeypatch.setattr(metadata, "version", lambda _: "7.0")
    text = GRID + "width = 8\nbatch_size = 4\ntest_words = 8\nsteps = 60\n"
    assert read_config(written(tmp_path / "grid.toml", text), "cpu")[1].folder == "parity_diagonal_b87829b377c9_seed1"


def test_what_a_users_module_imports_counts_but_a_sweep_of_the_release_resumes(tmp_path, launched, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    layer = written(tmp_path / "a_layer.py", "def layer(width):\n    import its_helper\n")
    written(tmp_path / "its_helper.py", "GAIN = 1\n")
    path = written(tmp_path / "grid.toml", 'task = "parity"\nmodel = "a_layer:layer"\n')
    (job,) = read_config(path, "cpu")
    decisive = ["parity", job.model, job.settings, [hashlib.sha256(layer.read_bytes()).hexdigest()], "cpu", 1, "0.1.0"]
    released = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:12]
    once.run_once(tmp_path / f"out/parity_a_layer-layer_{released}_seed0", lambda _: scores(9))

    (row,) = sweep(path, tmp_path / "out", **QUIETLY)
    assert (row["metrics"], launched) == (scores(9)["metrics"], [])
    written(tmp_path / "its_helper.py", "GAIN = 2\n")
    (row,) = sweep(path, tmp_path / "out", **QUIETLY)
    assert row["metrics"] == scores(0)["metrics"]
    del sys.modules["a_layer"]


def test_the_releases_folders_of_our_own_layers_are_found(tmp_path):
    text = 'task = "parity"\nmodel = ["lrnn_lab.neighbours.hybrid:Pair", "lrnn_core.models:Mamba"]\n'
    jobs = read_config(written(tmp_path / "grid.toml", text), "cpu")
    assert [job.released_folder.split("_")[-2] for job in jobs] == ["327f413d08f1", "dea5d2afb509"]


@pytest.mark.parametrize("name", ["lrnn_lab.stack:LoopedStack", "lrnn_lab.layers:SharpDiagonal"])
def test_our_recorded_layers_may_move_and_be_reformatted_but_not_change(name, tmp_path, monkeypatch):
    before = digests.source(name, []).digests
    module = sys.modules[name.partition(":")[0]]
    today = sources.code_digest([Path(module.__file__)])
    assert today in digests._SAME_AS_RECORDED, "if its results are the same as before, put this key in that table"
    text = Path(module.__file__).read_text(encoding="utf-8")
    monkeypatch.setattr(module, "__file__", str(tmp_path / "moved.py"))
    Path(module.__file__).write_text(text.replace("__init__()", "__init__(  # remark\n)"), encoding="utf-8")
    assert digests.source(name, []).digests == before
    Path(module.__file__).write_text(text.replace("nn.Linear", "nn.LazyLinear"), encoding="utf-8")
    changed = digests.source(name, [])
    assert before[0] not in (*changed.digests, changed.released)


def test_machines_take_turns_and_the_record_grows(books_sweep, tmp_path, launched, capsys):
    sweep("grid", tmp_path / "first machine", ship=True, only={"seed": 2}, **QUIETLY)
    assert seeds_and_pending(stored_record()) == ([2], 2)
    assert main(["report", "--book"]) == 0
    assert "Pending in the book's sweep grid: 2 of 3 runs." in capsys.readouterr().out

    rows = sweep("grid", tmp_path / "second machine", ship=True, **QUIETLY)
    assert [job.seed for job in launched] == [2, 0, 1]
    assert seeds_and_pending(stored_record()) == ([0, 1, 2], 0)
    assert stored_record().rows == rows

    sweep("grid", tmp_path / "a reviewer", **QUIETLY)  # who does not ship, and trains them all
    assert len(launched) == 6


def test_the_record_grows_while_the_sweep_goes_on_and_keeps_crashed_runs_pending(
    books_sweep, tmp_path, launched, monkeypatch
):
    launch = worker.launch

    def wait_for_the_first_then_crash(job, stop, **options):
        if job.seed == 0:
            return launch(job, **options)
        for _ in range(3000):
            if stored_record().rows or stop.wait(0.01):
                return "crashed"
        return "the first run was not shipped"

    monkeypatch.setattr(worker, "launch", wait_for_the_first_then_crash)
    rows = sweep("grid", tmp_path / "out", ship=True, **QUIETLY)
    assert [row.get("error") for row in rows] == [None, "crashed", "crashed"]
    assert seeds_and_pending(stored_record()) == ([0], 2)


def test_collecting_ships_what_has_finished_and_trains_nothing(books_sweep, tmp_path, launched, capsys):
    sweep("grid", tmp_path / "out", only={"seed": 1}, **QUIETLY)
    assert main(["sweep", "grid", "--out", str(tmp_path / "out"), "--device", "cpu", "--ship", "--collect"]) == 0
    assert "holds 1 runs; pending: 2" in capsys.readouterr().out
    assert (seeds_and_pending(stored_record()), len(launched)) == (([1], 2), 1)


def test_rows_of_other_settings_are_neither_shown_nor_lost(books_sweep, tmp_path, launched):
    first = sweep("grid", tmp_path / "out", ship=True, **QUIETLY)
    written(books_sweep, GRID + "steps = 7\n")
    assert (book.book_cells("grid"), book.book_summaries("grid")[0].pending) == ([], 3)  # even before it is shipped
    sweep("grid", tmp_path / "out", ship=True, only={"seed": 0}, **QUIETLY)
    assert (seeds_and_pending(stored_record()), stored_record().outdated) == (([0], 2), first)

    written(books_sweep, GRID + 'label = "back"\n')
    shutil.rmtree(tmp_path / "out")
    sweep("grid", tmp_path / "out", ship=True, **QUIETLY)
    assert (stored_record().rows, len(launched)) == ([row | {"label": "back"} for row in first], 4)


def test_a_run_from_another_device_stays_current(books_sweep, tmp_path, launched):
    sweep("grid", tmp_path / "out", ship=True, only={"seed": 0}, threads=2, **QUIETLY)
    sweep("grid", tmp_path / "out", ship=True, only={"seed": 1}, **QUIETLY)
    assert seeds_and_pending(book.book_summaries("grid")[0]) == ([0, 1], 1)


def test_the_checkpoint_is_the_best_seeds_whichever_machine_trained_it(books_sweep, tmp_path):
    written(books_sweep, GRID + "ship = true\n")
    for seed in (0, 2, 1):
        run = lrnn_core.train("parity", "diagonal", seed=seed, **TINY)
        run.record["validation_metrics"] = scores(seed)["validation_metrics"]
        out = tmp_path / f"machine {seed}"
        run.save(out / read_config("grid", "cpu")[seed].folder)
        assert main(["sweep", "grid", "--out", str(out), "--device", "cpu", "--ship", "--collect"]) == 0
    assert lrnn_core.pretrained("parity", "diagonal").record["seed"] == 2


def test_a_users_sweep_cannot_be_shipped(tmp_path, launched):
    with pytest.raises(ValueError, match="only the book's own"):
        sweep(written(tmp_path / "parity.toml", GRID), tmp_path / "out", ship=True)
    assert not launched


@pytest.mark.parametrize("name", shipped_configs())
def test_the_books_record_has_every_run_of_its_sweep_or_says_how_many_are_pending(name):
    """To restate a record after its sweep has changed: lrnn sweep NAME --ship --collect"""
    stored = summaries.open_summary(ship.FOLDER / f"{name}.json")
    keys = ("task", "model", "label", "preset", "seed", "settings")
    jobs = [[getattr(job, key) for key in keys] for job in read_config(name, "cpu")]
    runs = [[row[key] for key in keys] for row in stored.rows]
    assert runs == [job for job in jobs if job in runs]
    assert len(runs) + stored.pending == len(jobs)
    assert stored.rows == ship.shipped_record(name).rows  # so the code of its layers is today's too
