"""Models, tasks and functions by name. A `module:name` that the user has typed is imported, from `paths` first."""

import importlib
import sys
from pathlib import Path
from typing import Any

from lrnn_core import make_task, settings
from lrnn_core.automata import Automaton
from lrnn_core.families import Family, as_model
from lrnn_core.tasks import TABLE_SUFFIXES, Task


def imported(name: str, paths: list[str]) -> Any:
    module, _, attribute = (part.strip() for part in name.partition(":"))
    if not module.startswith("lrnn_lab."):  # reading the book's sweeps leaves the search path alone
        sys.path[:0] = [path for path in paths if path not in sys.path]
    importlib.invalidate_caches()
    try:
        return getattr(importlib.import_module(module.removesuffix(".py")), attribute)
    except Exception as error:  # the user's module may raise anything
        raise ValueError(
            f"cannot import {name} ({type(error).__name__}: {error}). The module should be in the current folder, "
            "beside the sweep's file, or installed."
        ) from error


def find_model(name: str, paths: list[str]) -> settings.Model:
    """From a family's name or a `module:name`, or from several joined by `+`."""
    return as_model([_imported_layer(part, paths) if ":" in part else part for part in name.split("+")])


def _imported_layer(name: str, paths: list[str]) -> Family:
    if not callable(layer := imported(name, paths)):
        raise ValueError(f"{name} must be a class or function that takes the width and gives a layer")
    return layer


def beside(name: str, paths: list[str]) -> str:
    """The file or folder of this name in the first of the paths that has one."""
    return next((str(Path(path, name)) for path in paths if Path(path, name).exists()), name)


def is_table(name: str) -> bool:
    return name.strip().lower().endswith(TABLE_SUFFIXES)


def find_task(name: str, paths: list[str]) -> Task:
    if is_table(name):
        return make_task(beside(name, paths))
    task = imported(name, paths) if ":" in name else make_task(name)
    task = task() if callable(task) else task
    task = make_task(task) if isinstance(task, Automaton) else task
    if not isinstance(task, Task):
        raise ValueError(f"{name} must be a lrnn_core.tasks.Task, or a class or function that gives one")
    return task


def named_functions(options: dict[str, Any]) -> dict[str, str]:
    """The settings that are given as `module:name`."""
    return {key: x for key, x in options.items() if key in settings.FUNCTIONS and isinstance(x, str) and ":" in x}


def find_functions(options: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    """The options, with each of those imported."""
    found = {key: imported(name, paths) for key, name in named_functions(options).items()}
    for key, function in found.items():
        if not callable(function):
            raise ValueError(f"{key} must name a class or function, and {options[key]} is neither")
    return options | found
