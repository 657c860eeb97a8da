"""xLSTM's sLSTM (Beck et al., 2024): an LSTM with an exponential input gate, a normaliser, and separate heads."""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_kernels.tracing import before_loop

from ..names import choose
from .base import Layer, ShortConvolution
from .norms import HeadNorm


class SLSTM(Layer):
    """The convolution feeds only the input and forget gates. As in xLSTM, the heads share the width between them.

    Args:
        forget_bias: How the forget gates start. With "small" every cell remembers, as with xLSTM's `small_init`. With
            "powerlaw", xLSTM's default for its first block, most cells forget at once, so one token can flip them.
    """

    no_range = "it is not linear in its state"
    own_recipe: ClassVar[dict[str, Any]] = {"forget_bias": "powerlaw"}

    def __init__(self, width: int, *, heads: int = 4, convolution: int = 4, forget_bias: str = "small") -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"sLSTM's heads divide its width, and {heads} does not divide {width}")
        size = width // heads
        self.convolution = ShortConvolution(width, convolution, bias=True) if convolution else None
        # The last axis of each holds the gates i, f, z and o in turn.
        self.from_input = nn.Parameter(torch.randn(heads, size, 4 * size) * (2 / (5 * width)) ** 0.5)
        self.from_state = nn.Parameter(torch.zeros(heads, size, 4 * size))
        bias = torch.zeros(heads, 4, size)
        if choose("forget_bias", forget_bias, ("small", "powerlaw")) == "small":
            bias[:, 1] = torch.linspace(3, 6, size)
        else:
            bias[:, 1] = 5 - 12 * torch.linspace(0, 1, size) ** 0.3
        self.bias = nn.Parameter(bias.flatten())
        self.norm = HeadNorm(heads, size)

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        if x.shape[1] == 0:
            return x, state
        x = before_loop(x)
        heads, size, _ = self.from_state.shape
        cell, history = state or (None, None)
        mixed = x
        if self.convolution is not None:
            mixed, history = self.convolution(x, history, silu=True)
        parts = [
            torch.einsum("bthd,hde->thbe", source.unflatten(-1, (heads, size)), weight)
            for source, weight in zip((mixed, x), self.from_input.chunk(2, dim=-1), strict=True)
        ]
        inputs = torch.cat(parts, dim=-1) + self.bias.view(heads, 1, -1)  # [T, H, B, 4 size]
        zero = inputs.new_zeros(heads, x.shape[0], size)
        h, c, n, m = cell or (zero, zero, zero, zero - torch.inf)  # each [H, B, size]
        outputs = []
        for gates in inputs.unbind():
            i, f, z, o = torch.baddbmm(gates, h, self.from_state).chunk(4, dim=-1)
            # c and n are both stored times exp(-m), which cancels in c / n and keeps exp(i) from overflowing.
            f = F.logsigmoid(f) + m
            m = torch.maximum(i, f).detach()
            i, f = (i - m).exp(), (f - m).exp()
            c = torch.addcmul(f * c, i, z.tanh())
            n = torch.addcmul(i, f, n)
            h = o.sigmoid() * c / n
            outputs.append(h)
        return self.norm(torch.stack(outputs).permute(2, 0, 1, 3)), ((h, c, n, m), history)
