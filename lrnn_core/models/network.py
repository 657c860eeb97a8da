"""Embedding, residual blocks around any layer, and a linear head."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from lrnn_kernels import tracing
from lrnn_kernels.dispatch import PLAIN

from .dense import MLP, Linear, can_bypass
from .norms import RMSNorm


def checked_ids(ids: Tensor, tokens: int) -> Tensor:
    tracing.refuse_proxy(ids)
    if not isinstance(ids, Tensor) or ids.ndim != 2 or ids.is_floating_point() and ids.numel():
        raise ValueError("ids must be an integer tensor [batch, length], such as torch.tensor([task.encode(text)])")
    # On a GPU the check would wait for the device at every step, and a graph cannot branch on values.
    if ids.is_cpu and tracing.is_eager(ids) and ((ids < 0) | (ids >= tokens)).any():
        raise ValueError(f"token ids must lie between 0 and {tokens - 1}")
    return tracing.pin_length(ids)


class BadLayer(ValueError):
    """The message says what is wrong with a layer, and where to look."""


def checked_output(x: Tensor, y: Any) -> Tensor:
    if not isinstance(y, Tensor) or y.shape != x.shape:
        got = list(y.shape) if isinstance(y, Tensor) else f"a {type(y).__name__}"
        raise BadLayer(f"a layer must return one tensor shaped like its input, {list(x.shape)}, not {got}")
    return y


def continued(module: nn.Module, x: Tensor, state: Any) -> tuple[Tensor, Any]:
    """The output for a further piece, and the next state. A module with no `step` is run again on everything so far."""
    if callable(step := getattr(module, "step", None)):
        return step(x, state)
    so_far = x if state is None else torch.cat([state, x], dim=1)
    return module(so_far)[:, so_far.shape[1] - x.shape[1] :], so_far


class Block(nn.Module):
    """A sequence layer and then an MLP, each after a norm, and each added to the residual stream."""

    def __init__(self, layer: nn.Module, width: int, mlp_ratio: int) -> None:
        super().__init__()
        self.norm = RMSNorm(width)
        self.layer = layer
        hidden = mlp_ratio * width
        self.mlp = MLP(RMSNorm(width), Linear(width, hidden), nn.GELU(), Linear(hidden, width))

    def forward(self, x: Tensor) -> Tensor:
        return self._add(x, self.layer(self.norm(x)))

    def step(self, x: Tensor, state: Any) -> tuple[Tensor, Any]:
        y, state = continued(self.layer, self.norm(x), state)
        return self._add(x, y), state

    def _add(self, x: Tensor, y: Tensor) -> Tensor:
        """The block's output, given its layer's."""
        x = x + checked_output(x, y)
        return x + self.mlp(x)


@tracing.not_scriptable
class Network(nn.Module):
    """Token ids [B, T] -> logits [B, T, classes]. It puts a start token of its own in front of each word.

    Args:
        make_layer: From the width to a sequence layer. It is called once for each block, in order.
        block: From a layer, the width and `mlp_ratio` to a block, which keeps the layer as its attribute `layer`.
    """

    def __init__(
        self,
        make_layer: Callable[[int], nn.Module],
        tokens: int,
        classes: int,
        width: int,
        layers: int = 1,
        mlp_ratio: int = 2,
        block: Callable[[nn.Module, int, int], nn.Module] = Block,
    ) -> None:
        super().__init__()
        self.start_token = tokens
        self.embedding = nn.Embedding(tokens + 1, width)
        self.blocks = nn.ModuleList(block(make_layer(width), width, mlp_ratio) for _ in range(layers))
        self.head = nn.Sequential(RMSNorm(width), nn.Linear(width, classes))
        if layers and all(getattr(layer, "backend", None) in PLAIN for layer in self.layers):
            for part in self.modules():  # what stands around plain layers is plain too
                if isinstance(part, RMSNorm | Linear) and part.backend not in PLAIN:
                    part.backend = "torch"

    @property
    def layers(self) -> list[Any]:
        """The sequence layer of each block."""
        return [block.layer for block in self.blocks]

    def forward(self, ids: Tensor, with_start: bool = False) -> Tensor:
        """With `with_start`, the logits [B, 1 + T, classes] begin with the answer for the empty word."""
        x = self._embed(ids, start=True)
        blocks: list[Any] = list(self.blocks)
        for index, block in enumerate(blocks):
            if index == 0 and self._can_look_up(ids):
                inputs = block.norm(self.embedding.weight)
                x = block._add(x, block.layer.forward_from_tokens(inputs, self._ids(ids, start=True)))
            else:
                x = block(x)
        return self.head(x if with_start else x[:, 1:])

    def _can_look_up(self, ids: Tensor) -> bool:
        """Whether the first layer, which sees only the token, can do its work once for each kind of token."""
        block: Any = self.blocks[0]
        if type(block) is not Block or "forward_from_tokens" not in vars(type(block.layer)):
            return False
        if not tracing.is_eager(ids) or ids.numel() <= self.start_token:
            return False
        parts = [self.embedding, block, block.norm, block.layer]
        return can_bypass(parts, [nn.Embedding, Block, RMSNorm, type(block.layer)])

    def step(self, ids: Tensor, state: tuple[Any, ...] | None = None) -> tuple[Tensor, tuple[Any, ...]]:
        """The logits for a piece of any length, and the state to pass in with the next piece."""
        x = self._embed(ids, start=state is None)
        states = []
        for block, block_state in zip(self.blocks, state or [None] * len(self.blocks), strict=True):
            x, block_state = continued(block, x, block_state)
            states.append(block_state)
        return self.head(x[:, 1:] if state is None else x), tuple(states)

    def layer_input(self, ids: Tensor, layer: int = 0) -> Tensor:
        """What a layer sees, as [B, 1 + T, width]; position 0 is the start token."""
        x = self._embed(ids, start=True)
        blocks: Any = list(self.blocks)
        for block in blocks[:layer]:
            x = block(x)
        if type(blocks[layer]) is Block:
            return blocks[layer].norm(x)
        seen: list[Tensor] = []  # only running a user's block tells what it hands to its layer
        with blocks[layer].layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            blocks[layer](x)
        return seen[0]

    def _ids(self, ids: Tensor, start: bool) -> Tensor:
        ids = checked_ids(ids, self.start_token).to(self.embedding.weight.device, torch.long)
        return nn.functional.pad(ids, (1, 0), value=self.start_token) if start else ids

    def _embed(self, ids: Tensor, start: bool) -> Tensor:
        return self.embedding(self._ids(ids, start))
