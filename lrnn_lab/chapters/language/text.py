"""What the language models train on and are tested on, and the bytes that are scored apart."""

import functools
import shutil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lrnn_core.evaluation import stream
from lrnn_lab.lm.texts import blocks, split

from .signs import statements

_FILES_OF_SIGNS = 100
_LINES = 11_000  # in each, so that together they are about as long as each kind of real text


def lay_out(source: Path, folder: Path) -> dict[str, np.ndarray]:
    """Fill `folder` with nine tenths of each kind's files, and with files of signs. Return the others' bytes.

    Training sets some of the folder aside for validation, so the bytes that are returned serve only as the test.
    """
    parts = split(source, leave_out=folder)
    for kind, files in parts.train.items():
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for digest, path in files.items():
            shutil.copy(path, folder / kind / digest)

    (folder / "signs").mkdir(exist_ok=True)
    for number, text in enumerate(_files_of_signs()):
        (folder / "signs" / f"{number}.txt").write_bytes(text.encode())
    return {kind: bytes_of(list(files.values())) for kind, files in parts.validation.items()}


@functools.cache
def _files_of_signs() -> list[str]:
    rng = stream("train")
    return [statements(_LINES, rng) for _ in range(_FILES_OF_SIGNS)]


def bytes_of(paths: list[Path]) -> np.ndarray:
    text = "".join(block for path in paths for block in blocks(path))
    return np.frombuffer(text.encode(), np.uint8)


def needing_state(sequences: Tensor) -> dict[str, Tensor]:
    """For bytes [B, T + 1]: which of the T predictions depend on what was opened earlier, and not yet closed."""

    def among(ids: Tensor, characters: bytes) -> Tensor:
        return torch.isin(ids, torch.tensor(list(characters)))

    return {"closing bracket": among(sequences[:, 1:], b")]}"), "after a quote": among(sequences[:, :-1], b"\"'")}


def pair_losses(training: np.ndarray, sequences: np.ndarray) -> np.ndarray:
    """The loss of each byte but the first of [B, T + 1], from how often it followed the one before it in `training`."""
    pairs = 256 * training[:-1].astype(np.int64) + training[1:]
    counts = 1 + np.bincount(pairs, minlength=256**2).reshape(256, 256)  # so that no pair is impossible
    return -np.log(counts / counts.sum(1, keepdims=True))[sequences[:, :-1], sequences[:, 1:]]
