"""Reading a words file: one word a line, however an editor or a shell saved it."""

import contextlib
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

from lrnn_core.text import open_text

MAX_LINE = 20_000_000  # characters


def read_words(path: str, before_waiting: Callable[[], None] = lambda: None) -> Iterator[str]:
    """The lines of a file, or of standard input for "-". An empty line is the empty word.

    Args:
        before_waiting: Called whenever all the lines that have arrived were given, and more must be read.
    """
    with (
        contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file,
        open_text(io.BufferedReader(_Announced(file, before_waiting)), errors="replace") as text,
    ):
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), start=1):
            word = line.removesuffix("\n")
            if "\ufffd" in word or "\0" in word:
                raise ValueError(f"line {number} is not UTF-8 text; save the words as plain text in UTF-8")
            if len(word) > MAX_LINE:
                raise ValueError(
                    f"line {number} is longer than the limit of {MAX_LINE:,} characters; put one word on each line"
                )
            yield word


class _Announced(io.RawIOBase):
    """A file that calls a function before each read, since a read from a keyboard or a pipe may wait."""

    def __init__(self, file: Any, before_read: Callable[[], None]) -> None:
        self._file = file
        self._before_read = before_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._before_read()
        return self._file.readinto1(buffer)
