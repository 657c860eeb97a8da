"""The notebooks where they are meant to run."""

import importlib.metadata
import json
import secrets
import shutil
import subprocess
import sys
import time
import types

import nbformat
import plotly.graph_objects as go
import pytest

from lrnn_lab.teaching import figures, lesson
from support import ROOT, environment

INSTALL = next(c.source for c in nbformat.read(ROOT / "notebooks/01_parity.ipynb", 4).cells if c.cell_type == "code")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Run the first cell with a stand-in for pip, and return pip's arguments."""

    def run(missing=True, repository="", status=0):
        calls = []
        monkeypatch.setattr("importlib.util.find_spec", lambda name: None if missing else object())
        monkeypatch.setattr(
            "subprocess.run",
            lambda words, **_: (
                calls.extend(words[4:]) or subprocess.CompletedProcess(words, status, "", "no such version")
            ),
        )
        exec(INSTALL.replace('REPOSITORY = ""', f"REPOSITORY = {repository!r}"), {})
        return calls

    monkeypatch.chdir(tmp_path)
    return run


def test_the_first_cell(install, tmp_path):
    assert install(missing=False) == []
    with pytest.raises(ModuleNotFoundError, match="wheel beside"):
        install()
    source, *pins = install(repository="https://example.org/lrnn")
    assert source == "lrnn[notebooks] @ git+https://example.org/lrnn"
    assert {f"{name}=={importlib.metadata.version(name)}" for name in ("torch", "numpy", "numba")} <= set(pins)
    (wheel := tmp_path / "lrnn-0.1.0-py3-none-any.whl").touch()
    assert install(repository="https://example.org/lrnn")[0] == f"lrnn[notebooks] @ {wheel.resolve().as_uri()}"
    with pytest.raises(RuntimeError, match="no such version"):
        install(status=1)


def test_colabs_widget_manager_and_renderer_are_turned_on(monkeypatch):
    calls = []
    output = types.SimpleNamespace(enable_custom_widget_manager=lambda: calls.append("manager"))
    monkeypatch.setitem(sys.modules, "google.colab", types.SimpleNamespace(output=output))
    monkeypatch.setattr(go.Figure, "show", lambda self, renderer: calls.append(renderer))
    monkeypatch.setattr(lesson, "_defaults", {})
    lesson.begin(0, "cpu", "laptop")
    figures.show(go.Figure(), "")
    assert calls == ["manager", "colab"]


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab with one chapter, on this machine only."""
    (folder := tmp_path / "work").mkdir()
    shutil.copy(ROOT / "notebooks/11_hidden_actions.ipynb", folder / "chapter.ipynb")
    (settings := tmp_path / "settings/@jupyterlab/notebook-extension").mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={secrets.token_hex()}",
        "--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    names = {"JUPYTER_RUNTIME_DIR": "runtime", "JUPYTER_CONFIG_DIR": "config", "JUPYTERLAB_SETTINGS_DIR": "settings"}
    own = environment(**{name: str(tmp_path / place) for name, place in names.items()})
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=own, stderr=log) as server,
    ):
        try:
            while not (
                found := [
                    text for f in tmp_path.glob("runtime/jpserver-*.json") if (text := f.read_text()).endswith("}")
                ]
            ):
                assert server.poll() is None, (tmp_path / "log").read_text()
                time.sleep(0.2)
            yield "{url}lab/tree/chapter.ipynb?token={token}".format(**json.loads(found[0]))
        finally:
            server.terminate()


@pytest.mark.site
def test_a_chapter_runs_in_jupyterlab_and_its_controls_reach_python(browser, lab):
    with browser.new_context() as context:
        context.set_default_timeout(180_000)
        page = context.new_page()
        page.goto(lab)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
        page.locator(".jp-OutputArea-output", has_text="Not answered yet.").nth(1).wait_for()  # the last exercise
        assert page.locator("[data-mime-type='application/vnd.jupyter.error']").count() == 0
        widget = page.locator("[data-widget=beliefs]")
        widget.get_by_role("button", name="1 and 2").first.click()
        assert "Token 12." in widget.locator(".status").inner_text()
        controls = page.locator(".widget-interact")
        for _ in range(2):
            controls.locator(".noUi-handle").press("ArrowRight")
        page.wait_for_timeout(500)
        controls.get_by_role("button").click()
        assert "after 22 rounds" in controls.get_by_text("rounds the state").inner_text()
