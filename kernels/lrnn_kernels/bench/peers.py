"""Other libraries' operators behind our signatures. They take logarithms of decays, so decays must be positive."""

import dataclasses
import functools
import importlib
import importlib.util
import inspect
import logging
import runpy
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..ops import block_scan

Operator = Callable[..., tuple[Tensor, Any]]


@dataclasses.dataclass(frozen=True)
class Peer:
    name: str
    run: Operator
    heads_first: bool = False
    """It wants [B, H, T, ...] in memory; the benchmark lays inputs out so, and it pays for no copy."""


@functools.cache
def fla_reference(folder: str) -> dict[str, Any]:
    """The functions of one of fla-core's `naive.py` files, read by path so that Triton is not needed."""
    spec = importlib.util.find_spec("fla")
    if spec is None or not spec.submodule_search_locations:
        raise ImportError("fla-core is not installed")
    return runpy.run_path(str(Path(spec.submodule_search_locations[0], "ops", folder, "naive.py")))


def _heads_first(function: Callable[..., Any], *tensors: Tensor, **options: Any) -> tuple[Tensor, Any]:
    output, state = function(*(x.transpose(1, 2) for x in tensors), **options)
    return output.transpose(1, 2), state


def _gated(function: Callable[..., Any], **options: Any) -> Operator:
    def run(q: Tensor, k: Tensor, v: Tensor, beta: Tensor, decay: Tensor | None = None) -> tuple[Tensor, Any]:
        return function(q, k, v, g=torch.zeros_like(beta) if decay is None else decay.log(), beta=beta, **options)

    return run


def _chunks(T: int) -> list[int]:
    return [size for size in (8, 16, 32, 64, 128) if size <= max(T, 8)]


def _transformers(T: int, gated: bool) -> list[Peer]:
    module = importlib.import_module("transformers.models.qwen3_next.modeling_qwen3_next")
    logging.getLogger("transformers").setLevel(logging.ERROR)  # it would remark that this is its slow path
    function = inspect.unwrap(module.torch_chunk_gated_delta_rule)  # the wrapper would hand over to fla
    return [Peer(f"transformers, chunk {size}", _gated(function, chunk_size=size)) for size in _chunks(T)]


def _fla_delta(T: int, gated: bool) -> list[Peer]:
    function = fla_reference("gated_delta_rule")["naive_chunk_gated_delta_rule"]
    peers = [Peer(f"fla-core gated, chunk {size}", _gated(function, chunk_size=size)) for size in _chunks(T)]

    def ungated(size: int, q: Tensor, k: Tensor, v: Tensor, beta: Tensor) -> tuple[Tensor, Any]:
        return _heads_first(fla_reference("delta_rule")["delta_rule_chunkwise"], q, k, v, beta, chunk_size=size)

    sizes = [] if gated else [size for size in _chunks(T) if T % size == 0]
    return peers + [Peer(f"fla-core, chunk {size}", functools.partial(ungated, size), True) for size in sizes]


def _fla_gpu(T: int, gated: bool) -> list[Peer]:
    ops = importlib.import_module("fla.ops")
    peers = [Peer("FLA gated chunked", _gated(ops.chunk_gated_delta_rule))]
    plain = {"FLA chunked": ops.chunk_delta_rule, "FLA recurrent": ops.fused_recurrent_delta_rule}
    return peers + [Peer(name, function) for name, function in plain.items() if not gated]


def _fla_gpu_dplr(T: int, gated: bool) -> list[Peer]:
    function = importlib.import_module("fla.ops").chunk_dplr_delta_rule
    return [Peer("FLA chunked", lambda q, k, v, a, b, decay: function(q, k, v, a, b, decay.log()))]


def _fla_gpu_scan(T: int, gated: bool) -> list[Peer]:
    function = importlib.import_module("fla.ops").fused_recurrent_hgrn
    return [Peer("FLA recurrent", lambda a, b: function(b, a.log()))]


def _fla_dplr(T: int, gated: bool) -> list[Peer]:
    def run(name: str, q: Tensor, k: Tensor, v: Tensor, a: Tensor, b: Tensor, decay: Tensor, **options: int) -> Any:
        return _heads_first(functions[name], q, k, v, a, b, decay.log(), **options)

    functions = fla_reference("generalized_delta_rule/dplr")
    return [Peer("fla-core recurrent", functools.partial(run, "dplr_recurrence"), True)] + [
        Peer(f"fla-core, chunk {size}", functools.partial(run, "dplr_chunkwise", chunk_size=size), True)
        for size in (8, 32)
        if T % size == 0
    ]


def _mambapy_selective(T: int, gated: bool) -> list[Peer]:
    block = importlib.import_module("mambapy.mamba").MambaBlock

    def run(method: Any, x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, eigenvalues: str) -> Any:
        sizes = types.SimpleNamespace(config=types.SimpleNamespace(d_inner=A.shape[0], d_state=A.shape[1]))
        return method(sizes, x, delta, A, B, C, 0.0), None

    loop = [Peer("mambapy loop", functools.partial(run, block.selective_scan_seq))] * (T <= 64)  # quadratic backward
    return [Peer("mambapy pscan", functools.partial(run, block.selective_scan)), *loop]


def _mambapy_scan(T: int, gated: bool) -> list[Peer]:
    pscan = importlib.import_module("mambapy.pscan").pscan
    return [Peer("mambapy pscan", lambda a, b: (pscan(a[..., None], b[..., None])[..., 0], None))]


def _loop(T: int, gated: bool) -> list[Peer]:
    from ..scan.reference import run

    return [Peer("plain PyTorch loop", lambda a, b: run(a, b, torch.zeros_like(a[:, 0])))]


def _block_loop(times: Callable[[Tensor, Tensor], Tensor], A: Tensor, b: Tensor) -> Tensor:
    """Time is the first axis."""
    states = [torch.zeros_like(b[0])]
    for A_t, b_t in zip(A.unbind(), b.unbind(), strict=True):
        states.append(times(A_t, states[-1]) + b_t)
    return torch.stack(states[1:])


def _plain_blocks(T: int, gated: bool) -> list[Peer]:
    """No library that we know has this operator, so its peers are the ways to write it in PyTorch."""

    def sums(A: Tensor, b: Tensor) -> tuple[Tensor, Any]:
        states = _block_loop(lambda A_t, h: (A_t * h[..., None, :]).sum(-1), A.transpose(0, 1), b.transpose(0, 1))
        return states.transpose(0, 1), None

    def heads_last(A: Tensor, b: Tensor) -> tuple[Tensor, Any]:
        """Blocks are too small for torch's vector instructions, so these run along all the heads of the batch."""
        A = A.permute(1, 3, 4, 0, 2).contiguous()  # [T, n, n, B, H]
        b = b.permute(1, 3, 0, 2).contiguous()  # [T, n, B, H]
        return _block_loop(lambda A_t, h: (A_t * h).sum(1), A, b).permute(2, 0, 3, 1), None

    return [
        Peer("plain loop of products", functools.partial(block_scan, backend="reference")),
        Peer("plain loop of sums", sums),
        Peer("plain loop, heads last", heads_last),
        Peer("plain parallel scan", functools.partial(block_scan, backend="torch")),
    ]


def peers(operator: str, T: int, gated: bool, device: torch.device) -> list[Peer]:
    """Every installed peer, at each of its chunk sizes."""
    sources = {
        "scan": [_mambapy_scan, _loop],
        "delta_rule": [_transformers, _fla_delta],
        "selective_scan": [_mambapy_selective],
        "dplr": [_fla_dplr],
        "block_scan": [_plain_blocks],
    }
    if device.type == "cuda":  # beating plain PyTorch there would say little
        sources |= {"scan": [_fla_gpu_scan, _mambapy_scan], "delta_rule": [_fla_gpu], "dplr": [_fla_gpu_dplr]}
    found = []
    for source in sources[operator]:
        try:
            with warnings.catch_warnings(action="ignore"):
                found += source(T, gated)
        except (ImportError, AttributeError) as error:
            warnings.warn(f"a peer is left out ({error}); requirements-dev.txt lists them", stacklevel=2)
    return found
