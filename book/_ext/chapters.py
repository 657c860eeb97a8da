"""Run the notebooks through papermill. The book is built from these outputs and executes nothing itself.

    python book/_ext/chapters.py [NAME ...] [-p PARAMETER VALUE ...]

An output is reused until its notebook, or any file of the three packages, changes. On a CPU the chapters run side by
side, with a thread each; on a GPU they run one at a time.
"""

import argparse
import ast
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import nbformat
import papermill
from ipykernel.kernelspec import write_kernel_spec
from jupyter_client.manager import AsyncKernelManager
from traitlets.config import Config
from workers import worker_count

ROOT = Path(__file__).resolve().parents[2]
CELL_SECONDS = 900  # so that a kernel that hangs fails the build
PACKAGES = [ROOT / "lrnn_core", ROOT / "lrnn_lab", ROOT / "kernels" / "lrnn_kernels"]


def declared_parameters(notebook: Path) -> dict[str, Any]:
    cells = [c for c in nbformat.read(notebook, as_version=4).cells if "parameters" in c.metadata.get("tags", [])]
    if len(cells) != 1:
        raise ValueError(f"{notebook.name} must have exactly one cell tagged 'parameters', and it has {len(cells)}")
    statements: list[Any] = ast.parse(cells[0].source).body
    return {statement.targets[0].id: ast.literal_eval(statement.value) for statement in statements}


def checked_parameters(notebook: Path, given: dict[str, str]) -> dict[str, Any]:
    """papermill only warns about a name that the notebook does not declare, and then runs the default."""
    declared = declared_parameters(notebook)
    values = {}
    for name, text in given.items():
        if name not in declared:
            raise ValueError(f"{notebook.name} has no parameter {name!r}; choose from {', '.join(declared)}")
        try:
            values[name] = type(declared[name])(text)
        except ValueError:
            raise ValueError(f"the parameter {name} takes a value like {declared[name]!r}, not {text!r}") from None
    return values


def _fingerprint(notebook: Path) -> str:
    digest = hashlib.sha256(notebook.read_bytes() + os.environ.get("LRNN_STRICT", "").encode())
    for path in sorted(path for package in PACKAGES for path in package.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def output_of(notebook: Path) -> Path:
    return notebook.parents[1] / "_build" / "executed" / notebook.name


def up_to_date(notebook: Path, parameters: dict[str, Any] | None = None) -> bool:
    """With `parameters=None`, an output made with any parameters will do."""
    if not output_of(notebook).exists():
        return False
    stamp = json.loads(output_of(notebook).read_bytes())["metadata"].get("lrnn", {})
    return stamp.get("fingerprint") == _fingerprint(notebook) and parameters in (None, stamp.get("parameters"))


class _UninterruptedKernel(AsyncKernelManager):
    """Jupyter sends a kernel Ctrl-C before it shuts it down. On a busy machine the kernel can still be inside its last
    request, and then reports a KeyboardInterrupt although every cell has run."""

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        self.shutting_down = True
        await self.request_shutdown(restart)
        await self.finish_shutdown(restart=restart)  # kills a kernel that does not answer
        await self.cleanup_resources(restart)


def _connection() -> Config:
    """A kernel warns about plain TCP, and kernels that start together can choose the same port."""
    if os.name == "nt":  # no sockets in files
        return Config({"KernelManager": {"transport_encryption": "auto"}})
    return Config({"KernelManager": {"transport": "ipc", "ip": "../socket"}})  # relative, as its length is limited


def executed(notebook: Path, parameters: dict[str, Any] | None = None) -> Path:
    """The path of the notebook with its outputs. It is run, from an empty folder, unless that is up to date."""
    output = output_of(notebook)
    if up_to_date(notebook, parameters):
        return output
    parameters = parameters or {}
    fingerprint = _fingerprint(notebook)
    output.parent.mkdir(parents=True, exist_ok=True)
    print(f"Running {notebook.name} ...", end=" ", flush=True)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # This interpreter's own kernel, whatever the user has registered as "python3".
        write_kernel_spec(Path(folder, "kernels", "lrnn-book"))
        os.environ["JUPYTER_PATH"] = folder
        Path(folder, "empty").mkdir()
        result = papermill.execute_notebook(
            notebook,
            output,
            parameters,
            kernel_name="lrnn-book",
            kernel_manager_class=_UninterruptedKernel,
            config=_connection(),
            cwd=Path(folder, "empty"),
            progress_bar=False,
            request_save_on_cell_execute=False,
            execution_timeout=None if parameters.get("preset") == "paper" else CELL_SECONDS,
        )
    result.metadata["lrnn"] = {"fingerprint": fingerprint, "parameters": parameters}
    nbformat.write(result, output)
    print(f"{time.perf_counter() - started:.0f} s", flush=True)
    return output


def at_a_time(device: str) -> int:
    from lrnn_core.environment import pick_device  # not at the top, since a single chapter need not wait for torch

    return worker_count() if pick_device(device).type == "cpu" else 1


def run_side_by_side(names: list[str], given: dict[str, str]) -> list[str]:
    """Run each chapter in a process of its own, and return the names of those that failed."""
    workers = min(len(names), at_a_time(given.get("device", "auto")))
    threads = {"OMP_NUM_THREADS": "1"} if workers > 1 else {}
    options = [word for name, value in given.items() for word in ("-p", name, value)]

    def run(name: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, __file__, name, *options],
            env=os.environ | threads,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    print(f"Running {len(names)} chapters, {workers} at a time", flush=True)
    failed = []
    pool = ThreadPoolExecutor(workers)
    try:
        running = {pool.submit(run, name): name for name in names}
        for finished in as_completed(running):
            print(finished.result().stdout, end="", flush=True)
            if finished.result().returncode:
                failed.append(running[finished])
    finally:
        pool.shutdown(cancel_futures=True)  # after Ctrl-C, start no more
    return sorted(failed)


def with_outputs(notebook: Path) -> Path:
    """What the site shows. A preview runs one chapter only, and the kit builds from copies that have been run."""
    skipped = os.environ.get("LRNN_ALREADY_RUN") or os.environ.get("LRNN_PREVIEW", notebook.stem) != notebook.stem
    return notebook if skipped else executed(notebook)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the chapters through papermill.")
    parser.add_argument("names", nargs="*", help="such as 01_parity (default: all)")
    parser.add_argument("-p", nargs=2, action="append", default=[], metavar=("PARAMETER", "VALUE"))
    parser.add_argument("--missing", action="store_true", help="keep outputs that were made with other parameters")
    args = parser.parse_args()
    notebooks = {path.stem: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
    if unknown := set(args.names) - set(notebooks):
        parser.error(f"there is no chapter {unknown.pop()!r}; choose from {', '.join(notebooks)}")
    given = dict(args.p)
    try:
        plan = {name: checked_parameters(notebooks[name], given) for name in args.names or notebooks}
        stale = [name for name in plan if not up_to_date(notebooks[name], None if args.missing else plan[name])]
        if len(stale) == 1:
            executed(notebooks[stale[0]], plan[stale[0]])
        elif stale and (failed := run_side_by_side(stale, given)):
            sys.exit(f"\nThese chapters failed, with the errors above: {', '.join(failed)}")
    except (ValueError, papermill.PapermillExecutionError) as error:
        sys.exit(f"\n{error}")


if __name__ == "__main__":
    main()
