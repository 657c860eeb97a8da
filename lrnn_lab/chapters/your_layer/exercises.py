"""Checks for the chapter on adding a layer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from lrnn_core import BadLayer, check_layer
from lrnn_lab.teaching.exercises import Mistake, close


def running_centre(answer: Callable[[torch.Tensor], Any]) -> None:
    """x minus its mean over the tokens so far."""

    class Layer(nn.Module):
        def forward(self, x: torch.Tensor) -> Any:
            return answer(x)

    try:
        check_layer(lambda width: Layer())
    except BadLayer as error:
        raise Mistake(f"The check says: {error}") from None
    x = torch.arange(24.0).view(2, 4, 3).sin()
    if not close(answer(x.clone()), torch.stack([x[:, t] - x[:, : t + 1].mean(1) for t in range(4)], dim=1)):
        raise Mistake("It is causal now. But position t should subtract the mean of tokens 1 to t, itself included.")
