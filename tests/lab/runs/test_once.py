import concurrent.futures
import json

import pytest

from lrnn_lab.runs import once


def test_a_job_that_several_ask_for_at_once_is_computed_once(tmp_path):
    calls = []

    def compute(folder):
        calls.append(folder)
        return {"pair": (1, 2)}

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda _: once.run_once(tmp_path / "job", compute), range(8)))
    assert calls == [tmp_path / "job"]
    assert outcomes == [once.Outcome("finished", {"pair": [1, 2]})] * 8


def test_a_crash_is_noted_and_tried_again_and_so_is_a_damaged_result(tmp_path):
    with pytest.raises(ZeroDivisionError):
        once.run_once(tmp_path, lambda _: {"y": 1 / 0})
    assert json.loads((tmp_path / once.FAILED).read_text())["status"] == "failed"
    assert once.run_once(tmp_path, lambda _: {"y": 1}).result == {"y": 1}
    assert not (tmp_path / once.FAILED).exists()
    (tmp_path / once.RESULT).write_text('{"y": ')
    assert once.run_once(tmp_path, lambda _: {"y": 2}).result == {"y": 2}


def test_a_busy_job_is_left_until_last(tmp_path):
    ending = once.run_each({tmp_path / name: lambda _: {} for name in "ab"})
    with once.locked(tmp_path / "a"):
        assert next(ending)[0].name == "b"
    assert [folder.name for folder, _ in ending] == ["a"]
