"""Joins the `cpu` and `triton` kernels to autograd and to `torch.compile`.

A fused back end is a module with two functions, which fill tensors that are allocated here:

    forward(*inputs, output, final_state, *residuals, *options)
    backward(*inputs, *residuals, d_output, d_final_state, *d_inputs, *options)

All tensors are contiguous, the initial state is the last input, and an absent input is None. The residuals are what the
backward pass needs beyond the inputs: a tensor like v, unless the module has a function `new_residuals(*inputs)`.
Tensors are of one dtype, except that the chunked kernel takes half precision as it is.
"""

import importlib
from typing import Any

import torch
from torch import Tensor

from .buffers import new

torch.library.define("lrnn::forward", "(str module, Tensor?[] inputs, float[] options) -> Tensor[]")
torch.library.define("lrnn::backward", "(str module, Tensor?[] inputs, Tensor?[] more, float[] options) -> Tensor[]")


def takes_absent_states(module: str) -> bool:
    """Whether a zero initial state or d_final_state may be None. A short sequence's states weigh as much as it does."""
    return module.endswith(("cpu", "gpu_chunked"))


def _backend(module: str) -> Any:
    return importlib.import_module(f"{__package__}.{module}")


def _operator(module: str) -> str:
    return module.split(".")[0]


def _new_outputs(module: str, inputs: list[Any], options: list[float]) -> list[Tensor]:
    first = inputs[0]
    if _operator(module) in ("scan", "selective_scan"):
        state = first.shape[2:] if _operator(module) == "scan" else inputs[2].shape
        return [new(first, first.shape), new(first, (first.shape[0], *state))]
    (B, T, H, K), v = first.shape, inputs[2]
    if new_residuals := getattr(_backend(module), "new_residuals", None):
        final = v.new_empty(B, H, K, v.shape[3], dtype=torch.float32)
        return [v.new_empty(B, T, H, v.shape[3]), final, *new_residuals(*inputs)]
    residual = v.shape if inputs[3] is not None else (0,)  # dplr needs none without its rank-one part
    return [new(v, (B, T, H, v.shape[3])), new(v, (B, H, K, v.shape[3])), new(v, residual)]


def _new_gradients(module: str, inputs: list[Any], more: list[Any], options: list[float]) -> list[Tensor]:
    return [new(x, x.shape) for x in inputs if x is not None]


def _plain(tensors: list[Any]) -> list[Any]:
    """Kernels read raw memory, so strides and lazy conjugation or negation must be resolved first."""
    return [None if x is None else x.resolve_conj().resolve_neg().contiguous() for x in tensors]


def _with_gaps(inputs: list[Any], gradients: list[Tensor]) -> list[Tensor | None]:
    remaining = iter(gradients)
    return [None if x is None else next(remaining) for x in inputs]


def run_forward(module: str, inputs: list[Any], options: list[float]) -> list[Tensor]:
    outputs = _new_outputs(module, inputs, options)
    _backend(module).forward(*_plain(inputs), *outputs, *options)
    return outputs


def run_backward(module: str, inputs: list[Any], more: list[Any], options: list[float]) -> list[Tensor]:
    gradients = _new_gradients(module, inputs, more, options)
    _backend(module).backward(*_plain(inputs + more), *_with_gaps(inputs, gradients), *options)
    return gradients


torch.library.impl("lrnn::forward", "default")(run_forward)
torch.library.impl("lrnn::backward", "default")(run_backward)
torch.library.register_fake("lrnn::forward")(_new_outputs)
torch.library.register_fake("lrnn::backward")(_new_gradients)


class Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, module: str, options: list[float], *inputs: Tensor | None) -> tuple[Tensor, Tensor]:
        output, final, *residuals = torch.ops.lrnn.forward(module, list(inputs), options)
        ctx.save_for_backward(*inputs, *([output] if _operator(module) == "scan" else residuals))
        ctx.module, ctx.options, ctx.count, ctx.output_shape = module, options, len(inputs), output.shape
        ctx.output_dtype = output.dtype
        if takes_absent_states(module) and not torch.compiler.is_compiling():
            ctx.set_materialize_grads(False)
        return output, final

    @staticmethod
    def backward(ctx: Any, d_output: Tensor | None, d_final: Tensor | None) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("the fused kernels have no second derivative; pass backend='torch' to use create_graph")
        saved = list(ctx.saved_tensors)
        inputs, residuals = saved[: ctx.count], saved[ctx.count :]
        d_output = saved[0].new_zeros(ctx.output_shape, dtype=ctx.output_dtype) if d_output is None else d_output
        gradients = torch.ops.lrnn.backward(ctx.module, inputs, [*residuals, d_output, d_final], ctx.options)
        return None, None, *_with_gaps(inputs, gradients)
