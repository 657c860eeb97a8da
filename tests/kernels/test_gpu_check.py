import importlib.util
import json
import time
import zipfile

import psutil
import pytest

from lrnn_core.environment import hardware, pick_device
from support import ROOT, python, succeeds

SCRIPT = ROOT / "kernels/gpu_check.py"


def imported(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


gpu_check, gpu_pack, make = map(imported, (SCRIPT, ROOT / "kernels/gpu_pack.py", ROOT / "make.py"))


@pytest.mark.slow
def test_a_rehearsal_adds_its_job_to_the_record_of_the_same_machine(tmp_path):
    out = tmp_path / "record.json"
    out.write_text(
        json.dumps({"hardware": hardware(pick_device("cpu")), "stages": {"01_parity": {"outcome": "passed"}}})
    )
    printed = succeeds(python(ROOT / "make.py", "gpu", "bench-scan", "--device", "cpu", "--out", out))
    stages = json.loads(out.read_bytes())["stages"]
    assert list(stages) == ["01_parity", "bench-scan"]
    assert all(row["error"] < 1e-5 for row in stages["bench-scan"]["operators"])
    assert "test-dplr: not run" in printed


@pytest.mark.slow
def test_cpu_figures_cannot_reach_the_books_gpu_record():
    assert "must not become" in python(SCRIPT, "--device", "cpu").stderr
    assert "no CUDA GPU" in python(SCRIPT, CUDA_VISIBLE_DEVICES="").stderr


def test_the_stages_come_most_valuable_first_and_leave_out_chapters_that_use_no_device():
    jobs = gpu_check.all_jobs("cuda")
    assert list(dict.fromkeys(job.stage for job in jobs)) == ["tests", "bench", "chapters", "paper"]
    names = {job.name for job in jobs}
    assert "01_parity" in names
    assert "08_reproduction" not in names


def test_a_failure_loses_no_other_result(tmp_path):
    jobs = [
        gpu_check.Job("first", "one", ["-c", "pass"]),
        gpu_check.Job("second", "two", ["-c", "raise SystemExit(1)"]),
        gpu_check.Job("third", "three", ["-c", "import sys; open(sys.argv[2], 'w').write('{\"x\": 7}')"], True),
    ]
    assert not gpu_check.run_stages(jobs, {"hardware": {"name": "a card"}, "stages": {}}, tmp_path / "record.json")
    stages = json.loads((tmp_path / "record.json").read_bytes())["stages"]
    assert [entry["outcome"] for entry in stages.values()] == ["passed", "failed", "passed"]
    assert stages["third"]["x"] == 7


def test_a_job_out_of_time_is_stopped_with_its_children(capsys):
    parent = "import subprocess, sys; p = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'])"
    job = gpu_check.Job("slow", "tests", ["-c", f"{parent}; print(p.pid); p.wait()"])
    assert gpu_check.run_job(job, time.monotonic() + 3)["outcome"] == "out of time"
    child = int(capsys.readouterr().out.split()[-1])
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE
    assert gpu_check.run_job(job, time.monotonic()) is None


@pytest.mark.slow
def test_a_benchmark_that_fails_half_way_keeps_its_rows():
    script = """
import sys
from lrnn_kernels.bench import measure, operators
from lrnn_lab.cli import main
compare = operators.compare
measure.limits = lambda device: {"matmul": 1.0, "memory": 1.0}
operators.compare = lambda case, *rest: compare(case, *rest) if case.operator == "scan" else sys.exit(1)
main(["bench", "scan", "dplr", "--quick", *sys.argv[1:]])
"""
    entry = gpu_check.run_job(gpu_check.Job("half", "bench", ["-c", script], True), time.monotonic() + 600)
    assert (entry["outcome"], [row["operator"] for row in entry["operators"]]) == ("failed", ["scan"])


def write_wheel(folder, name, version, needs=""):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        about = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", "")
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


@pytest.mark.slow
def test_only_what_the_machine_lacks_is_unpacked(tmp_path, monkeypatch):
    write_wheel(tmp_path, "lrnn_test_absent", "1.0", "Requires-Dist: torch\n")
    write_wheel(tmp_path, "torch", "99.0")
    monkeypatch.setattr(gpu_pack, "WANTED", ["lrnn_test_absent"])
    gpu_pack.unpack(tmp_path / "site", tmp_path)
    assert [path.name for path in (tmp_path / "site").glob("*.py")] == ["lrnn_test_absent.py"]
    with pytest.raises(SystemExit, match=r"(?s)lrnn.test.absent.*make.py gpu pack"):
        gpu_pack.unpack(tmp_path / "other", tmp_path / "nothing")


@pytest.mark.parametrize(
    ("computer", "says"),
    [
        (((3, 11), "linux-x86_64", ""), None),
        (((3, 14), "arm64", "15.1"), None),
        (((3, 12), "win-amd64", ""), None),
        (((3, 9), "linux-x86_64", ""), "This is Python 3.9"),
        (((3, 15), "win-amd64", ""), "This is Python 3.15"),
        (((3, 12), "x86_64", "14.5"), "Intel Macs"),
        (((3, 12), "arm64", "13.6.1"), "macOS 14 or newer"),
        (((3, 12), "win-arm64", ""), "Python for x86-64"),
        (((3, 12), "win32", ""), "64-bit Python"),
    ],
)
def test_a_computer_that_torch_has_no_build_for_is_told_so(computer, says):
    assert says in make.unsupported(*computer) if says else not make.unsupported(*computer)


def test_the_chapter_shows_a_cards_record_and_says_when_there_is_none(tmp_path, monkeypatch):
    from lrnn_lab.chapters.kernels import plots

    said = []
    monkeypatch.setattr(plots, "say", said.append)
    monkeypatch.setattr(plots, "RECORDS", tmp_path)
    plots.gpu_report()
    assert "unmeasured" in said.pop()

    row = {"operator": "scan", "dtype": "float32", "shape": [1, 2, 3, 4], "seconds": 0.002, "share": 0.5, "peer": None}
    rate = {"task": "parity", "model": "mamba", "seconds": 0.018, "steps": 100_000}
    stages = {
        "bench-scan": {"outcome": "passed", "operators": [row]},
        "paper-rate": {"outcome": "failed", "rates": [rate]},
    }
    (tmp_path / "gpu.json").touch()
    monkeypatch.setattr(plots, "read_record", lambda _: {"command": "", "hardware": {"name": "X1"}, "stages": stages})
    plots.gpu_report()
    outcomes, operators, rates = said
    assert "X1: `bench-scan` passed; `paper-rate` failed" in outcomes
    assert "| 2.0 | 50% |" in " ".join(operators.split())
    assert "| mamba on parity | 18.0 | 0.5 |" in " ".join(rates.split())
