"""The concurvity penalty on a real table, on a real series, and on the heads of a state tracker."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lrnn_core import make_task
from lrnn_core.evaluation import stream
from lrnn_core.presets import recipe as preset_recipe
from lrnn_core.settings import build, resolve
from lrnn_core.training import word_loss
from lrnn_lab.analysis.scores import late_accuracy, without_heads
from lrnn_lab.runs.fitting import fit
from lrnn_lab.runs.recorded import recorded
from lrnn_lab.runs.trials import grid

from .additive import Additive, TrendAndSeason, concurvity, fit_parts, importance

THEIR_STRENGTH = 0.1


def _split(count: int) -> dict[str, Tensor]:
    """The same 70, 15 and 15 per cent of the rows in every run."""
    order = torch.from_numpy(np.random.default_rng(0).permutation(count))
    parts = order.tensor_split([count * 70 // 100, count * 85 // 100])
    return dict(zip(("train", "validation", "test"), parts, strict=True))


def _redrawn_split(count: int, seed: int) -> dict[str, Tensor]:
    """The same tenth of the rows is the test in every run. The seed chooses 60% of the others to train on."""
    test, rest = np.split(np.random.default_rng(0).permutation(count), [count // 10])
    train, validation = np.split(np.random.default_rng(seed).permutation(rest), [len(rest) * 60 // 100])
    rows = {"train": train, "validation": validation, "test": test}
    return {name: torch.from_numpy(own) for name, own in rows.items()}


@torch.no_grad()
def _errors(model: Any, x: Tensor, y: Tensor, rows: dict[str, Tensor], unit: float) -> dict[str, dict[str, float]]:
    parts = model(x)
    return {
        name: {
            "rmse": unit * (parts[own].sum(1) - y[own]).square().mean().sqrt().item(),
            "concurvity": concurvity(parts[own]).item(),
        }
        for name, own in rows.items()
    }


def housing(strength: float, seed: int, recipe: dict[str, Any], data: Path) -> dict[str, Any]:
    """As in the authors' code: every column is scaled to [-1, 1], and each seed draws its own training rows."""
    table = np.genfromtxt(data / "housing.csv", delimiter=",", names=True)
    values = torch.tensor(table.tolist())
    low, high = values.aminmax(dim=0)
    scaled = 2 * (values - low) / (high - low) - 1
    x, y = scaled[:, :-1], scaled[:, -1]
    unit = (high - low)[-1].item() / 2
    rows = _redrawn_split(len(values), seed)
    torch.manual_seed(seed)
    model = Additive(x.shape[1], hidden=[72] * 5, activation=torch.relu)
    fit_parts(model, x[rows["train"]], y[rows["train"]], strength, **recipe)
    sizes = (unit * importance(model(x[rows["test"]]))).tolist()
    return _errors(model, x, y, rows, unit) | {"importance": dict(zip(table.dtype.names or (), sizes, strict=False))}


def housing_medians(part: str) -> dict[float, dict[str, float]]:
    """For each recorded strength, the median error and concurvity on this part of the rows."""
    runs = recorded("concurvity", trial="housing")
    return {
        strength: {
            key: float(np.median([r[part][key] for r in runs if r["strength"] == strength]))
            for key in ("rmse", "concurvity")
        }
        for strength in dict.fromkeys(run["strength"] for run in runs)
    }


def chosen_strength() -> float:
    """On the validation rows, the one with the least concurvity for at most 5% more error."""
    medians = housing_medians("validation")
    allowed = [strength for strength, scores in medians.items() if scores["rmse"] <= 1.05 * medians[0]["rmse"]]
    return min(allowed, key=lambda strength: medians[strength]["concurvity"])


def carbon(strength: float, seed: int, knots: int, recipe: dict[str, Any], data: Path) -> dict[str, Any]:
    """The weeks from 1990 on. The test weeks are scattered among the others, so this is not a forecast."""
    table = np.genfromtxt(data / "co2.csv", delimiter=",", names=True)
    years, ppm = (torch.tensor(table[name][table["year"] >= 1990]) for name in ("year", "co2"))
    rows = _split(len(years))
    x = (years - 1990).float()
    unit = ppm.std().item()
    y = ((ppm - ppm.mean()) / unit).float()
    torch.manual_seed(seed)
    model = TrendAndSeason(0, x.max().item(), knots)
    fit_parts(model, x[rows["train"]], y[rows["train"]], strength, **recipe)
    trend, season = (unit * model(x[::3])).T
    curves = {"year": years[::3] - 1990, "trend": trend + ppm.mean(), "season": season}
    return _errors(model, x, y, rows, unit) | {name: curve.tolist() for name, curve in curves.items()}


def heads(strength: float, seed: int, steps: int) -> dict[str, Any]:
    """A head's part is what it adds to the residual stream; each channel at each token is a sample."""
    task = make_task("S5-swaps")
    rng = stream("train", seed)
    settings = resolve("deltanet", preset_recipe("laptop", task.name), {"steps": steps, "head_size": 8})
    torch.manual_seed(seed)
    model = build(task, "deltanet", settings)
    head_outputs: list[Tensor] = []
    layer = model.layers[0]
    all_heads = range(settings.layer["heads"])

    def losses(words: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, labels = task.sample(words, settings.max_length, rng)
        with layer.norm.register_forward_hook(lambda _, __, o: head_outputs.append(o)):
            loss = word_loss(model(ids, with_start=True), labels, task, settings)
        projections = layer.out.weight.unflatten(1, (len(all_heads), -1))
        parts = torch.einsum("bthv,dhv->btdh", head_outputs.pop()[:16], projections)
        return loss, concurvity((parts - parts.mean((0, 1))).flatten(0, 2))

    def penalised(step: int) -> Tensor:
        loss, penalty = losses(settings.batch_size, rng)
        weight = strength if step > steps / 20 else 0.0
        return loss + weight * penalty

    def score(removed: list[int]) -> float:
        with without_heads(layer, removed):
            return late_accuracy(model, task, 128, 64)

    fit(model, penalised, settings)
    return {
        "score": score([]),
        "concurvity": losses(16, stream("test"))[1].item(),
        "without": [score([head]) for head in all_heads],
        "alone": [score([other for other in all_heads if other != head]) for head in all_heads],
    }


TRIALS = [
    *grid(
        housing,
        strength=[0.0, 0.01, THEIR_STRENGTH, 1.0],
        seed=[*range(10)],
        recipe={"steps": 850, "batch_size": 512, "learning_rate": 9.46e-3},  # the steps make their 39 epochs
    ),
    *grid(
        carbon,
        strength=[0.0, 0.1],
        seed=[0, 1, 2],
        knots=144,
        recipe={"steps": 1500, "batch_size": 512, "learning_rate": 0.03},
    ),
    *grid(heads, strength=[0.0, 1.0], seed=[0, 1, 2], steps=1000),
]
