"""Compile a kernel and run its tasks on torch's own threads.

A kernel is a function `(task, scratch, *arguments)` of integers and pointers, much like a Triton program: it is
called once for each task, and no two tasks write to the same place, so results do not depend on the thread count.

After each operation torch's OpenMP threads spin for a while, waiting for the next. A second pool, such as numba's,
would have to compete with them for the cores. So the tasks are handed to torch's OpenMP runtime itself, and to
ordinary threads only where that runtime cannot be reached (Windows).
"""

import ctypes
import functools
import platform
import threading
from collections.abc import Callable
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.extending import intrinsic
from torch import Tensor

from ..cores import no_spare_core, openmp
from .cache import KernelCache
from .simd import VectorPointer

Pointer = Any  # to numba, a simd.VectorPointer
Vec = Any  # to numba, a simd.Vector

# A job is an array of 64-bit words: these seven, then the kernel's arguments.
_KERNEL, _TASKS, _NEXT_RUN, _SCRATCH, _SCRATCH_BYTES, _NEXT_THREAD, _RUN_LENGTH, _ARGUMENTS = range(8)
_MAX_ARGUMENTS = 32
_Job = ctypes.c_int64 * (_ARGUMENTS + _MAX_ARGUMENTS)
_SERIAL_BELOW = 20_000  # multiply-adds; waking a thread costs about as much
_FLUSH_DENORMALS = 0x8040  # the FTZ and DAZ bits of x86's MXCSR register

inline = numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Constant(int):
    """An argument that is compiled into the kernel. Each value costs one compilation."""


@intrinsic
def _take(_: Any, job: Any, slot: Any) -> Any:
    """Atomically, job[slot]++."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(args[0], [args[1]]), ir.IntType(64)(1), "monotonic")

    return types.int64(job, types.int64), build


@intrinsic
def _call_kernel(_: Any, job: Any, task: Any, scratch: Any) -> Any:
    """Every C calling convention of a 64-bit machine lets a function ignore surplus word-sized arguments."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word = ir.IntType(64)
        words = [builder.load(builder.gep(args[0], [word(i)])) for i in range(_ARGUMENTS + _MAX_ARGUMENTS)]
        kind = ir.FunctionType(ir.VoidType(), [word] * (2 + _MAX_ARGUMENTS))
        builder.call(builder.inttoptr(words[_KERNEL], kind.as_pointer()), [*args[1:], *words[_ARGUMENTS:]])

    return types.void(job, types.int64, types.int64), build


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Run one task of another kernel, given its `address` and a tuple of all that it takes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = cgutils.unpack_tuple(builder, args[1])
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.void(types.int64, arguments), build


@intrinsic
def _swap_float_mode(_: Any, keep: Any, add: Any) -> Any:
    """Set MXCSR to (MXCSR & keep) | add and return its old value. Other processors have no slow denormals."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return args[1]
        slot = cgutils.alloca_once(builder, ir.IntType(32))
        address = builder.bitcast(slot, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse.stmxcsr"), [address])
        old = builder.load(slot)
        builder.store(builder.or_(builder.and_(old, args[0]), args[1]), slot)
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse.ldmxcsr"), [address])
        return old

    return types.int32(types.int32, types.int32), build


def _work(job: Pointer) -> None:
    """One thread's share. A decaying state passes through the denormals, which many processors handle slowly."""
    mode = _swap_float_mode(-1, _FLUSH_DENORMALS)
    run = job[_RUN_LENGTH]  # neighbouring tasks share cache lines, so a thread takes several at once
    start = _take(job, _NEXT_RUN) * run
    slot = _take(job, _NEXT_THREAD) if start < job[_TASKS] else 0  # only threads that find work have scratch
    scratch = job[_SCRATCH] + slot * job[_SCRATCH_BYTES]
    while start < job[_TASKS]:
        for task in range(start, min(start + run, job[_TASKS])):
            _call_kernel(job, task, scratch)
        start = _take(job, _NEXT_RUN) * run
    _swap_float_mode(0, mode)


@functools.cache
def _compiled(function: Callable[..., None], *arguments: Any) -> Any:
    options = {"error_model": "numpy", "fastmath": {"contract"}}
    kernel: Any = CFunc(function, (arguments, types.void), locals={}, options=options)
    kernel._cache = KernelCache(function)
    kernel.compile()
    return kernel


@functools.cache
def address(kernel: Callable[..., None], dtype: torch.dtype, lanes: int, *kinds: type | int) -> int:
    """Of the compiled kernel. An argument's kind is `Tensor`, `int` or a `Constant`, all quick to look up."""
    pointer = VectorPointer({torch.float32: types.float32, torch.float64: types.float64}[dtype], lanes)
    named: dict[type, Any] = {Tensor: pointer, int: types.int64}
    arguments = [types.IntegerLiteral(int(kind)) if isinstance(kind, int) else named[kind] for kind in kinds]
    return _compiled(kernel, types.int64, pointer, *arguments).address


@functools.cache
def _worker() -> Any:
    return _compiled(_work, types.CPointer(types.int64))


def launch(
    kernel: Callable[..., None],
    *arguments: Tensor | int | None,
    tasks: int,
    cost: int,
    scratch: int = 0,
    lanes: int = 16,
) -> None:
    """Run `kernel` for each task.

    Args:
        arguments: Contiguous CPU tensors of one dtype, and integers, a tensor first. None is a null pointer.
        cost: Roughly how many multiply-adds one task takes.
        scratch: How many elements of private memory a task needs, in the first tensor's dtype.
        lanes: The width of the kernel's vectors.
    """
    first = arguments[0]
    assert isinstance(first, Tensor)
    assert len(arguments) <= _MAX_ARGUMENTS
    serial = tasks * cost < _SERIAL_BELOW or no_spare_core.is_set()
    threads = 1 if serial else min(torch.get_num_threads(), tasks)
    memory = first.new_empty(threads, (scratch // 1024 + 2) * 1024)  # spare, so that prefetchers stay in their own

    words: list[int] = []
    kinds: list[type | int] = []
    for argument in arguments:
        if isinstance(argument, int):
            words.append(argument)
            kinds.append(argument if type(argument) is Constant else int)
        else:
            words.append(0 if argument is None else argument.data_ptr())
            kinds.append(Tensor)
    job = _Job(
        address(kernel, first.dtype, lanes, *kinds),
        tasks,
        0,
        memory.data_ptr(),
        memory.stride(0) * memory.element_size(),
        0,
        max(1, tasks // (4 * threads)),
        *words,
    )
    work = _worker()
    if threads == 1:
        work.ctypes(job)
    elif parallel := openmp():
        # The whole team, even for few tasks: OpenMP would end the spare threads, and torch start them again.
        parallel(work.address, job, torch.get_num_threads(), 0)
    else:
        _in_threads(threads, lambda _: work.ctypes(job), (memory, arguments))


def _in_threads(count: int, work: Callable[[object], None], tensors: object) -> None:
    """Each thread holds the tensors, so one that outlives an interrupted caller still writes to live memory."""
    helpers = [threading.Thread(target=work, args=[tensors]) for _ in range(count - 1)]
    for helper in helpers:
        helper.start()
    work(tensors)
    for helper in helpers:
        helper.join()
