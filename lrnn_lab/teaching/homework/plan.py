"""Which code to run for one submission, and in what order.

The student's cells run from top to bottom, as they did for the student. The instructor's tests and given cells are put
among them from the instructor's own copy, so that changing, moving or deleting those in a submission has no effect.
"""

import dataclasses
from typing import Any

from .notebooks import handout, is_answer, is_marked, is_test, marking_code, name_of

NOT_FOR_MARKING = "experiment"
"""The tag of a cell that no test needs, and that may take long."""


@dataclasses.dataclass(frozen=True)
class Step:
    code: str
    place: str  # as a note would name it
    question: str = ""  # for a test


@dataclasses.dataclass
class Plan:
    steps: list[Step] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    unanswered: set[str] = dataclasses.field(default_factory=set)
    recognised: bool = True  # whether the submission has any named cell of the homework


def plan(homework: Any, submission: Any) -> Plan:
    given = handout(homework).cells
    stubs = {name_of(cell): cell for cell in given if is_answer(cell)}
    places: dict[str, list[int]] = {name_of(cell): [] for cell in given if name_of(cell)}
    for index, cell in enumerate(submission.cells):
        places.get(name_of(cell), []).append(index)

    def is_untouched(name: str) -> bool:
        return all(submission.cells[index].source.strip() in ("", stubs[name].source.strip()) for index in places[name])

    result = Plan(recognised=any(places.values()))
    if result.recognised:
        result.notes = [note for name in stubs for note in _damage(stubs[name], places[name], submission)]
    waiting = _students_steps(submission, given, stubs)
    last: list[Step] = []
    answers: list[str] = []  # those since the previous test
    for cell in homework.cells:
        name = name_of(cell)
        if is_marked(cell) and is_answer(cell):
            if places[name] and is_untouched(name):
                result.unanswered.add(name)
            continue
        if cell.cell_type != "code" or _is_skipped(cell):
            continue
        reached = max(places.get(name, []), default=-1)
        result.steps += [waiting.pop(index) for index in list(waiting) if index <= reached]
        if is_answer(cell):
            answers.append(name)
        elif is_test(cell):
            # If the answer is not in its own cell, it may be anywhere, so the test waits until all has run.
            elsewhere = any(map(is_untouched, answers))
            (last if elsewhere else result.steps).append(Step(marking_code(cell), "the test", question=name))
            if answers and all(places[answer] and is_untouched(answer) for answer in answers):
                result.unanswered.add(name)
            answers = []
        else:
            result.steps.append(Step(cell.source, "a cell of the handout"))
    result.steps += [*waiting.values(), *last] if last else []
    return result


def _is_skipped(cell: Any) -> bool:
    return NOT_FOR_MARKING in cell.metadata.get("tags", [])


def _students_steps(submission: Any, given: list[Any], stubs: dict[str, Any]) -> dict[int, Step]:
    """The cells in which the student wrote code, by their place. An untouched stub must not undo an answer above it."""
    unchanged = {"", *(cell.source.strip() for cell in given)}
    steps = {}
    for index, cell in enumerate(submission.cells):
        kind = stubs.get(name_of(cell), cell).get("cell_type")  # one key turns a cell of code into text
        if kind == "code" and cell.source.strip() not in unchanged and not _is_skipped(cell):
            steps[index] = Step(cell.source, f"cell {index + 1}")
    return steps


def _damage(stub: Any, places: list[int], submission: Any) -> list[str]:
    name = name_of(stub)
    if not places:
        return [f"the cell {name} is missing"]
    notes = [f"the cell {name} appears {len(places)} times; the last answer counts"] if len(places) > 1 else []
    if stub.cell_type == "code" and any(submission.cells[index].get("cell_type") != "code" for index in places):
        notes.append(f"the cell {name} had been turned into text, and was run as code")
    return notes
