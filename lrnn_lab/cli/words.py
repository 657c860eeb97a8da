"""Reading a words file: one word a line, however an editor or a shell saved it."""

import io
import sys
from collections.abc import Iterator
from typing import BinaryIO

from lrnn_core.text import encoding_of

MAX_LINE = 20_000_000  # characters


def read_words(path: str) -> Iterator[str]:
    """The lines of a file, or of standard input for "-". An empty line is the empty word."""
    if path == "-":
        yield from _lines(sys.stdin.buffer)
    else:
        with open(path, "rb") as file:
            yield from _lines(file)


def _lines(file: BinaryIO) -> Iterator[str]:
    buffered = file if isinstance(file, io.BufferedReader) else io.BufferedReader(file)  # type: ignore[type-var]
    text = io.TextIOWrapper(buffered, encoding=encoding_of(buffered.peek(4)), errors="replace", newline=None)
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), start=1):
            word = line.removesuffix("\n")
            if "\ufffd" in word or "\0" in word:
                raise ValueError(f"line {number} is not UTF-8 text; save the words as plain text in UTF-8")
            if len(word) > MAX_LINE:
                raise ValueError(
                    f"line {number} is longer than the limit of {MAX_LINE:,} characters; put one word on each line"
                )
            yield word
    finally:
        text.detach()
