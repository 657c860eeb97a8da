"""Looking inside a network: its transition matrices, their eigenvalues, and what changing them does.

These use dense matrices and a plain loop, so they suit tens of words, not thousands.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from .models import Network


def _linear_layer(model: Network, layer: int) -> Any:
    if not isinstance(model, Network):
        raise TypeError(f"this takes a trained run's model, not a {type(model).__name__}; a compiled one has trace()")
    if not -len(model.layers) <= layer < len(model.layers):
        raise ValueError(f"there is no layer {layer}; this model's are 0 to {len(model.layers) - 1}")
    found = model.layers[layer]
    if not hasattr(found, "transitions"):
        raise TypeError(f"{type(found).__name__} has no transitions(x) method; see lrnn_core.models.LinearRecurrence")
    return found


@torch.no_grad()
def transitions(model: Network, ids: Tensor, layer: int = 0) -> tuple[Tensor, Tensor]:
    """A [B, 1 + T, H, n, n] and B [B, 1 + T, H, n, d] for the words `ids`. Position 0 is the start token."""
    return _linear_layer(model, layer).transitions(model.layer_input(ids, layer))


def unroll(A: Tensor, B: Tensor) -> Tensor:
    """Every state of H_t = A_t H_{t-1} + B_t from H_0 = 0, shaped like B."""
    states = [B[:, 0]]
    for A_t, B_t in zip(A.unbind(1)[1:], B.unbind(1)[1:], strict=True):
        states.append(A_t @ states[-1] + B_t)
    return torch.stack(states, dim=1)


def token_transitions(model: Network, layer: int = 0) -> Tensor:
    """A for each token as the first of a word, [tokens, H, n, n].

    In a first layer without a convolution, that is the token's matrix wherever it stands.
    """
    return transitions(model, torch.arange(model.start_token)[:, None], layer)[0][:, 1]


def spectrum(A: Tensor) -> Tensor:
    """The eigenvalues of matrices [..., n, n], as complex [..., n] on the CPU, by rising real part."""
    values = torch.linalg.eigvals(A.detach().cpu().to(torch.promote_types(A.dtype, torch.float64)))
    return values.gather(-1, values.real.argsort(-1))


@contextlib.contextmanager
def edited(model: Network, edit: Callable[[Tensor], Tensor], layer: int = 0) -> Iterator[None]:
    """Inside the block, `model(ids)` and `evaluate` use `edit(A)` for a layer's A. The weights are untouched."""
    target = _linear_layer(model, layer)

    def replace(_: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        A, B = target.transitions(inputs[0])
        return target.readout(inputs[0], unroll(edit(A), B))

    with target.register_forward_hook(replace):
        yield


def raise_eigenvalues(A: Tensor, floor: float) -> Tensor:
    """A with every eigenvalue below `floor` moved up to it. A must be symmetric, as diagonal and DeltaNet's are.

    >>> raise_eigenvalues(torch.tensor([[-1.0, 0.0], [0.0, 0.5]]), 0.0)
    tensor([[0.0000, 0.0000],
            [0.0000, 0.5000]])
    """
    if A.is_complex() or not torch.allclose(A, A.mT, atol=1e-5):
        raise ValueError("only real symmetric transitions have an order of eigenvalues to raise; these are not")
    values, vectors = torch.linalg.eigh(A.cpu())  # Apple GPUs have no eigh, and CUDA's can refuse a large batch
    return (vectors * values.clamp(min=floor)[..., None, :] @ vectors.mT).to(A.device)
