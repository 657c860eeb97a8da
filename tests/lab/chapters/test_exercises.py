"""The table of exercises. Each chapter's tests try its wrong answers, and its notebook checks the solutions."""

import importlib
import inspect
import re

import pytest

from lrnn_lab import chapters
from lrnn_lab.chapters.exercises import EXERCISES, check
from support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_notebook_has_one_folder_with_just_its_exercises(notebook):
    folders = {name: importlib.import_module(f"{chapters.__name__}.{name}") for name in EXERCISES}
    (chapter,) = [name for name, folder in folders.items() if notebook.name in folder.__doc__]
    asked = set(re.findall(r'check\(\\"([\w.]+)', notebook.read_text(encoding="utf-8")))
    assert asked == {f"{chapter}.{exercise}" for exercise in EXERCISES[chapter]}

    module = importlib.import_module(f"{chapters.__name__}.{chapter}.exercises")
    functions = inspect.getmembers(module, inspect.isfunction)
    checkers = {name for name, f in functions if f.__module__ == module.__name__ and not name.startswith("_")}
    assert checkers == set(EXERCISES[chapter])


@pytest.mark.parametrize(
    ("key", "hint"), [("cod.swap_step", "'code'"), ("code.swap", "'swap_step'"), ("applied.swap", "swap_step")]
)
def test_a_misspelt_key_lists_the_right_ones(key, hint):
    with pytest.raises(ValueError, match=hint):
        check(key, None)
