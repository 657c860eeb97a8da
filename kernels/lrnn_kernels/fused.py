"""Joins the `cpu` and `triton` kernels to autograd, `torch.compile` and `torch.export`.

A fused back end is a module with two functions, which fill tensors that are allocated here:

    forward(*inputs, output, final_state, *residuals, *options)
    backward(*inputs, *residuals, d_output, d_final_state, *d_inputs, *options)

All tensors are contiguous, the initial state is the last input, and an absent input is None. The residuals are what the
backward pass needs beyond the inputs: a tensor like v, unless the module has a function `new_residuals(*inputs)`, whose
results may reach `backward` flattened. Where the output is every state, that is the residual.
Tensors are of one dtype, except that the chunked kernel takes half precision as it is.
"""

import importlib
from typing import Any

import torch
from torch import Tensor

from . import tracing
from .buffers import new

_WAY_OUT = "pass backend='torch', or call lrnn_core.models.set_backend(model, 'torch')"

# Autograd overlooks a list of tensors that holds a None, so `forward` takes those that are present, and where they go.
torch.library.define("lrnn::forward", "(str module, Tensor[] tensors, bool[] present, float[] options) -> Tensor[]")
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
    if _operator(module) == "block_scan":
        B, T, H, n, _ = first.shape
        return [new(first, (B, T, H, n)), new(first, (B, H, n))]
    if _operator(module) in ("scan", "selective_scan"):
        state = first.shape[2:] if _operator(module) == "scan" else inputs[2].shape
        return [new(first, first.shape), new(first, (first.shape[0], *state))]
    (B, T, H, K), v = first.shape, inputs[2]
    if new_residuals := getattr(_backend(module), "new_residuals", None):
        final = v.new_empty(B, H, K, v.shape[3], dtype=torch.float32)
        return [v.new_empty(B, T, H, v.shape[3]), final, *new_residuals(*inputs)]
    residual = v.shape if inputs[3] is not None else (0,)  # dplr needs none without its rank-one part
    return [new(v, (B, T, H, v.shape[3])), new(v, (B, H, K, v.shape[3])), new(v, residual)]


def residuals_of(module: str, outputs: list[Tensor]) -> list[Tensor]:
    return outputs[:1] if _operator(module) in ("scan", "block_scan") else outputs[2:]


def _new_gradients(module: str, inputs: list[Any], more: list[Any], options: list[float]) -> list[Tensor]:
    return [new(x, x.shape) for x in inputs if x is not None]


def _plain(tensors: list[Any]) -> list[Any]:
    """Kernels read raw memory, so strides and lazy conjugation or negation must be resolved first."""
    return [None if x is None else x.resolve_conj().resolve_neg().contiguous() for x in tensors]


def _present(inputs: list[Any]) -> list[bool]:
    return [x is not None for x in inputs]


def _with_gaps(present: list[bool], tensors: list[Tensor]) -> list[Tensor | None]:
    remaining = iter(tensors)
    return [next(remaining) if here else None for here in present]


def run_forward(module: str, inputs: list[Any], options: list[float]) -> list[Tensor]:
    outputs = _new_outputs(module, inputs, options)
    _backend(module).forward(*_plain(inputs), *outputs, *options)
    return outputs


def run_backward(module: str, inputs: list[Any], more: list[Any], options: list[float]) -> list[Tensor]:
    gradients = _new_gradients(module, inputs, more, options)
    _backend(module).backward(*_plain(inputs + more), *_with_gaps(_present(inputs), gradients), *options)
    return gradients


def _save(ctx: Any, module: str, inputs: list[Any], options: list[float], outputs: list[Tensor]) -> None:
    ctx.save_for_backward(*inputs, *residuals_of(module, outputs))
    ctx.module, ctx.options, ctx.present = module, options, _present(inputs)
    ctx.output_shape, ctx.output_dtype = outputs[0].shape, outputs[0].dtype


def refuse_other_derivatives(*gradients: Tensor | None) -> None:
    if torch.is_grad_enabled():
        raise RuntimeError(f"the fused kernels have no second derivative; to use create_graph, {_WAY_OUT}")
    if any(tracing.is_batched(x) for x in gradients if x is not None):
        raise RuntimeError(f"the fused kernels take one gradient at a time; for a batch of them, {_WAY_OUT}")


def _gradients(ctx: Any, d_output: Tensor | None, d_final: Tensor | None) -> list[Tensor]:
    """One for each input that is present."""
    refuse_other_derivatives(d_output, d_final)
    saved = list(ctx.saved_tensors)
    inputs, residuals = saved[: len(ctx.present)], saved[len(ctx.present) :]
    d_output = saved[0].new_zeros(ctx.output_shape, dtype=ctx.output_dtype) if d_output is None else d_output
    return torch.ops.lrnn.backward(ctx.module, inputs, [*residuals, d_output, d_final], ctx.options)


class Fused(torch.autograd.Function):
    """For eager calls, which have no need of the operator `lrnn::forward` and its overhead."""

    @staticmethod
    def forward(ctx: Any, module: str, options: list[float], *inputs: Tensor | None) -> tuple[Tensor, Tensor]:
        outputs = run_forward(module, list(inputs), options)
        _save(ctx, module, list(inputs), options, outputs)
        ctx.set_materialize_grads(not takes_absent_states(module))
        return outputs[0], outputs[1]

    @staticmethod
    def backward(ctx: Any, d_output: Tensor | None, d_final: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, None, *_with_gaps(ctx.present, _gradients(ctx, d_output, d_final))


def _is_flat(module: str, output: int) -> bool:
    """A graph holds a module's own residuals as vectors. An axis of chunks that may be 1 would confine the length."""
    return output >= 2 and hasattr(_backend(module), "new_residuals")


def _operator_forward(module: str, tensors: list[Tensor], present: list[bool], options: list[float]) -> list[Tensor]:
    if tracing.in_forward_mode():  # torch would drop the tangents, and say nothing
        raise RuntimeError(f"a fused kernel in a graph has no forward-mode derivative; before recording it, {_WAY_OUT}")
    outputs = run_forward(module, _with_gaps(present, tensors), options)
    return [x.flatten() if _is_flat(module, i) else x for i, x in enumerate(outputs)]


def _operator_shapes(module: str, tensors: list[Tensor], present: list[bool], options: list[float]) -> list[Tensor]:
    outputs = _new_outputs(module, _with_gaps(present, tensors), options)
    return [x.new_empty(x.numel()) if _is_flat(module, i) else x for i, x in enumerate(outputs)]


def _operator_save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    module, tensors, present, options = inputs
    _save(ctx, module, _with_gaps(present, tensors), options, output)
    ctx.mark_non_differentiable(*output[2:])


def _operator_backward(ctx: Any, d_outputs: list[Tensor]) -> tuple[Any, ...]:
    d_options: Any = None if ctx.options else []  # torch takes an empty list for one of tensors
    return None, _gradients(ctx, *d_outputs[:2]), None, d_options


torch.library.impl("lrnn::forward", "default")(_operator_forward)
torch.library.register_fake("lrnn::forward")(_operator_shapes)
torch.library.register_autograd("lrnn::forward", _operator_backward, setup_context=_operator_save)
torch.library.impl("lrnn::backward", "default")(run_backward)
torch.library.register_fake("lrnn::backward")(_new_gradients)


def apply_fused(module: str, inputs: list[Any], options: list[float]) -> tuple[Tensor, Tensor]:
    """The output and the final state, both differentiable, also in a graph that records this call."""
    if tracing.is_eager(*inputs):
        return Fused.apply(module, options, *inputs)
    output, final, *_ = torch.ops.lrnn.forward(module, [x for x in inputs if x is not None], _present(inputs), options)
    return output, final
