"""What the layers have in common."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from lrnn_kernels import tracing
from lrnn_kernels.convolve import silu_taps, taps

from ..names import choose
from ..ops import BACKENDS
from ..rounding import Words

Model = TypeVar("Model", bound=nn.Module)


def set_backend(model: Model, backend: str) -> Model:
    """Set the `backend` of every part of `model` that has one, and return the model.

    With "torch" or "reference" it then runs no fused kernel, in its norms and convolutions either.
    """
    backend = choose("backend", backend, BACKENDS)
    parts: list[Any] = list(model.modules())
    for part in parts:
        if vars(part).get("backend") in BACKENDS:
            part.backend = backend
    return model


class Review(NamedTuple):
    """What training shows to the first layer's method `review`, every `review_every` steps."""

    number: int
    """Of this review in this try, from 1. Reviews begin once the curriculum has gone beyond the shortest words."""
    inputs: Tensor
    """What the layer sees for each token, [tokens, width]."""
    words: Words
    """Fresh training words without end, with only the labels that training uses."""
    classes: int
    """How many answers the task has."""
    network_is_right: Callable[[], bool]
    """Whether the whole network gets every label of some thousands of fresh training words."""
    may_restart: bool
    """False in the second half of the steps, which is too late for another try."""


class Advice(enum.Enum):
    """What `review` tells training to do."""

    CONTINUE = enum.auto()
    """Go on as before."""
    FORGET_MOMENTUM = enum.auto()
    """The layer has rearranged its weights, so the optimiser starts afresh."""
    RESTART = enum.auto()
    """Begin another try, from fresh weights and short words. The steps so far stay spent."""
    STOP = enum.auto()
    """End training here. The run is tested, and counts as finished."""


@tracing.not_scriptable
class Layer(nn.Module, ABC):
    """Maps [B, T, width] to [B, T, width], whole or in pieces. Assigning to its `backend` sets its parts' too."""

    undecayed: tuple[str, ...] = ()
    """The names of its own matrices that weight decay must leave alone. Vectors never decay."""
    embedding_rate: float = 1.0
    """As a network's first layer, it has the embedding learn at this multiple of the learning rate."""

    own_recipe: ClassVar[dict[str, Any]] = {}
    """Where it needs others than the preset `standard` has: its options, `learning_rate`, `warmup`, `cooldown`,
    `review_every`, or fewer `layers`. Under the name of a task's `kind` stand those for that kind alone."""

    def forward(self, x: Tensor) -> Tensor:
        tracing.refuse_proxy(x)
        return self.step(x)[0]

    @abstractmethod
    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """Continue from `state`, which is not modified, over a piece of any length."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "backend" and value in BACKENDS:
            for part in self.children():
                set_backend(part, value)


class LinearRecurrence(Layer):
    """A layer whose heads each follow H_t = A(x_t) H_{t-1} + B(x_t), from H_0 = 0.

    `step` is the fast path. `transitions` and `readout` spell the same layer out as dense matrices, for study.
    """

    @abstractmethod
    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """A as [B, T, H, n, n] and B as [B, T, H, n, d]."""

    @abstractmethod
    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        """The layer's output, given every state as [B, T, H, n, d]."""


def unit_gate(logits: Tensor, saturating: bool) -> Tensor:
    """A number in [0, 1]. The paper's sigmoid never reaches the ends; the saturating one does."""
    return (1.1 * logits.sigmoid() - 0.05).clamp(0, 1) if saturating else logits.sigmoid()


def straight_through(logits: Tensor, dim: int) -> Tensor:
    """Exactly 1 at the largest entry along `dim`, and 0 elsewhere, but with the gradient of the softmax."""
    soft = logits.softmax(dim)
    largest = logits.max(dim, keepdim=True).indices  # on a CPU, several times as fast as argmax
    return torch.zeros_like(soft).scatter(dim, largest, 1.0) + (soft - soft.detach())


class ShortConvolution(nn.Module):
    """A causal convolution of each channel over the last `size` tokens. Its state is the inputs it still needs."""

    def __init__(self, channels: int, size: int, bias: bool = False, *, backend: str = "auto") -> None:
        super().__init__()
        self.backend = backend
        self.weight = nn.Parameter(torch.empty(size, channels).uniform_(-1, 1) / size**0.5)
        self.bias = nn.Parameter(torch.zeros(channels)) if bias else None

    def forward(self, x: Tensor, history: Tensor | None = None, *, silu: bool = False) -> tuple[Tensor, Tensor]:
        B, T, channels = x.shape
        size = len(self.weight)
        padded = torch.cat([x.new_zeros(B, size - 1, channels) if history is None else history, x], dim=1)
        y = silu_taps(padded, self.weight, self.bias, self.backend) if silu else taps(padded, self.weight, self.bias)
        return y, padded[:, T:].clone()
