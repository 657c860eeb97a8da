"""Accuracy against length, a panel for each task."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrnn_core.tasks import TABLE_SUFFIXES, make_task
from lrnn_lab.teaching.figures import COLOURS, DASHES, GREY, OTHER_COLOURS, mark_training_lengths

from .cells import Cell
from .published import comparable


def by_length(cells: list[Cell], metric: str | None = None) -> Figure:
    """A line for each seed. A bar in the margin is the paper's median, which is a mean over the test lengths.

    By default the paper's metric: sequence accuracy for groups, and otherwise scaled accuracy.
    """
    by_task: dict[str, list[Cell]] = {}
    for cell in cells:
        by_task.setdefault(cell["task"], []).append(cell)
    height = sum(max(2.6, 0.6 + 0.2 * len(own)) for own in by_task.values())  # room for each legend
    figure = Figure(figsize=(7.2, height), layout="constrained")
    panels = figure.subplots(len(by_task), squeeze=False)[:, 0]
    colours = _colours(cells)
    for axes, (task, own) in zip(panels, by_task.items(), strict=True):
        _panel(axes, task, own, metric or papers_metric(task), colours)
    return figure


def _colours(cells: list[Cell]) -> dict[str, Any]:
    """By the cell's name, and the same in every panel: each model's own, or for a single model those of the ranges."""
    models = list(dict.fromkeys((cell["model"], cell["label"]) for cell in cells))
    if len(models) == 1:
        return {cell.name: COLOURS.get(cell["eigenvalues"], OTHER_COLOURS[0]) for cell in cells}
    palette = colormaps["tab10" if len(models) <= 10 else "tab20"]
    return {cell.name: palette(models.index((cell["model"], cell["label"])) % palette.N) for cell in cells}


def seed_curves(cell: Cell, metric: str) -> Iterator[tuple[list[float], list[float]]]:
    """Each run's lengths and scores. Where the test begins beyond the training lengths, the score there comes first."""
    for row in cell.runs:
        if "by_length" not in row:
            continue
        lengths, scores = row["by_length"]["length"], row["by_length"][metric]
        if (fit := row.get("fit")) and lengths and fit["length"] < lengths[0]:
            lengths, scores = [fit["length"], *lengths], [fit[metric], *scores]
        yield lengths, scores


def papers_metric(task: str) -> str:
    """A run records only its task's name, so the kind is known only for the library's own tasks."""
    if task.lower().endswith(TABLE_SUFFIXES):  # a language, whose file need not be here
        return "scaled_accuracy"
    try:
        kind = make_task(task).kind
    except ValueError:
        return "scaled_accuracy"
    return "sequence_accuracy" if kind == "group" else "scaled_accuracy"


def _plain(text: str) -> str:
    """Matplotlib would take text between dollar signs for mathematics."""
    return text.replace("$", r"\$")


def _panel(axes: Axes, task: str, cells: list[Cell], metric: str, colours: dict[str, Any]) -> None:
    markers = itertools.cycle("osD^v<>PX*")
    has_bars = False
    for index, cell in enumerate(cells):
        style: dict[str, Any] = {"color": colours[cell.name], "marker": next(markers), "ms": 4}
        style["ls"] = DASHES.get(cell["eigenvalues"], "-")
        for seed, (lengths, scores) in enumerate(seed_curves(cell, metric)):
            every = (index % 4, math.ceil(len(scores) / 8))  # staggered, as lines often coincide
            label = " " + _plain(cell.name) if seed == 0 else None  # without the space, a leading _ would hide it
            axes.plot(lengths, scores, lw=1, alpha=0.75, markevery=every, label=label, **style)
        _, median = comparable(cell)
        if metric == "scaled_accuracy" and median is not None:
            margin = axes.get_yaxis_transform()
            axes.plot([1.0, 1.03, 1.06], [median] * 3, transform=margin, markevery=[1], clip_on=False, **style)
            has_bars = True
    if has_bars:
        axes.text(1.03, 1.02, "paper", transform=axes.transAxes, ha="center", color=GREY, fontsize=8)
    mark_training_lengths(axes, max(cell["settings"].get("max_length", 1) for cell in cells))
    axes.set(title=_plain(task), ylabel=metric.replace("_", " "), ylim=(-0.15, 1.05))
    handles, _ = axes.get_legend_handles_labels()
    if handles:
        axes.legend(loc="center left", bbox_to_anchor=(1.07, 0.5), fontsize=8, frameon=False)
