"""Every chapter runs on a pretend second device, and says truly whether it uses one."""

import contextlib
import functools
import linecache
import sys
from unittest import mock

import ipywidgets
import matplotlib.pyplot as plt
import nbformat
import pytest

import lrnn_core
from lrnn_lab import lm
from lrnn_lab.analysis import repair
from lrnn_lab.chapters.concurvity import additive
from lrnn_lab.teaching import lesson
from pretend import DeviceFault, pretend_device
from support import ROOT

NOTEBOOKS = {path.stem: nbformat.read(path, as_version=4) for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
NEEDS_CUDA = {"05_kernels"}  # what it puts on a device is a Triton kernel, which no pretend one can run


def overriding(function, **options):
    return functools.wraps(function)(lambda *args, **given: function(*args, **given | options))


def click_once(**controls):
    """In place of `interact_manual`: press the button, with the controls as they first stand."""

    def click(function):
        panel = ipywidgets.interactive(function, {"manual": True}, **controls)
        function(**dict(zip(controls, (x.get_interact_value() for x in panel.kwargs_widgets), strict=True)))

    return click


def as_if_it_had_learned(train):
    """Give a run the shipped weights and scores, if some fit it: cells about the runs that learned need one."""

    def trained(task, model, **options):
        run = train(task, model, **options)
        with contextlib.suppress(ValueError):  # none ships
            shipped = lrnn_core.pretrained(run.record["task"], run.record["model"], run.eigenvalues)
            if all(
                shipped.record["settings"][key] == run.record["settings"][key] for key in ("width", "layers", "layer")
            ):
                run.model.load_state_dict(shipped.model.state_dict())
                run.record["metrics"] = shipped.metrics
        return run

    return trained


@pytest.fixture(autouse=True)
def hurried(monkeypatch, tmp_path):
    """Training takes two steps, and scoring two words. So claims may miss, which is no error here."""
    brief = {"steps": 2, "batch_size": 4, "validation_words": 1, "progress": False}
    monkeypatch.setattr(lrnn_core, "train", as_if_it_had_learned(overriding(lrnn_core.train, **brief, test_words=2)))
    evaluate = lrnn_core.Run.evaluate
    monkeypatch.setattr(
        lrnn_core.Run, "evaluate", lambda run, length=256, words=2, **more: evaluate(run, length, min(words, 2), **more)
    )
    monkeypatch.setattr(lm, "train", overriding(lm.train, **brief))
    monkeypatch.setattr(repair, "repair", overriding(repair.repair, steps=2))
    monkeypatch.setattr(additive, "fit_parts", overriding(additive.fit_parts, steps=2))
    monkeypatch.setattr(ipywidgets, "interact_manual", click_once)
    monkeypatch.setattr(lesson, "_defaults", {})
    monkeypatch.delenv("LRNN_STRICT", raising=False)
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
            # A sweep trains in other processes, where the device does not exist.
            if (
                cell.cell_type == "code"
                and "install" not in cell.metadata.get("tags", [])
                and "sweep(" not in cell.source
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
