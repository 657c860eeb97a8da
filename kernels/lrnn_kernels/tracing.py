"""What PyTorch is doing with the code that calls us: running it, transforming it, or recording it as a graph.

The kernels read raw memory, which no transform or tracer can follow, and the plain back ends are Python loops, which a
tracer unrolls. Either could give a wrong result in silence, so whatever depends on one asks here first.
"""

import sys
from typing import Any, NoReturn, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

FUNC = "torch.func"
FORWARD_MODE = "forward-mode differentiation"
JIT_TRACE = "torch.jit.trace"
ONNX = "ONNX export"
_ORDINARY = {Tensor, torch.nn.Parameter, type(None)}
Marked = TypeVar("Marked")


def constant(function: Marked) -> Marked:
    """`torch.compiler.assume_constant_result`. Calling that would import the compiler, and Triton with it."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def not_scriptable(target: Marked) -> Marked:
    """For a function or a module's class: `torch.jit.script` then names the way out, and not a line of our source."""

    def refuse(*_: Any) -> NoReturn:
        raise TypeError("lrnn does not support torch.jit.script; use torch.export.export, or torch.jit.trace")

    target.__prepare_scriptable__ = refuse  # type: ignore[attr-defined]
    return target


def in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


@constant
def transform() -> str | None:
    """The name of what is active that needs plain PyTorch operations, or None.

    `torch.compile` and `torch.export` are not such: they keep a kernel as an operator of its own.
    """
    if torch._C._are_functorch_transforms_active():
        return FUNC
    if in_forward_mode():
        return FORWARD_MODE
    if torch.jit.is_tracing() or torch.compiler.is_compiling():
        if "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export():
            return ONNX
        if torch.jit.is_tracing():
            return JIT_TRACE
    return None


def is_eager(*tensors: Tensor | None) -> bool:
    """Whether these are ordinary tensors, and nothing records or transforms what is done with them."""
    return (
        not torch.compiler.is_compiling()
        and _ORDINARY.issuperset(map(type, tensors))
        and not torch._C._len_torch_dispatch_stack()  # make_fx, fake tensors
        and not transform()
    )


def is_batched(gradient: Tensor) -> bool:
    """Whether a backward pass is being run for many gradients at once, as by `jacobian(vectorize=True)`."""
    return torch._C._are_functorch_transforms_active() or torch._C._functorch.is_legacy_batchedtensor(gradient)


def refuse_proxy(x: Any) -> None:
    if isinstance(x, torch.fx.Proxy):
        raise TypeError(
            "lrnn does not support torch.fx.symbolic_trace, which hides the sizes of tensors; "
            "torch.export.export(model, inputs).module() gives an fx graph"
        )


def pin_length(x: Tensor) -> Tensor:
    """x [B, T, ...]. A graph that `torch.jit.trace` records through this call raises at any other T."""
    if not torch.jit.is_tracing():
        return x
    if transform() == ONNX:
        # That exporter fixes the batch too. It drops a `raise`, but keeps an index that is out of range.
        change: Any = sum(abs(size - int(size)) for size in x.shape[:2])  # a size is traced, and its int is a constant
        return x + x.new_zeros(1).index_select(0, change[None])
    return _with_length(x, int(x.shape[1]))


@torch.jit.script_if_tracing
def _with_length(x: Tensor, length: int) -> Tensor:
    if x.size(1) != length:
        raise ValueError(
            f"this was traced at length {length}, and is not valid at {x.size(1)}; "
            "trace it again, or use torch.export.export with a dynamic length"
        )
    return x


def is_free(size: int) -> bool:
    """Whether `torch.export` was asked to leave this size dynamic. `torch.compile` can always compile again."""
    return torch.compiler.is_compiling() and not torch.compiler.is_dynamo_compiling() and isinstance(size, torch.SymInt)


def before_loop(x: Tensor, way_out: str = "export it at a fixed length") -> Tensor:
    """x [B, T, ...], on its way into a Python loop over T, whose graph holds for that length alone."""
    if is_free(x.shape[1]):
        raise ValueError(f"a Python loop over the tokens cannot be exported with a dynamic length; {way_out}")
    return pin_length(x)
