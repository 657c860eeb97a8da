"""Every chapter runs on a pretend second device, and says truly whether it uses one."""

import linecache
import sys
from unittest import mock

import ipywidgets
import matplotlib.pyplot as plt
import nbformat
import pytest
from hurry import hurry

from lrnn_lab.teaching import lesson
from pretend import DeviceFault, pretend_device
from support import ROOT

NOTEBOOKS = {path.stem: nbformat.read(path, as_version=4) for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
NEEDS_CUDA = {"05_kernels"}  # what it puts on a device is a Triton kernel, which no pretend one can run


def click_once(**controls):
    """In place of `interact_manual`: press the button, with the controls as they first stand."""

    def click(function):
        panel = ipywidgets.interactive(function, {"manual": True}, **controls)
        function(**dict(zip(controls, (x.get_interact_value() for x in panel.kwargs_widgets), strict=True)))

    return click


@pytest.fixture(autouse=True)
def hurried(monkeypatch, tmp_path):
    hurry(monkeypatch)
    monkeypatch.setattr(ipywidgets, "interact_manual", click_once)
    monkeypatch.setattr(lesson, "_defaults", {})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    with plt.rc_context():
        plt.switch_backend("agg")
        yield
    plt.close("all")


def run_chapter(name, notebook):
    """Raise if the chapter would fail on a device, or if its metadata or its opening line misreports its use of one."""
    namespace, said = {"__name__": "__main__"}, []
    with pretend_device() as device, mock.patch.object(lesson, "display", lambda text: said.append(text.data)):
        for number, cell in enumerate(notebook.cells):
            # A sweep trains in other processes, where the device does not exist. Its results are `rows`.
            if (
                cell.cell_type == "code"
                and "install" not in cell.metadata.get("tags", [])
                and "sweep(" not in cell.source
                and "cells(rows)" not in cell.source
            ):
                file = f"{name}, cell {number}"
                linecache.cache[file] = (0, None, cell.source.splitlines(True), file)  # for tracebacks, and Triton
                exec(compile(cell.source, file, "exec"), namespace)
    declared = notebook.metadata.get("lrnn_device", True)
    if name not in NEEDS_CUDA:
        assert declared == (device.calls > 0), f"lrnn_device is {declared}, and {device.calls} calls ran on the device"
    assert declared == ("device mps" in said[0]), f"lrnn_device is {declared}, and the opening line is {said[0]}"


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_chapter(name):
    run_chapter(name, NOTEBOOKS[name])


@pytest.mark.parametrize(
    ("flag", "opening", "work", "failure", "message"),
    [
        (True, "", "torch.linalg.eigh(torch.eye(2, device=pick_device(device)))", DeviceFault, "no linalg_eigh"),
        (True, "", "torch.eye(2)", AssertionError, "is True, and 0 calls"),
        (False, "uses_device=False", "lrnn_core.train('parity', 'diagonal')", AssertionError, "is False, and [1-9]"),
        (False, "", "torch.eye(2)", AssertionError, "is False, and the opening line"),
        (True, "uses_device=False", "lrnn_core.train('parity', 'diagonal')", AssertionError, "opening line.*the CPU"),
    ],
)
def test_a_faulty_chapter_is_caught(flag, opening, work, failure, message):
    source = [
        "import torch, lrnn_core; from lrnn_core.environment import pick_device",
        "from lrnn_lab.teaching.lesson import begin",
        f"begin(0, device := 'auto', 'laptop', {opening})",
        work,
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, source)], metadata={"lrnn_device": flag})
    with pytest.raises(failure, match=message):
        run_chapter("planted", notebook)
