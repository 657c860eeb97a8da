import collections
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import lrnn_core
from lrnn_lab.cli import main
from lrnn_lab.report.book import book_cells, book_summaries
from lrnn_lab.runs import once
from lrnn_lab.runs import summaries as records
from lrnn_lab.sweeps import read_config, shipped_configs, sweep, worker
from lrnn_lab.sweeps.imports import find_task
from support import TINY, environment

SMALL = "".join(f"{key} = {value}\n" for key, value in TINY.items() if key != "device")
LAYERS = '''
import os, pathlib, time, torch
from torch import nn
from lrnn_core.tasks import Parity

class Odd(Parity):
    def __init__(self):
        super().__init__()
        self.name = "odd"

class Plain(nn.Linear):
    """Logs each step of training, and waits at the fifth for as long as the file `hold` exists."""
    def __init__(self, width, eigenvalues="[-1,1]", Gain=1.0):
        super().__init__(width, width)
        self.steps, self.here = 0, pathlib.Path(__file__).parent
    def forward(self, x):
        if self.training and len(x) == 4:
            self.steps += 1
            with open(self.here / "log", "a") as log:
                print(os.getpid(), os.getppid(), file=log)
            while self.steps == 5 and (self.here / "hold").exists():
                time.sleep(0.02)
        return nn.functional.dropout(super().forward(x).cumsum(1), 0.2, self.training)

class Bare(nn.Module):
    """A block with no norm and no MLP."""
    def __init__(self, layer, width, mlp_ratio):
        super().__init__()
        self.layer = layer
    def forward(self, x):
        return x + self.layer(x)

class Crashing(nn.Linear):
    def __init__(self, width):
        super().__init__(width, width)
        os._exit(9)
'''


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / "my sweep"
    folder.mkdir()
    (folder / "mine.py").write_text(LAYERS)
    path = list(sys.path)

    def write(text, encoding="utf-8"):
        (folder / "grid.toml").write_bytes(text.encode(encoding))
        return folder / "grid.toml"

    yield write
    sys.path[:] = path
    sys.modules.pop("mine", None)


@pytest.fixture
def in_process(monkeypatch):
    """Saves starting Python for each job."""

    def launch(job, out, **_):
        once.run_once(
            Path(out, job.folder), lambda at: worker._train(job, at, checkpoint_seconds=30, tensorboard=False)
        )
        return ""

    monkeypatch.setattr(worker, "launch", launch)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise TimeoutError


@contextlib.contextmanager
def started(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def held_run(config):
    path = config('task = "Z3"\nmodel = "mine:Plain"\n' + SMALL.replace("steps = 3", "steps = 9"))
    (path.parent / "hold").touch()
    (path.parent / "log").touch()
    return path, lambda: [line.split() for line in (path.parent / "log").read_text().splitlines()]


def assert_unbroken(path, out):
    (job,) = read_config(path, "cpu")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        whole = lrnn_core.train("Z3", sys.modules["mine"].Plain, device="cpu", **job.options)
    finally:
        torch.set_num_threads(threads)
    resumed = lrnn_core.load(out / job.folder, model=sys.modules["mine"].Plain)
    assert all(map(torch.equal, resumed.model.parameters(), whole.model.parameters()))
    assert resumed.record["history"] == whole.record["history"]


def test_a_grid_gives_each_model_the_options_that_it_has(config):
    text = 'Tasks = ["Parity", "mine:Odd"]\nseeds = [0, 1]\n\n[[grid]]\nmodel = ["LSTM", "gla", "mine:Plain"]\n'
    text += 'eigenvalues = ["0,1", "[-1, 1]"]\nheads = 2\nGain = 3\nlabel = "{heads} heads"\n'
    jobs = read_config(config(text))
    assert len(jobs) == len({job.folder for job in jobs}) == 2 * 2 * 5
    assert [job.options for job in jobs if job.seed == 0][:4:3] == [{}, {"eigenvalues": "[0,1]", "Gain": 3}]
    assert {job.label for job in jobs} == {"2 heads"}
    assert read_config(config(text.replace("\n", " \r\n"), "utf-16")) == jobs


def test_a_shared_option_need_not_apply_to_every_grid(config):
    jobs = read_config(config('task = "Z3"\nheads = 2\n[[grid]]\nmodel = "gla"\n[[grid]]\nmodel = "lstm"'))
    assert [job.options for job in jobs] == [{"heads": 2}, {}]


def test_a_table_beside_the_file_is_a_task_and_editing_it_starts_afresh(config):
    path, folders = config('task = "t.csv"\nmodel = "gla"'), set()
    for accept, answer in [("yes", "accept"), ("no", "reject")]:
        (path.parent / "t.csv").write_text(f"state,a,accept\np,p,{accept}\n")
        (job,) = read_config(path)
        assert find_task(job.task, job.paths).solve("a") == answer
        folders.add(job.folder)
    assert len(folders) == 2


def test_whatever_decides_a_result_is_in_its_folders_name(config):
    def folder(extra="", **options):
        return read_config(config(f'task = "Z3"\nmodel = "mine:Plain"\n{extra}'), **options)[0].folder

    names = [folder(), folder("seed = 1"), folder("clip = 2"), folder("Gain = 2"), folder(threads=2)]
    assert folder('label = "x"\nclip = 1') == names[0]
    with (config("").parent / "mine.py").open("a") as source:
        source.write("# edited")
    assert len({*names, folder()}) == 6


def test_a_list_of_layers_may_be_written_either_way(config):
    jobs = read_config(config('task = "Z3"\nmodel = ["gla", ["Mamba", "transformer"], "mamba + Transformer"]'))
    assert [(job.model, job.settings["layers"]) for job in jobs] == [("gla", 1), ("mamba+transformer", 2)]


def test_a_list_of_layers_and_ones_own_block_train_and_are_reported(config, tmp_path, in_process, capsys):
    path = config('task = "Z3"\nmodel = "mamba+mine:Plain"\nGain = 2\nblock = ["", "mine:Bare"]\n' + SMALL)
    usual, bare = sweep(path, tmp_path / "out", device="cpu", workers=1, progress=False)
    assert (usual["status"], bare["status"]) == ("finished", "finished")
    mine = sys.modules["mine"]
    run = lrnn_core.load(tmp_path / "out" / bare["folder"], model=["mamba", mine.Plain], block=mine.Bare)
    assert [(type(block).__name__, type(block.layer).__name__) for block in run.model.blocks] == [
        ("Bare", "Mamba"),
        ("Bare", "Plain"),
    ]
    assert main(["report", str(tmp_path / "out")]) == 0
    assert "mamba+mine:Plain" in capsys.readouterr().out
    (path.parent / "mine.py").write_text(LAYERS + "# edited")
    assert not {usual["folder"], bare["folder"]} & {job.folder for job in read_config(path, "cpu")}


def test_a_module_that_is_edited_while_the_sweep_runs_gives_no_result(config, tmp_path, in_process):
    path = config('task = "Z3"\nmodel = "mine:Plain"\n' + SMALL)
    (job,) = read_config(path, "cpu")
    (path.parent / "mine.py").write_text(LAYERS + "# edited")
    with pytest.raises(ValueError, match="mine:Plain changed while the sweep ran"):
        worker.launch(job, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "task is missing"),
        ("task = parity", "not valid TOML"),
        ('task = "Z3"\nmodel = []', "model is missing or empty"),
        ('task = "Z3"\nmodel = "mamab"', "Did you mean 'mamba'"),
        ('task = "Z3"\nmodel = "mamba"\nlearning_rat = 1', "Did you mean 'learning_rate'"),
        ('task = "Z3"\nmodel = "mamba"\nseed = 1\nseeds = [2]', "seed is given twice"),
        ('task = "Z3"\nmodel = "mamba"\nseed = "1"', "seed must be a whole number"),
        ('task = "Z3"\nmodel = "mamba"\nsteps = [1, 0]', "steps must be above 0"),
        ('task = "Z3"\nmodel = "rwkv7"\neigenvalues = "0,1"', "between -0.455 and 1"),
        ('task = "Z3"\nmodel = "mine:Absent"', "cannot import mine:Absent"),
        ('task = "mine:os"\nmodel = "gla"', "must be a lrnn_core.tasks.Task"),
        ("grid = 3", r"\[\[grid\]\]"),
        (f'task = "Z3"\nmodel = "gla"\nseed = {[*range(101)]}\nsteps = {[*range(1, 101)]}', "10,100 runs"),
    ],
    ids=lambda text: text[-20:],
)
def test_mistakes_are_found_before_anything_runs(config, text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        sweep(config(text), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", shipped_configs())
def test_the_books_sweeps_have_three_seeds_a_cell_or_more_and_never_train_past_the_papers_lengths(name):
    jobs = read_config(name)
    seeds = collections.defaultdict(list)
    for job in jobs:
        seeds[job.task, job.model, json.dumps(job.settings), job.label].append(job.seed)
    assert all(len(set(own)) == len(own) >= (1 if name.endswith("-rates") else 3) for own in seeds.values())
    assert len({(model, *own) for (_, model, *_), own in seeds.items()}) == len({job.model for job in jobs})
    for job in jobs:
        longest = {"par": 39, "ari": 38}.get(job.task[:3], 64 if job.task.endswith("tokens") else 32)
        assert job.settings["max_length"] <= (40 if name == "four-tasks" else longest)


def best_fitting(sweep_name, job):
    """The tuning run of this job's task and model that scored highest at the training length."""
    (summary,) = book_summaries(sweep_name)
    runs = [run for run in summary.rows if (run["task"], run["model"]) == (job.task, job.model)]
    return max(runs, key=lambda run: run["fit"]["scaled_accuracy"])


@pytest.mark.parametrize("name", [name for name in shipped_configs() if name.endswith("-rates")])
def test_reported_runs_have_the_rates_that_other_seeds_chose_on_validation_words(name):
    best_on_long_words = book_cells(name)
    for job in read_config(name.replace("-rates", "-standard")):
        tuned = [best_fitting(name, job)] if job.label.startswith("best-fitting rate") else best_on_long_words
        budget = {setting: job.settings[setting] for setting in ("steps", "test_words")}
        (cell,) = (
            c for c in tuned if (c["task"], c["model"], c["settings"] | budget) == (job.task, job.model, job.settings)
        )
        assert job.settings["steps"] / cell["settings"]["steps"] in (1, 2, 4)  # doubled if the model did not fit
        assert job.seed != cell["seed"]


@pytest.mark.slow
def test_failures_stop_nothing_else_and_finished_runs_are_not_repeated(config, tmp_path, capsys):
    text = 'task = "mine:Odd"\n' + SMALL + '[[grid]]\nmodel = ["mine:Crashing", "mine:Plain"]\n'
    path = config(text + '[[grid]]\nmodel = "mamba"\nlearning_rate = 1e30\n')
    assert main(["sweep", str(path), "--out", str(tmp_path / "out"), "--device", "cpu"]) == 1
    assert "ended with status 9" in capsys.readouterr().err
    rows = records.read(tmp_path / "out")
    assert [row["status"] for row in rows] == ["failed", "finished", "diverged"]
    assert sweep(path, tmp_path / "out", device="cpu", only={"model": "mine:Plain"}) == rows[1:2]
    assert len((path.parent / "log").read_text().splitlines()) == TINY["steps"]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="uses signals")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_killed_sweep_resumes_mid_run_even_when_two_resume_it_at_once(config, tmp_path, how):
    path, log = held_run(config)
    command = ["lrnn_lab", "sweep", path, "--out", tmp_path / "out", "--device", "cpu", "--checkpoint-seconds", 0]
    with started(*command) as first:
        until(lambda: len(log()) == 5)
        first.send_signal(getattr(signal, how))
        first.wait(60)
    with started(*command) as second, started(*command) as third:
        until(lambda: len(log()) >= 6)  # so the first worker has gone, and let go of its lock
        (path.parent / "hold").unlink()
        assert (second.wait(120), third.wait(120)) == (0, 0)
    assert len(log()) == 5 + 5  # only the fifth step was done twice
    assert_unbroken(path, tmp_path / "out")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="uses signals")
def test_a_dask_cluster_that_loses_a_worker(config, tmp_path):
    (path, log), file = held_run(config), tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    with contextlib.ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port", 0, *local))
        address = json.loads(until(lambda: file.exists() and file.read_text().strip()))["address"]
        workers = [stack.enter_context(started("dask", "worker", "--no-nanny", "--nthreads", 1, *local)) for _ in "ab"]
        options = ["--out", tmp_path / "out", "--device", "cpu", "--checkpoint-seconds", 0, "--scheduler", address]
        client = stack.enter_context(started("lrnn_lab", "sweep", path, *options))
        until(lambda: len(log()) == 5)
        next(worker for worker in workers if str(worker.pid) == log()[0][1]).kill()
        until(lambda: len(log()) >= 6)
        (path.parent / "hold").unlink()
        assert client.wait(120) == 0
    assert {parent for _, parent in log()} == {str(worker.pid) for worker in workers}
    assert len(log()) == 10
    assert_unbroken(path, tmp_path / "out")
