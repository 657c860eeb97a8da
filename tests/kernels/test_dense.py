"""The fused products, against plain PyTorch in float64."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import ways
from lrnn_core.models import LAYERS, DeltaNet, DeltaProduct, Network, set_backend
from lrnn_core.models.dense import MLP, Linear
from lrnn_core.models.norms import RMSNorm
from lrnn_kernels import cores, dense
from lrnn_kernels.native import products
from lrnn_kernels.samples import differentiate, relative_error


@pytest.fixture(autouse=True)
def fused_everywhere(monkeypatch):
    """On any processor, and at any size."""
    monkeypatch.setattr(dense, "has_wide_vectors", lambda: True)
    monkeypatch.setattr(dense, "mkl_is_held_back", lambda: True)
    for limit in ("FEWEST_TOKENS", "FEWEST_SEQUENCES", "NARROWEST"):
        monkeypatch.setattr(dense, limit, 1)
    torch.manual_seed(0)


@pytest.fixture(params=[16, 64])
def either_panel(request, monkeypatch):
    monkeypatch.setattr(products, "WIDEST", request.param)


def kernels_in(output):
    nodes, names = [output.grad_fn], set()
    while nodes:
        names.add((node := nodes.pop()).name())
        nodes += [parent for parent, _ in node.next_functions if parent]
    return {name.removeprefix("_").removesuffix("Backward") for name in names if name.startswith("_")}


def results(module, x):
    """The output, and the gradients of the input and of every weight."""
    weights = dict(module.named_parameters())

    def run(x, **weights):
        return (torch.func.functional_call(module, weights, x),)

    return differentiate(run, {"x": x} | weights, double=next(module.parameters()).dtype == torch.float64)


def error(module, x):
    return relative_error(results(module, x), results(set_backend(copy.deepcopy(module).double(), "reference"), x))


def shaken(module):
    """With no weight left at 0 or 1."""
    for weight in module.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return module


@pytest.mark.parametrize("seed", range(12))
def test_linear_at_random_sizes(seed, either_panel):
    generator = torch.Generator().manual_seed(seed)
    tokens, inputs, outputs = (int(2 ** (top * torch.rand((), generator=generator))) for top in (11, 8.5, 8.5))
    x, layer = torch.randn(inputs, tokens).T, Linear(inputs, outputs, bias=seed % 2 == 0)
    assert kernels_in(layer(x)) == {"Linear"}
    assert error(layer, x) < 1e-5


def test_linear_with_a_frozen_weight_or_input():
    layer, x = Linear(5, 7), torch.randn(9, 5)
    layer(x).sum().backward()
    torch.testing.assert_close(layer.weight.grad, x.sum(0).expand(7, 5))
    layer.requires_grad_(False)(x.requires_grad_()).sum().backward()
    torch.testing.assert_close(x.grad, layer.weight.sum(0).expand(9, 5))


@pytest.mark.parametrize(("tokens", "width", "hidden"), [(1, 3, 5), (300, 64, 64), (1100, 72, 300), (259, 130, 129)])
def test_mlp(tokens, width, hidden, either_panel):
    mlp = shaken(MLP(RMSNorm(width), Linear(width, hidden), nn.GELU(), Linear(hidden, width)))
    x = torch.randn(tokens, width)
    assert kernels_in(mlp(x)) == {"MLP"}
    assert error(mlp, x) < 1e-5
    with torch.no_grad():
        without_saving = mlp(x)
    assert torch.equal(without_saving, mlp(x))


def test_gelu_over_its_whole_range():
    z = torch.cat([torch.linspace(-12, 12, 1001), torch.tensor([0, -1e6, 1e6])]).requires_grad_()
    picks = torch.eye(len(z))
    y = dense.mlp(torch.ones(1, len(z)), z.new_ones(len(z)), 0 * picks, z, picks, 0 * z.detach(), 1e-6)[0]
    exact = F.gelu(z.double())
    assert ((y - exact).abs() <= 3e-7 * z.abs()).all()
    torch.testing.assert_close(*(torch.autograd.grad(h.sum(), z) for h in (y, exact)), atol=5e-7, rtol=0)


@pytest.mark.parametrize(
    ("B", "T", "width", "options"),
    [
        (27, 39, 64, {"factors": 1, "convolution": 4}),
        (30, 39, 128, {"factors": 1, "head_size": 32, "convolution": 4, "eigenvalues": "[0,1]"}),
        (300, 2, 20, {"factors": 3, "heads": 3, "head_size": 6, "convolution": 3}),
        (2, 270, 33, {"factors": 2, "heads": 5, "head_size": 6, "saturating": True}),
        (9, 33, 72, {"factors": 2, "heads": 3, "head_size": 8}),
        (1, 1, 4, {"factors": 1, "heads": 1, "head_size": 6, "convolution": 1}),
    ],
)
def test_the_whole_delta_layer(B, T, width, options, either_panel):
    layer, x = shaken(DeltaProduct(width, **options)), 2 * torch.randn(B, T, width)
    assert kernels_in(layer(x)) == {"DeltaLayer"}
    assert error(layer, x) < 1e-4
    with torch.no_grad():
        without_saving = layer(x)
    assert torch.equal(without_saving, layer(x))


def test_the_delta_layer_neither_looks_ahead_nor_mixes_sequences():
    layer, x = DeltaNet(16, convolution=4), torch.randn(5, 9, 16)
    clean = layer(x)
    x[2, 4] = torch.nan
    spoiled = layer(x).isnan().all(-1)
    assert spoiled.nonzero().tolist() == [[2, t] for t in range(4, 9)]
    assert torch.equal(layer(x)[~spoiled], clean[~spoiled])


@pytest.mark.parametrize(("family", "size"), [("mamba", 4), ("gla", 2), ("gated-deltanet", 3)])
@pytest.mark.parametrize("cut", [1, 5])
def test_a_fused_convolution_hands_on_its_history(family, size, cut):
    layer, x = shaken(LAYERS[family](20, convolution=size)), torch.randn(70, 8, 20)
    assert "Convolved" in kernels_in(layer(x))
    assert error(layer, x) < 1e-4

    def in_pieces(x):
        first, state = layer.step(x[:, :cut])
        return (torch.cat([first, layer.step(x[:, cut:], state)[0]], dim=1),)

    assert relative_error(differentiate(in_pieces, {"x": x}), differentiate(lambda x: (layer(x),), {"x": x})) < 1e-4


@pytest.mark.parametrize("family", ["deltanet", "mamba"])
def test_results_do_not_depend_on_the_load(family):
    layer, x, before = LAYERS[family](32, convolution=4), torch.randn(40, 30, 32), torch.get_num_threads()
    block = nn.Sequential(layer, MLP(RMSNorm(32), Linear(32, 64), nn.GELU(), Linear(64, 32)))
    try:
        torch.set_num_threads(3)
        shared = results(block, x)
        cores.no_spare_core.set()
        assert relative_error(results(block, x), shared) == 0
    finally:
        cores.no_spare_core.clear()
        torch.set_num_threads(before)


def test_no_module_that_a_user_changed_is_bypassed():
    model, ids = Network(lambda width: DeltaNet(width, convolution=4), 3, 2, 16), ways.words()
    assert {"DeltaLayer", "MLP"} <= kernels_in(model(ids))
    for part in model.blocks[0].modules():
        if not isinstance(part, nn.ModuleList):
            calls = []
            with part.register_forward_hook(lambda *_, calls=calls: calls.append(1)):
                model(ids)
            assert calls == [1], part
    with nn.modules.module.register_module_forward_pre_hook(lambda *_: None):
        assert not {"DeltaLayer", "MLP", "Convolved"} & kernels_in(model(ids))

    class Silent(DeltaNet):
        def _finish(self, x, o):
            return 0 * x

    patched, x = DeltaNet(16), torch.randn(2, 5, 16)
    patched.step = lambda x: (0 * x, None)
    assert not Silent(16)(x).any()
    assert not patched(x).any()
    mlp = model.blocks[0].mlp
    mlp[2] = nn.ReLU()
    assert torch.equal(mlp(x), mlp[3](mlp[1](mlp[0](x)).relu()))


@pytest.mark.parametrize("backend", ["torch", "reference"])
def test_a_plain_back_end_runs_none(backend):
    model = Network(lambda width: DeltaNet(width, convolution=4, backend=backend), 3, 2, 16)
    assert not kernels_in(model(ways.words()))


@pytest.mark.parametrize(
    "way", [ways.func_transforms, ways.forward_mode, ways.activation_checkpointing, ways.autocast, ways.copies]
)
@pytest.mark.parametrize("family", ["deltanet", "mamba"])
def test_with_the_rest_of_pytorch(way, family):
    way(*ways.network(family, "auto"))


@pytest.mark.parametrize("way", [ways.double_backward, ways.batched_gradients])
def test_other_derivatives_come_from_the_plain_form_or_name_the_way_out(way):
    way(*ways.network("full-matrix", "auto"))
    with pytest.raises(RuntimeError, match="set_backend"):
        way(*ways.network("deltanet", "auto"))


def test_a_weight_of_the_wrong_shape_never_reaches_a_kernel():
    x = torch.randn(2, 5, 8)
    for module in (
        DeltaNet(9),
        LAYERS["mamba"](9),
        Linear(9, 4),
        MLP(RMSNorm(8), Linear(8, 4), nn.GELU(), Linear(5, 8)),
    ):
        with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
            module(x)
