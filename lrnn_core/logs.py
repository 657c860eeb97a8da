"""Curves that can be watched while a run trains."""

import csv
import io
import os
from pathlib import Path
from typing import Any

from . import storage

COLUMNS = (
    "step", "tokens", "seconds", "longest", "learning_rate", "loss", "validation_scaled_accuracy",
    "validation_sequence_accuracy",
)  # fmt: skip
_HEADER = ",".join(COLUMNS) + "\n"


class Log:
    """A CSV file, a TensorBoard folder, both or neither. Rows after step `done`, left by a run that was cut off, go."""

    def __init__(
        self, file: str | os.PathLike[str] | None, tensorboard: str | os.PathLike[str] | None, done: int = 0
    ) -> None:
        self.file = None if file is None else Path(file)
        earlier = [] if self.file is None else _rows(self.file)
        self.board = None if tensorboard is None else summary_writer()(os.fspath(tensorboard), purge_step=done + 1)
        if self.file is not None:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            kept = [row for step, row in earlier if step <= done]
            storage.write_atomically(self.file, "".join([_HEADER, *kept]).encode())

    def write(self, row: dict[str, float]) -> None:
        if self.file is not None:
            line = io.StringIO()
            csv.DictWriter(line, COLUMNS, lineterminator="\n").writerow(row)
            with self.file.open("ab") as file:
                file.write(line.getvalue().encode())
        if self.board is not None:
            for name in row.keys() - {"step"}:
                self.board.add_scalar(name, row[name], row["step"])
            self.board.flush()

    def close(self) -> None:
        if self.board is not None:
            self.board.close()


def summary_writer() -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise ValueError("a TensorBoard log needs its package; install it with `pip install tensorboard`") from None
    return SummaryWriter


def _rows(path: Path) -> list[tuple[int, str]]:
    """The whole rows of an earlier log, with their steps."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8", errors="replace") as file:
        if file.readline(len(_HEADER)) not in ("", _HEADER):
            raise FileExistsError(f"{path} is not a training log, and would be replaced; choose another name")
        return [(int(step), row) for row in file if row.endswith("\n") and (step := row.split(",")[0]).isdecimal()]
