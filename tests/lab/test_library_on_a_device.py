"""The library on a pretend second device gives what it gives on the CPU."""

import pytest
import torch

import lrnn_core
from lrnn_core import analysis, constructions, environment
from lrnn_core.models import LAYERS
from lrnn_lab import lm
from lrnn_lab.analysis.extraction import extract
from lrnn_lab.analysis.repair import repair
from lrnn_lab.analysis.scores import late_accuracy, without_heads
from lrnn_lab.cli import doctor
from lrnn_lab.teaching import lesson
from pretend import DEVICE, DeviceFault, on_device, pretend_device
from support import TINY

BRIEF = TINY | {"device": "auto", "min_length": 3, "max_length": 8, "test_min_length": 8, "test_max_length": 40}


@pytest.fixture
def device():
    with pretend_device():
        yield DEVICE


def is_on_device(model):
    return all(map(on_device, model.parameters()))


FAULTS = {
    "mixes": [
        lambda x: x + torch.ones(2, 2),
        lambda x: x.T[0].sum() * torch.ones(2),
        lambda x: torch.cat([x, x.cpu()]),
        lambda x: torch.nn.Linear(2, 2)(x),
        lambda x: torch.ones(2)[x.long()],
        lambda x: x.requires_grad_().sum().backward() or x.grad + torch.ones(2),
    ],
    "numpy": [lambda x: (2 * x).numpy(), lambda x: x.detach().__array__()],
    "generator": [lambda x: torch.randn(2, device=x.device, generator=torch.Generator())],
    "float64": [lambda x: x.double(), lambda x: x.cpu().double().to(x.device), lambda x: x.to("cpu", torch.float64)],
    "has no linalg": [torch.linalg.eigh, torch.linalg.matrix_rank, lambda x: torch.linalg.matrix_norm(x, 2)],
}


@pytest.mark.parametrize(("message", "fault"), [(message, f) for message, faults in FAULTS.items() for f in faults])
def test_a_planted_fault_is_caught_and_is_none_on_the_cpu(message, fault, device):
    fault(torch.eye(2))
    with pytest.raises(DeviceFault, match=message):
        fault(torch.eye(2, device=device))


def test_what_a_real_device_allows_is_allowed(device):
    x = torch.eye(2).to(device)
    results = [x * torch.tensor(2.0), x[torch.tensor([1, 0])], x.clone().copy_(torch.ones(2, 2)), torch.ones(2).to(x)]
    assert [y.device for y in results] == [device] * 4
    assert x.cpu().double().numpy().trace() == 2


@pytest.mark.parametrize("model", LAYERS)
def test_every_family_trains_saves_loads_and_answers(model, device, tmp_path):
    run = lrnn_core.train("parity", model, **BRIEF, validate_every=2, validation_words=2)
    assert is_on_device(run.model)
    assert run.record["hardware"]["device"] == "mps"
    run.save(tmp_path)
    here, there, ids = lrnn_core.load(tmp_path), lrnn_core.load(tmp_path, device=device), torch.randint(2, (2, 37))
    first, state = there.model.step(ids[:, :5])
    pieces = torch.cat([first, there.model.step(ids[:, 5:], state)[0]], dim=1)
    assert on_device(pieces)
    torch.testing.assert_close(pieces.cpu(), here.model(ids), atol=1e-3, rtol=1e-3)
    assert [there.predict(word) for word in ("", "1 0 1")] == [here.predict(word) for word in ("", "1 0 1")]


@pytest.mark.parametrize("task", ["S3", "Z3", "arithmetic", "arithmetic-brackets"])
def test_every_kind_of_task(task, device):
    run = lrnn_core.train(task, "deltanet", **BRIEF)
    assert is_on_device(run.model)
    assert run.record["status"] == "finished"


@pytest.mark.parametrize("optimizer", ["adamw", "soap"])
def test_training_resumes(optimizer, device, tmp_path):
    def stop(step, *_):
        if step == 4:
            raise InterruptedError

    options = BRIEF | {"steps": 12, "optimizer": optimizer, "checkpoint_seconds": 0}
    with pytest.raises(InterruptedError):
        lrnn_core.train("parity", "diagonal", **options, checkpoint=tmp_path, on_step=stop)
    steps = []
    resumed = lrnn_core.train(
        "parity", "diagonal", **options, checkpoint=tmp_path, on_step=lambda i, *_: steps.append(i)
    )
    assert steps[0] == 4
    assert resumed.record["history"] == lrnn_core.train("parity", "diagonal", **options).record["history"]


@pytest.mark.parametrize("model", [name for name, layer in LAYERS.items() if hasattr(layer, "transitions")])
def test_transitions_and_their_spectra(model, device):
    network, ids = lrnn_core.train("parity", model, **BRIEF | {"steps": 1}).model, torch.randint(2, (2, 5))
    with analysis.edited(network, lambda A: A):
        unrolled = network(ids)
    torch.testing.assert_close(unrolled.cpu(), network(ids).cpu(), atol=1e-3, rtol=1e-3)
    assert analysis.spectrum(analysis.token_transitions(network)).isfinite().all()


def test_editing_probing_and_extracting(device):
    run = lrnn_core.pretrained("parity", "deltanet", device=device)
    assert late_accuracy(run.model, run.task, 32, words=16) == 1
    with analysis.edited(run.model, lambda A: analysis.raise_eigenvalues(A, 0.0)):
        assert late_accuracy(run.model, run.task, 32, words=16) < 0.8
    with without_heads(run.model.layers[0], range(run.model.layers[0].shape[1])):
        assert late_accuracy(run.model, run.task, 32, words=16) < 0.8
    assert len(extract(run, length=8).automaton) == 2


@pytest.mark.parametrize("model", ["diagonal", "deltanet"])
def test_repair(model, device):
    here, there = (lrnn_core.pretrained("parity", model, device=where) for where in ("cpu", device))
    for run in (here, there):
        run.record["settings"]["test_words"] = 2
    here, there = repair(here, steps=2), repair(there, steps=2)
    assert is_on_device(there.model)
    assert there.record["repair"]["heads"] == here.record["repair"]["heads"]


@pytest.mark.parametrize("regex", ["(ab|ba)*", "(b*ab*a)*b*"])  # a cascade, and a group
def test_compiled_languages(regex, device):
    run = lrnn_core.compile_language(regex, "ab", device=device)
    assert is_on_device(run.model)
    assert run.evaluate(12, 8).summary()["accuracy"] == 1


@pytest.mark.parametrize(
    ("task", "make"),
    [
        ("parity", constructions.ParityBySign),
        ("Z5", lambda: constructions.CyclicByRotation(5)),
        ("Z5", lambda: constructions.CyclicByReflections(5)),
        ("S3", lambda: constructions.GroupBySwaps(lrnn_core.make_task("S3"))),
    ],
)
def test_constructions(task, make, device):
    assert lrnn_core.evaluate(make().to(device), lrnn_core.make_task(task), 12, 8).summary()["accuracy"] == 1


def test_a_layer_of_your_own_that_forgets_the_device_is_caught(device):
    class Counting(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x) / torch.arange(1, x.shape[1] + 1)[:, None]

    lrnn_core.check_layer(LAYERS["deltanet"], device=device)
    with pytest.raises(DeviceFault, match="mixes"):
        lrnn_core.train("parity", lambda width: Counting(width, width), **BRIEF)


@pytest.mark.parametrize("model", ["deltanet", "mamba"])
def test_a_language_model_trains_resumes_and_writes(model, device, tmp_path):
    def stop(step, _):
        if step == 2:
            raise InterruptedError

    (texts := tmp_path / "texts").mkdir()
    for i in range(3):
        (texts / f"{i}.txt").write_text(f"the quick brown fox {i}\n" * 20)
    options = {
        "model": model,
        "width": 16,
        "heads": 2,
        "context": 8,
        "steps": 3,
        "batch_size": 2,
        "validation_words": 1,
    }
    with pytest.raises(InterruptedError):
        lm.train(texts, tmp_path / "out", **options, checkpoint_seconds=0, on_step=stop)
    trained = lm.train(texts, tmp_path / "out", **options)
    assert is_on_device(trained.model)
    assert lm.load(tmp_path / "out", device).generate("the", 5) == lm.load(tmp_path / "out").generate("the", 5)


def test_an_unlucky_chapter_goes_on_with_a_checkpoint_on_its_device(device, monkeypatch):
    monkeypatch.delenv("LRNN_STRICT", raising=False)
    assert is_on_device(lesson.train_live("parity", "diagonal", expect=lambda run: False, **BRIEF).model)


def test_an_apple_gpu_is_used_only_by_name(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert [environment.pick_device(name).type for name in ("auto", "mps")] == ["cpu", "mps"]
    monkeypatch.setattr(doctor, "_try", lambda backend, device: (device.type == "cpu", ""))
    assert doctor.report() == 0
    assert "used only if you name it" in capsys.readouterr().out
