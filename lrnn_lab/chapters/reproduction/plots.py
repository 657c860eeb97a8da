"""Small panels of score against length, with no more in each than a reader can tell apart."""

import math
from collections.abc import Callable

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from lrnn_lab.report.cells import Cell
from lrnn_lab.report.curves import papers_metric, seed_curves
from lrnn_lab.teaching.figures import COLOURS, DASHES, OTHER_COLOURS, mark_training_lengths, range_name

_MOST_COLUMNS = 3


def panels(cells: list[Cell], title: Callable[[Cell], str]) -> Figure:
    """A panel for each title, and in it a line for each seed, in the colour of its eigenvalue range."""
    titles = list(dict.fromkeys(map(title, cells)))
    rows = math.ceil(len(titles) / _MOST_COLUMNS)
    columns = math.ceil(len(titles) / rows)
    spacing = {"hspace": 0.1}
    figure, grid = plt.subplots(
        rows, columns, figsize=(7.2, 1.1 + 1.7 * rows), sharey=True, squeeze=False, gridspec_kw=spacing
    )
    metric = papers_metric(cells[0]["task"])

    legend = {}
    for cell in cells:
        axes = grid.flat[titles.index(title(cell))]
        eigenvalues = cell["eigenvalues"]
        colour, dashes = COLOURS.get(eigenvalues, OTHER_COLOURS[0]), DASHES.get(eigenvalues, "-")
        for lengths, scores in seed_curves(cell, metric):
            (line,) = axes.plot(lengths, scores, dashes, color=colour, lw=1.3, alpha=0.8)
            legend[f"eigenvalues in {range_name(eigenvalues)}" if eigenvalues else "no range to choose"] = line

    for axes, name in zip(grid.flat, titles, strict=False):
        mark_training_lengths(axes, max(cell["settings"]["max_length"] for cell in cells if title(cell) == name))
        axes.set(title=name, ylim=(-0.1, 1.05))
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(metric.replace("_", " "))
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=len(legend))
    return figure
