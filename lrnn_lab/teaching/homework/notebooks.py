"""Reading a homework notebook, and making a variant or a handout of it."""

import copy
import json
import re
import warnings
from pathlib import Path
from typing import Any

from lrnn_core.text import read_text

MOST_CHARACTERS = 50_000_000


def _between(marker: str) -> str:
    return rf"### BEGIN {marker}\n.*?### END {marker}"


_SOLUTION = re.compile(rf"^( *){_between('SOLUTION')}", re.M | re.S)
_FOR_THE_MARKER = re.compile(rf"\n*^ *(?:{_between('HIDDEN TESTS')}|{_between('MARK SCHEME')})", re.M | re.S)
_VARIANT = re.compile(r"^VARIANT = (\d+)", re.M)


def read(path: Path) -> Any:
    try:
        import nbformat
    except ImportError:
        raise ValueError('homework needs Jupyter\'s libraries; install them with `pip install ".[grading]"`') from None

    text = read_text(path, MOST_CHARACTERS)
    try:
        with warnings.catch_warnings(action="ignore"):  # a copied cell repeats its id, which does no harm here
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        for cell in notebook.cells:
            cell.source = cell.source.replace("\r\n", "\n")
    except Exception:  # nbformat raises many kinds for a damaged file
        raise ValueError(f"{path.name} is not a notebook, or is damaged") from None
    return notebook


def read_instructors_copy(path: Path) -> Any:
    notebook = read(path)
    if not any(_SOLUTION.search(cell.source) for cell in notebook.cells):
        raise ValueError(f"{path} has no solutions; give the instructor's copy, not the handout")
    names = [name for name in map(name_of, notebook.cells) if name]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{path} has two cells with the grade_id {repeated[0]!r}; give each its own")
    if not any(map(is_marked, notebook.cells)):
        raise ValueError(f'{path} has no cell that gives marks; set "grade" and "points" in a test cell\'s metadata')
    return notebook


def name_of(cell: Any) -> str:
    """Empty for a cell that a student added."""
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


def is_answer(cell: Any) -> bool:
    return bool(cell.metadata.get("nbgrader", {}).get("solution"))


def is_marked(cell: Any) -> bool:
    return bool(cell.metadata.get("nbgrader", {}).get("grade"))


def is_test(cell: Any) -> bool:
    """An answer that carries marks itself is marked by hand."""
    return is_marked(cell) and not is_answer(cell)


def points(cell: Any) -> float:
    return float(cell.metadata.nbgrader.get("points", 0))


def marking_code(test: Any) -> str:
    """Hidden tests in parts decide alone, since a failed example above them would cost the marks of every part."""
    hidden = "\n".join(re.findall(_between("HIDDEN TESTS"), test.source, re.S))
    return hidden if "import Marks" in hidden else test.source


def variant(homework: Any, number: int) -> Any:
    """Set the line `VARIANT = N`, and keep one cell of each run of cells that share a `choice` in their metadata."""
    if number < 0:
        raise ValueError(f"a variant is a whole number from 0 up, not {number}")
    if not any(_VARIANT.search(cell.source) for cell in homework.cells):
        raise ValueError("this homework has no variants, as no cell has a line `VARIANT = 0`; leave the variant out")
    result = copy.deepcopy(homework)
    choices: dict[str, list[Any]] = {}
    for cell in result.cells:
        cell.source = _VARIANT.sub(f"VARIANT = {number}", cell.source)
        if "choice" in cell.metadata:
            choices.setdefault(cell.metadata.choice, []).append(cell)
    chosen = {name: cells[number % len(cells)] for name, cells in choices.items()}
    result.cells = [cell for cell in result.cells if chosen.get(cell.metadata.get("choice"), cell) is cell]
    return result


def handout(homework: Any) -> Any:
    """Every cell stays, and loses its outputs, solutions, hidden tests and mark scheme."""
    student = copy.deepcopy(homework)
    student.metadata.pop("widgets", None)
    for cell in student.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        gap = r"\1raise NotImplementedError  # your code here" if cell.cell_type == "code" else "*Your answer here.*"
        cell.source = _SOLUTION.sub(gap, _FOR_THE_MARKER.sub("", cell.source))
    return student


def write_copies(path: Path, folder: Path, number: int | None = None) -> tuple[Path, Path]:
    """Write the instructor's copy to `folder`, and the students' to its `handout`. Returns both paths.

    Without a `number`, a homework keeps the variant that it has.
    """
    homework = read_instructors_copy(path)
    if number is None:
        number = next((int(line[1]) for cell in homework.cells if (line := _VARIANT.search(cell.source))), None)
    if number is not None:
        homework = variant(homework, number)
    files = (folder / path.name, folder / "handout" / path.name)
    for file in files:
        if file.exists():
            raise FileExistsError(f"{file} exists, and students may have been given it; choose another folder")
    for file, notebook in zip(files, (homework, handout(homework)), strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(notebook, indent=1, ensure_ascii=False), encoding="utf-8")
    return files
