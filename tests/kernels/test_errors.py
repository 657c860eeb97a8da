"""Bad arguments are refused by name before any kernel runs."""

import pytest
import torch

from lrnn_kernels import ops
from lrnn_kernels.dispatch import OPERATORS, BackendUnavailable
from lrnn_kernels.samples import sample

ARGUMENTS = [(op, name) for op in OPERATORS for name, x in sample(op, 1, 1, 1, 1, 1).items() if torch.is_tensor(x)]
SPOILERS = {
    "extra axis": lambda x: x[None],
    "missing axis": lambda x: x[0],
    "integers": lambda x: x.long(),
    "double": lambda x: x.double(),
    "other device": lambda x: x.to("meta"),
    "not a tensor": lambda x: x.numpy(),
    "sparse": lambda x: x.to_sparse(),
}


@pytest.mark.parametrize(("operator", "name"), ARGUMENTS)
def test_a_spoilt_argument_is_named(operator, name):
    case = sample(operator, 2, 3, 4, 5, 6)
    for spoil in SPOILERS.values():
        with pytest.raises((TypeError, ValueError), match=rf"^{operator}: .*\b{name} (must|is)"):
            getattr(ops, operator)(**case | {name: spoil(case[name])}, backend="cpu")


@pytest.mark.parametrize(("operator", "name"), ARGUMENTS)
def test_no_axis_may_be_short(operator, name):
    case = sample(operator, 2, 3, 4, 5, 6, factors=2)
    for axis in range(case[name].ndim):
        with pytest.raises(ValueError, match="must have"):
            getattr(ops, operator)(**case | {name: case[name].narrow(axis, 0, 1)}, backend="cpu")


@pytest.mark.parametrize(
    ("operator", "change", "message"),
    [
        ("scan", {"backend": "cuda"}, "unknown backend 'cuda'; choose from auto, reference, torch, cpu, triton"),
        ("delta_rule", {"num_householder": 0}, "num_householder"),
        ("delta_rule", {"num_householder": 2}, "k must have T . num_householder = 6 steps"),
        ("delta_rule", {"scale": float("nan")}, "scale"),
        ("delta_rule", {"beta": None}, "beta must be a tensor"),
        ("block_scan", {"A": torch.zeros(2, 3, 4, 5, 6), "b": None, "initial_state": None}, r"A must .* n, n\]"),
        ("dplr", {"b": None}, "b is missing"),
        ("dplr", {"v": torch.zeros(2, 3, 4, 6, dtype=torch.complex64)}, "v must be a dense real"),
        ("selective_scan", {"eigenvalues": "[0,2]"}, r"'\[0,1\]' or '\[-1,1\]'"),
    ],
)
def test_bad_options(operator, change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(ops, operator)(**sample(operator, 2, 3, 4, 5, 6) | change)


def on(device, case):
    return {name: x.to(device) if torch.is_tensor(x) else x for name, x in case.items()}


def test_a_named_backend_never_falls_back(monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(BackendUnavailable, match="TRITON_INTERPRET=1|cannot be imported"):
        ops.scan(**sample("scan", 1, 1, 1, 1, 1), backend="triton")
    with pytest.raises(BackendUnavailable, match="needs CPU tensors"):
        ops.scan(**on("meta", sample("scan", 1, 1, 1, 1, 1)), backend="cpu")


def test_triton_names_its_limits():
    pytest.importorskip("triton")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    with pytest.raises(BackendUnavailable, match="limit .* is 256, and these inputs have 512"):
        ops.delta_rule(**on(device, sample("delta_rule", 1, 1, 1, 512, 2)), backend="triton")
    with pytest.raises(BackendUnavailable, match="limit .* is 128, and these inputs have 129"):
        ops.block_scan(**on(device, sample("block_scan", 1, 1, 1, 129, 1)), backend="triton")
    with pytest.raises(BackendUnavailable, match="float64"):
        ops.delta_rule(**on(torch.float64, on(device, sample("delta_rule", 1, 1, 1, 2, 2))), backend="triton-chunked")


def test_second_derivatives_point_to_the_torch_backend():
    a = torch.rand(1, 3, 2, dtype=torch.float64, requires_grad=True)
    with pytest.raises(RuntimeError, match="backend='torch'"):
        torch.autograd.grad(ops.scan(a, a)[0].sum(), a, create_graph=True)
    assert torch.autograd.gradgradcheck(lambda a: ops.scan(a, a, backend="torch")[0], [a])
