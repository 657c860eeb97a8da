"""What the Triton kernels share: the launcher, tile sizes, and index arithmetic.

Every grid is one-dimensional, because CUDA caps the other axes at 65,535, and every offset is 64 bits wide. Tiles
follow from the sizes by fixed rules and are not autotuned, so `gpu_compile` can list and compile every configuration
without a GPU.

Kernel parameters carry no annotations except `tl.constexpr`: Triton would read them as argument types.
"""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

kernel = triton.jit(do_not_specialize=["T", "H", "D", "segment", "groups"])


@dataclasses.dataclass
class Rehearsal:
    capability: int
    launches: list[tuple[Any, dict[str, Any], int, int]] = dataclasses.field(default_factory=list)


_rehearsals: list[Rehearsal] = []


@contextlib.contextmanager
def rehearse(capability: int) -> Iterator[Rehearsal]:
    """Inside the block, launches for a card such as 90 are only listed, as (kernel, arguments, warps, stages)."""
    _rehearsals.append(Rehearsal(capability))
    try:
        yield _rehearsals[-1]
    finally:
        _rehearsals.pop()


def capability(x: Tensor) -> int:
    if _rehearsals:
        return _rehearsals[-1].capability
    major, minor = torch.cuda.get_device_capability(x.device) if x.is_cuda else (8, 0)
    return 10 * major + minor


def launch(function: Any, programs: int, *arguments: Any, warps: int, stages: int = 1, **constants: Any) -> None:
    if _rehearsals:
        named = dict(zip(function.arg_names, arguments, strict=False)) | constants
        _rehearsals[-1].launches.append((function, named, warps, stages))
        return
    with torch.cuda.device(arguments[0].device) if arguments[0].is_cuda else contextlib.nullcontext():
        function[(programs,)](*arguments, **constants, num_warps=warps, num_stages=stages)


def loop_bound(count: int) -> Any:
    """An argument for `range` in a kernel. With numpy 2.4, the interpreter of Triton 3.6 can take only a constant."""
    return tl.constexpr(count) if triton.knobs.runtime.interpret else count


def padded(size: int) -> int:
    """Tiles are powers of two; starting at 16 keeps their number small."""
    return max(16, triton.next_power_of_2(size))


def strip(whole: int, cut: int, x: Tensor, copies: int = 1) -> tuple[int, int, int]:
    """A tile of a `whole` x `cut` state that is cut along its second axis: (whole side, cut side, warps).

    A thread gets at most 32 registers' worth of state, over the `copies` that the kernel holds at once.
    """
    per_warp = 4096 // x.element_size() // copies
    side = min(padded(cut), max(8, per_warp // padded(whole)))
    return padded(whole), side, max(1, padded(whole) * side // per_warp)


def replay_scratch(x: Tensor, programs: int, T: int, tile: int) -> tuple[Tensor, int]:
    """Room for each program to keep the start of every segment and all of one segment, and the segment's length."""
    segment = math.isqrt(T - 1) + 1
    return x.new_empty(programs, 2 * segment, tile), segment


@triton.jit
def locate(T, H, size: tl.constexpr, BLOCK: tl.constexpr):
    """This program's head among all B * H, its first row in a [B, T, H, ...] tensor, and its strip's indices."""
    program = tl.program_id(0).to(tl.int64)
    head = program // tl.cdiv(size, BLOCK)
    strip = (program % tl.cdiv(size, BLOCK)).to(tl.int32)
    return head, head // H * T * H + head % H, strip * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def get(x, row, i, size):
    return tl.load(x + row * size + i, mask=i < size, other=0.0)


@triton.jit
def put(x, row, i, size, value):
    tl.store(x + row * size + i, value, mask=i < size)


@triton.jit
def get_state(x, index, i, j, K, V):
    return tl.load(
        x + index * K * V + (i[:, None] * V + j[None, :]), mask=(i[:, None] < K) & (j[None, :] < V), other=0.0
    )


@triton.jit
def put_state(x, index, i, j, K, V, value):
    tl.store(x + index * K * V + (i[:, None] * V + j[None, :]), value, mask=(i[:, None] < K) & (j[None, :] < V))


@triton.jit
def slot(scratch, segment, index, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """The addresses of one of this program's tiles in `replay_scratch`. Segment starts come first, then the history."""
    start = (tl.program_id(0).to(tl.int64) * 2 * segment + index) * ROWS * COLUMNS
    return scratch + start + (tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :])
