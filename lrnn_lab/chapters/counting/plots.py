"""Figures for the chapter on modular counting."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import plotly.graph_objects as go
from matplotlib.figure import Figure

from lrnn_core import Scores
from lrnn_lab.teaching.figures import COLOURS, GREY, OTHER_COLOURS, mark_training_lengths, unit_circle

GREEN, PINK, DARK, AMBER = OTHER_COLOURS[:4]
Runs = list[dict[str, Any]]


def short_test(scores: Scores, trained_to: int) -> Figure:
    """Both kinds of accuracy against length, for a model with the range [-1, 1]."""
    figure, axes = plt.subplots(figsize=(7.2, 2.8))
    axes.plot(scores.lengths, scores.accuracy, color=COLOURS["[-1,1]"], label="the last answer is right")
    axes.plot(scores.lengths, scores.sequence_accuracy, ":", color=COLOURS["[-1,1]"], label="every answer is right")
    axes.axhline(scores.chance, color=GREY, lw=0.8)
    axes.text(1.1, scores.chance + 0.03, "guessing", color=DARK)
    mark_training_lengths(axes, trained_to)
    axes.set(xscale="log", xlim=(1, scores.lengths[-1]), ylim=(-0.03, 1.05), ylabel="share of test words")
    ticks = 2 ** np.arange(int(np.log2(scores.lengths[-1])) + 1)
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.legend(loc="upper right")
    return figure


def two_dials(m: int, word: list[int], points: np.ndarray, keys: np.ndarray) -> Figure:
    """A panel for each step of Theorem 6's second layer, from its states [T, 2] and keys [T, 2]."""
    figure, panels = plt.subplots(1, len(word), figsize=(7.2, 2.3))
    path = np.vstack([[1, 0], points])
    for t, axes in enumerate(panels, start=1):
        unit_circle(axes)
        line = 1.3 * np.array([-keys[t - 1, 1], keys[t - 1, 0]])
        axes.plot(*np.stack([line, -line]).T, color=GREEN, lw=2.2)
        for y in range(m):
            for angle, marker in ((2 * y * np.pi / m, "o"), ((1 - 2 * y) * np.pi / m, "s")):
                place = np.array([np.cos(angle), np.sin(angle)])
                fill = AMBER if np.allclose(place, path[t], atol=1e-3) else "white"
                axes.plot(*place, marker, ms=15, mfc=fill, mec=DARK)
                axes.text(*place, str(y), ha="center", va="center_baseline")
        arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 9, "shrinkB": 9}
        axes.annotate("", tuple(path[t]), tuple(path[t - 1]), arrowprops=arrow)
        axes.set(title=f"$t = {t}$: add {word[t - 1]}", xlim=(-1.35, 1.35), ylim=(-1.35, 1.35))
        axes.axis("off")
    return figure


def spectra(layers: dict[str, np.ndarray], m: int) -> Figure:
    """Each layer's eigenvalues [token, n] in the unit disc, with a ring at each place of a dial of m."""
    figure, panels = plt.subplots(1, len(layers), figsize=(7.2, 3.7), sharey=True)
    dial = np.exp(2j * np.pi * np.arange(m) / m)
    for axes, (name, values) in zip(panels, layers.items(), strict=True):
        unit_circle(axes)
        axes.scatter(dial.real, dial.imag, s=330, facecolors="none", edgecolors=GREY, lw=1.5)
        for token, (z, marker, colour) in enumerate(zip(values, ".+x", (DARK, GREEN, PINK), strict=True)):
            axes.scatter(z.real, z.imag, s=50, marker=marker, color=colour, label=f"token {token}")
        axes.set(title=name, xlabel="real part")
    panels[0].set_ylabel("imaginary part")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _line(run: dict[str, Any]) -> dict[str, Any]:
    if run["model"] == "deltaproduct":
        return {"color": COLOURS[run["eigenvalues"]], "dash": "dash" if run["eigenvalues"] == "[0,1]" else "solid"}
    if run["model"] == "deltanet":
        return {"color": AMBER, "dash": "dashdot"} if run["settings"]["layers"] == 1 else {"color": PINK}
    return {"color": DARK, "dash": "dot"} if run["model"] == "diagonal" else {"color": GREEN}


def recorded_runs(recipes: dict[str, dict[str, Runs]]) -> go.Figure:
    """Sequence accuracy against length for each seed of each layer, with a button for each recipe."""
    figure = go.Figure()
    owners = []
    shades = {}
    for recipe, layers in recipes.items():
        for name, runs in layers.items():
            for run in runs:
                owners.append(recipe)
                figure.add_scatter(
                    x=run["lengths"],
                    y=run["by_length"],
                    mode="lines",
                    line=_line(run) | {"width": 1.6},
                    visible=recipe == owners[0],
                    name=name,
                    legendgroup=name,
                    showlegend=run is runs[0],
                    hovertemplate=f"{name}, seed {run['seed']}<br>length %{{x}}: %{{y:.2f}}<extra></extra>",
                )
                shades[recipe] = {
                    "type": "rect",
                    "x0": 1,
                    "x1": run["settings"]["max_length"],
                    "y0": 0,
                    "y1": 1,
                    "yref": "paper",
                    "fillcolor": GREY,
                    "opacity": 0.13,
                    "line": {"width": 0},
                    "layer": "below",
                }
    buttons = [
        {
            "label": recipe,
            "method": "update",
            "args": [{"visible": [owner == recipe for owner in owners]}, {"shapes": [shade]}],
        }
        for recipe, shade in shades.items()
    ]
    menu = {"type": "buttons", "direction": "right", "buttons": buttons, "x": 0, "xanchor": "left", "y": 1.2}
    figure.update_layout(
        updatemenus=[menu],
        xaxis={"type": "log", "title": "length of the word", "tickvals": [1, 4, 16, 64, 256, 1024]},
        yaxis={"title": "sequence accuracy", "range": [-0.03, 1.05]},
        legend={"orientation": "h", "x": 0, "y": -0.25},
        shapes=[shades[owners[0]]],
        height=460,
        margin={"t": 55, "l": 55, "r": 10},
    )
    return figure
