"""What is particular to the numba kernels: threads, memory, the cache, and other processors."""

import math
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

from lrnn_kernels import ops
from lrnn_kernels.bench.measure import peak_memory
from lrnn_kernels.bench.operators import job
from lrnn_kernels.convolve import silu_taps
from lrnn_kernels.delta_rule import cpu_chunked
from lrnn_kernels.dispatch import OPERATORS
from lrnn_kernels.native import launch
from lrnn_kernels.normalize import normalize
from lrnn_kernels.samples import differentiate, mirror, relative_error, sample
from support import ROOT, python, succeeds

CPU = torch.device("cpu")


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("operator", OPERATORS)
def test_results_do_not_depend_on_how_tasks_are_shared_out(operator, threads, monkeypatch):
    def run(_=None):
        return differentiate(getattr(ops, operator), case, backend="cpu")

    case = sample(operator, 2, 200, 3, 24, 20)
    threads(1)
    alone = run()
    threads(3)
    assert relative_error(run(), alone) == 0
    assert torch.get_num_threads() == 3
    with ThreadPoolExecutor(3) as callers:
        assert all(relative_error(result, alone) == 0 for result in callers.map(run, range(3)))
    monkeypatch.setattr(launch, "openmp", lambda: None)  # as on Windows
    assert relative_error(run(), alone) == 0


def chunked_error(case, double=False):
    assert cpu_chunked.suits(case["q"], case["v"])
    exact = differentiate(ops.delta_rule, case, backend="reference", double=True)
    return relative_error(differentiate(ops.delta_rule, case, backend="cpu", double=double), exact)


@pytest.mark.parametrize("shape", [(2, 64, 2, 128, 128), (1, 65, 2, 96, 192), (1, 95, 1, 171, 101)], ids=str)
@pytest.mark.parametrize("changes", [{}, {"decay": None, "initial_state": None, "scale": -0.7}], ids=["all", "fewest"])
def test_large_heads_in_chunks(shape, changes):
    assert chunked_error(sample("delta_rule", *shape) | changes) < 2e-6


@pytest.mark.parametrize("values", [[0.0], [-1.0], [1e-12], [0.0, -1.0, 1.0, 1.0, 1e-30, -0.5]], ids=str)
def test_chunks_with_extreme_decays(values):
    case = sample("delta_rule", 1, 70, 1, 128, 128)
    picks = torch.randint(len(values), case["decay"].shape, generator=torch.Generator().manual_seed(0))
    assert chunked_error(case | {"decay": torch.tensor(values)[picks]}) < 2e-6


def test_chunks_keep_a_repeated_reflection():
    assert chunked_error(mirror(256, 128)) < 2e-5  # the torch back end's float32 chunks are 7e-5 off


@pytest.mark.slow
def test_chunks_in_float64_replay_across_segments(monkeypatch):
    monkeypatch.setattr(cpu_chunked, "replay_plan", lambda chunks: (2, math.ceil(chunks / 2) + 4))
    assert chunked_error(sample("delta_rule", 1, 103, 1, 130, 127), double=True) < 1e-13


def test_chunks_share_nothing_between_tasks_and_do_not_look_ahead(threads):
    case = sample("delta_rule", 3, 70, 2, 130, 127)
    threads(1)
    clean = differentiate(ops.delta_rule, case, backend="cpu")
    for name in ("k", "v", "beta", "decay"):
        case[name][0, 42] = torch.nan
    for count in (1, 3):
        threads(count)
        results = differentiate(ops.delta_rule, case, backend="cpu")
        assert all(torch.equal(x[1:], clean[name][1:]) for name, x in results.items())
        assert torch.equal(results["output"][0, :42], clean["output"][0, :42])
        assert results["output"][0, 42:].isnan().all()


def test_denormals_are_flushed_inside_a_kernel_only():
    half = torch.full((1, 140, 1), 0.5)
    h, _ = ops.scan(half, 0 * half, initial_state=torch.ones(1, 1), backend="cpu")
    assert h[0, 125] == 2.0**-126
    assert h[0, -1] <= 2.0**-140
    assert (torch.tensor(2.0**-126) / 4).item() == 2.0**-128


def test_the_vector_exponential():
    exponents = torch.cat([torch.linspace(-86, 88, 20_001), torch.tensor([0, -90, -1e30, 100, math.nan])])
    one = torch.ones(1, 1, 1)
    state = torch.ones(1, len(exponents), 1)
    x = torch.zeros(1, 1, len(exponents))
    _, got = ops.selective_scan(
        x, x + 1, exponents[:, None], one, one, eigenvalues="[0,1]", initial_state=state, backend="cpu"
    )
    torch.testing.assert_close(got.flatten()[:-5].double(), exponents[:-5].double().exp(), rtol=2e-7, atol=0)
    assert got.flatten()[-5:-1].tolist() == [1, 0, 0, math.inf]
    assert got.flatten()[-1].isnan()


@pytest.mark.parametrize("backend", ["cpu", "torch"])
@pytest.mark.parametrize("operator", ["delta_rule", "selective_scan", "dplr"])
def test_training_never_holds_every_state(operator, backend):
    T, K = 4096, 128
    case = sample(operator, 1, T, 1, K, K)
    peak = peak_memory(job(lambda **x: getattr(ops, operator)(**x, backend=backend), case, CPU), CPU)
    assert 4 * T * K < peak < 4 * T * K * K / (8 if backend == "cpu" else 3)


@pytest.mark.parametrize("width", [1, 8, 16, 37])
def test_fused_normalisation(width):
    def theirs(x, w):
        return F.rms_norm(x, [width], w, eps=1e-6), F.normalize(x, dim=-1)

    def ours(x, w):
        return normalize(x, w, 1 / width, 1e-6), normalize(x, None, 1, 1e-12)

    case = {"x": torch.randn(3, width, 200).mT + 3, "w": torch.randn(width)}
    if width == 1:
        case["x"] = case["x"].abs() + 1
    assert relative_error(differentiate(ours, case), differentiate(theirs, case, double=True)) < 1e-5


def test_normalisation_has_a_second_derivative():
    x, w = torch.randn(4, 5, requires_grad=True), torch.randn(5, requires_grad=True)

    def curvature(y):
        (slope,) = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [x, w])

    torch.testing.assert_close(curvature(normalize(x, w, 0.2, 1e-6)), curvature(F.rms_norm(x, [5], w, eps=1e-6)))


PROBE = """
import torch
from lrnn_kernels.delta_rule import cpu_chunked
from lrnn_kernels.dispatch import OPERATORS
from lrnn_kernels.probe import discrepancy
print(max(discrepancy(operator, "cpu", torch.device("cpu"), head=19) for operator in OPERATORS))
"""


@pytest.mark.slow
def test_a_processor_without_wide_vectors(tmp_path):
    assert float(succeeds(python("-c", PROBE, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path)))) < 2e-4


@pytest.mark.slow
def test_kernels_are_cached_when_the_package_cannot_be_written_to(tmp_path):
    shutil.copytree(
        ROOT / "kernels/lrnn_kernels", tmp_path / "lrnn_kernels", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [path for path in (tmp_path / "lrnn_kernels").rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # a file in the cache's place stops even root
    script = "import torch, lrnn_kernels.ops as o; print(o.scan(*torch.ones(2, 1, 2, 1), backend='cpu')[1].item())"

    def run(home):
        return succeeds(
            python("-c", script, cwd=tmp_path, NUMBA_DEBUG_CACHE="1", XDG_CACHE_HOME=str(home), HOME=str(home))
        )

    assert "data saved" in run(tmp_path / "home")
    again = run(tmp_path / "home")
    assert "data loaded" in again
    assert "data saved" not in again
    (tmp_path / "no home").touch()
    assert run(tmp_path / "no home").endswith("2.0\n")


@pytest.mark.parametrize(("size", "length", "channels"), [(4, 9, 32), (4, 1, 37), (1, 5, 3)])
def test_fused_convolution(size, length, channels):
    def theirs(x, w, b):
        return tuple(F.silu(F.conv1d(x.mT, w.T[:, None], bias, groups=channels)).mT for bias in (b, None))

    def ours(x, w, b):
        return silu_taps(x, w, b), silu_taps(x, w, None)

    x = torch.randn(3, channels, length + size - 1).mT * torch.tensor([1, 5, 100])[:, None, None]
    case = {"x": x, "w": torch.randn(size, channels), "b": torch.randn(channels)}
    assert relative_error(differentiate(ours, case), differentiate(theirs, case, double=True)) < 1e-5


def test_convolution_has_a_second_derivative():
    x, w = torch.randn(2, 6, 5, requires_grad=True), torch.randn(3, 5, requires_grad=True)

    def curvature(y):
        (slope,) = torch.autograd.grad(y.sin().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), [x, w])

    wanted = curvature(F.silu(F.conv1d(x.mT, w.T[:, None], groups=5)))
    torch.testing.assert_close(curvature(silu_taps(x, w, None)), wanted, rtol=1e-4, atol=1e-4)
