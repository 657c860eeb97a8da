"""A numba that breaks the kernels gives a warning and plain PyTorch: no crash, and no wrong number."""

import sys
import tomllib

import numba
import pytest
import torch
import torch.nn.functional as F

from lrnn_kernels import dense, ops
from lrnn_kernels.dispatch import BackendUnavailable
from lrnn_kernels.native import health, launch, trial
from lrnn_kernels.normalize import normalize
from lrnn_kernels.samples import sample
from lrnn_kernels.scan import cpu as scan_kernel
from support import ROOT, python, succeeds

CASE = sample("delta_rule", 1, 9, 1, 3, 3)


@pytest.fixture(autouse=True)
def unchecked():
    health.problem.cache_clear()
    yield
    health.problem.cache_clear()


def assert_plain_pytorch_runs(advice):
    assert torch.equal(ops.delta_rule(**CASE)[0], ops.delta_rule(**CASE, backend="torch")[0])
    torch.testing.assert_close(normalize(CASE["v"], None, 1.0, 0.0), F.normalize(CASE["v"], dim=-1))
    with pytest.raises(BackendUnavailable, match=advice):
        ops.delta_rule(**CASE, backend="cpu")


@pytest.mark.filterwarnings("error")
def test_without_numba_auto_uses_torch_in_silence(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert_plain_pytorch_runs("pip install numba")


def refuse(*_, **__):
    raise TypeError("CFunc.__init__() got an unexpected keyword argument 'locals'")


@pytest.mark.parametrize(
    ("module", "name", "broken", "cause"),
    [
        (launch, "address", refuse, "unexpected keyword"),  # a kernel that ran earlier is not compiled again
        (scan_kernel, "launch", lambda *_, **__: None, "wrong numbers"),
    ],
)
def test_a_kernel_that_fails_or_miscomputes_gets_one_warning(monkeypatch, module, name, broken, cause):
    monkeypatch.setattr(module, name, broken)
    monkeypatch.setattr("lrnn_kernels.fused.new", lambda like, shape: like.new_zeros(shape))
    with pytest.warns(RuntimeWarning, match=f"{cause}.*slower back end") as caught:
        assert_plain_pytorch_runs('pip install "numba>=')
    assert len(caught) == 1


def test_an_untested_release_that_crashes_takes_only_its_own_process_down(monkeypatch, tmp_path):
    (tmp_path / "numba.py").write_text("import os\nos._exit(139)\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba, "__version__", "1.0.0")
    with pytest.warns(RuntimeWarning, match="exit status 139"):
        assert_plain_pytorch_runs("do not work with this numba")


@pytest.mark.slow
def test_an_untested_release_that_works_is_used(monkeypatch):
    monkeypatch.setattr(numba, "__version__", "1.0.0")
    assert health.problem() is None


@pytest.mark.slow
def test_the_check_of_an_untested_release_runs_the_fused_layers_too(monkeypatch):
    monkeypatch.setattr(dense, "has_wide_vectors", lambda: True)
    monkeypatch.setattr(dense, "mkl_is_held_back", lambda: True)
    monkeypatch.setattr(trial, "OPERATORS", [])
    monkeypatch.setattr("lrnn_kernels.native.linear.forward", lambda x, weight, bias: F.linear(x, weight))
    errors = dict(trial.errors())
    assert errors.pop("linear") > trial.TOLERANCE > max(errors.values())
    assert {"mlp", "convolved", "delta_layer"} <= errors.keys()


def test_pip_installs_only_tested_releases():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"numba>=0.{health.OLDEST[1]},<0.{health.NEWEST[1] + 1}" in dependencies


EXPORT_FIRST = """
import torch
from lrnn_core.models import DeltaNet
layer, x = DeltaNet(8), torch.randn(2, 5, 8)
exported = torch.export.export(layer, (x,))
assert "lrnn.forward" in str(exported.graph)
torch.testing.assert_close(exported.module()(x), layer(x))
"""


@pytest.mark.slow
def test_the_check_passes_when_an_export_is_the_first_to_ask():
    succeeds(python("-c", EXPORT_FIRST))
