"""Partial marks, for the hidden tests of a homework."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import numpy as np

from lrnn_lab.teaching.exercises import Checker, feedback_on

PARTS_FILE = "LRNN_PARTS_FILE"
"""The variable that names a file for each part's result. A file keeps it even if the next part crashes."""


@dataclasses.dataclass(frozen=True)
class Part:
    points: float
    title: str
    fault: str  # empty if the marks were earned


def earned_by(parts: Iterable[Part]) -> float:
    return float(sum(part.points for part in parts if not part.fault))


class Marks:
    """The parts of one question. A part is a checker, as in the chapters, and earns its marks if it raises nothing.

    End the cell with `marks.earned`, which is how nbgrader too reads partial credit.
    """

    def __init__(self, answer: Any, seed: int = 0) -> None:
        self.parts: list[Part] = []
        self._answer = answer
        self._seed = seed

    @property
    def earned(self) -> float:
        return earned_by(self.parts)

    def random(self) -> np.random.Generator:
        """Inputs that no student has seen. They are the same at each call within a part, and at every marking."""
        return np.random.default_rng([self._seed, len(self.parts)])

    def part(self, points: float, title: str) -> Callable[[Checker], None]:
        """A decorator that tries the checker below it at once."""

        def award(checker: Checker) -> None:
            feedback = feedback_on(checker, self._answer)
            fault = "" if feedback.verdict == "right" else feedback.reason
            self.parts.append(Part(points, title, fault))
            print(f"{0 if fault else points:g} of {points:g}: {title}. {fault}".strip())
            if PARTS_FILE in os.environ:
                with open(os.environ[PARTS_FILE], "a", encoding="utf-8") as file:
                    print(json.dumps(dataclasses.asdict(self.parts[-1])), file=file)

        return award

    @staticmethod
    def replacing(names: dict[str, Any], **right: Any) -> AbstractContextManager[Any]:
        """Put right answers in place of the student's earlier ones for a while, so that no mistake counts twice."""
        return mock.patch.dict(names, right)
