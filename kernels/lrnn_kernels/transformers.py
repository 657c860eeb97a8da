"""Run the recurrent layers of a loaded transformers model on our CPU kernels.

Each such layer has its own table of the functions that transformers lets a GPU kernel replace. `speed_up` fills in that
table, so other models, the classes and the weights stay as they are. The table and the functions' arguments are
internal to transformers, which is why only the versions in `VERSIONS` are accepted.
"""

import importlib
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import fla, ops
from .convolve import silu_taps

__all__ = ["VERSIONS", "restore", "speed_up"]

VERSIONS = ("5.27",)
"""The releases of transformers that are tested, with any patch number."""

Model = TypeVar("Model", bound=nn.Module)
_Slot = Any  # an entry of a layer's table: a module whose class's `forward` calls transformers' own function
_Kernels = dict[str, Any]  # by the names that transformers gives them


def _original(slot: _Slot, *arguments: Any, **options: Any) -> Any:
    return type(slot).forward(slot, *arguments, **options)


def _ours(x: Tensor, options: dict[str, Any]) -> bool:
    """Other devices are left to transformers, and so are packed sequences, which it refuses on a CPU."""
    return x.is_cpu and options.get("cu_seqlens") is None and options.get("seq_idx") is None


def _convolution(slot: _Slot, x: Tensor, weight: Tensor, bias: Tensor | None = None, **options: Any) -> Tensor:
    """x is [B, C, T], but it lies in memory as [B, T, C], which is also what the next step wants."""
    usual = options.get("activation") in ("silu", "swish") and options.get("dilation", 1) == 1
    if not (_ours(x, options) and usual and x.dtype == weight.dtype == torch.float32):
        return _original(slot, x, weight, bias, **options)
    return silu_taps(F.pad(x.mT, (0, 0, weight.shape[1] - 1, 0)), weight.T, bias).mT


def _gated_delta_rule(slot: _Slot, q: Tensor, k: Tensor, v: Tensor, **options: Any) -> tuple[Any, ...]:
    """`options` also holds whatever the model was called with. Like transformers, this computes in float32."""
    if not _ours(q, options):
        return _original(slot, q, k, v, **options)
    state = options.get("initial_state")
    output, state = fla.chunk_gated_delta_rule(
        q.float(),
        k.float(),
        v.float(),
        g=options["g"].float(),
        beta=options["beta"].float(),
        initial_state=None if state is None else state.float(),
        output_final_state=options.get("output_final_state", False),
        use_qk_l2norm_in_kernel=options.get("use_qk_l2norm_in_kernel", False),
    )
    return output.to(q.dtype), state


def _selective_scan(slot: _Slot, x: Tensor, delta: Tensor, A: Tensor, B: Tensor, C: Tensor, **options: Any) -> Any:
    """x, delta and the gate z are [B, D, T]; B and C are [B, N, T]."""
    if not _ours(x, options):
        return _original(slot, x, delta, A, B, C, **options)
    dtype = torch.promote_types(x.dtype, torch.float32)
    x, delta, B, C = (each.mT.contiguous().to(dtype) for each in (x, delta, B, C))
    if options.get("delta_bias") is not None:
        delta = delta + options["delta_bias"]
    if options.get("delta_softplus"):
        delta = F.softplus(delta)
    y, state = ops.selective_scan(x, delta, A.to(dtype), B, C, eigenvalues="[0,1]")
    if options.get("D") is not None:
        y = torch.addcmul(y, x, options["D"])
    if options.get("z") is not None:
        y = y * F.silu(options["z"].mT)
    return (y.mT, state) if options.get("return_last_state") else y.mT


_MAMBA: _Kernels = {"selective_scan_fn": _selective_scan, "causal_conv1d_fn": _convolution}
_GATED_DELTANET: _Kernels = {
    "chunk_gated_delta_rule": _gated_delta_rule,
    "fused_recurrent_gated_delta_rule": _gated_delta_rule,
    "causal_conv1d_fn": _convolution,
}
_LAYERS: dict[str, _Kernels] = {
    "transformers.models.mamba.modeling_mamba.MambaMixer": _MAMBA,
    "transformers.models.qwen3_5.modeling_qwen3_5.Qwen3_5GatedDeltaNet": _GATED_DELTANET,
    "transformers.models.olmo_hybrid.modeling_olmo_hybrid.OlmoHybridGatedDeltaNet": _GATED_DELTANET,
}


def _slots(model: nn.Module) -> Iterator[tuple[_Slot, Callable[..., Any]]]:
    """Each entry that we can fill, and the function for it."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"expected a loaded transformers model, not {type(model).__name__}")
    for layer in model.modules():
        table = {slot.kernel_layer_name: slot for slot in getattr(layer, "_kernel_funcs", {}).values()}
        for name, function in _LAYERS.get(f"{type(layer).__module__}.{type(layer).__name__}", {}).items():
            if name not in table:
                raise RuntimeError(
                    f"{type(layer).__name__} does not let {name} be replaced. transformers allows that only with the "
                    "`kernels` package installed and USE_HUB_KERNELS not turned off."
                )
            yield table[name], function


def speed_up(model: Model) -> Model:
    """Make this model's recurrent layers use our kernels whenever they run on a CPU. `restore` undoes it.

    Args:
        model: A Mamba, Qwen3.5 or OLMo Hybrid model of transformers, or any module that holds one.

    Returns:
        The same model. If an error is raised, nothing has been changed.
    """
    version = importlib.import_module("transformers").__version__
    if ".".join(version.split(".")[:2]) not in VERSIONS:
        raise RuntimeError(
            f"speed_up knows the internals of transformers {', '.join(VERSIONS)}, but {version} is installed; "
            f"run `pip install 'transformers=={VERSIONS[-1]}.*'`, or use the model as it is"
        )
    slots = list(_slots(model))
    if not slots:
        raise ValueError(
            f"speed_up knows the recurrent layers of Mamba, Qwen3.5 and OLMo Hybrid, and {type(model).__name__} has "
            "none of them; use the model as it is"
        )
    for slot, function in slots:
        if slot.forward.__func__ not in (function, type(slot).forward):
            raise ValueError(
                f"another kernel already replaces this model's {slot.kernel_layer_name}; load it without use_kernels"
            )
    for slot, function in slots:
        slot.forward = types.MethodType(function, slot)
    return model


def restore(model: Model) -> Model:
    """Give a model transformers' own functions back, and return it."""
    for slot, function in _slots(model):
        if slot.forward.__func__ is function:
            del slot.forward
    return model
