"""Judging an answer to an exercise.

A checker returns quietly for a right answer, and raises `Mistake` with a hint for a wrong one. Checkers are
written in NumPy, so that the site can run the very same ones in a browser, where there is no torch.
"""

import contextlib
import dataclasses
import functools
import io
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import torch

Checker = Callable[[Any], None]
ROUGH = 5e-3
"""A tolerance that allows half precision and constants typed to three digits. A larger error shows in three digits."""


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

    @property
    def reason(self) -> str:
        """The message without the sign of its verdict."""
        return self.message[2:].removeprefix("Not yet. ")

    def _ipython_display_(self) -> None:
        """`judge` has printed it already."""


def judge(checker: Checker, answer: Any, *, quiet: bool = False) -> Feedback:
    """Judge an answer and print the verdict, unless it is right and `quiet`. No answer ever stops "Run all"."""
    with contextlib.redirect_stdout(io.StringIO() if quiet else sys.stdout):  # a checker may print results
        feedback = feedback_on(checker, answer)
    if not (quiet and feedback.verdict == "right"):
        print(feedback.message)
    return feedback


def feedback_on(checker: Checker, answer: Any) -> Feedback:
    try:
        if answer is ... or answer is None:
            raise NotImplementedError
        checker(answer)
    except NotImplementedError:
        return Feedback("unanswered", "○ Not answered yet.")
    except Unavailable as reason:
        return Feedback("skipped", f"○ Not checked. {reason}")
    except Mistake as mistake:
        return Feedback("wrong", f"✗ Not yet. {mistake}")
    except Exception as error:  # the reader's own code failed
        first_line = str(error).partition("\n")[0]  # torch goes on to list every signature that it has
        return Feedback("wrong", f"✗ {_where(error, answer)} raised {type(error).__name__}: {first_line}")
    return Feedback("right", "✓ Right.")


def _where(error: Exception, answer: Any) -> str:
    """The last line that was reached in the cell that holds the answer, which is a function or a module's class."""
    code = getattr(getattr(answer, "forward", answer), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if code and frame.filename == code.co_filename]
    return f"Line {lines[-1]} of your answer" if lines else "Checking your answer"


def in_numpy_or_torch(checker: Checker) -> Checker:
    """For a checker that passes arrays to the answer: one that fails with them gets a second try, with tensors.

    Either way the answer gets copies, which it may change.
    """

    @functools.wraps(checker)
    def check_both(answer: Any) -> None:
        with_arrays = _fault(checker, answer, np.copy)
        if with_arrays is None:
            return
        if "torch" not in sys.modules:
            raise with_arrays
        with_tensors = _fault(checker, answer, sys.modules["torch"].tensor)
        if with_tensors is None:
            return
        # A hint helps more than an error. Between two errors, the one in the answer's own library is the real one.
        names = getattr(getattr(answer, "__code__", None), "co_names", ())
        faults = [with_arrays, with_tensors] if {"np", "numpy"} & set(names) else [with_tensors, with_arrays]
        raise next((fault for fault in faults if isinstance(fault, Mistake)), faults[0])

    return check_both


def _fault(checker: Checker, answer: Any, convert: Callable[[np.ndarray], Any]) -> Exception | None:
    def converted(argument: Any) -> Any:
        if isinstance(argument, tuple | list):
            return type(argument)(map(converted, argument))
        return convert(argument) if isinstance(argument, np.ndarray) else argument

    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # from mixing the two libraries
            checker(lambda *arguments: answer(*converted(arguments)))
    except Exception as error:
        return error
    return None


def array(value: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """A number, list, array or tensor as a double-precision array of the expected shape."""
    if value is None or value is ...:
        raise Mistake("Your function returned nothing. Is a `return` missing?")
    result = np.asarray(_as_lists(value))
    if result.dtype.kind not in "biufc":
        raise Mistake(f"The result should hold numbers, but it is {value!r:.60}.")
    if shape is not None and result.shape != tuple(shape):
        raise Mistake(f"The result should have shape {list(shape)}, but it has {list(result.shape)}.")
    return result.astype(np.promote_types(result.dtype, np.float64))


def _as_lists(value: Any) -> Any:
    """NumPy cannot read a tensor that has a gradient or is on a GPU, but every tensor can give its numbers."""
    if isinstance(value, tuple | list):
        return [_as_lists(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def number(value: Any) -> float:
    """An answer that should be one real number. It may come alone in an array, as `nonzero` and `where` give it."""
    result = array(value)
    result = array(result.item() if result.size == 1 else result, ())
    if result.imag:
        raise Mistake(f"The result should be a real number, but it is {result:.3g}.")
    return float(result.real)


def tensor(value: Any, shape: tuple[int, ...] | None = None) -> "torch.Tensor":
    """`array`, for a checker that is written in torch."""
    import torch

    return torch.from_numpy(array(value, shape))


def close(got: Any, wanted: Any, tolerance: float = 1e-4) -> bool:
    got, wanted = array(got), array(wanted)
    return got.shape == wanted.shape and bool((abs(got - wanted) <= tolerance).all())


def compare(got: Any, wanted: Any, otherwise: str, *mistakes: tuple[Any, str]) -> None:
    """Raise the hint of the first (wrong value, hint) that `got` equals, or `otherwise` for any other mistake."""
    got = array(got, array(wanted).shape)
    if not close(got, wanted, 1e-3):
        raise Mistake(next((hint for wrong, hint in mistakes if close(got, wrong, 1e-3)), otherwise))


def single(values: Any) -> np.ndarray:
    """In single precision, which is what an answer in torch expects to be given."""
    return np.asarray(values, dtype=np.float32)


def normal(*shape: int) -> np.ndarray:
    """Normal numbers in single precision, the same at every call."""
    return single(np.random.default_rng(0).normal(size=shape))


def unit(vectors: np.ndarray) -> np.ndarray:
    """A vector, or each row of a matrix, at length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
