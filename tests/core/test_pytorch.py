"""The table in book/manual/pytorch.md is true, and so is the text around it."""

import re

import pytest
import torch
from torch import func
from torch._subclasses import FakeTensorMode

import lrnn_core
import ways
from lrnn_core import constructions, ops
from lrnn_core.models import LAYERS, Network, set_backend
from lrnn_core.settings import layer_defaults
from lrnn_kernels.dispatch import OPERATORS
from lrnn_kernels.samples import differentiate, relative_error, sample
from support import HAS_TORCHSCRIPT, ROOT, needs_torchscript

pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")

# Each row's check, and the way out that its errors must name.
ROWS = {
    "`torch.compile`, with no graph break": (ways.compile_whole, None),
    "`torch.export`, at one length": (ways.export, None),
    "`torch.export(strict=True)`": (ways.export_strictly, None),
    "`torch.export`, with a dynamic length": (ways.export_any_length, "backend='auto'|at a fixed length"),
    "`make_fx`": (ways.record_with_make_fx, None),
    "`torch.fx.symbolic_trace`": (ways.symbolic_trace, "torch.export.export"),
    "`torch.jit.trace`, at one length": (ways.jit_trace, "backend='auto'"),
    "`torch.jit.script`": (ways.jit_script, "torch.export.export"),
    "`torch.onnx.export`, at one shape": (ways.onnx, "backend='auto'|torch.export.export"),
    "`torch.onnx.export(dynamo=False)`, at one shape": (ways.onnx_by_tracing, "backend='auto'|torch.export.export"),
    "`torch.func`: `grad`, `vmap`, `jacrev`, `jvp`": (ways.func_transforms, "backend='auto'"),
    "Forward-mode differentiation": (ways.forward_mode, "backend='auto'"),
    "Double backward, `create_graph=True`": (ways.double_backward, "set_backend"),
    "Batched gradients, as in `jacobian(vectorize=True)`": (ways.batched_gradients, "set_backend"),
    "Activation checkpointing, of both kinds": (ways.activation_checkpointing, None),
    "Autocast": (ways.autocast, None),
    "`copy.deepcopy` and `pickle`": (ways.copies, None),
    "The `meta` device": (ways.meta_device, "backend='auto'"),
}
COLUMNS = ("auto", "torch", "reference", "cpu")
PAGE = (ROOT / "book/manual/pytorch.md").read_text(encoding="utf-8")
TABLE = {
    row: cells for row, *cells in re.findall(r"^\| (.+)" + r" \| ((?:Yes|Error|Scans).*?)" * 4 + r" \|$", PAGE, re.M)
}
WITH_OPERATORS = [family for family in LAYERS if "backend" in layer_defaults(family)]
LOOPS = ("block", "full-matrix", "lstm", "slstm")
SCANS = ("block", "diagonal", "mamba", "pd-ssm", "stochastic")
ONNX = (ways.onnx, ways.onnx_by_tracing)
SLOW = (
    ways.compile_whole,
    ways.export,
    ways.export_strictly,
    ways.export_any_length,
    ways.record_with_make_fx,
    ways.onnx,
)


def works(way, cell, family):
    if (family in LOOPS or family not in WITH_OPERATORS) and way is ways.export_any_length:
        return family not in LOOPS
    if family == "complex-diagonal" and way in ONNX:
        return False
    if cell == "Scans only":
        return family in SCANS or family not in WITH_OPERATORS
    return cell.startswith("Yes")


def cases():
    for row, (way, way_out) in ROWS.items():
        for backend, cell in zip(COLUMNS, TABLE[row], strict=True):
            for family in LAYERS if backend == "torch" else WITH_OPERATORS:  # the rest only have norms to unfuse
                if (way, family) != (ways.compile_whole, "lstm"):
                    always = family == ("gated-deltanet" if backend == "auto" else "diagonal")
                    marks = [pytest.mark.slow if always else pytest.mark.exhaustive] * (way in SLOW)
                    error = None if works(way, cell, family) else way_out
                    yield pytest.param(
                        way, family, backend, error, marks=marks, id=f"{way.__name__}-{backend}-{family}"
                    )


def test_every_row_is_checked():
    assert list(TABLE) == list(ROWS)
    assert all(ROWS[row][1] for row, cells in TABLE.items() if "Error" in cells)


@pytest.mark.parametrize(("way", "family", "backend", "error"), list(cases()))
def test_the_table(way, family, backend, error):
    if way is ways.onnx and (backend != "reference" or family == "mlstm") and torch.__version__ < "2.11":
        pytest.skip("this exporter may not say that it is running, as the page explains")
    if way in (ways.jit_trace, ways.jit_script) and not HAS_TORCHSCRIPT:
        pytest.skip("this torch has no TorchScript")
    if error is None:
        way(*ways.network(family, backend))
    else:
        with pytest.raises(Exception, match=error):  # exporters wrap ours in kinds of their own
            way(*ways.network(family, backend))


def test_the_checks_notice_a_lost_gradient():
    model, exact = ways.network("diagonal", "auto")
    model.layers[0].to_a.register_forward_hook(lambda _, __, y: y.detach() + 0 * y)
    for way in (
        ways.activation_checkpointing,
        ways.func_transforms,
        ways.forward_mode,
        *[ways.jit_trace] * HAS_TORCHSCRIPT,
    ):
        with pytest.raises(AssertionError):
            way(model, exact)


def kernels_in(output):
    nodes, seen = [output.grad_fn], set()
    while nodes:
        seen.add(node := nodes.pop())
        nodes += [parent for parent, _ in node.next_functions if parent and parent not in seen]
    return {node.name() for node in seen if isinstance(node, torch.autograd.function.BackwardCFunction)}


@pytest.mark.parametrize("backend", ["torch", "reference"])
@pytest.mark.parametrize("family", WITH_OPERATORS)
def test_a_plain_back_end_is_plain_throughout(family, backend):
    options = {"convolution": 2} if "convolution" in layer_defaults(family) else {}
    built = Network(lambda width: LAYERS[family](width, backend=backend, **options), 3, 2, 8)
    assert not kernels_in(built(ways.words()))

    model, x = Network(lambda width: LAYERS[family](width, **options), 3, 2, 8), torch.randn(2, 5, 8)
    fused = kernels_in(model(ways.words()))
    assert {"FusedBackward", "_NormalizeBackward"} <= fused
    model.layers[0].backend = backend
    assert not kernels_in(model.layers[0](x))
    assert not kernels_in(set_backend(model, backend)(ways.words()))
    assert kernels_in(set_backend(model, "auto")(ways.words())) == fused


def test_set_backend_checks_the_name():
    with pytest.raises(ValueError, match="Did you mean 'torch'"):
        set_backend(LAYERS["diagonal"](4), "troch")


class Operator(torch.nn.Module):
    """An operator as a module, whose arguments are the tensors of `case`."""

    def __init__(self, name, backend, case):
        super().__init__()
        self.names = [key for key, x in case.items() if torch.is_tensor(x)]
        self.name, self.fixed = (
            name,
            {key: x for key, x in case.items() if key not in self.names} | {"backend": backend},
        )

    def arguments(self, case):
        return tuple(case[key] for key in self.names)

    def forward(self, *tensors):
        return getattr(ops, self.name)(**self.fixed, **dict(zip(self.names, tensors, strict=True)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "backend"),
    [*((name, "auto") for name in OPERATORS), ("delta_rule", "triton")],
)
def test_an_exported_operator_takes_any_length_and_an_initial_state(name, backend):
    if backend == "triton":
        pytest.importorskip("triton")
    device, head = "cuda" if torch.cuda.is_available() else "cpu", 40 if backend == "triton" else 3  # 40 is chunked
    short, long = (
        {key: x.to(device) if torch.is_tensor(x) else x for key, x in sample(name, 2, T, 1, head, 2).items()}
        for T in (7, 70)
    )
    module, length = Operator(name, backend, short), torch.export.Dim("length", min=2, max=1000)
    shapes = tuple({1: length} if x.shape[1] == 7 else None for x in module.arguments(short))
    exported = torch.export.export(module, module.arguments(short), dynamic_shapes=(shapes,), strict=False).module()
    got = differentiate(lambda **case: exported(*module.arguments(case)), long)
    assert relative_error(got, differentiate(getattr(ops, name), long, backend="reference", double=True)) < 1e-4


@pytest.mark.parametrize(("name", "length"), [("selective_scan", 40), ("dplr", 260), ("delta_rule", 520)])
def test_transforms_at_lengths_where_the_torch_back_end_would_recompute(name, length):
    case = sample(name, 1, length, 1, 2, 2)
    module = Operator(name, "auto", case)
    first, *rest = module.arguments(case)
    (wanted,) = torch.autograd.grad(module(x := first.clone().requires_grad_(), *rest)[0].sin().sum(), x)
    ways.agree(func.grad(lambda x: module(x, *rest)[0].sin().sum())(first), wanted)
    if HAS_TORCHSCRIPT:
        ways.agree(torch.jit.trace(module, (first, *rest), check_trace=False)(first, *rest)[0], module(first, *rest)[0])


@needs_torchscript
@pytest.mark.parametrize("name", OPERATORS)
def test_bare_operators_name_the_way_out(name):
    short, long = (sample(name, 2, T, 1, 2, 2) for T in (3, 4))
    module = Operator(name, "reference", short)
    with pytest.raises(torch.jit.Error, match="traced at length 3"):
        torch.jit.trace(module, module.arguments(short))(*module.arguments(long))
    with pytest.raises(TypeError, match="torch.export.export"):
        torch.jit.script(getattr(ops, name))
    with pytest.raises(TypeError, match="torch.export.export"):
        torch.fx.symbolic_trace(lambda x: module.forward(*[x] * len(module.names)))


@needs_torchscript
@pytest.mark.parametrize("family", LAYERS)
def test_bare_layers_name_the_way_out(family):
    for refused in (torch.jit.script, torch.fx.symbolic_trace):
        with pytest.raises(TypeError, match="torch.export.export"):
            refused(LAYERS[family](8))


@pytest.mark.slow
def test_an_exported_kernel_does_not_drop_tangents():
    layer, x = LAYERS["diagonal"](4).requires_grad_(False), torch.randn(2, 5, 4)
    exported = torch.export.export(layer, (x,), strict=False).module()
    with pytest.raises(RuntimeError, match="no forward-mode derivative.*set_backend"):
        func.jvp(exported, (x,), (x,))


@pytest.mark.slow
def test_a_transform_inside_torch_compile():
    layer, x = LAYERS["diagonal"](4), torch.randn(2, 3, 4)
    slope = func.grad(lambda x: ways.loss(layer(x)))
    torch.compiler.reset()
    ways.agree(torch.compile(slope, backend="aot_eager", fullgraph=True)(x), slope(x))


def test_fake_tensors_never_reach_a_kernel():
    with FakeTensorMode():
        model = Network(LAYERS["gated-deltanet"], 3, 2, 8)
        model(ways.words()).sum().backward()
        assert all(weight.grad.shape == weight.shape for weight in model.parameters())


@pytest.mark.parametrize(
    "make",
    [
        lambda: constructions.CyclicByReflections(3),
        lambda: constructions.GroupBySwaps(lrnn_core.make_task("S3")),
        lambda: lrnn_core.compile_language("(ab|ba)*c?", "abc").model,
    ],
)
def test_models_with_set_weights_trace_and_export(make):
    model, ids = make(), ways.words(2, 4)
    ways.agree(torch.export.export(model, (ways.words(2, 4),), strict=False).module()(ids), model(ids))
    if not HAS_TORCHSCRIPT:
        return
    traced = torch.jit.trace(model, ways.words(2, 4))
    ways.agree(traced(ids), model(ids))
    with pytest.raises(torch.jit.Error, match="traced at length 4"):
        traced(ways.words(2, 5))
