"""The tokens of a split, kept on disk: `DIGEST.bin` holds their ids, and `DIGEST.json` where each kind's lie."""

import dataclasses
import hashlib
import json
import re
from pathlib import Path
from typing import BinaryIO, TypedDict

import filelock
import numpy as np
import torch
from torch import Tensor

from lrnn_core import storage

from .texts import Kinds, Split, blocks
from .tokens import Tokenizer

_OUR_FILE = re.compile(r"[0-9a-f]{16}\.(bin|json)|\.[0-9a-f]{16}\..*\.partial")
Spans = dict[str, list[int]]
"""kind of text -> the position of its first token, and that after its last"""


class _Index(TypedDict):
    train: Spans
    validation: Spans


@dataclasses.dataclass(frozen=True)
class Corpus:
    train: np.ndarray
    validation: dict[str, np.ndarray]
    """By kind of text. Like `train`, these are mapped from the disk."""


def corpus_digest(parts: Split, tokenizer: Tokenizer) -> str:
    """It changes with the text, the split and the tokenizer, and with nothing else."""
    listed = {part: {kind: list(files) for kind, files in kinds.items()} for part, kinds in parts._asdict().items()}
    return hashlib.sha256(json.dumps([listed, tokenizer.definition]).encode()).hexdigest()[:16]


def prepare(parts: Split, folder: Path, tokenizer: Tokenizer) -> Corpus:
    """Tokenise into `folder`, unless it holds these very tokens, whole. Those of any other text are removed."""
    data = folder / f"{corpus_digest(parts, tokenizer)}.bin"
    dtype = np.dtype("<u2" if tokenizer.size <= 1 << 16 else "<u4")
    folder.mkdir(parents=True, exist_ok=True)
    index = _checked_index(data)
    if index is None:
        with filelock.FileLock(folder / ".lock"):  # the first process to come does it for all
            index = _checked_index(data) or _tokenise(parts, data, tokenizer, dtype)
    ids = np.memmap(data, dtype, mode="r")
    train_end = max(end for _, end in index["train"].values())
    return Corpus(ids[:train_end], {kind: ids[start:end] for kind, (start, end) in index["validation"].items()})


def windows(ids: np.ndarray, starts: np.ndarray, length: int) -> Tensor:
    """[len(starts), length + 1]: the inputs, and one more token for the last label."""
    return torch.from_numpy(ids[starts[:, None] + np.arange(length + 1)].astype(np.int64))


def _checked_index(data: Path) -> _Index | None:
    """None if the tokens or their index are missing, cut short or changed."""
    try:
        stored = json.loads(data.with_suffix(".json").read_bytes())
        index = _Index(train=stored["train"], validation=stored["validation"])
        return index if stored["sha256"] == _checksum(index, data) else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _checksum(index: _Index, data: Path) -> str:
    with data.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(json.dumps(index).encode())).hexdigest()


def _tokenise(parts: Split, data: Path, tokenizer: Tokenizer, dtype: np.dtype) -> _Index:
    for path in data.parent.iterdir():
        if _OUR_FILE.fullmatch(path.name):
            path.unlink()
    with storage.atomic_file(data) as file:
        index = _Index(
            train=_write_kinds(parts.train, file, tokenizer, dtype),
            validation=_write_kinds(parts.validation, file, tokenizer, dtype),
        )
    stored = {**index, "sha256": _checksum(index, data)}
    storage.write_atomically(data.with_suffix(".json"), json.dumps(stored).encode())
    return index


def _write_kinds(kinds: Kinds, file: BinaryIO, tokenizer: Tokenizer, dtype: np.dtype) -> Spans:
    spans: Spans = {}
    for kind, files in kinds.items():
        start = file.tell() // dtype.itemsize
        for surveyed, path in files.items():
            digest = hashlib.sha256()
            for block in blocks(path):
                digest.update(block.encode())
                file.write(np.array(tokenizer.encode(block), dtype).tobytes())
            if digest.hexdigest() != surveyed:
                raise ValueError(f"{path} changed while it was being read; start again when it is complete")
            file.write(np.array(tokenizer.end, dtype).tobytes())
        end = file.tell() // dtype.itemsize
        if end - start == len(files):  # their ends, and nothing else
            raise ValueError(f"the tokenizer finds no token in {path}; use one that was made for such text")
        spans[kind] = [start, end]
    return spans
