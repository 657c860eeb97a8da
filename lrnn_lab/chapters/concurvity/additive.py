"""Neural additive models (Agarwal et al., 2021), and the concurvity penalty of Siems et al. (2023)."""

import itertools
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_core.settings import Settings
from lrnn_lab.runs.fitting import fit


def concurvity(parts: Tensor) -> Tensor:
    """The mean of |Pearson correlation| over all pairs of columns of [samples, p]. A constant column counts as 0."""
    if parts.ndim != 2:
        raise ValueError(f"parts must be [samples, features], not {list(parts.shape)}")
    shifted = parts - parts[:1]  # exactly zero if constant, which subtracting the mean would not give
    centred = shifted - shifted.mean(0)
    p = parts.shape[1]
    unit = centred * (centred.square().sum(0) + 1e-12).rsqrt()
    return (unit.T @ unit).triu(1).abs().sum() / max(1, p * (p - 1) // 2)


def importance(parts: Tensor) -> Tensor:
    """How far each part moves the prediction, on average."""
    return (parts - parts.mean(0)).abs().mean(0)


class Additive(nn.Module):
    """y = bias + f_1(x_1) + ... + f_p(x_p), with a small network for each f. All run as one batched product."""

    def __init__(
        self, features: int, hidden: Sequence[int] = (32, 32), activation: Callable[[Tensor], Tensor] = F.gelu
    ) -> None:
        super().__init__()
        self.activation = activation
        sizes = list(itertools.pairwise([1, *hidden, 1]))
        self.weights = nn.ParameterList(torch.empty(features, m, n).uniform_(-1, 1) / m**0.5 for m, n in sizes)
        self.biases = nn.ParameterList(torch.empty(features, 1, n).uniform_(-1, 1) / m**0.5 for m, n in sizes)

    def forward(self, x: Tensor) -> Tensor:
        """The parts, [samples, p]. Their sum is the prediction; each holds a share of the bias."""
        h = x.T[..., None]  # [p, samples, 1]
        for i, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if i > 0:
                h = self.activation(h)
            h = torch.baddbmm(bias, h, weight)
        return h[..., 0].T


class TrendAndSeason(nn.Module):
    """Two parts, in the manner of NeuralProphet (Triebe et al., 2021), for times in years between `first` and `last`.

    The trend is straight between `knots` points. The season is a Fourier series with the given period.
    """

    def __init__(self, first: float, last: float, knots: int, period: float = 1.0, harmonics: int = 4) -> None:
        super().__init__()
        self.first = first
        self.knot_spacing = (last - first) / (knots - 1)
        self.period = period
        self.heights = nn.Parameter(torch.randn(knots))
        self.fourier = nn.Parameter(torch.randn(2 * harmonics) / 4)

    def forward(self, years: Tensor) -> Tensor:
        place = (years - self.first) / self.knot_spacing
        knot = place.floor().clamp(0, len(self.heights) - 2).long()
        trend = self.heights[knot].lerp(self.heights[knot + 1], place - knot)
        angle = 2 * torch.pi * (years / self.period % 1)[:, None] * torch.arange(1, len(self.fourier) // 2 + 1)
        return torch.stack([trend, torch.cat([angle.cos(), angle.sin()], dim=1) @ self.fourier], dim=1)


def fit_parts(
    model: nn.Module,
    x: Tensor,
    y: Tensor,
    strength: float,
    *,
    steps: int = 600,
    batch_size: int = 128,
    learning_rate: float = 1e-2,
) -> None:
    """Minimise squared error plus `strength` times concurvity. The penalty starts after a twentieth of the steps."""

    def loss(step: int) -> Tensor:
        rows = torch.randint(len(x), (batch_size,))
        parts = model(x[rows])
        error = F.mse_loss(parts.sum(1), y[rows])
        if strength and step > steps / 20:
            return error + strength * concurvity(parts)
        return error

    fit(model, loss, Settings(steps=steps, learning_rate=learning_rate, warmup=0.02, clip=0.0))
