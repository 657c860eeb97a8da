"""Whether the installed numba can be trusted with the CPU kernels, which rest on its internals.

Every process runs one small kernel before it uses any. A release that we have not tested must first pass a check of all
kernels, in a process of its own: wrong machine code can crash, and no `except` catches that.
"""

import functools
import importlib
import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import torch

from ..fused import run_forward

OLDEST, NEWEST = (0, 61), (0, 68)  # the releases of numba that we have tested; pyproject.toml has the same range
_FIX = f'pip install "numba>=0.{OLDEST[1]},<0.{NEWEST[1] + 1}"'
_ON_TRIAL = "LRNN_NUMBA_ON_TRIAL"  # set in the checking process, so that it starts no other
_TRIAL_SECONDS = 900


@functools.cache
def problem() -> str | None:
    """Why the CPU kernels cannot run, or None. A numba that is there and does not work gets one warning."""
    try:
        # A new thread is free of the caller's inference mode, autocast and tracing.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(_check).result()
    except Exception as error:  # compilers raise many kinds
        if isinstance(error, ModuleNotFoundError) and error.name == "numba":
            return "numba is not installed; install it with `pip install numba`"
        cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
        reason = f"the CPU kernels do not work with this numba ({cause}); mend that with `{_FIX}`"
        warnings.warn(f"{reason}. Using the slower back end 'torch' until then.", RuntimeWarning, stacklevel=2)
        return reason
    return None


def _check() -> None:
    numba = importlib.import_module("numba")
    release = tuple(int(part) for part in numba.__version__.split(".")[:2])
    if not OLDEST <= release <= NEWEST and _ON_TRIAL not in os.environ:
        _run_apart("-m", "lrnn_kernels.native.trial")
    elif torch.compiler.is_compiling():  # torch.export replaces builtins in every thread, and numba would keep them
        _run_apart("-c", f"import {__name__} as health; health.check_one_kernel()")
    else:
        check_one_kernel()


def check_one_kernel() -> None:
    """h_t = -h_{t-1} + b_t, on a whole vector of channels and a part of one. Small whole numbers make it exact."""
    b = torch.arange(3 * 19, dtype=torch.float32, device="cpu").view(1, 3, 19)
    _, final = run_forward("scan.cpu", [-torch.ones_like(b), b, None], [])
    if not torch.equal(final, b[:, 0] - b[:, 1] + b[:, 2]):
        raise ArithmeticError("a scan gave wrong numbers")


def _run_apart(*arguments: str) -> None:
    trial = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {_ON_TRIAL: "1", "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_TRIAL_SECONDS,
    )
    if trial.returncode:
        said = trial.stderr.strip().splitlines() or [f"exit status {trial.returncode}"]
        raise ChildProcessError(f"their check failed: {said[-1]}")
