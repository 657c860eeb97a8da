"""A list of different layers, and a block of one's own."""

import functools
import signal

import pytest
import torch
from torch import nn

import lrnn_core
from lrnn_core import BadLayer, CheckpointError, analysis, train
from lrnn_core.models import Attention, DeltaNet, Mamba
from lrnn_lab.cli import main
from support import TINY

IDS = torch.randint(2, (3, 11), generator=torch.Generator().manual_seed(0))


class Mean(nn.Module):
    def __init__(self, width, heads=1):
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, width)

    def forward(self, x):
        return self.project(x).cumsum(1) / torch.arange(1, x.shape[1] + 1)[:, None]


class PostNorm(nn.Module):
    """No MLP, and the norm after the sum."""

    def __init__(self, layer, width, mlp_ratio):
        super().__init__()
        self.layer = layer
        self.norm = nn.LayerNorm(width)

    def forward(self, x):
        return self.norm(x + self.layer(2 * x))


def kinds(run):
    return [type(layer) for layer in run.model.layers]


def in_pieces(model):
    first, state = model.step(IDS[:, :4])
    return torch.cat([first, model.step(IDS[:, 4:], state)[0]], dim=1)


@pytest.mark.parametrize("model", [["mamba", "transformer"], ("Mamba", "transformer"), "mamba + Transformer"])
def test_a_list_of_layers_keeps_its_order_and_reloads_by_name(model, tmp_path):
    run = train("parity", model, **TINY)
    assert kinds(run) == [Mamba, Attention] and run.record["model"] == "mamba+transformer"
    run.save(tmp_path)
    loaded = lrnn_core.load(tmp_path)
    assert kinds(loaded) == [Mamba, Attention] and torch.equal(loaded.model(IDS), run.model(IDS))
    torch.testing.assert_close(in_pieces(loaded.model), run.model(IDS), atol=1e-4, rtol=1e-4)


def test_a_deeper_network_repeats_the_list_and_each_layer_takes_its_own_options(tmp_path):
    model = ["deltanet", Mean, functools.partial(Mean, heads=7)]
    run = train("parity", model, layers=6, heads=2, eigenvalues="0,1", **TINY)
    assert kinds(run) == [DeltaNet, Mean, Mean] * 2
    deltanet, free, fixed = run.model.layers[3:]
    assert (deltanet.eigenvalues, deltanet.to_beta.out_features, free.heads, fixed.heads) == ("[0,1]", 2, 2, 7)
    run.save(tmp_path)
    with pytest.raises(CheckpointError, match="your own layer"):
        lrnn_core.load(tmp_path)
    assert torch.equal(lrnn_core.load(tmp_path, model=model).model(IDS), run.model(IDS))


@pytest.mark.parametrize("options", [{"model": ["mamba", "transformer"], "layers": 4}, {"block": PostNorm}])
def test_a_number_of_weights_is_matched(options):
    run = train("parity", **{"model": "gla", "parameters": 30_000} | options, **TINY)
    assert sum(p.numel() for p in run.model.parameters()) == pytest.approx(30_000, rel=0.05)


def test_a_block_of_ones_own_is_used_saved_and_continued(tmp_path):
    run = train("parity", "deltanet", block=PostNorm, layers=2, **TINY)
    network = run.model
    x = network.embedding(nn.functional.pad(IDS, (1, 0), value=2))
    torch.testing.assert_close(network.layer_input(IDS), 2 * x)
    for block in network.blocks:
        x = block.norm(x + block.layer(2 * x))
    torch.testing.assert_close(network(IDS), network.head(x[:, 1:]))
    torch.testing.assert_close(in_pieces(network), network(IDS), atol=1e-4, rtol=1e-4)
    assert analysis.transitions(network, IDS, 1)[0].shape[:2] == (3, 12)

    run.save(tmp_path)
    with pytest.raises(CheckpointError, match="PostNorm.*block="):
        lrnn_core.load(tmp_path)
    assert torch.equal(lrnn_core.load(tmp_path, block=PostNorm).model(IDS), network(IDS))
    with pytest.raises(ValueError, match="pass it again"):
        train("parity", "deltanet", start_from=run, **TINY)
    assert train("parity", "deltanet", start_from=run, block=PostNorm, **TINY).record["parent"]["seed"] == 0


class Leaky(PostNorm):
    def forward(self, x):
        return super().forward(x) + x.mean(1, keepdim=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": []}, ValueError, "list of layers is empty"),
        ({"model": "mamba+transformr"}, ValueError, "Did you mean 'transformer'"),
        ({"model": ["mamba", Mean(32)]}, TypeError, "function that builds a layer"),
        ({"model": ["mamba", "gla"], "layers": 3}, ValueError, "multiple"),
        ({"model": ["mamba", "gla"], "factors": 3}, ValueError, "unknown option for mamba\\+gla"),
        ({"model": ["mamba", "gla"], "states": 0}, ValueError, "states must be above 0"),
        ({"model": ["lstm", "transformer"], "eigenvalues": "0,1"}, ValueError, "no eigenvalue range"),
        ({"model": ["mamba", lambda width: Leaky(Mean(width), width, 1)]}, BadLayer, "sees the future"),
        ({"block": Leaky}, BadLayer, "with your block.*sees the future"),
        ({"block": lambda layer, *_: nn.Sequential(layer)}, TypeError, "self.layer"),
        ({"block": "postnorm"}, ValueError, "block must be a class"),
    ],
)
def test_a_bad_architecture_is_refused_with_its_cause(options, error, message):
    with pytest.raises(error, match=message):
        train("parity", **{"model": "gla"} | options, **TINY)


def test_both_work_from_the_command_line(tmp_path, capsys):
    model, block = f"deltanet+{__name__}:Mean", f"{__name__}:PostNorm"
    sizes = [word for name, value in TINY.items() if name != "device" for word in ("--set", f"{name}={value}")]
    assert main(["train", "parity", "--model", model, "--set", f"block={block}", *sizes, "--out", str(tmp_path)]) == 0
    score = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("Scaled"))
    assert main(["eval", str(tmp_path), "--model", model, "--block", block]) == 0
    assert score.replace("-0.000", "0.000") in capsys.readouterr().out


def test_an_interrupt_is_raised_on_request_after_the_checkpoint_is_written(tmp_path):
    options = TINY | {"steps": 4, "checkpoint": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        train("parity", "gla", on_interrupt="raise", on_step=lambda *_: signal.raise_signal(signal.SIGINT), **options)
    steps = []
    train("parity", "gla", on_step=lambda step, *_: steps.append(step), **options)
    assert steps == [2, 3, 4]
