"""Whatever has happened to the files of the kernel cache, a kernel computes what its source says."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

import numba
import pytest
import torch

from lrnn_kernels.native import cache, launch

KERNEL = """
from cached_helper import factor

def scale(task, scratch, x):
    x[task] = x[task] * factor()

def scaling(by):
    def kernel(task, scratch, x):
        x[task] = x[task] * by
    return kernel

double, triple = scaling(2), scaling(3)
"""
HELPER = """
from lrnn_kernels.native.launch import inline

@inline
def factor():
    return {}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the kernel on ones as a new process would, and gives its result and whether the cache supplied it."""
    launch._worker()
    (tmp_path / "cached_kernel.py").write_text(KERNEL)
    (tmp_path / "cached_helper.py").write_text(HELPER.format(2))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "_source", Path.read_bytes)
    monkeypatch.setattr(cache, "user_cache_dir", lambda *_: tmp_path / "home")

    def once(dtype=torch.float32, kernel="scale"):
        for name, value in {"CACHE_DIR": "", "DEBUG_CACHE": 1}.items():
            monkeypatch.setattr(numba.config, name, value)
        x = torch.ones(4, dtype=dtype)
        launch.launch(getattr(importlib.import_module("cached_kernel"), kernel), x, tasks=4, cost=1)
        del sys.modules["cached_kernel"], sys.modules["cached_helper"]
        return x.tolist(), "data loaded" in capsys.readouterr().out

    return once


def test_an_edit_to_an_inlined_helper_is_seen(run, tmp_path):
    assert [run(), run()] == [([2] * 4, False), ([2] * 4, True)]
    (tmp_path / "cached_helper.py").write_text(HELPER.format(3))
    assert [run(), run()] == [([3] * 4, False), ([3] * 4, True)]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_the_package_kernels_depend_on_every_shared_helper():
    from lrnn_kernels.scan import cpu

    helpers = [cache._source(path) for path in Path(cache.__file__).parent.glob("*.py")]
    assert len(helpers) > 3
    assert set(helpers) < set(cache._sources(cpu._forward))


def test_a_damaged_file_is_compiled_again(run, tmp_path):
    run()
    (file,) = tmp_path.rglob("*.nbc")
    whole = file.read_bytes()
    flipped = whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]
    for damaged in (b"", whole[: len(whole) // 2], flipped):
        file.write_bytes(damaged)
        assert run() == ([2] * 4, False)
    assert run() == ([2] * 4, True)


def test_another_dtypes_code_is_never_run(run, tmp_path):
    run(torch.float32)
    (single,) = tmp_path.rglob("*.nbc")
    run(torch.float64)
    (double,) = set(tmp_path.rglob("*.nbc")) - {single}
    double.write_bytes(single.read_bytes())
    assert run(torch.float64) == ([2] * 4, False)


def test_kernels_from_one_factory_are_kept_apart(run):
    assert [run(kernel=name) for name in ("double", "triple", "double")] == [
        ([2] * 4, False), ([3] * 4, False), ([2] * 4, True),
    ]  # fmt: skip


def test_a_full_disk_leaves_nothing_behind(run, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert run() == ([2] * 4, False)
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".py"}


def test_a_protected_folder_gives_way_to_the_users_without_tempfile(run, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("this hangs on Windows"))
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    assert [run(), run()] == [([2] * 4, False), ([2] * 4, True)]
    assert list((tmp_path / "home").rglob("*.nbc"))
