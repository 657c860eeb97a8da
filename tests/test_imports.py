"""Imports run one way, and never in a circle. Those inside functions count too."""

import ast
import graphlib
import importlib.util
import itertools
import json
import re

import pytest

from lrnn_lab._moved import MODULES as MOVED
from support import ROOT

LEVELS = [  # each may import its own level and those below, as drawn in the manual's page on the architecture
    ["lrnn_lab.__main__", "lrnn_lab.cli"],
    ["lrnn_lab.chapters"],
    ["lrnn_lab.report", "lrnn_lab.sweeps", "lrnn_lab.analysis", "lrnn_lab.teaching", "lrnn_lab.widgets", "lrnn_lab.lm"],
    ["lrnn_lab.runs"],
    ["lrnn_lab", "lrnn_lab._moved"],
    ["lrnn_core"],
    ["lrnn_kernels"],
]
LEVEL = {part: depth for depth, parts in enumerate(LEVELS) for part in parts}
FILES = {
    ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for package in (ROOT / "lrnn_lab", ROOT / "lrnn_core", ROOT / "kernels/lrnn_kernels")
    for file in package.rglob("*.py")
}
OLD_PATHS = {f"lrnn_lab.{name}" for name in MOVED}


def text_of(node):
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def imported_by(source, package=""):
    """Our modules that this source imports, at the top, in a function, or by a string that is a module's whole name.

    A module that is run in another process, after "-m", is not imported.
    """
    ours = FILES.keys() | OLD_PATHS
    names = set()
    nodes = list(ast.walk(ast.parse(source)))
    for before, node in itertools.pairwise(nodes):  # the first is the module itself
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" if f"{module}.{alias.name}" in ours else module for alias in node.names}
        elif "." in text_of(node) and text_of(before) != "-m":
            names.add(node.value)
    return names & ours


IMPORTS = {
    name: imported_by(file.read_bytes(), name if file.stem == "__init__" else name.rpartition(".")[0]) - {name}
    for name, file in FILES.items()
}


def part_of(module):
    """The package, or in lrnn_lab its folder."""
    path = module.split(".")
    return ".".join(path[:2]) if path[0] == "lrnn_lab" else path[0]


def cycle_in(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


def test_every_form_of_import_is_seen():
    source = "import lrnn_core.ops, os\ndef f():\n    from ..lm import train, config\n    load('lrnn_lab.cli')"
    assert imported_by(source, "lrnn_lab.runs") == {
        "lrnn_core.ops",
        "lrnn_lab.lm",
        "lrnn_lab.lm.config",
        "lrnn_lab.cli",
    }
    assert not imported_by("run(python, '-m', 'lrnn_lab.cli')")
    assert cycle_in({"a": {"b"}, "b": {"c"}, "c": {"b"}}) == "b -> c -> b"


def test_each_folder_of_the_lab_has_a_level():
    assert {part_of(name) for name in FILES} == LEVEL.keys()


def test_nothing_imports_upwards():
    upwards = [
        f"{name} -> {other}"
        for name, others in IMPORTS.items()
        for other in others - OLD_PATHS
        if LEVEL[part_of(other)] < LEVEL[part_of(name)]
    ]
    assert not upwards


def test_no_cycle_among_modules():
    assert cycle_in(IMPORTS) is None


@pytest.mark.parametrize("depth", [2, 3], ids=["folders", "chapters"])
def test_no_cycle_among_the_labs_folders(depth):
    def folder(module):
        return ".".join(module.split(".")[: depth if part_of(module) == "lrnn_lab.chapters" else 2])

    graph = {}
    for name, others in IMPORTS.items():
        if name.startswith("lrnn_lab."):
            graph.setdefault(folder(name), set()).update({folder(other) for other in others} - {folder(name)})
    assert cycle_in(graph) is None


def test_tasks_know_nothing_of_models():
    reached = {other for name, others in IMPORTS.items() if name.startswith("lrnn_core.tasks") for other in others}
    assert not {name for name in reached if name.startswith(("lrnn_core.models", "lrnn_kernels"))}


def test_the_project_itself_uses_no_old_path():
    imports = dict(IMPORTS)
    for path in [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("homework/*.ipynb")]:
        cells = json.loads(path.read_bytes())["cells"]
        code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        imports[path.name] = imported_by(re.sub(r"(?m)^( *)[%!].*", r"\1pass", code))  # without IPython's magics
    assert not {name: others & OLD_PATHS for name, others in imports.items() if others & OLD_PATHS}
