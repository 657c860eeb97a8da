"""The chapter's figures of recorded runs. Each has a panel for each family."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from lrnn_lab.teaching.figures import GREY, OTHER_COLOURS, mark_training_lengths, range_lines

from .experiment import KINDS, MODELS, RANGES, difference, runs
from .signs import LONGEST, TESTED


def _panels(height: float, **shared: Any) -> tuple[Figure, dict[str, Any]]:
    figure, panels = plt.subplots(1, len(MODELS), figsize=(7.2, height), sharey=True, **shared)
    for axes, title in zip(panels, MODELS.values(), strict=True):
        axes.set_title(title)
    return figure, dict(zip(MODELS, panels, strict=True))


def training_curves() -> Figure:
    figure, panels = _panels(2.6)
    for model, axes in panels.items():
        for eigenvalues in RANGES:
            curves = [run["validation"] for run in runs(model, eigenvalues)]
            range_lines(axes, curves[0]["step"], [curve["loss"] for curve in curves], eigenvalues)
        axes.set_xlabel("training step")
    panels["deltanet"].set_ylabel("validation loss")
    panels["mamba"].legend(title="eigenvalues")
    return figure


def intervals() -> Figure:
    """The change in loss that [-1,1] brings on each kind of text, near and far."""
    figure, panels = _panels(3.0, sharex=True)
    rows = np.arange(len(KINDS))
    distances = {"up to 128 bytes of context": (False, -0.13, "o"), "513 to 1,024 bytes": (True, 0.13, "s")}
    for model, axes in panels.items():
        for (label, (far, shift, marker)), colour in zip(distances.items(), OTHER_COLOURS, strict=False):
            means, margins = zip(*(difference(model, kind, far) for kind in KINDS), strict=True)
            axes.errorbar(means, rows + shift, xerr=margins, fmt=marker, color=colour, capsize=3, label=label)
        axes.axvline(0, color=GREY, lw=1)
        axes.set(xlabel="loss with [−1, 1] less loss with [0, 1]", ylim=(len(KINDS) - 0.5, -0.5))
        axes.set_yticks(rows, KINDS)
    figure.legend(*panels["mamba"].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def relations_by_length() -> Figure:
    figure, panels = _panels(3.0)
    for model, axes in panels.items():
        for eigenvalues in RANGES:
            range_lines(axes, TESTED, [run["signs"] for run in runs(model, eigenvalues)], eigenvalues)
        mark_training_lengths(axes, LONGEST)
        axes.axhline(0.5, color=GREY, lw=0.8, ls=":")
        axes.set(xscale="log", xlim=(TESTED[0], TESTED[-1]), ylim=(0.4, 1.03), xlabel="signs in the line")
        axes.set_xticks(TESTED, TESTED)
        axes.minorticks_off()
    panels["deltanet"].set_ylabel("relations right")
    figure.legend(*panels["mamba"].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
