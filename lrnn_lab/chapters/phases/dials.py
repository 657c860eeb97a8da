"""The smallest complex state: one dial that each bit turns by a learned angle, and a linear read-out."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_core.settings import Settings
from lrnn_lab.runs.fitting import fit


class Dial(nn.Module):
    """h_t = exp(i theta(x_t)) h_{t-1} from h_0 = 1, for counting the ones of a word of bits mod m.

    It computes in float64, so that the errors that show are the learned ones.
    """

    def __init__(self, m: int) -> None:
        super().__init__()
        self.m = m
        self.turns = nn.Parameter(torch.rand(2, dtype=torch.float64) - 0.5)  # for a 0 and a 1, in whole turns
        self.read = nn.Linear(2, m, dtype=torch.float64)

    def forward(self, bits: Tensor) -> Tensor:
        angles = 2 * math.pi * self.turns[bits].cumsum(dim=1)
        return self.read(torch.stack([angles.cos(), angles.sin()], dim=-1))

    def errors(self) -> Tensor:
        """How far each bit's turn is from the nearest multiple of 1/m."""
        turns = self.turns.detach()
        return turns - (turns * self.m).round() / self.m

    def predicted_failure(self, trained_on: int) -> float:
        """On a run of ones. The read-out is aimed at where the dial stands in the middle of a training word."""
        return trained_on / 2 + 1 / (2 * self.m * abs(self.errors()[1].item()))

    @torch.no_grad()
    def first_mistake(self, bits: Tensor) -> int | None:
        """The earliest position, from 1, at which any of the words gets a wrong answer."""
        wrong = (self(bits).argmax(-1) != bits.cumsum(1) % self.m).any(0).nonzero()
        return int(wrong[0]) + 1 if len(wrong) else None

    def loss(self, length: int) -> Tensor:
        bits = torch.randint(2, (32, length))
        return F.cross_entropy(self(bits).mT, bits.cumsum(1) % self.m)


def trained_dial(m: int, length: int, seed: int, steps: int = 400) -> Dial:
    """Words grow from two bits to `length` over the first half of the steps, by the same factor at each."""
    torch.manual_seed(seed)
    dial = Dial(m)

    def loss(step: int) -> Tensor:
        return dial.loss(round(2 * (length / 2) ** min(1, 2 * step / steps)))

    fit(dial, loss, Settings(steps=steps, learning_rate=0.03))
    return dial


def snap(dial: Dial, length: int) -> None:
    """Round both turns to multiples of 1/m. Then train the read-out again, since it was aimed at a drifting dial."""
    with torch.no_grad():
        dial.turns.sub_(dial.errors())
    fit(dial.read, lambda _: dial.loss(length), Settings(steps=100, learning_rate=0.3, clip=0.0))
