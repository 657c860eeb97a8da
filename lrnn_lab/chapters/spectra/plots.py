"""Figures for the chapter on eigenvalue spectra."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from lrnn_lab.teaching.figures import COLOURS, GREY, OTHER_COLOURS, range_name, unit_circle
from lrnn_lab.widgets import widget

_MOST_POINTS = 700
_DISCS_IN_A_ROW = 8
_MARKERS = "os^Dv"


def number(value: float, digits: int = 3) -> str:
    """A number as it is typeset, with no sign on zero."""
    return f"{round(float(value), digits) + 0.0:.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _hundredths(values: Any) -> np.ndarray:
    """Complex numbers as rows of whole (x, y), folded into the upper half plane."""
    values = np.asarray(values, dtype=complex).ravel()
    return np.rint(100 * np.stack([values.real, abs(values.imag)], axis=1)).astype(int)


def _frame(values: Any, bound: Any) -> dict[str, Any]:
    values = np.asarray(values)
    points = np.unique(_hundredths(values), axis=0)
    real, others = points[points[:, 1] == 0], points[points[:, 1] != 0]
    points = np.concatenate([real, np.random.default_rng(0).permutation(others)[:_MOST_POINTS]])
    return {
        "points": points.ravel().tolist(),
        "bound": _hundredths(bound).ravel().tolist(),
        "note": f"leftmost {number(values.real.min())}\nlargest size {number(abs(values).max(), 2)}",
    }


def regions(families: Mapping[str, tuple[str, Mapping[int, tuple[Any, Any]]]], opening: int) -> None:
    """Display the complex plane for each family, with a slider over the length of the product.

    Args:
        families: For each name, a colour and, for each length, the sampled eigenvalues and the upper edge of the
            region to shade.
        opening: The length to show first.
    """
    lengths = list(next(iter(families.values()))[1])
    panels = [
        {"name": name, "colour": colour, "frames": [_frame(*frames[length]) for length in lengths]}
        for name, (colour, frames) in families.items()
    ]
    widget("regions", lengths=lengths, families=panels, opening=opening)


def replay(runs: Mapping[str, tuple[Any, Any]]) -> None:
    """Display training runs of equal length, with a slider over the steps.

    Args:
        runs: For each name, the losses [steps] and what each token multiplies each head by, [steps, heads, 2].
    """
    packed = [
        {
            "name": name,
            "loss": np.asarray(loss, dtype=float).round(3).tolist(),
            "lowest": np.asarray(heads, dtype=float)[..., 1].min(axis=1).round(3).tolist(),
            "heads": base64.b64encode(np.rint(127 * np.asarray(heads)).astype(np.int8).tobytes()).decode(),
        }
        for name, (loss, heads) in runs.items()
    ]
    widget("training_spectrum", runs=packed)


def by_head(spectra: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Real eigenvalues [2 tokens, heads, n]: a row for each range and a column for each layer."""
    figure, rows = plt.subplots(len(spectra), 3, figsize=(7.2, 4.6), sharey=True, width_ratios=[3, 4, 2])
    for panels, (eigenvalues, layers) in zip(rows, spectra.items(), strict=True):
        for axes, (name, values) in zip(panels, layers.items(), strict=True):
            values = np.asarray(values)
            values = values[:, values[1].min(axis=1).argsort()]
            heads = np.indices(values.shape[1:])[0] + 1
            size = min(36, 600 / values.shape[1])
            axes.scatter(heads, values[0], s=1.3 * size, facecolors="none", edgecolors=GREY, lw=0.7, label="token 0")
            axes.scatter(heads, values[1], s=0.7 * size, color=COLOURS[eigenvalues], lw=0, label="token 1")
            axes.set(
                title=f"{name} {range_name(eigenvalues)}", xticks=[1, heads.max()], yticks=[-1, 0, 1], ylim=(-1.1, 1.1)
            )
            axes.margins(x=0.03 + 0.4 / heads.max())
        panels[0].set_ylabel("eigenvalue")
    rows[0, 0].legend(loc="lower left", markerscale=1.4)
    figure.supxlabel("head, in order of its lowest eigenvalue on a 1", fontsize=10)
    return figure


def head_by_head(spectra: Mapping[str, Any], marked: Mapping[str, Any]) -> Figure:
    """A disc for each head, from complex eigenvalues [tokens, heads, n]. Heads that are true in `marked` are shaded."""
    rows = [math.ceil(values.shape[1] / _DISCS_IN_A_ROW) for values in spectra.values()]
    figure = plt.figure(figsize=(7.2, 0.9 * sum(rows) + 1))
    parts = figure.subfigures(len(rows), squeeze=False, height_ratios=[count + 0.3 for count in rows]).flat
    for part, count, (name, values) in zip(parts, rows, spectra.items(), strict=True):
        part.suptitle(name, fontsize=10.5)
        for head, chosen in enumerate(marked[name]):
            axes = part.add_subplot(count, _DISCS_IN_A_ROW, head + 1)
            unit_circle(axes)
            axes.add_patch(Circle((0, 0), 1, color=GREY, alpha=0.2 if chosen else 0.0, lw=0))
            axes.axis("off")
            for token, z in enumerate(np.asarray(values)[:, head]):
                axes.plot(z.real, z.imag, _MARKERS[token], ms=6 - token, label=f"token {token}", clip_on=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(values))
    return figure


def drift(tokens: Any, measured: Sequence[Any], predicted: Sequence[Any]) -> Figure:
    """The error of repeated matrices against the number of repeats."""
    figure, axes = plt.subplots()
    for i, (errors, forecast) in enumerate(zip(measured, predicted, strict=True)):
        (line,) = axes.loglog(tokens, forecast, color=GREY, lw=1)
        (dots,) = axes.loglog(tokens, errors, _MARKERS[i], color=OTHER_COLOURS[0], ms=4)
    axes.legend([dots, line], ["the operator, in float32", "keys rounded to float32, all else in float64"])
    axes.set(xlabel="tokens, $t$", ylabel=r"error $\Vert H_t - M^t \Vert$")
    return figure


def loss_against_eigenvalue(layers: Mapping[str, Sequence[tuple[Any, Any]]], halfway: float) -> Figure:
    """For each layer and seed, the path of (lowest eigenvalue, loss) through training."""
    figure, panels = plt.subplots(1, len(layers), figsize=(7.2, 2.8), sharex=True, sharey=True)
    for axes, (name, runs) in zip(panels, layers.items(), strict=True):
        axes.axhline(halfway, color=GREY, lw=0.8, ls=":")
        for lowest, loss in runs:
            axes.plot(lowest, loss, color=COLOURS["[-1,1]"], lw=1, alpha=0.6)
            axes.plot(lowest[-1], loss[-1], "o", color=COLOURS["[-1,1]"], ms=5)
        axes.set(title=name, xlim=(0.5, -1.08), xticks=[0, -0.5, -1])
    panels[0].set_ylabel("loss")
    figure.supxlabel("lowest eigenvalue of $A(1)$, falling to the right", fontsize=10)
    return figure


def against_floor(floors: Sequence[float], scores: Mapping[str, Sequence[float]]) -> Figure:
    """Accuracy as the eigenvalues are raised. The floors are evenly spaced on the page."""
    figure, axes = plt.subplots(figsize=(7.2, 2.8))
    for (name, values), marker in zip(scores.items(), _MARKERS, strict=False):
        axes.plot(values, marker=marker, label=name)
    axes.set_xticks(range(len(floors)), [f"{floor:g}".replace("-", "\N{MINUS SIGN}") for floor in floors])
    axes.set(xlabel="floor under the eigenvalues (not to scale)", ylabel="scaled accuracy")
    axes.legend()
    return figure
