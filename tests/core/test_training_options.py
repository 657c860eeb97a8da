"""What a researcher changes about training: its start, optimiser, size, end and log."""

import csv
import dataclasses
import functools
import re
import signal
import sys

import pytest
import torch
from torch import nn

import lrnn_core
from lrnn_core import StopTraining, make_task, train
from lrnn_core.models import LAYERS
from lrnn_core.optimizers import make_optimizer
from lrnn_core.planning import plan
from lrnn_core.settings import Settings, build
from lrnn_lab.lm import Config
from pretend import on_device, pretend_device
from support import TINY


def weights(run):
    return nn.utils.parameters_to_vector(run.model.parameters())


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", [Settings, Config])
def test_every_setting_is_described(kind):
    described = re.findall(r"^ +(\w+): \S", kind.__doc__, re.M)
    assert described == [field.name for field in dataclasses.fields(kind)]


def test_a_run_starts_from_its_parents_weights_and_has_its_own_scores(tmp_path):
    parent = train("parity", "deltanet", eigenvalues="[0,1]", width=12, heads=2, **TINY)
    parent.save(tmp_path)
    before, options = weights(parent), TINY | {"test_words": 16, "seed": 1}
    barely = train("parity", "deltanet", start_from=tmp_path, learning_rate=1e-9, **options)
    torch.testing.assert_close(weights(barely), before)
    child = train("parity", "deltanet", start_from=parent, **options)
    assert torch.equal(weights(parent), before)
    assert child.eigenvalues == "[0,1]"
    assert child.metrics == child.evaluate_on_test_lengths(16)[1] != parent.metrics
    assert child.record["parent"]["metrics"] == parent.metrics
    assert barely.record["parent"] == child.record["parent"] | {"folder": str(tmp_path)}


@pytest.mark.parametrize(
    ("task", "model", "options", "message"),
    [("parity", "gla", {}, "a run of mamba"), ("Z3", "mamba", {}, "as many tokens"),
     ("parity", "mamba", {"layers": 2}, "Keep its sizes"), ("parity", "mamba", {"parameters": 9999}, "keep one")],
)  # fmt: skip
def test_a_parent_that_does_not_fit(task, model, options, message):
    with pytest.raises(ValueError, match=message):
        train(task, model, start_from=lrnn_core.pretrained("parity", "mamba"), **TINY | options)


def test_a_checkpoint_belongs_to_one_parent(tmp_path):
    first, second = (train("Z3", "diagonal", seed=seed, **TINY) for seed in (1, 2))
    train("Z3", "diagonal", start_from=first, checkpoint=tmp_path, **TINY)
    with pytest.raises(lrnn_core.CheckpointError, match="differs in its parent"):
        train("Z3", "diagonal", start_from=second, checkpoint=tmp_path, **TINY)


def test_weights_changed_by_hand_are_not_saved_with_the_old_scores(tmp_path):
    run = lrnn_core.pretrained("parity", "mamba")
    run.model.head[1].weight.data.neg_()
    with pytest.warns(UserWarning, match="saved without scores"):
        run.save(tmp_path / "a")
    saved = lrnn_core.load(tmp_path / "a").record
    assert (saved["status"], saved["metrics"], saved["parent"]["metrics"]) == ("edited", {}, run.metrics)
    _, run.record["metrics"] = run.evaluate_on_test_lengths(4)
    run.save(tmp_path / "b")
    assert lrnn_core.load(tmp_path / "b").metrics == run.metrics


def test_muon_moves_hidden_matrices_as_torchs_does_and_leaves_the_rest_to_adamw():
    settings = Settings(optimizer=torch.optim.Muon, weight_decay=0.1)
    model = build(make_task("Z3"), "deltanet", settings)
    model(torch.randint(3, (2, 5))).square().sum().backward()
    watched = [model.layers[0].out.weight, model.head[1].weight]
    twins = [nn.Parameter(p.detach().clone()) for p in watched]
    for twin, p in zip(twins, watched, strict=True):
        twin.grad = p.grad.clone()
    torch.optim.Muon(twins[:1], weight_decay=0.1, adjust_lr_fn="match_rms_adamw").step()
    torch.optim.AdamW(twins[1:], weight_decay=0.1).step()
    make_optimizer(model, settings).step()
    torch.testing.assert_close(watched, twins)


@pytest.mark.parametrize(
    ("optimizer", "peak"),
    [(torch.optim.SGD, 0.02), (functools.partial(torch.optim.SGD, lr=0.5), 0.5),
     (lambda groups: torch.optim.SGD(groups, lr=0.25), 0.25)],
)  # fmt: skip
def test_an_optimiser_of_ones_own_follows_the_schedule(optimizer, peak, tmp_path):
    seen = []

    def on_step(step, loss, model):
        seen.append((model.head[1].bias.detach().clone(), model.head[1].bias.grad.clone()))

    options = TINY | {"steps": 4, "warmup": 1, "learning_rate": 0.02}
    train("Z3", "diagonal", optimizer=optimizer, on_step=on_step, **options).save(tmp_path)
    torch.testing.assert_close(seen[1][0], seen[0][0] - peak / 2 * seen[1][1])
    assert ":" in lrnn_core.load(tmp_path).record["settings"]["optimizer"]


class Averaging(torch.optim.Optimizer):
    """Keeps plain numbers and lists in its state, and a running value in its groups."""

    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr, "steps": 0})

    def step(self):
        for group in self.param_groups:
            group["steps"] += 1
            for p in group["params"]:
                state = self.state[p]
                state.update(last=[*state.get("last", [])[-1:], p.grad.clone()], count=state.get("count", 0) + 1)
                p.data -= group["lr"] * sum(state["last"]) / (state["count"] + group["steps"])


@pytest.mark.parametrize("options", [{}, {"optimizer": "muon", "mixed_lengths": True}, {"optimizer": Averaging}])
def test_resuming_is_exact_in_the_middle_of_the_curriculum(options, tmp_path):
    options = TINY | {"preset": "standard", "steps": 70, "width": 8, "layers": 1, "curriculum": 0.1} | options
    options |= {"ramp_start": 0.3, "ramp": 0.6}  # late, so that it is the model that sets the lengths at step 19
    kept = {"checkpoint": tmp_path / "checkpoint", "log_file": tmp_path / "resumed.csv"}
    with pytest.raises(ZeroDivisionError):
        train("Z3", "diagonal", checkpoint_seconds=0, on_step=lambda step, *_: 1 / (step - 19), **kept, **options)
    with kept["log_file"].open("a") as log:
        log.write("19,1,1,1,1,1,,\n2")  # as if it had been killed some time after its checkpoint
    resumed = train("Z3", "diagonal", **kept, **options)
    whole = train("Z3", "diagonal", log_file=tmp_path / "whole.csv", **options)
    assert whole.record["curriculum"]["step"][0] < 18 < whole.record["curriculum"]["step"][-1]
    assert torch.equal(weights(resumed), weights(whole))
    assert resumed.record | {"cost": 0} == whole.record | {"cost": 0}
    logs = [[row | {"seconds": 0} for row in rows(tmp_path / name)] for name in ("resumed.csv", "whole.csv")]
    assert logs[0] == logs[1]


@pytest.mark.parametrize("model", LAYERS)
def test_a_width_is_matched_to_a_number_of_weights(model):
    run = train("Z3", model, parameters=30_000, **TINY | {"steps": 1})
    assert run.record["cost"]["parameters"] == pytest.approx(
        30_000, rel=0.1 if model == "slstm" else 0.05
    )  # its heads divide it


def test_the_matched_width_is_the_nearest_that_a_users_layer_accepts():
    def layer(width):
        assert width % 3 == 0
        return nn.Linear(width, width)

    def count(width):
        return sum(p.numel() for p in build(task, layer, Settings(width=width, layers=2)).parameters())

    task = make_task("Z3")
    for wanted in (9000, 12_345, 20_000):
        nearest = min(range(3, 60, 3), key=lambda width: abs(count(width) - wanted))
        assert plan(task, layer, "laptop", {"parameters": wanted, "layers": 2}).width == nearest
    with pytest.raises(ValueError, match="the nearest is 3"):
        plan(task, layer, "laptop", {"parameters": 5})


def test_a_layers_option_keeps_a_name_that_became_a_setting():
    run = train("Z3", lambda width, patience=1: nn.Linear(width, width), patience=2, **TINY)
    assert run.record["settings"]["layer"] == {"patience": 2}
    assert "patience" not in run.record["settings"]


def test_training_stops_at_a_score_and_stays_stopped(tmp_path):
    options = TINY | {"steps": 600, "batch_size": 64, "stop_at": 0.3, "checkpoint": tmp_path}
    run = train("parity", "diagonal", **options)
    *earlier, last = run.record["validation"]["scaled_accuracy"]
    assert max(earlier) < 0.3 <= last
    assert run.record["cost"]["steps"] == run.record["history"]["step"][-1] < 600
    assert run.record["status"] == "finished"
    again = train("parity", "diagonal", **options)
    assert torch.equal(weights(again), weights(run))
    assert again.record | {"cost": 0} == run.record | {"cost": 0}


def test_patience_runs_out():
    run = train("Z3", "diagonal", patience=3, validate_every=2, learning_rate=1e-12, **TINY | {"steps": 50})
    assert run.record["validation"]["step"] == [1, 2, 4, 6]
    assert "3 validations" in run.record["stopped_early"]


def test_on_step_can_stop_training():
    def stop(step, *_):
        if step == 2:
            raise StopTraining("enough")

    record = train("Z3", "diagonal", on_step=stop, **TINY).record
    assert (record["status"], record["cost"]["steps"], record["stopped_early"]) == ("finished", 2, "enough")
    assert record["metrics"]


def test_the_log_can_be_read_while_training_runs(tmp_path):
    log, seen = tmp_path / "new" / "log.csv", []
    run = train(
        "Z3", "diagonal", log_file=log, validate_every=3, on_step=lambda *_: seen.append(len(rows(log))), **TINY
    )
    assert seen == [0, 1, 2]
    assert [float(row["loss"]) for row in rows(log)] == run.record["history"]["loss"]
    scores = [float(score) for row in rows(log) if (score := row["validation_scaled_accuracy"])]
    assert scores == run.record["validation"]["scaled_accuracy"]


def test_a_file_that_is_no_log_is_kept(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="not a training log"):
        train("Z3", "diagonal", log_file=tmp_path / "results.csv", **TINY)
    assert (tmp_path / "results.csv").read_text() == "mine"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_tensorboard_reads_the_history(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = train("Z3", "diagonal", tensorboard=tmp_path, **TINY)
    events = reader.EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [event.value for event in events] == pytest.approx(run.record["history"]["loss"])


def test_a_missing_tensorboard_is_named_before_training(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    with pytest.raises(ValueError, match="pip install tensorboard"):
        train("Z3", "diagonal", tensorboard=tmp_path, on_step=lambda *_: 1 / 0, **TINY)


@pytest.mark.parametrize("options", [{}, {"optimizer": "muon", "mixed_lengths": True}, {"optimizer": torch.optim.SGD}])
def test_all_of_it_runs_on_a_device(options, tmp_path):
    options = TINY | {"device": "auto", "preset": "standard", "patience": 5, "validation_words": 2} | options
    with pretend_device():
        parent = train("arithmetic", "diagonal", parameters=5000, **options)
        for _ in range(2):  # the second time from its checkpoint
            run = train("arithmetic", "diagonal", start_from=parent, checkpoint=tmp_path, **options)
        assert all(map(on_device, run.model.parameters()))
    assert run.record["status"] == "finished"
