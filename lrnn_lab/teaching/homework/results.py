"""Marking one submission, and saying why each lost mark was lost."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

from .marks import earned_by
from .notebooks import is_marked, is_test, name_of, points, read
from .plan import Plan, plan
from .session import Outcome, Session
from .submissions import Submission


@dataclasses.dataclass(frozen=True)
class Score:
    earned: float | None  # None for an answer that is marked by hand
    points: float
    reasons: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Result:
    student: str
    scores: dict[str, Score]  # empty if it could not be marked
    notes: tuple[str, ...]

    @property
    def reasons(self) -> list[str]:
        """For every lost mark, each after its question's name."""
        return [f"{name}: {reason}" for name, score in self.scores.items() for reason in score.reasons]


def mark(homework: Any, submission: Submission, seconds: int) -> Result:
    """Whatever is wrong with the submission ends as a note in its own result."""

    def unmarked(*notes: str) -> Result:
        return Result(submission.student, {}, (*notes, *submission.notes))

    if submission.notebook is None:
        return unmarked()
    try:
        steps = plan(homework, read(submission.notebook))
    except (ValueError, OSError) as problem:
        return unmarked(str(problem))
    except (AttributeError, TypeError):
        return unmarked(f"{submission.notebook.name} has a cell whose metadata is damaged")
    try:
        scores, notes = _scores(homework, steps, seconds)
    except (RuntimeError, ValueError, OSError) as problem:
        return unmarked(f"it could not be run: {problem}")
    if not steps.recognised:
        lacking = f"{submission.notebook.name} has none of the homework's cells"
        if not any(score.earned for score in scores.values()):
            return unmarked(f"{lacking}; answer in the handout itself")
        notes.append(f"{lacking}, so its answers were found by their names")
    return Result(submission.student, scores, (*steps.notes, *notes, *submission.notes))


def _scores(homework: Any, steps: Plan, seconds: int) -> tuple[dict[str, Score], list[str]]:
    outcomes, notes = {}, []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        session = Session(Path(folder), seconds)
        try:
            for step in steps.steps:
                outcome = session.run(step.code, keep=not step.question)
                if step.question:
                    outcomes[step.question] = outcome
                elif outcome.error:
                    notes.append(f"{step.place} {outcome.error}")
        finally:
            session.close()
    scores = {}
    for cell in filter(is_marked, homework.cells):
        name = name_of(cell)
        score = _score(outcomes[name], points(cell)) if is_test(cell) else Score(None, points(cell))
        if name in steps.unanswered and not score.earned:
            score = Score(0, score.points, ("Not answered.",))
        scores[name] = score
    return scores, notes


def _score(outcome: Outcome, most: float) -> Score:
    """A test with parts earns those that passed. One with plain assertions earns all or, if it fails, nothing."""
    earned = earned_by(outcome.parts)
    reasons = [f"{part.title} (-{part.points:g}): {part.fault}" for part in outcome.parts if part.fault]
    if outcome.error:
        untried = most - sum(part.points for part in outcome.parts)
        reasons.append(f"The test {outcome.error} (-{untried:g}).")
    elif not outcome.parts:
        earned = _partial_credit(outcome.value, most)
        reasons = [f"The test gave {earned:g} of {most:g}."] if earned < most else []
    return Score(min(earned, most), most, tuple(reasons))


def _partial_credit(value: str, most: float) -> float:
    """As in nbgrader, a test that ends in a number earns that many marks."""
    try:
        return max(0.0, float(value))
    except ValueError:
        return most
