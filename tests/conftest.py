import os
import signal

import pytest
import torch
from workers import worker_count

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # must be set before Triton is imported

# A shell's background jobs ignore Ctrl-C, and so would the programs that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return min(worker_count(), 8)  # with more, all would wait for the longest file


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
