"""Runs and judges the code that a reader has typed into a page of the site. This module runs in the browser."""

import contextlib
import io
import json
import math
import traceback
from typing import Any

import numpy as np

from lrnn_lab.chapters.exercises import check

MOST_PRINTED = 4000
"""Characters. A loop that prints for ever must not fill the memory before the reader can stop it."""
_FILE = "<your code>"
_NO_TORCH = "A browser cannot run PyTorch, so write this one with NumPy, which is here as `np`."


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, MOST_PRINTED - self.tell())])
        return len(text)


def attempt(key: str, name: str, code: str) -> str:
    """Run `code`, and check what it calls `name` as the answer to exercise `key`. Returns JSON."""
    printed = _Printed()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        verdict, message = _judged(key, name, code)
    if "name 'torch' is not defined" in message or "No module named 'torch'" in message:
        message = f"✗ Not yet. {_NO_TORCH}"
    text = printed.getvalue().removesuffix(f"{message}\n")  # `check` prints its verdict too
    return json.dumps({"verdict": verdict, "message": message, "printed": text})


def _judged(key: str, name: str, code: str) -> tuple[str, str]:
    names: dict[str, Any] = {"np": np, "math": math, "check": check, "__name__": "__main__"}
    try:
        exec(compile(code.replace("\N{NO-BREAK SPACE}", " "), _FILE, "exec"), names)
        if name not in names:
            return "wrong", f"✗ Not yet. The check looks for `{name}`, so keep that name."
        feedback = check(key, names[name])
    except SyntaxError as error:
        return "wrong", f"✗ Python cannot read line {error.lineno}: {error.msg}"
    except NotImplementedError:  # the reader called the stub
        return "unanswered", "○ Not answered yet."
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _FILE]
        where = f"Line {lines[-1]}" if lines else "Your code"
        return "wrong", f"✗ {where} raised {type(error).__name__}: {error}"
    return feedback.verdict, feedback.message
