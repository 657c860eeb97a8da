"""A quick test of a user's layer, for the faults that would make a result meaningless."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .analysis import unroll
from .environment import pick_device
from .models.network import BadLayer, checked_output

_WORDS = 3
_TOKENS = 13


def check_layer(
    make_layer: Callable[..., nn.Module], width: int = 32, *, device: str | torch.device = "cpu", **options: Any
) -> None:
    """Raise `BadLayer` if the layer has the wrong shape, sees the future, or gives numbers that are not finite.

    `train` does this for any layer of your own. The check uses a fresh copy, and leaves the random generators alone.
    """
    target = pick_device(device)
    with torch.random.fork_rng(devices=[target] if target.type == "cuda" else []), torch.enable_grad():
        torch.manual_seed(0)
        layer = make_layer(width, **options)
        if not isinstance(layer, nn.Module):
            raise TypeError(f"a layer function must return an nn.Module, not {type(layer).__name__}")
        layer.to(target)
        x, other = torch.randn(2, _WORDS, _TOKENS, width, device=target)
        _check_gradients(layer, x)
        with torch.no_grad():
            for parameter in layer.parameters():  # a weight that starts at zero would hide a leak
                if parameter.is_floating_point() and not parameter.any():
                    parameter.normal_(std=0.1)
            for training in (True, False):
                _check_causal(layer.train(training), x, other)
            _check_step(layer, x)
            if hasattr(layer, "transitions") and (problem := _transitions_problem(layer, x)):
                warnings.warn(f"the layer can train, but lrnn_core.analysis will be wrong: {problem}", stacklevel=2)


def _output(layer: nn.Module, x: Tensor) -> Tensor:
    torch.manual_seed(0)  # the same dropout each time
    return checked_output(x, layer(x.clone()))


def _differ(a: Tensor, b: Tensor, tolerance: float) -> bool:
    return a.shape != b.shape or bool((a - b).abs().max() > tolerance * b.abs().max())


def _check_gradients(layer: nn.Module, x: Tensor) -> None:
    x = x.clone().requires_grad_()
    y = _output(layer, x)
    if not y.isfinite().all():
        raise BadLayer("the layer's output is not finite; look for a log, a square root or a division that can meet 0")
    if not y.requires_grad:
        raise BadLayer("no gradient passes through the layer; look for .detach() or torch.no_grad()")
    y.backward(torch.randn_like(y))
    for name, tensor in [*layer.named_parameters(), ("its input", x)]:
        if tensor.grad is not None and not tensor.grad.isfinite().all():
            raise BadLayer(
                f"the layer's gradient for {name} is not finite; look for a log, a square root or a division at 0, "
                "also in the branch that torch.where discards"
            )


def _check_causal(layer: nn.Module, x: Tensor, other: Tensor) -> None:
    y = _output(layer, x)
    for kept in (1, 4, _TOKENS - 1):
        changed = _output(layer, torch.cat([x[:, :kept], other[:, kept:]], dim=1))
        if _differ(changed[:, :kept], y[:, :kept], 1e-4):
            raise BadLayer(
                f"the layer sees the future: changing the tokens after position {kept} changed its output up to there. "
                "Look for a missing causal mask, padding on both sides, or a mean or batch norm over time."
            )
    if _differ(_output(layer, torch.cat([other[:1], x[1:2], other[2:]]))[1], y[1], 1e-4):
        raise BadLayer("the layer mixes the words of a batch. Its input is [batch, time, width]; is batch_first set?")


def _check_step(layer: nn.Module, x: Tensor) -> None:
    if not callable(step := getattr(layer, "step", None)):
        return
    first, state = step(x[:, :5], None)
    if _differ(torch.cat([first, step(x[:, 5:], state)[0]], dim=1), _output(layer, x), 1e-2):
        raise BadLayer("the layer's step(x, state), on two pieces, differs from its forward(x); is the state carried?")


def _transitions_problem(layer: Any, x: Tensor) -> str:
    try:
        A, B = layer.transitions(x)
        if B.ndim != 5 or B.shape[:2] != x.shape[:2] or A.shape != (*B.shape[:4], B.shape[3]):
            return f"transitions(x) must give [B, T, H, n, n] and [B, T, H, n, d], not {[*A.shape]} and {[*B.shape]}"
        if hasattr(layer, "readout") and _differ(layer.readout(x, unroll(A, B)), _output(layer, x), 1e-2):
            return "readout(x, states), on the states that transitions(x) give, differs from forward(x)"
    except Exception as error:  # the user's methods may raise anything
        return f"transitions(x) or readout(x, states) raised {type(error).__name__}: {error}"
    return ""
