"""The book's layers in the blocks that language models use, with one matrix for embedding and prediction."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_core.models import LAYERS
from lrnn_core.models.dense import Linear
from lrnn_core.models.norms import RMSNorm

from .config import Config


class SwiGLU(nn.Module):
    """A gated MLP, with about the weights of a plain one four times as wide."""

    def __init__(self, width: int) -> None:
        super().__init__()
        multiple = min(256, width)
        hidden = multiple * math.ceil(8 * width / 3 / multiple)
        self.norm = RMSNorm(width)
        self.gate = Linear(width, hidden, bias=False)
        self.up = Linear(width, hidden, bias=False)
        self.down = Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        return self.down(F.silu(self.gate(x)) * self.up(x))


class Block(nn.Module):
    """Mamba's layer has a gate of its own, so no MLP follows it."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        is_mamba = config.model == "mamba"
        if is_mamba:
            shape = {"states": config.states}
        else:
            shape = {"heads": config.heads, "head_size": config.width // config.heads}
        self.norm = RMSNorm(config.width)
        self.layer: Any = LAYERS[config.model](config.width, eigenvalues=config.eigenvalues, convolution=4, **shape)
        self.network = None if is_mamba else SwiGLU(config.width)

    def forward(self, x: Tensor, state: Any) -> tuple[Tensor, Any]:
        y, state = self.layer.step(self.norm(x), state)
        x = x + y  # [B, T, width]
        if self.network is not None:
            x = x + self.network(x)
        return x, state


class LanguageModel(nn.Module):
    def __init__(self, config: Config, vocabulary: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, config.width)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.norm = RMSNorm(config.width)  # after the last block
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))

    def forward(self, ids: Tensor) -> Tensor:
        return self.step(ids)[0]

    def step(self, ids: Tensor, state: list[Any] | None = None) -> tuple[Tensor, list[Any]]:
        """The logits of the next token, for a piece [B, T] of any length, and a state whose size never changes."""
        x = self.embedding(ids.to(self.embedding.weight.device))  # [B, T, width]
        states = []
        for block, before in zip(self.blocks, state or [None] * len(self.blocks), strict=True):
            x, after = block(x, before)
            states.append(after)
        logits = F.linear(self.norm(x), self.embedding.weight)  # [B, T, vocabulary]
        return logits, states


def count_parameters(config: Config, vocabulary: int) -> int:
    """Without allocating them."""
    with torch.device("meta"):
        return sum(p.numel() for p in LanguageModel(config, vocabulary).parameters())
