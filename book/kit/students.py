"""Students' copies of the notebooks."""

import copy
import re
from typing import Any

_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION\n.*?### END SOLUTION", re.M | re.S)
_HIDDEN_TESTS = re.compile(r"\n?^ *### BEGIN HIDDEN TESTS\n.*?### END HIDDEN TESTS", re.M | re.S)


def without_solutions(notebook: Any) -> Any:
    """A chapter keeps each exercise's stub, whose `check` gives hints, and loses the solution, its test
    and any written answer."""
    student = copy.deepcopy(notebook)
    student.cells = [
        cell
        for cell in student.cells
        if "nbgrader" not in cell.metadata and "answer" not in cell.metadata.get("tags", [])
    ]
    student.metadata.pop("widgets", None)
    return student


def handout(homework: Any) -> Any:
    """Homework keeps every cell, since nbgrader finds the answers by them, and loses what is between the markers."""
    student = copy.deepcopy(homework)
    for cell in student.cells:
        cell.source = _SOLUTION.sub(
            r"\1raise NotImplementedError  # your code here", _HIDDEN_TESTS.sub("", cell.source)
        )
    return student
