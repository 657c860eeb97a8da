"""Every back end of every operator against a float64 loop. With a GPU, the same suite also runs on CUDA."""

import importlib.util
import random

import numpy as np
import pytest
import torch

from lrnn_kernels import ops
from lrnn_kernels.dispatch import OPERATORS
from lrnn_kernels.samples import differentiate, has_batch_axis, mirror, relative_error, sample

CUDA = torch.cuda.is_available()
TRITON = importlib.util.find_spec("triton") is not None
WRITTEN = {"scan": "b", "delta_rule": "v", "selective_scan": "x", "dplr": "v", "block_scan": "b"}


class Target:
    def __init__(self, operator, backend, device):
        self.operator = operator
        self.backend = backend
        self.device = device
        self.interpreted = backend.startswith("triton") and device == "cpu"

    def __repr__(self):
        return f"{self.operator}-{self.backend}-{self.device}"

    def move(self, case):
        return {name: x.to(self.device) if torch.is_tensor(x) else x for name, x in case.items()}

    def __call__(self, **case):
        return getattr(ops, self.operator)(**self.move(case), backend=self.backend)

    def sample(self, *shape, **options):
        return sample(self.operator, *shape, **options)

    def check(self, case, tolerance=2e-5, double=False):
        # In float64 the loop would only be compared with itself, so there the parallel form is its judge.
        judge = "torch" if double and self.backend == "reference" else "reference"
        exact = differentiate(getattr(ops, self.operator), case, backend=judge, double=True)
        assert relative_error(differentiate(self, case, double=double), exact) < tolerance


def targets(*operators):
    found = []
    triton_device = "cuda" if CUDA else "cpu"
    for operator in operators or OPERATORS:
        found += [Target(operator, backend, "cpu") for backend in ("reference", "torch", "cpu")]
        if CUDA:
            found.append(Target(operator, "torch", "cuda"))
        if TRITON:
            found.append(Target(operator, "triton-recurrent", triton_device))
        if TRITON and operator == "delta_rule":
            found.append(Target(operator, "triton-chunked", triton_device))
    marked = [
        pytest.param(target, id=repr(target), marks=pytest.mark.slow if target.interpreted else ()) for target in found
    ]
    return pytest.mark.parametrize("target", marked)


def steps(case, start, stop):
    n = case.get("num_householder", 1)
    return {
        name: x[:, start * n : stop * n] if name in ("k", "v", "beta") else x[:, start:stop]
        for name, x in case.items()
        if has_batch_axis(name, x) and name != "initial_state"
    }


@pytest.mark.parametrize("operator", OPERATORS)
def test_the_reference_is_the_dense_recurrence(operator):
    """H <- A H + B with explicit matrices in numpy, sharing nothing with the library."""
    T, K, V, n = 6, 3, 4, 2
    case = {
        name: x.double() if torch.is_tensor(x) else x for name, x in sample(operator, 1, T, 1, K, V, factors=n).items()
    }
    output, final = getattr(ops, operator)(**case, backend="reference")
    x = {
        name: (t[0] if has_batch_axis(name, t) else t).numpy().squeeze()
        for name, t in case.items()
        if torch.is_tensor(t)
    }
    H, outputs = x["initial_state"], []
    for t in range(T):
        if operator == "scan":
            H = np.diag(x["a"][t]) @ H + x["b"][t]
            outputs.append(H)
        elif operator == "block_scan":
            H = x["A"][t] @ H + x["b"][t]
            outputs.append(H)
        elif operator == "selective_scan":
            H = (2 * np.exp(np.diag(x["delta"][t]) @ x["A"]) - 1) * H + np.outer(x["delta"][t] * x["x"][t], x["B"][t])
            outputs.append(H @ x["C"][t])
        elif operator == "dplr":
            H = (np.diag(x["decay"][t]) + np.outer(x["b"][t], x["a"][t])) @ H + np.outer(x["k"][t], x["v"][t])
            outputs.append(H.T @ x["q"][t] / np.sqrt(K))
        else:
            H = x["decay"][t] * H
            for k, v, beta in zip(*(x[name][n * t : n * t + n] for name in ("k", "v", "beta")), strict=True):
                H = (np.eye(K) - beta * np.outer(k, k)) @ H + beta * np.outer(k, v)
            outputs.append(H.T @ x["q"][t] / np.sqrt(K))
    np.testing.assert_allclose(output.squeeze(), outputs, atol=1e-12)
    np.testing.assert_allclose(final.squeeze(), H, atol=1e-12)


@targets()
@pytest.mark.parametrize(
    "shape", [(1, 1, 1, 1, 1), (2, 3, 2, 2, 5), (1, 33, 1, 5, 3), (1, 4, 1, 35, 41), (1, 2, 1, 100, 16)], ids=str
)
def test_awkward_sizes(target, shape):
    target.check(target.sample(*shape))


@targets()
@pytest.mark.parametrize("T", [31, 32, 63, 64, 65, 1100])
def test_lengths_around_chunks_and_segments(target, T):
    if target.interpreted and T not in ((63, 65) if target.backend == "triton-chunked" else (31,)):
        pytest.skip("too slow for the interpreter")
    target.check(target.sample(1, T, 1, 8, 3))


@targets()
def test_random_shapes_and_options(target):
    rng = random.Random(0)
    for seed in range(2 if target.interpreted else 15):
        B, T, H = (
            (1, rng.randint(1, 6), 2)
            if target.interpreted
            else (rng.randint(1, 4), rng.randint(1, 90), rng.randint(1, 3))
        )
        case = target.sample(B, T, H, rng.randint(1, 40), rng.randint(1, 40), factors=rng.randint(1, 3), seed=seed)
        options = {
            "delta_rule": {"decay": None, "scale": 0.7},
            "dplr": {"scale": -2},
            "block_scan": {"b": None},
            "selective_scan": {"eigenvalues": "[0,1]"},
        }
        choices = options.get(target.operator, {}) | {"initial_state": None}
        target.check(case | {name: value for name, value in choices.items() if rng.random() < 0.5})


@targets("delta_rule", "dplr", "selective_scan")
def test_the_largest_head(target):
    size = 128 if target.backend == "triton-chunked" else 256
    target.check(target.sample(1, 2, 1, 9 if target.operator == "selective_scan" else size, 17))
    target.check(target.sample(1, 2, 1, 17, size))


@targets()
def test_float64_is_computed_in_float64(target):
    if target.backend == "triton-chunked":
        pytest.skip("float32 only; the refusal is tested with the other errors")
    target.check(target.sample(1, 5, 2, 3, 18), tolerance=1e-13, double=True)


@targets("scan")
def test_complex_scan(target):
    case = target.sample(2, 9, 1, 70, 1, complex_valued=True)
    target.check(case)
    target.check(case, tolerance=1e-13, double=True)
    target.check(case | {"b": case["b"].real, "a": case["a"].conj()})


@targets("delta_rule")
@pytest.mark.parametrize("beta", [0.0, 1.0, 2.0])
def test_one_key_repeated(target, beta):
    case = mirror(66 if target.interpreted else 256, 3)
    target.check(case | {"beta": torch.full_like(case["beta"], beta)}, tolerance=1e-4)


@targets("delta_rule")
@pytest.mark.parametrize("decay", [True, False])
def test_several_factors_a_token(target, decay):
    target.check(target.sample(1, 12, 1, 4, 3, factors=3) | ({} if decay else {"decay": None}))


@targets("delta_rule")
def test_keys_are_not_normalised(target):
    one = torch.ones(1, 1, 1, 1)
    _, state = target(q=one, k=3 * one, v=0 * one, beta=0.5 * one[0], initial_state=one)
    assert state.item() == 1 - 0.5 * 9


@targets("delta_rule")
def test_a_decay_of_one_is_no_decay(target):
    case = target.sample(1, 9, 1, 4, 4)
    gated = differentiate(target, case | {"decay": torch.ones_like(case["decay"])})
    assert relative_error(gated, differentiate(target, case | {"decay": None})) < 1e-6


@targets("scan", "delta_rule", "dplr")
@pytest.mark.parametrize("values", [[0.0], [-1.0], [1e-12], [0.0, -1.0, 1.0, 1.0, 1e-30, -0.5]], ids=str)
def test_extreme_decays(target, values):
    recurrent = target.interpreted and target.backend == "triton-recurrent"
    case = target.sample(1, 9 if recurrent else 64, 1, 3, 2)
    name = "a" if target.operator == "scan" else "decay"
    case[name] = torch.tensor(values)[torch.randint(len(values), case[name].shape)]
    if target.operator == "dplr":
        case["b"] = -0.5 * case["decay"] * case["a"]
    target.check(case)


@targets("selective_scan")
@pytest.mark.parametrize("eigenvalues", ["[0,1]", "[-1,1]"])
def test_mamba_at_both_ends_of_its_range(target, eigenvalues):
    case = target.sample(1, 12, 1, 4, 3) | {"eigenvalues": eigenvalues}
    case["A"] = torch.tensor([0.0, -1e4, -1e-9]).expand(4, 3)
    target.check(case | {"delta": case["delta"] * (torch.arange(12) % 5 != 0)[:, None]})


@targets("dplr")
def test_dplr_without_its_rank_one_part(target):
    target.check(target.sample(1, 7 if target.interpreted else 70, 2, 5, 18) | {"a": None, "b": None})


@targets("block_scan")
@pytest.mark.parametrize("n", [2, 3, 4, 5, 6, 8, 16, 128])
def test_blocks_with_kernels_of_their_own_and_the_largest(target, n):
    case = target.sample(2, 3, 5 if n < 16 else 1, n, 1)
    target.check(case)
    target.check(case | {"b": None})


@targets("block_scan")
def test_blocks_of_zeros_and_ones_are_exact(target):
    T, H, n = 12 if target.interpreted else 1000, 3, 5
    moves = torch.rand(T, H, n).argsort()  # where each step sends each of a head's n places
    A = torch.nn.functional.one_hot(moves, n).mT[None].bfloat16()
    states = target(A=A, initial_state=torch.eye(n)[None, :H])[0][0]
    places = list(range(H))
    for move, state in zip(moves.tolist(), states.tolist(), strict=True):
        places = [move[head][place] for head, place in enumerate(places)]
        assert state == [[i == place for i in range(n)] for place in places]


@targets()
def test_strided_inputs_and_gradients(target):
    case = target.sample(2, 4, 2, 3, 5)

    def scrambled(**tensors):
        views = {name: torch.stack([x.mT, x.mT], -1)[..., 1].mT for name, x in tensors.items() if torch.is_tensor(x)}
        assert not any(x.is_contiguous() for x in views.values())
        return tuple(x.sum() for x in target(**tensors | views))  # a sum's gradient has strides of zero

    def plain(**tensors):
        return tuple(x.sum() for x in getattr(ops, target.operator)(**tensors, backend="reference"))

    assert relative_error(differentiate(scrambled, case), differentiate(plain, case, double=True)) < 2e-5


@targets()
def test_pieces_equal_the_whole(target):
    case = target.sample(1, 10, 1, 3, 4, factors=2)

    def in_pieces(**tensors):
        state, outputs = tensors["initial_state"], []
        for start, stop in [(0, 3), (3, 4), (4, 4), (4, 10)]:
            given, before = state, state.clone()
            output, state = target(**tensors | steps(tensors, start, stop) | {"initial_state": given})
            assert torch.equal(given, before)
            outputs.append(output)
        return torch.cat(outputs, 1), state

    exact = differentiate(getattr(ops, target.operator), case, backend="reference", double=True)
    assert relative_error(differentiate(in_pieces, case), exact) < 2e-5


@targets()
@pytest.mark.parametrize("which", [0, 1], ids=["output", "state"])
def test_a_loss_on_one_result_only(target, which):
    case = target.sample(1, 3, 1, 2, 2)
    written = WRITTEN[target.operator]
    case[written].requires_grad_()
    (got,) = torch.autograd.grad(target(**case)[which].square().sum(), case[written])

    # The loss is quadratic in what is written, so a central difference is its exact derivative, with no autograd.
    exact = {name: x.detach().double() if torch.is_tensor(x) else x for name, x in case.items()}

    def loss(x):
        return getattr(ops, target.operator)(**exact | {written: x}, backend="reference")[which].square().sum()

    x = exact[written]
    wanted = torch.stack([(loss(x + unit) - loss(x - unit)) / 2 for unit in torch.eye(x.numel()).view(-1, *x.shape)])
    torch.testing.assert_close(got, wanted.view_as(got).float())


@targets()
@pytest.mark.parametrize("axis", range(5))
def test_empty_inputs(target, axis):
    case = target.sample(*(0 if i == axis else 2 for i in range(5)))
    if target.operator in ("scan", "block_scan") and axis == 4:
        pytest.skip("it has no V")
    results = differentiate(target, case)
    assert not results["output"].any()
    assert torch.equal(results["final_state"], case["initial_state"])
    assert results["output"].shape == case[WRITTEN[target.operator]].shape


@targets()
def test_more_heads_than_a_grid_axis_holds(target):
    if target.interpreted:
        pytest.skip("too slow for the interpreter; test_triton.py checks the grid")
    target.check(target.sample(70_000, 2, 1, 2, 2), tolerance=1e-4)


@targets()
def test_a_nan_stays_in_its_own_sequence(target):
    case = target.sample(2, 3, 1, 3, 3)
    clean = target(**case)[0]
    case["initial_state"][0] = torch.nan
    output = target(**case)[0]
    assert output[0].isnan().all()
    assert torch.equal(output[1], clean[1])


@targets()
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_half_precision_inputs_keep_a_float32_state(target, dtype):
    case = {name: x.to(dtype) if torch.is_tensor(x) else x for name, x in target.sample(1, 5, 1, 4, 4).items()}
    results = differentiate(target, case)
    exact = differentiate(getattr(ops, target.operator), case, backend="reference", double=True)
    assert (results["output"].dtype, results["final_state"].dtype) == (dtype, torch.float32)
    assert relative_error(results, {"final_state": exact["final_state"]}) < 1e-5
    assert relative_error(results, exact) < 2e-2


@targets()
def test_autocast_does_not_lower_the_precision(target):
    def under_autocast(**case):
        with torch.autocast(target.device, dtype=torch.bfloat16):
            return target(**case)

    case = target.sample(1, 5, 1, 16, 16)
    assert relative_error(differentiate(under_autocast, case), differentiate(target, case)) == 0


@pytest.mark.slow
@targets()
def test_torch_compile_needs_no_graph_break(target):
    torch.compiler.reset()
    operator = getattr(ops, target.operator)
    compiled = torch.compile(
        lambda **case: operator(**case, backend=target.backend), fullgraph=True, backend="aot_eager"
    )
    for T in (3, 5):  # the second length is traced with symbolic sizes
        case = target.move(target.sample(2, T, 1, 3, 2))
        assert relative_error(differentiate(compiled, case), differentiate(target, case)) < 1e-5


@pytest.mark.slow
def test_inductor_compiles_around_the_kernels():
    def layer(q, k, v, beta, decay, **rest):
        return ops.delta_rule(q.sin(), k, v.mT.contiguous().mT, 2 * beta.sigmoid(), decay=decay, **rest)

    case = Target("delta_rule", "auto", "cuda" if CUDA else "cpu").move(sample("delta_rule", 2, 5, 2, 3, 4))
    assert relative_error(differentiate(torch.compile(layer, fullgraph=True), case), differentiate(layer, case)) < 1e-5


@pytest.mark.exhaustive
@targets()
def test_offsets_beyond_32_bits(target):
    """The last sequence of a tensor of more than 2^31 numbers equals that sequence alone. Needs 19 GB on a CPU."""
    if target.backend in ("reference", "torch") or target.interpreted:
        pytest.skip("torch does its own indexing, and test_triton.py checks the width of Triton's offsets")
    B, T, H, K = 2**13 + 1, 2**10, 2**4, 2**4
    if target.operator == "block_scan":  # its A has H * K numbers a step
        row = target.sample(1, T, 1, K, K) | {"initial_state": None}
    else:
        row = target.sample(1, T, H, K, K) | {"initial_state": None}
    # One buffer serves every wide input. On a CPU its untouched pages of zeros take no memory.
    big = torch.from_numpy(np.zeros((B, T, H * K), dtype=np.float32)).to(target.device)
    big[-1] = (0.1 if target.operator == "block_scan" else 0.2) * torch.rand(T, H * K)
    wide = {
        "scan": "ab",
        "selective_scan": ["x", "delta"],
        "delta_rule": "qkv",
        "dplr": ["q", "k", "v", "decay"],
        "block_scan": "A",
    }[target.operator]
    case = row | ({"a": None, "b": None} if target.operator == "dplr" else {})
    case |= {name: x.expand(B, *x.shape[1:]) for name, x in case.items() if has_batch_axis(name, x)}
    case |= {name: big.view(case[name].shape) for name in wide}
    last = target(**case)[0][-1:].clone()
    alone = {name: x[-1:] if has_batch_axis(name, x) else x for name, x in case.items()}
    assert last.any()
    torch.testing.assert_close(last, target(**alone)[0])
