"""Opening a user's text file, however an editor, a shell or a spreadsheet saved it."""

import codecs
import io
import os
from typing import TextIO

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def encoding_of(start: bytes) -> str:
    """UTF-8, unless a byte-order mark says otherwise."""
    return next((name for bom, name in _BOMS.items() if start.startswith(bom)), "utf-8-sig")


def open_text(source: str | os.PathLike[str] | io.BufferedReader, errors: str = "strict") -> TextIO:
    """A file or a stream of bytes as text, with plain newlines and no byte-order mark. `errors` is that of `open`."""
    file = source if isinstance(source, io.BufferedReader) else open(source, "rb")  # noqa: SIM115
    return io.TextIOWrapper(file, encoding=encoding_of(file.peek(4)), errors=errors)


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """The text of a file of at most `limit` characters."""
    not_text = ValueError(f"{path} is not UTF-8 text; save it as plain text in UTF-8")
    try:
        with open_text(path) as file:
            text = file.read(limit + 1)
    except UnicodeError:
        raise not_text from None
    if len(text) > limit:
        raise ValueError(f"{path} is larger than the limit of {limit:,} characters; is it the right file?")
    if "\0" in text:
        raise not_text
    return text
