"""What `lrnn bench --out` may replace. The benchmark itself is a stand-in."""

import json
import os

import pytest

from lrnn_lab.cli import benchmark, main
from lrnn_lab.runs.recorded import RECORDS

RESULTS = {"command": "lrnn bench scan --threads 1", "operators": [1]}


@pytest.fixture
def started(monkeypatch, tmp_path):
    calls = []

    def run(parts, on_row, **_):
        calls.append(parts)
        on_row(RESULTS)
        if parts == ["stop"]:
            raise KeyboardInterrupt
        return RESULTS

    monkeypatch.setattr(benchmark, "run", run)
    monkeypatch.chdir(tmp_path)
    return calls


@pytest.mark.parametrize("name", ["b.json", "b.json.unfinished"])
@pytest.mark.parametrize("mine", [b"notes", b"[1]", b"\xff", b'{"command": "lrnn record parity", "operators": 1}'])
def test_another_file_is_refused_before_the_benchmark_runs(name, mine, started, tmp_path, capsys):
    (tmp_path / name).write_bytes(mine)
    assert main(["bench", "--out", "b.json"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert (started, (tmp_path / name).read_bytes()) == ([], mine)
    assert main(["bench", "--out", "b.json", "--overwrite"]) == 0
    assert json.loads((tmp_path / "b.json").read_bytes()) == RESULTS


@pytest.mark.parametrize("out", [".", "file/b.json"])
def test_so_is_a_place_where_no_file_can_be_written(out, started, tmp_path):
    (tmp_path / "file").touch()
    assert main(["bench", "--out", out, "--overwrite"]) == 1
    assert not started


@pytest.mark.parametrize("record", ["bench.json", "bench-models.json"])
def test_an_earlier_result_is_replaced_once_the_new_one_is_whole(record, started, tmp_path):
    earlier = (RECORDS / record).read_bytes()
    (tmp_path / "b.json").write_bytes(earlier)
    assert main(["bench", "stop", "--out", "b.json"]) == 130
    assert (tmp_path / "b.json").read_bytes() == earlier
    assert json.loads((tmp_path / "b.json.unfinished").read_bytes()) == RESULTS
    assert main(["bench", "--out", "b.json"]) == 0
    assert json.loads((tmp_path / "b.json").read_bytes()) == RESULTS
    assert os.listdir(tmp_path) == ["b.json"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_link_stays_a_link(started, tmp_path):
    (tmp_path / "b.json").symlink_to("elsewhere.json")
    assert main(["bench", "--out", "b.json"]) == 0
    assert json.loads((tmp_path / "elsewhere.json").read_bytes()) == RESULTS
