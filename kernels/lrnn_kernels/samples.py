"""Seeded inputs for each operator, and one way to compare results. Shared by the probe, the benchmark and the tests."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def sample(
    operator: str,
    B: int,
    T: int,
    H: int,
    K: int,
    V: int,
    *,
    factors: int = 1,
    complex_valued: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Keyword arguments with stable, signed transitions.

    `scan` and `selective_scan` get D = H * K channels, and N = V. `block_scan` gets blocks of K x K.
    """
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, dtype=torch.complex64 if complex_valued else torch.float32)

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, generator=generator, dtype=torch.float32)

    def unit(*shape: int) -> Tensor:
        return F.normalize(normal(*shape), dim=-1)

    def decay(*shape: int) -> Tensor:
        return normal(*shape).sgn() * (1 - 0.2 * uniform(*shape))

    D, steps = H * K, T * factors if operator == "delta_rule" else T
    if operator == "scan":
        return {"a": decay(B, T, D), "b": normal(B, T, D), "initial_state": normal(B, D)}
    if operator == "block_scan":  # on average, such a block shrinks a vector by a tenth
        A = 0.9 * normal(B, T, H, K, K) / math.sqrt(max(K, 1))
        return {"A": A, "b": normal(B, T, H, K), "initial_state": normal(B, H, K)}
    if operator == "selective_scan":
        tensors = {"x": normal(B, T, D), "delta": F.softplus(normal(B, T, D)), "A": -torch.exp(2 * normal(D, V))}
        return tensors | {
            "B": normal(B, T, V),
            "C": normal(B, T, V),
            "initial_state": normal(B, D, V),
            "eigenvalues": "[-1,1]",
        }
    shared = {
        "q": unit(B, T, H, K),
        "k": unit(B, steps, H, K),
        "v": normal(B, steps, H, V),
        "initial_state": normal(B, H, K, V),
    }
    if operator == "delta_rule":
        return shared | {"beta": 2 * uniform(B, steps, H), "decay": decay(B, T, H), "num_householder": factors}
    a, w = unit(B, T, H, K), decay(B, T, H, K)
    return shared | {"a": a, "b": -2 * uniform(B, T, H, 1) * w * a, "decay": w}


def has_batch_axis(name: str, argument: Any) -> bool:
    """Whether an argument has a row for each sequence. Options do not, and nor does Mamba's A."""
    return isinstance(argument, Tensor) and (name, argument.ndim) != ("A", 2)


def mirror(T: int, K: int) -> dict[str, Any]:
    """Parity's normal case for the delta rule: one oblique key, again and again, with beta = 2."""
    case = sample("delta_rule", 1, T, 1, K, K)
    return case | {"k": case["k"][:, :1].repeat(1, T, 1, 1), "beta": torch.full_like(case["beta"], 2), "decay": None}


def differentiate(
    function: Callable[..., tuple[Tensor, ...]], arguments: dict[str, Any], *, double: bool = False, **options: Any
) -> dict[str, Tensor]:
    """The output, the final state, and each input's gradient under a fixed random loss on both."""
    leaves = {
        name: x.detach().to(torch.promote_types(x.dtype, torch.float64) if double else x.dtype).requires_grad_()
        for name, x in arguments.items()
        if isinstance(x, Tensor)
    }
    results = function(**arguments | leaves | options)
    generator = torch.Generator().manual_seed(1)
    weights = [
        torch.randn(x.shape, generator=generator, dtype=torch.complex64 if x.is_complex() else torch.float32).to(x)
        for x in results
    ]
    gradients = torch.autograd.grad(results, list(leaves.values()), weights)
    names = ["output", "final_state"][: len(results)] + [f"d{name}" for name in leaves]
    return {name: x.detach().cpu() for name, x in zip(names, [*results, *gradients], strict=True)}


def relative_error(results: dict[str, Tensor], exact: dict[str, Tensor]) -> float:
    """The largest error in any tensor, as a share of that tensor's largest entry (or of 1). NaN counts as infinite."""
    errors = (((results[name] - x).abs().max() / x.abs().max().clamp(min=1)).item() for name, x in exact.items())
    return max(math.inf if math.isnan(error) else error for error in errors)
