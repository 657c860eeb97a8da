"""A folder of text files, split by file into training and validation. No more than a block is held in memory."""

import collections
import hashlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lrnn_core.text import open_text

LOOSE = "."
"""The kind of the files that are in no subfolder."""
_BLOCK = 1 << 18  # characters
_VALIDATION_SHARE = 0.1
_MOST_NAMED = 10

Kinds = dict[str, dict[str, Path]]
"""kind of text -> digest of a file's text -> the file"""


class Split(NamedTuple):
    train: Kinds
    validation: Kinds


class Unusable(ValueError):
    """A file holds no text that can be read."""


def blocks(path: Path) -> Iterator[str]:
    """A file's text with plain newlines, cut at the ends of lines unless a line is very long."""
    try:
        with open_text(path) as file:
            while block := file.read(_BLOCK) + file.readline(_BLOCK):
                if "\0" in block:
                    raise Unusable(f"{path}: it is binary, or UTF-16 with no byte-order mark; save it as UTF-8")
                yield block
    except UnicodeError:
        raise Unusable(f"{path}: it is binary, or text that is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise Unusable(f"{path}: it cannot be read ({error.strerror})") from None


def split(source: Path, leave_out: Path) -> Split:
    """Each subfolder is a kind of text, and gives a tenth of its files to validation.

    The digest of the text decides which, so names do not matter, and copies of a file count once.
    """
    if not source.is_dir():
        raise FileNotFoundError(f"{source} is not a folder; give a folder with at least two text files in it")
    kinds, problems = _survey(source, leave_out.resolve())
    parts = Split(train={}, validation={})
    for kind, files in sorted(kinds.items()):
        ordered = sorted(files.items())
        held_out = max(1, round(_VALIDATION_SHARE * len(ordered))) if len(ordered) > 1 else 0
        parts.train[kind] = dict(ordered[held_out:])
        if held_out:
            parts.validation[kind] = dict(ordered[:held_out])

    if not parts.validation:
        message = f"{source} needs two different text files in one folder, so that one can be kept for validation"
        raise ValueError(f"{message}; {_left_out(problems)}" if problems else message)
    if problems:
        warnings.warn(_left_out(problems), stacklevel=2)
    return parts


def _survey(source: Path, leave_out: Path) -> tuple[Kinds, list[str]]:
    """The files that can be used, and what is wrong with each of the others."""
    files: dict[str, Path] = {}
    problems: list[str] = []
    for path in _paths(source, leave_out, problems):
        try:
            files.setdefault(_digest(path), path)
        except Unusable as problem:
            problems.append(str(problem))
    kinds: Kinds = collections.defaultdict(dict)
    for digest, path in files.items():
        folders = path.relative_to(source).parts[:-1]
        kinds[folders[0] if folders else LOOSE][digest] = path
    return kinds, problems


def _paths(source: Path, leave_out: Path, problems: list[str]) -> Iterator[Path]:
    """The files below `source` that are not hidden. What else is passed over is added to `problems`."""

    def unreadable(error: OSError) -> None:
        problems.append(f"{error.filename}: it cannot be read ({error.strerror})")

    for folder, below, names in os.walk(source, onerror=unreadable):
        below[:] = sorted(name for name in below if name[0] != "." and Path(folder, name).resolve() != leave_out)
        for path in (Path(folder, name) for name in sorted(names + below) if name[0] != "."):
            if path.is_file():
                yield path
            elif path.is_symlink():
                problems.append(f"{path}: it is a link to a folder, or to nothing; link or copy the files themselves")


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    is_blank = True
    for block in blocks(path):
        digest.update(block.encode())
        is_blank = is_blank and block.isspace()
    if is_blank:
        raise Unusable(f"{path}: it is empty")
    return digest.hexdigest()


def _left_out(problems: list[str]) -> str:
    lines = ["these files were left out:", *problems[:_MOST_NAMED]]
    if len(problems) > _MOST_NAMED:
        lines.append(f"and {len(problems) - _MOST_NAMED:,} more")
    return "\n  ".join(lines)
