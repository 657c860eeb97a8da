"""torch's threads, on cores that other programs want too.

After each operation, OpenMP's threads spin for milliseconds, waiting for the next. On an idle machine that saves the
time to wake them. On a busy one, a spinning thread uses up its turn while the thread that it waits for has no core.
Fewer threads would cure that, but torch's sums would then round differently, and a run would depend on the load.

So the threads stay, and stop spinning while the machine is busy. GNU OpenMP reads its waiting policy only when it is
loaded. It also stops spinning whenever it has more threads than cores, and a few sleeping threads bring that about.
With no core to spare, the team also gathers on the caller's core, where handing over is quick. Linux only.
"""

import contextlib
import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

_INTERVAL = 0.1  # seconds between looks at the load
_LOAD = Path("/proc/stat")

_lock = threading.RLock()
_users = 0
_watcher: "_Watcher | None" = None
no_spare_core = threading.Event()
"""Set while a second thread would only wait. Our kernels then use one, which changes none of their results."""


@functools.cache
def openmp() -> Any:
    """The entry point of the OpenMP runtime that torch is linked to, or None."""
    try:
        parallel = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (OSError, AttributeError):
        return None
    parallel.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
    parallel.restype = None
    return parallel


def share() -> None:
    """From now on, give way to other programs when cores are short. No result changes."""
    global _users, _watcher
    with _lock:
        _users += 1
        if not _watcher and sys.platform == "linux" and torch.get_num_threads() > 1 and openmp() and _LOAD.exists():
            _watcher = _Watcher()
            _watcher.start()


@contextlib.contextmanager
def shared() -> Iterator[None]:
    """`share`, inside the block."""
    global _users, _watcher
    try:
        share()
        yield
    finally:
        with _lock:
            _users -= 1
            if _watcher and not _users:
                watcher, _watcher = _watcher, None
                watcher.stop()


def seconds_of_others(cores: set[int]) -> float:
    """The time that these cores have spent on other processes, counted from some fixed moment."""
    names = {f"cpu{core}" for core in cores}
    ticks = 0
    for name, *counts in map(str.split, _LOAD.read_text(encoding="ascii").splitlines()):
        if name in names:
            ticks += sum(map(int, counts[:3]))  # user, nice and system
    return ticks / os.sysconf("SC_CLK_TCK") - time.process_time()


def _team(size: int) -> set[int]:
    """The system's numbers for the threads that OpenMP keeps for the calling thread, until that one ends."""
    members: set[int] = set()
    report = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: members.add(threading.get_native_id()))
    openmp()(ctypes.cast(report, ctypes.c_void_p), None, size, 0)
    return members - {threading.get_native_id()}


class _Watcher(threading.Thread):
    """Follows the load, for the thread that makes it."""

    def __init__(self) -> None:
        super().__init__(name="lrnn-cores", daemon=True)
        self.caller = threading.get_native_id()
        self.threads = torch.get_num_threads()
        self.homes = {helper: os.sched_getaffinity(helper) for helper in _team(self.threads)}
        self.cores = os.sched_getaffinity(0).union(*self.homes.values())
        self.stopping = threading.Event()
        self.spinning = threading.Event()
        self.spinning.set()

    def stop(self) -> None:
        self.stopping.set()
        if self.is_alive() and self is not threading.current_thread() and not sys.is_finalizing():
            self.join()

    def run(self) -> None:
        then, before = time.monotonic(), seconds_of_others(self.cores)
        try:
            while not self.stopping.wait(_INTERVAL):
                now, after = time.monotonic(), seconds_of_others(self.cores)
                free = len(self.cores) - (after - before) / (now - then)
                then, before = now, after
                self._spin(free > self.threads - 0.5)
                self._gather(free < 1.5)
        finally:
            self._spin(True)
            self._gather(False)

    def _spin(self, on: bool) -> None:
        if on:
            self.spinning.set()
        elif self.spinning.is_set():
            self.spinning = threading.Event()
            threading.Thread(target=self._hold_sleepers, args=[self.spinning], daemon=True).start()

    def _hold_sleepers(self, release: threading.Event) -> None:
        _team(max(0, len(self.cores) - self.threads) + 2)
        release.wait()

    def _gather(self, on: bool) -> None:
        """The caller stays free to move, and its helpers follow it."""
        if on:
            no_spare_core.set()
        elif no_spare_core.is_set():
            no_spare_core.clear()
        else:
            return
        for helper, home in self.homes.items():
            with contextlib.suppress(OSError):  # the helper, or the caller, has ended
                _current_core(helper)  # so that a number that has gone to another process is left alone
                os.sched_setaffinity(helper, {_current_core(self.caller)} if on else home)


def _current_core(thread: int) -> int:
    """Of a thread of this process."""
    after_the_name = Path(f"/proc/self/task/{thread}/stat").read_bytes().rpartition(b")")[2]
    return int(after_the_name.split()[36])
