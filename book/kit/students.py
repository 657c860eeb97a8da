"""Students' copies of the notebooks."""

import copy
from typing import Any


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
