"""Judging an answer to an exercise.

A checker returns quietly for a right answer, and raises `Mistake` with a hint for a wrong one.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch


class Mistake(Exception):
    """The message says what is wrong and where to look."""


class Unavailable(Exception):
    """This machine cannot check the exercise."""


@dataclasses.dataclass(frozen=True)
class Feedback:
    """True if the answer is right or cannot be checked here, so that a grading cell can `assert check(...)`."""

    verdict: str  # "right", "wrong", "unanswered" or "skipped"
    message: str

    def __bool__(self) -> bool:
        return self.verdict in ("right", "skipped")

    def _ipython_display_(self) -> None:
        """`judge` has printed it already."""


def judge(checker: Callable[[Any], None], answer: Any) -> Feedback:
    """Judge an answer and print the verdict. A wrong or missing answer never stops "Run all"."""
    try:
        if answer is ... or answer is None:
            raise NotImplementedError
        checker(answer)
        feedback = Feedback("right", "✓ Right.")
    except NotImplementedError:
        feedback = Feedback("unanswered", "○ Not answered yet.")
    except Unavailable as reason:
        feedback = Feedback("skipped", f"○ Not checked. {reason}")
    except Mistake as mistake:
        feedback = Feedback("wrong", f"✗ Not yet. {mistake}")
    except Exception as error:  # the reader's own code failed
        feedback = Feedback("wrong", f"✗ Checking your answer raised {type(error).__name__}: {error}")
    print(feedback.message)
    return feedback


def tensor(value: Any, shape: tuple[int, ...] | None = None) -> torch.Tensor:
    """An answer as a double-precision CPU tensor of the expected shape."""
    if value is None or value is ...:
        raise Mistake("Your function returned nothing. Is a `return` missing?")
    result = torch.as_tensor(value).detach().cpu()
    if shape is not None and result.shape != shape:
        raise Mistake(f"The result should have shape {list(shape)}, but it has {list(result.shape)}.")
    return result.to(torch.promote_types(result.dtype, torch.float64))


def close(got: Any, wanted: Any, tolerance: float = 1e-4) -> bool:
    got, wanted = tensor(got), tensor(wanted)
    return got.shape == wanted.shape and bool(((got - wanted).abs() <= tolerance).all())


def compare(got: Any, wanted: Any, otherwise: str, *mistakes: tuple[Any, str]) -> None:
    """Raise the hint of the first (wrong value, hint) that `got` equals, or `otherwise` for any other mistake."""
    got = tensor(got, tuple(tensor(wanted).shape))
    if not close(got, wanted, 1e-3):
        raise Mistake(next((hint for wrong, hint in mistakes if close(got, wrong, 1e-3)), otherwise))


def normal(*shape: int) -> torch.Tensor:
    """Normal numbers, the same at every call."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))
