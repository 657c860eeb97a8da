"""Signals, threads, full memory and wrapped models cost neither the work done nor the truth of a record."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import lrnn_core
from lrnn_core import analysis, evaluation, make_task, sizing, storage, train
from lrnn_core.models import LAYERS
from lrnn_core.settings import build, resolve
from support import TINY, python


def weights(run):
    return nn.utils.parameters_to_vector(run.model.parameters())


def dropping(width):
    return nn.Sequential(nn.Linear(width, width), nn.Dropout(0.5))


@pytest.mark.parametrize("model", ["deltanet", dropping])
def test_runs_in_threads_keep_their_own_seeds(model):
    before, barrier = torch.get_rng_state(), threading.Barrier(3, timeout=60)

    def in_lockstep(seed):
        return train("Z3", model, seed=seed, on_step=lambda *_: barrier.wait(), **TINY)

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(in_lockstep, range(3)))
    assert torch.equal(torch.get_rng_state(), before)
    for seed, run in enumerate(together):
        assert torch.equal(weights(run), weights(train("Z3", model, seed=seed, **TINY)))


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal that it could handle")
def test_sigterm_writes_the_checkpoint_and_still_ends_the_script(tmp_path):
    stop = "lambda step, *_: step == 2 and signal.raise_signal(signal.SIGTERM)"
    script = f"import lrnn_core, signal; lrnn_core.train('Z3', 'lstm', checkpoint='c', on_step={stop}, **{TINY})"
    assert python("-c", script, cwd=tmp_path).returncode == -signal.SIGTERM
    assert storage.read(tmp_path / "c")[0]["cost"]["steps"] == 2


def test_a_failed_test_keeps_the_model(tmp_path):
    class Hungry(nn.Linear):
        def forward(self, x):
            if x.shape[1] > 50:
                raise RuntimeError("can't allocate memory")
            return super().forward(x)

    with pytest.warns(UserWarning, match="test failed.*allocate"):
        run = train("parity", lambda width: Hungry(width, width), **TINY)
    assert (run.record["status"], run.metrics, run.record["cost"]["steps"]) == ("untested", {}, 3)
    run.save(tmp_path)
    assert torch.equal(weights(lrnn_core.load(tmp_path, model=lambda width: Hungry(width, width))), weights(run))


@pytest.mark.parametrize("model", ["deltanet", "mamba", "transformer", "lstm"])
def test_long_words_are_scored_in_pieces_as_they_would_be_whole(model, monkeypatch):
    run, sizes = train("Z3", model, **TINY), []
    whole, step = run.evaluate(50, 1), run.model.step
    monkeypatch.setattr(evaluation, "_TOKENS_AT_ONCE", 20)
    monkeypatch.setattr(evaluation, "_PIECE", 16)
    monkeypatch.setattr(run.model, "step", lambda ids, state: sizes.append(ids.shape[1]) or step(ids, state))
    np.testing.assert_array_equal(run.evaluate(50, 1).accuracy, whole.accuracy)
    assert sizes == [16, 16, 16, 2]


def test_an_edit_still_holds_on_long_words(monkeypatch):
    monkeypatch.setattr(evaluation, "_TOKENS_AT_ONCE", 20)
    run = lrnn_core.pretrained("parity", "diagonal")
    assert run.evaluate(50, 8).accuracy.mean() == 1
    with analysis.edited(run.model, torch.abs):
        assert run.evaluate(50, 8).accuracy.mean() < 0.7


@pytest.mark.parametrize("model", LAYERS)
def test_weights_are_counted_without_being_built(model):
    task, settings = make_task("S3"), resolve(model, {}, {"layers": 3})
    blocks = sizing.sample_blocks(model, settings)
    assert all(p.is_meta for block in blocks for p in block.parameters())
    assert sizing.network_weights(task, blocks, settings) == sizing.count_weights(build(task, model, settings))


def test_a_run_that_cannot_fit_is_refused_before_it_starts(monkeypatch):
    with pytest.raises(ValueError, match="GB of memory.*smaller width"):
        train("parity", "deltanet", width=8192, layers=256, mlp_ratio=16)
    with pytest.raises(ValueError, match="would take days"):
        train("parity", "deltanet", test_words=2**20, test_max_length=2**20)
    count = train("parity", dropping, **TINY).record["cost"]["parameters"]
    monkeypatch.setattr(sizing, "memory", lambda _: 15 * count)  # AdamW needs 16 bytes a weight
    with pytest.raises(ValueError, match=f"{count:,} weights"):
        train("parity", dropping, **TINY)


@pytest.mark.parametrize("whole", [True, False])
def test_a_compiled_model_saves_as_a_run_that_opens(whole, tmp_path):
    run = lrnn_core.pretrained("parity", "deltanet")
    run.model.blocks[0].mlp = torch.compile(run.model.blocks[0].mlp, backend="eager")
    if whole:
        run.model = torch.compile(run.model, backend="eager")
    run.save(tmp_path)
    opened = lrnn_core.load(tmp_path)
    assert torch.equal(weights(opened), weights(run))
    assert opened.metrics == run.metrics
