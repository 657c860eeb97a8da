import errno
import os
import pathlib
import types

import pytest
import torch

from lrnn_core import storage


def test_checking_a_folder_leaves_nothing_in_it(tmp_path):
    storage.check_target(tmp_path / "not" / "yet", overwrite=False)
    assert not list(tmp_path.iterdir())


def test_a_protected_folder_is_refused_after_one_attempt_on_windows_too(tmp_path, monkeypatch):
    """There `os.access` calls such a folder writable, and `tempfile` then tries name after name."""
    attempts = []

    def refuse(path, *args, **options):
        attempts.append(path)
        assert len(attempts) == 1
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as windows, pytest.raises(OSError, match="cannot write to .*choose another folder"):
        windows.setattr("tempfile._os", types.SimpleNamespace(**vars(os) | {"name": "nt", "open": refuse}))
        windows.setattr(pathlib.Path, "open", refuse)
        storage.check_target(tmp_path, overwrite=False)


RECORD = {"task": "t", "model": "m", "custom_model": False, "settings": {}, "seed": 0, "metrics": {}, "cost": {}}
posix = pytest.mark.skipif(os.name == "nt", reason="needs links, modes and named pipes")


def save(folder, overwrite=True):
    storage.write(folder, RECORD, {"x": torch.ones(2)}, overwrite=overwrite)


@pytest.mark.parametrize("overwrite", [True, False])
@pytest.mark.parametrize("text", ['{"my": "settings"}', "[1]", "notes", '{"format_version": 1, "sweep": "run"}'])
def test_a_file_that_only_shares_the_records_name_is_kept(text, overwrite, tmp_path):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(FileExistsError, match="not a saved run's"):
        save(tmp_path, overwrite)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


@pytest.mark.parametrize("pattern", ["run.json", "weights-*"])
def test_a_damaged_run_can_be_replaced(pattern, tmp_path):
    save(tmp_path)
    next(tmp_path.glob(pattern)).write_text("{")
    save(tmp_path)
    assert storage.read(tmp_path)[0] == RECORD


def test_saving_clears_what_a_killed_save_left_and_nothing_else(tmp_path):
    left = [storage._partial(tmp_path / name) for name in ("run.json", f"weights-{'0' * 16}.safetensors")]
    left.append(tmp_path / f".{'a' * 32}.partial")  # as version 0.1 named them
    others = [tmp_path / ".mine.partial", storage._partial(tmp_path / "table.md")]
    for path in left + others:
        path.write_text("half")
    save(tmp_path)
    assert set(tmp_path.glob(".*")) == set(others)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_write_that_fails_halfway_keeps_the_old_file(error, tmp_path):
    (path := tmp_path / "table.md").write_text("old")
    with pytest.raises(type(error)), storage.atomic_file(path) as file:
        file.write(b"new")
        raise error
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"table\.md'$"):
        storage.write_atomically(tmp_path / "missing" / "table.md", b"new")


@posix
def test_a_link_and_the_permissions_survive(tmp_path):
    (real := tmp_path / ("long" * 60)).write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link").symlink_to(real)
    storage.write_atomically(link, b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        storage.write_atomically(pipe, b"new")
        assert reader.read() == b"new"
