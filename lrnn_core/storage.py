"""The run folder: `run.json`, and one safetensors file that it names.

The weights' file name holds their checksum, so new weights never replace old ones in place. Renaming `run.json` into
place is then the one step that switches from the old run to the new, and a crash leaves one or the other whole.
"""

import contextlib
import errno
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, cast

import safetensors.torch
from torch import Tensor

from .records import RunRecord

FORMAT_VERSION = 1
RECORD = "run.json"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")
_LEFT_BY_A_KILL = re.compile(rf"(\.{_WEIGHTS.pattern}|\.run\.json)?\.[0-9a-f]{{32}}\.partial")
_DEFINITION = ("task", "model", "custom_model", "settings")  # what the weights' meaning depends on
_NEEDED = ("weights", "sha256", *_DEFINITION, "seed", "metrics", "cost")  # older runs lack other keys of a RunRecord


class CheckpointError(ValueError):
    """A folder does not hold a run that this version can open."""


def _checksum(record: Mapping[str, Any], weights: bytes) -> str:
    digest = hashlib.sha256(
        json.dumps([record[key] for key in (*_DEFINITION, "automaton") if key in record], sort_keys=True).encode()
    )
    digest.update(weights)
    return digest.hexdigest()


def _partial(path: Path) -> Path:
    """A hidden name beside `path`, for its next contents while they are being written."""
    return path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex}.partial")


@contextlib.contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended well. Readers see the old file or the new one.

    A link is written through, and the old file's permissions are kept. A device or a pipe is simply written to.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    partial = _partial(target)
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # there is no old file, or the file system has no permissions
            shutil.copymode(target, partial)
        os.replace(partial, target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(error.errno, f"{error.strerror}, so {path} was not written; free some space") from None
        if error.filename == str(partial):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the whole new one."""
    with atomic_file(path) as file:
        file.write(data)


def check_writable(folder: Path) -> None:
    """Raise now if no file could be written in this folder, which need not exist yet. Creates nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is a file, where a folder is needed")
    probe = _partial(nearest / "probe")  # not by tempfile, which on Windows keeps retrying where it lacks permission
    try:
        probe.open("xb").close()
        probe.unlink()
    except OSError as error:
        raise OSError(f"cannot write to {nearest} ({error.strerror}); choose another folder") from None


def check_target(folder: Path, overwrite: bool) -> None:
    """Raise now if `write` would be refused later. Creates nothing."""
    if (folder / RECORD).exists():
        if not _holds_run(folder):
            raise FileExistsError(f"{folder / RECORD} is not a saved run's, so it is kept; choose another folder")
        if not overwrite:
            raise FileExistsError(
                f"{folder} already holds a run; choose another folder, or pass overwrite=True (--overwrite)"
            )
    check_writable(folder)


def _holds_run(folder: Path) -> bool:
    """Whether the folder's `run.json` is a run's, whole or damaged, and not another file of that name."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except (ValueError, RecursionError):
        record = None
    if isinstance(record, dict) and {"format_version", "weights"} <= record.keys():
        return True
    return any(_WEIGHTS.fullmatch(path.name) for path in folder.iterdir())


def write(folder: Path, record: Mapping[str, Any], tensors: dict[str, Tensor], *, overwrite: bool) -> None:
    check_target(folder, overwrite)
    weights = safetensors.torch.save({name: x.detach().cpu().contiguous().clone() for name, x in tensors.items()})
    checksum = _checksum(record, weights)
    name = f"weights-{checksum[:16]}.safetensors"
    text = json.dumps({"format_version": FORMAT_VERSION, "weights": name, "sha256": checksum, **record}, indent=1)
    try:
        replaced = read_record(folder)["weights"]
    except (CheckpointError, OSError):
        replaced = None
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        if _LEFT_BY_A_KILL.fullmatch(path.name):
            path.unlink(missing_ok=True)
    write_atomically(folder / name, weights)
    write_atomically(folder / RECORD, (text + "\n").encode())
    if replaced not in (None, name):
        (folder / replaced).unlink(missing_ok=True)


def _damaged(folder: Path, cause: str) -> CheckpointError:
    return CheckpointError(f"the run in {folder} is damaged: {cause}. Restore the folder from a copy, or train again.")


def read_record(folder: Path) -> dict[str, Any]:
    """What `run.json` holds, without reading the weights."""
    if not (folder / RECORD).is_file():
        raise FileNotFoundError(f"there is no run in {folder}: give the folder that holds {RECORD}")
    try:
        record = json.loads((folder / RECORD).read_bytes())  # from bytes, json finds the encoding and skips a BOM
    except (ValueError, RecursionError) as error:
        raise _damaged(folder, f"{RECORD} is not valid JSON ({error})") from None
    version = record.get("format_version") if isinstance(record, dict) else None
    if type(version) is not int or version < 1:
        raise _damaged(folder, f"{RECORD} has no valid format_version")
    if version > FORMAT_VERSION:
        raise CheckpointError(
            f"the run in {folder} has format version {version}, newer than the {FORMAT_VERSION} that this release "
            "reads; upgrade lrnn to open it"
        )
    if missing := [key for key in _NEEDED if key not in record]:
        raise _damaged(folder, f"{RECORD} lacks {', '.join(missing)}")
    if not _WEIGHTS.fullmatch(str(record["weights"])):
        raise _damaged(folder, f"{RECORD} does not name a weights file in its own folder")
    return record


def read(folder: Path) -> tuple[RunRecord, dict[str, Tensor]]:
    record = read_record(folder)
    path = folder / record.pop("weights")
    checksum = record.pop("sha256")
    del record["format_version"]
    if not path.is_file():
        raise _damaged(folder, f"{path.name} is missing")
    weights = path.read_bytes()
    if _checksum(record, weights) != checksum:
        raise _damaged(folder, f"{path.name}, or the settings in {RECORD}, changed after the run was saved")
    return cast(RunRecord, record), safetensors.torch.load(weights)
