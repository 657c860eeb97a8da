"""The figure of how long models stay right."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from lrnn_lab.teaching.figures import COLOURS, GREY


def lifetimes(rows: dict[str, Sequence[Sequence[int]]], longest: dict[str, int]) -> Figure:
    """A line for each seed of each row, from its earliest first mistake to its latest, with a dot at the median."""
    figure, axes = plt.subplots(figsize=(7.2, 0.8 + 0.5 * len(rows)))
    for y, (name, seeds) in enumerate(rows.items()):
        for offset, lasted in zip(np.linspace(-0.3, 0.3, len(seeds)), seeds, strict=True):
            flawless = min(lasted) == longest[name]
            style: dict[str, Any] = {
                "color": COLOURS["[-1,1]"] if flawless else GREY,
                "lw": 0.8,
                "ms": 4.5 if flawless else 3,
            }
            spread = np.maximum(1, np.percentile(lasted, [0, 50, 100]))
            axes.plot(spread, [y + offset] * 3, marker=">" if flawless else "o", markevery=[1], **style)
    axes.set(xscale="log", xlabel="tokens before the first mistake")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.invert_yaxis()
    return figure
