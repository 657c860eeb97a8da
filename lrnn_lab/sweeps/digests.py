"""What stands in a run's digest for the tables and the `module:name` entries that a sweep's file names."""

import hashlib
import inspect
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from lrnn_lab.runs.sources import OUR_PACKAGES, code_digest, imported_files

from .imports import find_task, imported, is_table, named_functions

# The book's records hold runs of two layers of ours, under digests of their files as those were in release 0.1.0. Each
# key is the `code_digest` of today's file. After a rewrite that changes no result, put the new one in its place.
_SAME_AS_RECORDED = {
    "d5a4d9cb841c180ab69406813630d09a42f8376a0715b8d8ab784c1f8a3b7a3c": (  # LoopedStack
        "c6b2a8677583af34317932a7ca436c59af595a7047995215d95697075dcd6df5"
    ),
    "1c51365a000930a27ab7622f83d009ca5cdbc10ec232d3ae9ec40feb366746dd": (  # SharpDiagonal
        "e63a9cd5b9253b192a99a2539d4f56bcb007250b89980baf7823c50e60d6ce63"
    ),
}
_RELEASED = Path(__file__).with_name("released.json")  # what release 0.1.0 gave for our other layers and tasks


class Source(NamedTuple):
    digests: list[str]
    released: str
    """What release 0.1.0 gave in their place, by which the folders that it began are found."""


def source_names(task: str, model: str, options: dict[str, Any]) -> list[str]:
    """Those of a run's names that stand for a file."""
    names = [task, *model.split("+"), *named_functions(options).values()]
    return [name for name in names if ":" in name or is_table(name)]


def source(name: str, paths: list[str]) -> Source:
    """A user's module counts byte for byte, with the code of the user's other modules that it imports.

    A module of `lrnn_lab` counts by what its code says, so that moving or reformatting it changes nothing. `lrnn_core`
    is the library that trains every run, and does not count.
    """
    if is_table(name):
        automaton = find_task(name, paths).name  # it holds a digest
        return Source([automaton], automaton)

    defining = inspect.getmodule(imported(name, paths))
    module_name = name.partition(":")[0].strip().removesuffix(".py")
    modules = [module for module in (sys.modules[module_name], defining) if module]
    ours = [module for module in modules if module.__name__.partition(".")[0] in OUR_PACKAGES]
    users = [module for module in modules if module not in ours]

    digests = []
    if users:
        digests.append(_bytes_digest(_files(users)))
    if helpers := imported_files(users) - _files(users):
        digests.append(code_digest(helpers))
    if ours:
        code = code_digest(imported_files(ours, ours=["lrnn_lab"]))
        digests.append(_SAME_AS_RECORDED.get(code, code))

    if users:
        return Source(digests, _bytes_digest(_files(modules)))
    released = json.loads(_RELEASED.read_bytes())
    return Source(digests, released.get(name) or released.get(module_name) or digests[0])


def _files(modules: list[ModuleType]) -> set[Path]:
    return {Path(file) for module in modules if (file := getattr(module, "__file__", None))}


def _bytes_digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files, key=str))).hexdigest()
