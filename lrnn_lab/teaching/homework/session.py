"""One student's Python, in a Jupyter kernel of its own. It outlasts endless loops and crashes, but is no sandbox."""

import dataclasses
import json
import logging
import os
import subprocess
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from .marks import PARTS_FILE, Part

# A loop that prints for ever must not fill the marker's memory, and `exit()` must not end the cell after its own.
_OPENING = """
__import__("sys").stdout = __import__("sys").stderr = open(__import__("os").devnull, "w", encoding="utf-8")
get_ipython().ask_exit = lambda: None
"""
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "PIP_NO_INDEX": "1",  # a student's `%pip install` must not change the packages for those who come after
}
_SILENT = logging.Logger(__name__, level=logging.CRITICAL)
_LONGEST_ERROR = 200


@dataclasses.dataclass(frozen=True)
class Outcome:
    error: str = ""
    stopped: bool = False  # whether it took the kernel down with it
    value: str = ""  # of the last expression
    parts: tuple[Part, ...] = ()


class Session:
    """Call `close` at the end."""

    def __init__(self, folder: Path, seconds: int) -> None:
        self._seconds = seconds
        self._work = folder / "work"
        self._work.mkdir()
        self._parts = folder / "parts.jsonl"
        self._client: NotebookClient | None = None
        self._done: list[str] = []

    def run(self, code: str, *, keep: bool = True) -> Outcome:
        """After a cell that hangs or crashes, a new kernel first repeats the cells that were run with `keep`."""
        while self._client is None:
            self._start()
        self._parts.write_text("", encoding="utf-8")
        outcome = self._execute(code)
        if keep and not outcome.stopped:
            self._done.append(code)
        lines = self._parts.read_text(encoding="utf-8").splitlines()
        return dataclasses.replace(outcome, parts=tuple(Part(**json.loads(line)) for line in lines))

    def close(self) -> None:
        client, self._client = self._client, None
        if client is None:
            return
        if client.kc is not None:
            client.kc.stop_channels()
        if client.km is not None and client.km.has_kernel:
            run_sync(client.km.shutdown_kernel)(now=True)

    def _start(self) -> None:
        this_python = KernelSpecManager(kernel_dirs=[])  # whatever else is registered as "python3"
        manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=this_python, log=_SILENT)
        if os.name != "nt":
            manager.transport, manager.ip = "ipc", str(self._parts.with_name("socket"))
        self._client = NotebookClient(nbformat.v4.new_notebook(), manager, allow_errors=True, log=_SILENT)
        environment = os.environ | _ENVIRONMENT | {PARTS_FILE: str(self._parts)}
        self._client.start_new_kernel(
            cwd=str(self._work), env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self._client.start_new_kernel_client()
        if error := self._execute(_OPENING).error:
            raise RuntimeError(f"a new Python kernel {error}; try a larger limit of seconds")
        for index, code in enumerate(self._done):
            if self._execute(code).stopped:
                del self._done[index]
                return

    def _execute(self, code: str) -> Outcome:
        assert self._client is not None
        cell = nbformat.v4.new_code_cell(code)
        self._client.nb.cells = [cell]
        self._client.timeout = self._seconds
        try:
            self._client.execute_cell(cell, 0)
        except CellTimeoutError:
            self.close()
            return Outcome(f"was stopped after {self._seconds} seconds", stopped=True)
        except DeadKernelError:
            self.close()
            return Outcome("crashed Python", stopped=True)
        return _outcome(cell.outputs)


def _outcome(outputs: list[Any]) -> Outcome:
    """A warning is no failure."""
    for output in outputs:
        if output.output_type == "error":
            message = output.evalue.partition("\n")[0][:_LONGEST_ERROR]
            return Outcome(f"raised {output.ename}: {message}".removesuffix(": "))
        if output.output_type == "execute_result":
            return Outcome(value=output.data.get("text/plain", ""))
    return Outcome()
