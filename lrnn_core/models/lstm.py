"""The LSTM (Hochreiter and Schmidhuber, 1997). A baseline: its gates read its state, so it is not linear."""

from typing import Any

import torch
from torch import Tensor, nn

from lrnn_kernels import tracing

from .base import Layer
from .dense import Linear


class LSTM(Layer):
    no_range = "it is not linear in its state"

    def __init__(self, width: int) -> None:
        super().__init__()
        self.cell = nn.LSTM(width, width, batch_first=True)
        self.out = Linear(width, width, bias=False)

    def step(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        if x.shape[1] == 0:
            return x, state
        x = tracing.before_loop(x)  # torch.export unrolls its LSTM
        transformed = tracing.transform() in (tracing.FUNC, tracing.FORWARD_MODE)
        # Under autocast torch's CPU kernel wants bfloat16 instructions, and fails on a processor that has none.
        plain = transformed or (x.is_cpu and torch.is_autocast_enabled("cpu"))
        h, state = self._loop(x, state) if plain else self.cell(x, state)
        return self.out(h), state

    def _loop(self, x: Tensor, state: Any) -> tuple[Tensor, Any]:
        """`self.cell` in plain operations: torch's fused LSTM has no rule for vmap or forward-mode derivatives."""
        from_input, from_state, *biases = self.cell.parameters()
        B, _, width = x.shape
        h, c = state or [x.new_zeros(1, B, width)] * 2
        outputs = []
        for inputs in (x @ from_input.T + sum(biases)).unbind(1):
            i, f, z, o = (inputs + h @ from_state.T).chunk(4, dim=-1)
            c = f.sigmoid() * c + i.sigmoid() * z.tanh()
            h = o.sigmoid() * c.tanh()
            outputs.append(h[0])
        return torch.stack(outputs, dim=1), (h, c)
