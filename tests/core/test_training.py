import json
import signal

import pytest
import torch
from torch import nn

import lrnn_core
from lrnn_core import constructions, environment, evaluate, make_task, train
from lrnn_core.models import LAYERS
from support import TINY, python, succeeds

PAPERS_TABLE = [
    (task, model)
    for task in ("parity", "arithmetic", "arithmetic-brackets")
    for model in ("transformer", "mlstm", "slstm", "mamba", "deltanet")
]


def same_weights(first, second):
    return all(torch.equal(a, b) for a, b in zip(first.model.parameters(), second.model.parameters(), strict=True))


@pytest.mark.parametrize("model", LAYERS)
def test_a_seed_fixes_the_run_and_leaves_the_global_generator_alone(model):
    before = torch.get_rng_state()
    first, other = train("S3", model, seed=1, **TINY), train("S3", model, seed=2, **TINY)
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(3)
    assert same_weights(first, train("S3", model, seed=1, validate_every=1, validation_words=2, **TINY))
    assert not same_weights(first, other)


@pytest.mark.parametrize("model", ["diagonal", "mamba", "deltanet", "deltaproduct"])
def test_the_ranges_differ_in_nothing_else(model):
    positive, signed = (train("parity", model, eigenvalues=span, **TINY) for span in ("0, 1", None))
    assert [run.model.layers[0].eigenvalues for run in (positive, signed)] == ["[0,1]", "[-1,1]"]
    positive.record["settings"]["layer"]["eigenvalues"] = "[-1,1]"
    assert positive.record["settings"] == signed.record["settings"]
    assert json.loads(json.dumps(signed.record)) == signed.record


@pytest.mark.slow
def test_parity_is_learned_with_a_sign_and_not_without():
    assert train("parity", "diagonal", eigenvalues="[-1,1]").metrics["scaled_accuracy"] >= 0.99
    assert train("parity", "diagonal", eigenvalues="[0,1]").metrics["scaled_accuracy"] <= 0.1


@pytest.mark.parametrize(("task", "model"), [("S5-4tokens", "full-matrix"), ("Z60", "deltanet"), *PAPERS_TABLE])
def test_the_paper_preset_runs(task, model):
    run = train(task, model, preset="paper", validation_words=2, **TINY)
    assert (run.record["preset"], run.record["settings"]["width"], run.record["status"]) == (
        "paper",
        64 if "lstm" in model and "arith" in task else 128,
        "finished",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "mamab"}, "choose from diagonal, .*Did you mean 'mamba'"),
        ({"preset": "fast"}, "laptop, paper"),
        ({"eigenvalues": "[-2,2]"}, r"\[0,1\]"),
        ({"model": "complex-diagonal", "eigenvalues": "[0,1]"}, "no eigenvalue range"),
        ({"allow_neg_eigval": True}, "choose from width, .*eigenvalues"),
        ({"factors": 2}, "unknown option for deltanet"),
        ({"backend": "gpu"}, "choose from auto"),
        ({"device": "tpu"}, "choose from auto, .*cpu"),
        ({"steps": 0}, "steps must be above 0"),
        ({"steps": 2.5}, "whole number"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"heads": 10**9}, "at most 256"),
        ({"saturating": "no"}, "true or false"),
        ({"labels": "first"}, "all, last"),
        ({"min_length": 50}, "exceeds max_length"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_say_what_is_valid(options, message):
    with pytest.raises(ValueError, match=message):
        train(**{"task": "parity", "model": "deltanet"} | TINY | options)


def test_no_word_is_longer_than_max_length():
    task, lengths = make_task("parity"), []
    sample = task.sample
    task.sample = lambda batch, length, rng: lengths.append(length) or sample(batch, length, rng)
    train(task, "diagonal", **TINY | {"steps": 40, "min_length": 2, "max_length": 12, "ramp": 0.5})
    assert max(lengths[:4]) <= 4
    assert max(lengths[:40]) == 12


def test_divergence_stops_with_advice():
    with pytest.raises(lrnn_core.Diverged, match=r"diverged at step \d+.*learning_rate"):
        train("parity", "mamba", **TINY | {"learning_rate": 1e20, "steps": 20})


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_keeps_the_model(presses, tmp_path):
    def interrupt(step, loss, model):
        for _ in range(presses if step == 2 else 0):
            signal.raise_signal(signal.SIGINT)

    with pytest.warns(UserWarning, match="interrupted after 2 of 50"):
        run = train("parity", "diagonal", on_step=interrupt, **TINY | {"steps": 50})
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    run.save(tmp_path)
    assert lrnn_core.load(tmp_path).record["status"] == "interrupted"
    assert same_weights(run, lrnn_core.load(tmp_path))


def test_auto_prefers_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert environment.pick_device("auto").type == "cuda"


class Recurrent(nn.Module):
    def __init__(self, width, gain=1.0):
        super().__init__()
        self.rnn, self.gain = nn.GRU(width, width, batch_first=True), gain

    def forward(self, x):
        return self.gain * self.rnn(x)[0]


def test_a_layer_of_the_users_own(tmp_path):
    run, ids = train("Z3", Recurrent, gain=2.0, **TINY), torch.randint(3, (2, 9))
    _, state = run.model.step(ids[:, :4])
    torch.testing.assert_close(run.model.step(ids[:, 4:], state)[0], run.model(ids)[:, 4:])
    run.save(tmp_path)
    with pytest.raises(lrnn_core.CheckpointError, match="model="):
        lrnn_core.load(tmp_path)
    assert torch.equal(lrnn_core.load(tmp_path, model=Recurrent).model(ids), run.model(ids))
    with pytest.raises(ValueError, match="one tensor shaped like its input"):
        train("Z3", lambda width: nn.GRU(width, width), **TINY)


def test_scores_of_a_model_with_one_known_mistake():
    class WrongAtFive(constructions.ParityBySign):
        def forward(self, ids):
            return super().forward(ids) * torch.where(torch.arange(ids.shape[1]) == 4, -1, 1)[:, None]

    scores = evaluate(WrongAtFive(), make_task("parity"), length=8, words=10)
    assert scores.scaled_accuracy.tolist() == [1, 1, 1, 1, -1, 1, 1, 1]
    assert scores.sequence_accuracy.tolist() == [1, 1, 1, 1, 0, 0, 0, 0]
    assert scores.summary(5) == {"accuracy": 0.75, "scaled_accuracy": 0.5, "sequence_accuracy": 0}


def test_importing_the_library_loads_nothing_heavy():
    loaded = set(succeeds(python("-c", "import lrnn_core, sys; print(*sys.modules)")).split())
    assert "torch" in loaded
    assert not loaded & {"matplotlib", "plotly", "IPython", "ipywidgets", "triton", "numba", "dask", "lrnn_lab"}
