"""Standard output and error, which may be closed while a command still has work to save."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def discard(stream: TextIO) -> None:
    """Send all that is still written to a stream nowhere, so that Python does not fail on it as it exits."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _Expendable:
    """A stream whose text is dropped once it can no longer be written."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.error = error
        discard(self._stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def finish_output() -> None:
    """Raise if standard output is a file that was cut short. A reader that went away is no such loss."""
    sys.stdout.flush()
    if isinstance(sys.stdout, _Expendable) and (error := sys.stdout.error) and error.errno in _NO_ROOM:
        raise OSError(f"{error.strerror}, so the printed output is incomplete; free some space")


@contextlib.contextmanager
def standard_streams(output_is_expendable: bool) -> Iterator[None]:
    """Within this, no message stops a command: not one that its console cannot encode, nor one that nobody reads."""
    output: Any = sys.stdout or io.StringIO()  # None if it was closed before the start
    errors: Any = sys.stderr or io.StringIO()
    for stream in (output, errors):
        if hasattr(stream, "reconfigure") and stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")
    if output_is_expendable:
        output = _Expendable(output)
    errors = _Expendable(errors)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        yield
