"""Everything that needs a GPU, as one command: `python make.py gpu [NAME ...]`.

There are four stages, the most valuable first, and each is a few jobs. A job adds its outcome to the record that the
kernels chapter shows as soon as it ends, so a later failure loses nothing. A stage is stopped before ten minutes, and
the whole before 25, to fit a short loan of a machine. Triton and numba cache what they compile, so a job that ran out
of time gets further when it is run again. A record from another card is replaced, not mixed in.
"""

import argparse
import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import psutil

from lrnn_core.environment import hardware, pick_device, versions
from lrnn_core.storage import write_atomically
from lrnn_kernels.dispatch import OPERATORS

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "lrnn_lab" / "records" / "gpu.json"
STAGE_SECONDS = 570
ALL_SECONDS = 1470
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclasses.dataclass(frozen=True)
class Job:
    name: str
    stage: str
    arguments: list[str]  # to Python
    measures: bool = False  # it must have the card to itself, and writes figures to `--out`


def uses_the_device(notebook: Path) -> bool:
    return json.loads(notebook.read_bytes())["metadata"].get("lrnn_device", True)


def all_jobs(device: str) -> list[Job]:
    """In the order in which they run."""
    jobs = []
    for operator in OPERATORS:
        chosen = f"{operator} and {device}" + (" and not selective and not block" if operator == "scan" else "")
        workers = max(1, CORES // (2 if operator == "delta_rule" else 6))  # most of the time goes on compiling
        pytest = ["-m", "pytest", "-q", "-n", str(workers), "tests/kernels/test_operators.py"]
        jobs.append(Job(f"test-{operator}", "tests", [*pytest, "-k", chosen]))
    library = ["tests/kernels/test_on_a_device.py", "tests/kernels/test_triton.py", "-k", "not (every_card or 64_bits)"]
    jobs.append(Job("test-library", "tests", ["-m", "pytest", "-q", "-n", str(max(1, CORES // 6)), *library]))

    bench = ["-m", "lrnn_lab", "bench", "--device", device]
    if device == "cuda":
        jobs.append(Job("bench-compile", "bench", ["-m", "lrnn_kernels.bench.precompile"]))
    else:
        bench.append("--quick")  # a rehearsal's figures are of no use
    for part in ("delta_rule", "scan", "selective_scan", "dplr", "block_scan", "training"):
        jobs.append(Job(f"bench-{part}", "bench", [*bench, part], measures=True))
    for notebook in filter(uses_the_device, sorted((ROOT / "notebooks").glob("*.ipynb"))):
        jobs.append(Job(notebook.stem, "chapters", ["book/_ext/chapters.py", notebook.stem, "-p", "device", device]))
    jobs.append(Job("paper-rate", "paper", ["kernels/gpu_paper_rate.py", "--device", device], measures=True))
    return jobs


def _finish_or_stop(process: subprocess.Popen[bytes], deadline: float) -> str:
    """A job that is stopped takes its notebook's kernel or its test workers with it, so that they free the card."""
    try:
        return "failed" if process.wait(deadline - time.monotonic()) else "passed"
    except subprocess.TimeoutExpired:
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()
        psutil.wait_procs(children, timeout=5)
        return "out of time"


def run_job(job: Job, deadline: float) -> dict[str, Any] | None:
    """The job's entry in the record, or None if there was no time left to start it."""
    started = time.monotonic()
    if started >= deadline:
        return None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        figures = Path(folder, "figures.json")
        log = Path(folder, "log")
        command = [sys.executable, *job.arguments, *(["--out", str(figures)] if job.measures else [])]
        # A chapter passes only if its claims hold. Jobs that run side by side take a thread each.
        changes = {"LRNN_STRICT": "1", "PYTHONUNBUFFERED": "1"} | ({} if job.measures else {"OMP_NUM_THREADS": "1"})
        with log.open("wb") as file:
            process = subprocess.Popen(command, cwd=ROOT, env=os.environ | changes, stdout=file, stderr=file)
        entry = {"outcome": _finish_or_stop(process, deadline), "seconds": round(time.monotonic() - started)}
        printed = log.read_text(encoding="utf-8", errors="replace")
        print(f"\n== {job.name}: {entry['outcome']} after {entry['seconds']} s\n{printed}", flush=True)
        written = next(Path(folder).glob(f"{figures.name}*"), None)  # a benchmark that was stopped leaves its rows too
        return entry | (json.loads(written.read_bytes()) if written else {})


def run_stages(jobs: list[Job], record: dict[str, Any], out: Path) -> bool:
    """Whether every job passed."""
    end = time.monotonic() + ALL_SECONDS
    passed = 0
    for stage in dict.fromkeys(job.stage for job in jobs):
        print(f"\nStage {stage}, on {record['hardware']['name']}", flush=True)
        mine = [job for job in jobs if job.stage == stage]
        deadline = min(end, time.monotonic() + STAGE_SECONDS)
        with ThreadPoolExecutor(1 if any(job.measures for job in mine) else CORES) as pool:
            running = {pool.submit(run_job, job, deadline): job for job in mine}
            for finished in as_completed(running):
                if entry := finished.result():
                    record["stages"][running[finished].name] = entry
                    write_atomically(out, (json.dumps(record, indent=1) + "\n").encode())
                    passed += entry["outcome"] == "passed"
    return passed == len(jobs)


def main() -> int:
    names = list(dict.fromkeys(name for job in all_jobs("cuda") for name in (job.stage, job.name)))
    parser = argparse.ArgumentParser(
        prog="make.py gpu",
        description="Run the tests, the benchmark and the chapters on a GPU, with this Python and no network.",
        epilog="`make.py gpu pack` first downloads whatever such a machine may lack.",
    )
    parser.add_argument("name", nargs="*", help=f"stages or single jobs (default: all): {', '.join(names)}")
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="cpu rehearses, and needs --out")
    parser.add_argument("--out", type=Path, default=RECORD)
    args = parser.parse_args()
    if unknown := [name for name in args.name if name not in names]:
        parser.error(f"there is no stage or job {unknown[0]!r}; choose from {', '.join(names)}")
    if args.device == "cpu" and args.out.resolve() == RECORD:
        parser.error("a rehearsal on the CPU must not become the book's GPU record; give --out")
    try:
        machine = hardware(pick_device(args.device))
    except ValueError:
        parser.error("torch finds no CUDA GPU; `lrnn doctor` says why")

    record: dict[str, Any] = {
        "command": "python make.py gpu",
        "hardware": machine,
        "versions": versions("fla-core"),
        "stages": {},
    }
    if args.out.exists() and (earlier := json.loads(args.out.read_bytes()))["hardware"]["name"] == machine["name"]:
        record["stages"] = earlier["stages"]
    jobs = all_jobs(args.device)
    passed = run_stages(
        [job for job in jobs if not args.name or {job.stage, job.name} & {*args.name}], record, args.out
    )
    print(*(f"{job.name}: {record['stages'].get(job.name, {}).get('outcome', 'not run')}" for job in jobs), sep="\n")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
