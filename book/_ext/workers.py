"""How many chapters, or processes of tests, this machine can run side by side."""

import os

import psutil

BYTES_EACH = 2 * 2**30


def worker_count() -> int:
    """One for each core, as far as the free memory goes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, psutil.virtual_memory().available // BYTES_EACH))
