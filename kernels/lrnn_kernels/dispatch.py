"""Choose a back end and run it."""

import contextlib
import functools
import importlib
import os
from operator import index
from typing import Any

import torch
from torch import Tensor

from . import probe, tracing
from .block_scan import parallel as block_scan_parallel
from .block_scan import reference as block_scan_reference
from .checks import widened
from .delta_rule import parallel as delta_rule_parallel
from .delta_rule import reference as delta_rule_reference
from .dplr import parallel as dplr_parallel
from .dplr import reference as dplr_reference
from .fused import apply_fused, takes_absent_states
from .native import health
from .scan import parallel as scan_parallel
from .scan import reference as scan_reference
from .selective_scan import parallel as selective_scan_parallel
from .selective_scan import reference as selective_scan_reference

BACKENDS = ("auto", "reference", "torch", "cpu", "triton", "triton-recurrent", "triton-chunked")
"""`triton` chooses between its two forms; only `delta_rule` has a chunked one."""

_PLAIN: dict[str, dict[str, Any]] = {
    "scan": {"reference": scan_reference.run, "torch": scan_parallel.run},
    "delta_rule": {"reference": delta_rule_reference.run, "torch": delta_rule_parallel.run},
    "selective_scan": {"reference": selective_scan_reference.run, "torch": selective_scan_parallel.run},
    "dplr": {"reference": dplr_reference.run, "torch": dplr_parallel.run},
    "block_scan": {"reference": block_scan_reference.run, "torch": block_scan_parallel.run},
}
OPERATORS = tuple(_PLAIN)
FUSED = {"cpu": "cpu", "triton-recurrent": "gpu", "triton-chunked": "gpu_chunked"}  # back end -> module
PLAIN = ("reference", "torch")  # nothing but PyTorch's own operations
RECURRENT_LIMIT, CHUNKED_LIMIT = 256, 128  # the largest heads whose tiles fit on every supported card
BLOCK_LIMIT = 128  # likewise; a program of block_scan holds a whole block
# With small heads or few steps there is too little in a chunk to feed the tensor cores.
_CHUNKED_ABOVE_HEAD = 32
_CHUNKED_FROM_STEPS = 64


class BackendUnavailable(RuntimeError):
    """A back end that was asked for by name cannot run on these inputs or this machine."""


@functools.cache
def _import_error(package: str) -> str | None:
    try:
        importlib.import_module(package)
    except Exception as error:  # a broken install can raise anything
        return f"{package} cannot be imported ({error})"
    return None


def obstacle(operator: str, backend: str, device: torch.device, dtype: torch.dtype, head: int) -> str | None:
    """Why a back end cannot run, and what would fix it; None if it can. `head` is the largest of K, V and N."""
    transform = tracing.transform()
    if backend == "torch" and transform == tracing.ONNX and operator in ("delta_rule", "dplr"):
        return "it solves triangular systems, for which ONNX has no operator"
    if backend not in FUSED:
        return None
    if transform:
        return f"{transform} cannot see inside a fused kernel"
    if backend == "cpu":
        if device.type != "cpu":
            return f"it needs CPU tensors, and these are on {device}"
        return health.problem()
    if error := _import_error("triton"):
        return f"{error}; it exists for Linux only, as `pip install triton`"
    if device.type != "cuda" and not (device.type == "cpu" and os.environ.get("TRITON_INTERPRET") == "1"):
        return f"it needs CUDA tensors, or CPU ones with TRITON_INTERPRET=1 set before Python starts, not {device}"
    limit = BLOCK_LIMIT if operator == "block_scan" else RECURRENT_LIMIT
    if backend == "triton-chunked":
        if operator != "delta_rule":
            return "only delta_rule has a chunked Triton kernel"
        if dtype != torch.float32:
            return "the chunked kernel computes in float32; use 'triton-recurrent' for float64"
        limit = CHUNKED_LIMIT
    return f"its limit on head and state sizes is {limit}, and these inputs have {head}" if head > limit else None


@tracing.constant
def _choose(
    operator: str, backend: str, device: torch.device, dtype: torch.dtype, head: int, chunks: bool, keys: torch.dtype
) -> str:
    """`dtype` is that of the arithmetic, and `keys` that in which the queries and keys come.

    `chunks` says whether the sizes suit Triton's chunked kernel.
    """
    if backend not in BACKENDS:
        raise ValueError(f"{operator}: unknown backend {backend!r}; choose from {', '.join(BACKENDS)}")
    if dtype.is_complex and tracing.transform() == tracing.ONNX:
        raise BackendUnavailable(f"{operator}: ONNX has no complex arithmetic; use torch.export.export")
    triton = ["triton-chunked", "triton-recurrent"] if chunks else ["triton-recurrent"]
    if backend == "auto":
        fused = {"cpu": ["cpu"], "cuda": triton}.get(device.type, [])
        candidates = [*fused, "torch", "reference"]
    elif backend == "triton":
        candidates = triton
    else:
        candidates = [backend]

    for name in candidates:
        if reason := obstacle(operator, name, device, dtype, head):
            continue
        if backend == "auto" and name in triton:
            given = keys if name == "triton-chunked" else torch.float32  # half precision compiles to other code there
            if not probe.trusted(operator, name, device, head, given):
                continue
        return name
    raise BackendUnavailable(
        f"{operator}: backend {backend!r} cannot run: {reason}. backend='auto' picks one that can."
    )


def run(
    operator: str,
    backend: str,
    inputs: list[Tensor | None],
    options: list[float],
    state_shape: tuple[int, ...],
    output_shape: tuple[int, ...],
    output_dtype: torch.dtype,
) -> tuple[Tensor, Tensor]:
    """Run an operator on checked inputs, of which the last is the initial state or None."""
    first = inputs[0]
    assert first is not None
    dtype = widened(output_dtype)
    # Under torch.compile sizes may be symbols. Indexing and branching turn them into the constants that _choose needs.
    head = max([index(size) for size in state_shape[2:]] or [1])
    # Comparing a symbolic length confines it. So only Triton's choice does, and a length left free counts as long.
    T = output_shape[1]
    may_chunk = (first.is_cuda or backend == "triton") and head > _CHUNKED_ABOVE_HEAD
    chunks = False
    if may_chunk and (tracing.is_free(T) or T >= _CHUNKED_FROM_STEPS):
        chunks = True
    chosen = _choose(operator, backend, first.device, dtype, head, chunks, first.dtype)
    empty = 0 in state_shape or 0 in output_shape
    tensors: list[Any] = list(inputs)
    for i, x in enumerate(inputs):
        as_it_is = chosen == "triton-chunked" and i < len(inputs) - 1  # that kernel reads half precision itself
        tensors[i] = x if x is None or as_it_is else x.to(dtype)
    if tensors[-1] is None and (empty or not takes_absent_states(FUSED.get(chosen, ""))):
        tensors[-1] = first.new_zeros(state_shape, dtype=dtype)

    if empty:
        nothing = sum(x.flatten()[:0].sum() for x in tensors if x is not None)  # keeps the results in the graph
        output, state = tensors[-1].new_zeros(output_shape) + nothing, tensors[-1] + nothing
    elif chosen in FUSED:
        tensors = [None if x is None else x.contiguous() for x in tensors]
        output, state = apply_fused(f"{operator}.{FUSED[chosen]}", tensors, options)
    else:
        tensors[0] = tracing.before_loop(tensors[0], "fix the length, or use torch.export with backend='auto'")
        with contextlib.nullcontext() if first.is_meta else torch.autocast(first.device.type, enabled=False):
            output, state = _PLAIN[operator][chosen](*tensors, *options)
    return output.to(output_dtype), state
