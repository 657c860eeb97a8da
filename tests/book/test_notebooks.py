"""The conventions that every chapter keeps."""

import ast
import doctest
import re

import nbformat
import numpy as np
import pytest

from support import ROOT

NOTEBOOKS = {path.stem: nbformat.read(path, as_version=4) for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
pytestmark = pytest.mark.parametrize("cells", [nb.cells for nb in NOTEBOOKS.values()], ids=NOTEBOOKS)


def tagged(cells, tag):
    return [cell for cell in cells if tag in cell.metadata.get("tags", [])]


def test_stored_without_outputs(cells):
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_one_install_cell_then_one_parameters_cell(cells):
    (install,), (parameters,) = tagged(cells, "install"), tagged(cells, "parameters")
    assert [cell for cell in cells if cell.cell_type == "code"][:2] == [install, parameters]
    assert install.source == tagged(NOTEBOOKS["01_parity"].cells, "install")[0].source
    assert [line.targets[0].id for line in ast.parse(parameters.source).body] == ["seed", "device", "preset"]


def test_nothing_that_only_the_site_understands(cells):
    for cell in cells:
        pattern = (
            r"```\{|:::|\{(ref|doc|cite|numref|eq)\}`" if cell.cell_type == "markdown" else r"myst_nb|glue|\.show\(\)"
        )
        assert not re.search(pattern, cell.source)


def test_each_exercise_has_a_stub_a_folded_solution_and_a_grading_cell(cells):
    stubs = tagged(cells, "your-turn")
    assert stubs
    for stub in stubs:
        solution, grading = cells[cells.index(stub) + 1 :][:2]
        assert solution.metadata.nbgrader.solution
        assert solution.metadata.jupyter.source_hidden
        assert re.search(r"### BEGIN SOLUTION.*### END SOLUTION", solution.source, re.S)
        assert grading.metadata.nbgrader.grade
        assert grading.source.endswith(f"assert {stub.source.splitlines()[-1][:-1]}, quiet=True)")
    ids = [cell.metadata.nbgrader.grade_id for cell in cells if "nbgrader" in cell.metadata]
    assert len(set(ids)) == len(ids) == 2 * len(stubs)


def test_no_control_runs_before_it_is_used(cells):
    """Papermill can hang when a cell writes to an Output widget, as `interact` does at once."""
    assert not any(re.search(r"\binteract(ive)?\(", cell.source) for cell in cells)


def test_each_exercise_that_a_page_can_run_has_an_example_that_its_solution_gives(cells):
    for stub in tagged(cells, "your-turn"):
        if {"needs-torch", "needs-triton"} & set(stub.metadata.tags):
            continue
        question, _, solution = cells[cells.index(stub) - 1 :][:3]
        (example,) = re.findall(r"```pycon\n(.*?)```", question.source, re.S)
        names = {"np": np}  # all that the page gives an answer
        exec(solution.source, names)
        test = doctest.DocTestParser().get_doctest(example, names, solution.metadata.nbgrader.grade_id, None, 0)
        failed, tried = doctest.DocTestRunner().run(test)
        assert tried > failed == 0
