"""PyTorch's ways to trace, export, compile or transform a network, each checked against ordinary autograd.

A way takes a network and `exact`, its float64 twin on the reference loop. It fails an assertion if a result differs.
"""

import copy
import io
import pickle

import pytest
import torch
from torch import func
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

from lrnn_core.models import LAYERS, Network, set_backend
from lrnn_core.settings import layer_defaults

SMALL = {"heads": 2, "head_size": 4, "states": 3, "size": 3, "convolution": 2}


def network(family, backend):
    """A small network, and its exact twin."""
    options = {name: value for name, value in SMALL.items() if name in layer_defaults(family)}
    model = Network(lambda width: LAYERS[family](width, **options), 3, 2, width=8).eval()
    return set_backend(model, backend), set_backend(copy.deepcopy(model).double(), "reference")


def words(batch=2, length=5):
    return torch.randint(3, (batch, length))


def agree(got, wanted, tolerance=2e-3):
    """Tensors, or dictionaries of them, relative to the largest entry of each."""
    if isinstance(wanted, dict):
        assert got.keys() == wanted.keys()
        for name in wanted:
            assert got[name] is not None, f"{name} has no gradient"
            agree(got[name], wanted[name], tolerance)
    else:
        assert got.shape == wanted.shape
        assert (got - wanted).abs().max() <= tolerance * wanted.abs().max() + 1e-5


def loss(logits):
    return logits.sin().sum()


def gradients(value, model, **options):
    names, weights = zip(*model.named_parameters(), strict=True)
    return dict(zip(names, torch.autograd.grad(value, weights, allow_unused=True, **options), strict=True))


def same_function(call, owner, exact, ids):
    """`call(ids)`, and its gradients for the weights of `owner`."""
    got, wanted = call(ids), exact(ids)
    agree(got, wanted)
    agree(gradients(loss(got), owner), gradients(loss(wanted), exact))


def weights_of(model):
    return {name: weight.detach() for name, weight in model.named_parameters()}


def along(direction, gradient):
    return sum((direction[name] * gradient[name]).sum() for name in direction)


def random_direction(model):
    return {name: torch.randn_like(weight) for name, weight in weights_of(model).items()}


def compile_whole(model, exact):
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    for length in (2, 3):  # the second is traced with symbolic sizes
        same_function(compiled, model, exact, words(2, length))


def through_a_file(program):
    torch.export.save(program, file := io.BytesIO())
    file.seek(0)
    return torch.export.load(file)


def export(model, exact):
    batch = {0: torch.export.Dim("batch", min=2, max=64)}
    exported = torch.export.export(model, (words(),), dynamic_shapes=(batch,), strict=False).module()
    same_function(exported, exported, exact, words(3))


def export_strictly(model, exact):
    exported = torch.export.export(model, (words(),), strict=True).module()
    same_function(exported, exported, exact, words())


def export_any_length(model, exact):
    length = {1: torch.export.Dim("length", min=2, max=1000)}
    program = torch.export.export(model, (words(),), dynamic_shapes=(length,), strict=False)
    exported = through_a_file(program).module()
    same_function(exported, exported, exact, words(2, 70))


def jit_trace(model, exact):
    torch.jit.save(torch.jit.trace(model, words(), check_trace=False), file := io.BytesIO())
    traced = torch.jit.load(io.BytesIO(file.getvalue()))
    same_function(traced, traced, exact, words(3))
    for length in (4, 6):
        with pytest.raises(torch.jit.Error, match="traced at length 5.*torch.export"):
            traced(words(2, length))


def jit_script(model, exact):
    same_function(torch.jit.script(model), model, exact, words())


def symbolic_trace(model, exact):
    same_function(torch.fx.symbolic_trace(model), model, exact, words())


def record_with_make_fx(model, exact):
    graph = make_fx(lambda weights, ids: func.functional_call(model, weights, ids))(weights_of(model), words())
    same_function(lambda ids: graph(dict(model.named_parameters()), ids), model, exact, words())


def func_transforms(model, exact):
    ids, weights = words(), weights_of(model)

    def objective(weights, word):
        return loss(func.functional_call(model, weights, word[None]))

    wanted = [gradients(loss(exact(word[None])), exact) for word in ids]
    agree(func.jacrev(objective)(weights, ids[0]), wanted[0])
    direction = random_direction(model)
    agree(func.jvp(lambda w: objective(w, ids[0]), (weights,), (direction,))[1], along(direction, wanted[0]))
    by_word = func.vmap(func.grad(objective), in_dims=(None, 0))(weights, ids)
    agree(by_word, {name: torch.stack([each[name] for each in wanted]) for name in weights})


def forward_mode(model, exact):
    ids, direction = words(), random_direction(model)
    with forward_ad.dual_level():
        duals = {name: forward_ad.make_dual(weight, direction[name]) for name, weight in weights_of(model).items()}
        tangent = forward_ad.unpack_dual(loss(func.functional_call(model, duals, ids))).tangent
    agree(tangent, along(direction, gradients(loss(exact(ids)), exact)))


def double_backward(model, exact):
    ids, direction = words(), random_direction(model)

    def curvature(net):
        return gradients(along(direction, gradients(loss(net(ids)), net, create_graph=True)), net)

    agree(curvature(model), curvature(exact))


def batched_gradients(model, exact):
    ids = words(1, 2)
    got, wanted = model(ids).flatten(), exact(ids).flatten()
    rows = gradients(got, model, grad_outputs=torch.eye(len(got)), is_grads_batched=True)
    agree({name: row[-1] for name, row in rows.items()}, gradients(wanted[-1], exact))


def activation_checkpointing(model, exact):
    ids = words()
    same_function(lambda ids: checkpoint(model, ids, use_reentrant=False), model, exact, ids)
    x = torch.randn(2, 5, 8)
    for block, dtype in ((model.blocks[0], torch.float32), (exact.blocks[0], torch.float64)):
        loss(checkpoint(block, x.to(dtype).detach().requires_grad_(), use_reentrant=True)).backward()
    agree(*({name: w.grad for name, w in net.blocks[0].named_parameters()} for net in (model, exact)))


def autocast(model, exact):
    ids = words()
    with torch.autocast("cpu", torch.bfloat16):
        got = model(ids)
    agree(got, wanted := exact(ids), tolerance=0.1)
    flat = [
        torch.cat([g.flatten() for g in gradients(loss(y), net).values()]) for y, net in ((got, model), (wanted, exact))
    ]
    agree(*flat, tolerance=0.2)


def copies(model, exact):
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        same_function(twin, twin, exact, words())


def meta_device(model, exact):
    empty = copy.deepcopy(model).to("meta")
    loss(logits := empty(words().to("meta"))).backward()
    assert logits.shape == (2, 5, 2)
    empty.load_state_dict(model.state_dict(), assign=True)
    same_function(empty, empty, exact, words())


def onnx(model, exact, dynamo=True):
    onnxruntime = pytest.importorskip("onnxruntime")
    if dynamo:
        data = torch.onnx.export(model, (words(),), dynamo=True, verbose=False).model_proto.SerializeToString()
    else:
        free = {"input_names": ["ids"], "dynamic_axes": {"ids": {0: "batch", 1: "length"}}}
        torch.onnx.export(model, (words(),), file := io.BytesIO(), dynamo=False, opset_version=17, **free)
        data = file.getvalue()
    session = onnxruntime.InferenceSession(data)

    def run(ids):
        return torch.from_numpy(session.run(None, {session.get_inputs()[0].name: ids.numpy()})[0])

    agree(run(ids := words()), exact(ids))
    for shape in ((2, 7), (1, 5), (5, 2)):
        with pytest.raises(
            Exception, match="out of data bounds|invalid dimensions"
        ):  # onnxruntime's errors have no common base
            run(words(*shape))


def onnx_by_tracing(model, exact):
    onnx(model, exact, dynamo=False)
