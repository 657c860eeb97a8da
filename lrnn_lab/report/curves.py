"""Accuracy against length, a panel for each task."""

import itertools
import math

from matplotlib.figure import Figure

from lrnn_lab.teaching.figures import COLOURS, GREY, OTHER_COLOURS, mark_training_lengths

from .cells import Cell
from .published import published


def by_length(cells: list[Cell], metric: str | None = None) -> Figure:
    """A line for each seed. A bar in the margin is the paper's median, which is a mean over the test lengths.

    By default the paper's metric: sequence accuracy for groups, and otherwise scaled accuracy.
    """
    tasks = list(dict.fromkeys(cell["task"] for cell in cells))
    figure = Figure(figsize=(7.2, sum(max(2.6, 0.6 + 0.2 * sum(c["task"] == t for c in cells)) for t in tasks)))
    figure.set_layout_engine("constrained")
    for task, axes in zip(tasks, figure.subplots(len(tasks), squeeze=False)[:, 0], strict=True):
        name = metric or ("sequence_accuracy" if task[0] in "SAZD" and task[1:2].isdigit() else "scaled_accuracy")
        own, markers = [cell for cell in cells if cell["task"] == task], itertools.cycle("osD^v<>PX*")
        others, bars = itertools.cycle(OTHER_COLOURS), False
        for cell in own:
            style = {"color": COLOURS.get(cell["eigenvalues"]) or next(others), "marker": next(markers), "ms": 4}
            curves = [row["by_length"] for row in cell.runs if "by_length" in row]
            for i, curve in enumerate(curves):
                every = (own.index(cell) % 4, math.ceil(len(curve[name]) / 8))
                label = None if i else " " + cell.name.replace("$", r"\$")  # a leading _ would hide it
                axes.plot(curve["length"], curve[name], lw=1, alpha=0.75, markevery=every, label=label, **style)
            if (
                name == "scaled_accuracy"
                and (paper := published(task, cell["model"], cell["eigenvalues"])[1]) is not None
            ):
                where, bars = axes.get_yaxis_transform(), True
                axes.plot([1.0, 1.03, 1.06], [paper] * 3, transform=where, markevery=[1], clip_on=False, **style)
        if bars:
            axes.text(1.03, 1.02, "paper", transform=axes.transAxes, ha="center", color=GREY, fontsize=8)
        mark_training_lengths(axes, max(cell["settings"].get("max_length", 1) for cell in own))
        axes.set(title=task.replace("$", r"\$"), ylabel=name.replace("_", " "), ylim=(-0.15, 1.05))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="center left", bbox_to_anchor=(1.07, 0.5), fontsize=8, frameon=False)
    return figure
