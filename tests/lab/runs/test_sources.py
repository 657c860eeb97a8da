"""What makes a trial run again, and what does not."""

import importlib
import sys
from pathlib import Path

import pytest

from lrnn_core import presets
from lrnn_lab.chapters import experiments
from lrnn_lab.runs import sources
from lrnn_lab.runs.trials import Trial

FILES = {
    "an_experiment.py": """
from some_parts.sizes import WIDTH

MODELS = {"small": {"layers": 1}}
TRIALS = [0, 1]

def _double(x):
    return 2 * x

def trial(model):
    from some_parts import late
    return {"size": _double(WIDTH) * MODELS[model]["layers"] + late.EXTRA}
""",
    "some_parts/sizes.py": "from .base import UNIT\nWIDTH = 4 * UNIT\n",
    "some_parts/base.py": "UNIT = 8\n",
    "some_parts/late.py": "EXTRA = 0\n",
    "some_parts/unused.py": "OTHER = 0\n",
}


@pytest.fixture
def folder_after(tmp_path, monkeypatch):
    """The trial's folder, as a new process would name it after this replacement in the files."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "some_parts").mkdir()

    def folder(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        try:
            return Trial(importlib.import_module("an_experiment").trial, {"model": "small"}).folder
        finally:
            for name in [name for name in sys.modules if name.startswith(("an_experiment", "some_parts"))]:
                del sys.modules[name]

    return folder


@pytest.mark.parametrize(
    ("old", "new"),
    [("+ late", "- late"), ('"layers": 1', '"layers": 2'), ("2 * x", "3 * x"), ("= 8", "= 8.0"), ("A = 0", "A = 1")],
    ids=["body", "constant", "helper", "import of an import", "import in the function"],
)
def test_a_change_to_what_a_trial_reaches_gives_it_a_new_folder(folder_after, old, new):
    assert folder_after(old, new) != folder_after()


@pytest.mark.parametrize(
    ("old", "new"),
    [("[0, 1]", "[0, 1, 2]"), ("OTHER = 0", "OTHER = 1"), ("(x):", '(\n  x: int,\n) -> int:\n    """Twice."""  # so')],
    ids=["one more trial", "unused file", "layout and remarks"],
)
def test_other_changes_do_not(folder_after, old, new):
    assert folder_after(old, new) == folder_after()


def test_a_constant_or_a_body_that_no_file_shows_counts_too():
    def folder(text):
        namespace = {}
        exec(text, namespace)
        return Trial(namespace["f"], {}).folder

    text = "N = 1\ndef f(): return {'y': N + 2}"
    assert folder(text) == folder(text)
    assert len({folder(text), folder(text.replace("1", "3")), folder(text.replace("2", "3"))}) == 3


def test_a_preset_that_is_changed_in_memory_counts_too(monkeypatch):
    trial = Trial(lambda: {}, {})
    before = trial.folder
    monkeypatch.setitem(presets._LAPTOP_GROUP, "steps", 7)
    assert trial.folder != before


def test_the_books_trials_depend_on_the_presets_and_on_their_own_chapter_only():
    module = sys.modules[experiments.trials("beliefs")[0].function.__module__]
    files = sources.imported_files([module], ours=["lrnn_core", "lrnn_lab"])
    assert {Path(presets.__file__), Path(module.__file__).with_name("beliefs.py")} <= files
    assert not any({"chess", "torch"} & set(file.parts[-2:]) for file in files)
