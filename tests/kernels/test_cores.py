"""Giving way to other programs. The load is made up, so that no test depends on the machine's own."""

import os
import sys
import threading
import time

import pytest
import torch

import lrnn_core
from lrnn_kernels import cores
from support import TINY, python, succeeds

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not cores.openmp(), reason="only with GNU OpenMP on Linux")


class Load:
    """The other programs keep this share of our cores busy."""

    share = 0.0

    def __init__(self):
        self.seconds, self.then = 0.0, time.monotonic()

    def __call__(self, our_cores):
        now = time.monotonic()
        self.seconds += self.share * len(our_cores) * (now - self.then)
        self.then = now
        return self.seconds


@pytest.fixture
def load(monkeypatch):
    monkeypatch.setattr(cores, "seconds_of_others", made_up := Load())
    monkeypatch.setattr(cores, "_INTERVAL", 0.01)
    monkeypatch.setattr(cores, "_users", 0)  # a chapter's `begin` in an earlier test has shared them for good
    monkeypatch.setattr(cores, "_watcher", None)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield made_up
    torch.set_num_threads(before)


def affinities(watcher):
    return {helper: os.sched_getaffinity(helper) for helper in watcher.homes}


def test_the_time_of_others_is_that_of_our_cores_less_our_own(monkeypatch, tmp_path):
    ticks = os.sysconf("SC_CLK_TCK")
    stat = tmp_path / "stat"
    stat.write_text(
        f"cpu 9 9 9 9\ncpu0 {ticks} {ticks} {ticks} 777\ncpu1 {50 * ticks} 0 0 0\ncpu10 {4 * ticks} 0 0 5\n"
    )
    monkeypatch.setattr(cores, "_LOAD", stat)
    monkeypatch.setattr(time, "process_time", lambda: 2.0)
    assert cores.seconds_of_others({0, 10}) == 3 + 4 - 2


def test_a_busy_machine_gathers_the_threads_and_leaving_undoes_it_all(load):
    with cores.shared():
        watcher = cores._watcher
        before = affinities(watcher)
        assert len(before) == 1
        load.share = 1.0
        assert cores.no_spare_core.wait(60)
        assert not watcher.spinning.is_set()
    assert not watcher.is_alive()
    assert watcher.spinning.is_set()
    assert not cores.no_spare_core.is_set()
    assert affinities(watcher) == before
    assert torch.get_num_threads() == 2


def test_the_watch_ends_with_the_outermost_block_even_after_an_error(load):
    with cores.shared():
        watcher = cores._watcher
        with pytest.raises(ZeroDivisionError), cores.shared():
            raise ZeroDivisionError
        assert watcher.is_alive()
    assert not watcher.is_alive()


def test_one_thread_needs_no_watch(load):
    torch.set_num_threads(1)
    before = threading.active_count()
    with cores.shared():
        assert threading.active_count() <= before


def test_a_seed_fixes_the_run_whatever_the_load(load):
    options = TINY | {"batch_size": 64, "convolution": 4}
    idle = lrnn_core.train("S5-swaps", "deltanet", **options)
    load.share = 1.0
    waited = []
    busy = lrnn_core.train(
        "S5-swaps", "deltanet", on_step=lambda *_: waited.append(cores.no_spare_core.wait(60)), **options
    )
    assert waited == [True] * 3
    assert all(map(torch.equal, idle.model.parameters(), busy.model.parameters()))


IMPORT = """
import os, threading, torch
def state():
    denormal = (torch.tensor(1e-40) * 1).item()
    return dict(os.environ), torch.get_num_threads(), threading.active_count(), os.sched_getaffinity(0), denormal
before = state()
import lrnn_core, lrnn_kernels.cores
assert state() == before
"""


def test_importing_changes_nothing_global():
    succeeds(python("-c", IMPORT))
