import errno
import os
import pathlib
import types

import pytest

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
