"""Check a fused kernel against the reference on the device at hand.

The Triton interpreter cannot show what a real compiler and card will do: rounding to TF32, for one, which turns a
reflection into a slow drift. So `backend="auto"` trusts a Triton kernel only after it has passed here.
"""

import functools
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

from .samples import differentiate, mirror, relative_error, sample

TOLERANCE = 2e-4  # float32 reaches about 2e-5 on these cases, and TF32 no better than 1e-3
HALF_TOLERANCE = {torch.bfloat16: 5e-2, torch.float16: 1e-2}  # the results themselves are rounded to 8 and 11 bits

FUNCTIONS: dict[str, Callable[..., tuple[Tensor, Tensor]]] = {}
"""The operators by name. `ops` enters them here, since it imports this module and so cannot be imported by it."""


def discrepancy(
    operator: str,
    backend: str,
    device: torch.device,
    head: int = 16,
    steps: int = 256,
    dtype: torch.dtype = torch.float32,
) -> float:
    """The worst relative error, over outputs, states and gradients, against the float64 loop on the same inputs."""
    cases: list[dict[str, Any]] = [sample(operator, 2, 37, 2, head, head)]
    if operator == "scan":
        cases.append(sample(operator, 2, 37, 2, head, head, complex_valued=True))
    if operator == "delta_rule":
        cases.append(mirror(steps, head))
    if operator == "dplr":
        cases.append(cases[0] | {"a": None, "b": None})
    if operator == "block_scan":
        cases.append(cases[0] | {"b": None})
    if dtype in HALF_TOLERANCE:  # a rounded key is no mirror; instead, enough steps for several of the longest chunks
        case = sample(operator, 1, 150, 2, head, head)
        cases = [{name: x.to(dtype) if isinstance(x, Tensor) else x for name, x in case.items()}]
        cases.append(cases[0] | {"decay": None})
    errors = []
    for case in cases:
        exact = differentiate(FUNCTIONS[operator], case, backend="reference", double=True)
        moved = {name: x.to(device) if isinstance(x, Tensor) else x for name, x in case.items()}
        errors.append(relative_error(differentiate(FUNCTIONS[operator], moved, backend=backend), exact))
    return max(errors)


@functools.cache
def trusted(operator: str, backend: str, device: torch.device, head: int, dtype: torch.dtype = torch.float32) -> bool:
    try:
        # A new thread is free of the caller's inference mode, autocast and tracing.
        with ThreadPoolExecutor(1) as thread:
            error = thread.submit(discrepancy, operator, backend, device, head, dtype=dtype).result()
        if error <= HALF_TOLERANCE.get(dtype, TOLERANCE):
            return True
        problem = f"it differs from the reference by {error:.1e}"
    except Exception as failure:  # compilers and drivers raise many kinds
        problem = f"{type(failure).__name__}: {failure}"
    warnings.warn(
        f"{operator}: the {backend} kernel failed its check on {device} ({problem}). Using a slower back end instead.",
        RuntimeWarning,
        stacklevel=2,
    )
    return False
