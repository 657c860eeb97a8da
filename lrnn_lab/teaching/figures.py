"""The book's look, and the plots that several chapters draw. Figures draw what they are given."""

import html
import itertools
import json
import re
import sys
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrnn_lab.widgets import as_html
from lrnn_lab.widgets.colours import COLOURS, OTHER_COLOURS

# The ranges differ in line style as well as in colour, for print.
DASHES = {"[0,1]": "--", "[-1,1]": "-"}
GREY = "#777777"


def use_style() -> None:
    plt.rcParams.update(
        {
            "figure.figsize": (7.2, 3.2),
            "figure.dpi": 130,
            "figure.constrained_layout.use": True,
            "font.size": 10,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 10.5,
            "axes.grid": True,
            "grid.alpha": 0.2,
            "legend.frameon": False,
            "axes.prop_cycle": plt.cycler(color=OTHER_COLOURS),
        }
    )


def show(figure: Any, alt: str) -> None:
    """Display a matplotlib or plotly figure. `alt` describes it for readers who cannot see it.

    Plotly's own `show` leaves nothing on the static site, so this also gives the page a version without a library;
    the site adds one shared copy of plotly.js. In that version the figure's menus and sliders are the browser's own,
    which work by keyboard, and a swipe over the chart scrolls the page.
    """
    if isinstance(figure, Figure):
        display(figure, metadata={"image/png": {"alt": alt}})
        plt.close(figure)
        return
    figure.update_layout(template="plotly_white", paper_bgcolor="white", font={"size": 13})
    if "google.colab" in sys.modules:
        figure.show(renderer="colab")
        return
    described = json.loads(figure.to_json())
    body = as_html("plot", figure=described, height=figure.layout.height or 420)
    page = f'<div role="group" aria-label="{html.escape(alt)}">{body}</div>'
    config = {"displayModeBar": False, "responsive": True}
    display({"application/vnd.plotly.v1+json": described | {"config": config}, "text/html": page}, raw=True)


def range_lines(axes: Axes, x: Any, curves: Iterable[Any], eigenvalues: str, label: str | None = None) -> None:
    """One thin line for each seed, in the range's colour, with one legend entry."""
    for i, y in enumerate(curves):
        name = (label or range_name(eigenvalues)) if i == 0 else None
        axes.plot(x, y, DASHES[eigenvalues], color=COLOURS[eigenvalues], lw=1.4, alpha=0.8, label=name)


def model_style(name: str, among: Iterable[str]) -> dict[str, Any]:
    """A marker for each model. The first with each range in its name has that range's colour."""
    names = list(among)
    colours = {}
    for eigenvalues, colour in COLOURS.items():
        if first := next((other for other in names if eigenvalues in other), None):
            colours[first] = colour
    others = [other for other in names if other not in colours]
    colours |= dict(zip(others, itertools.cycle(OTHER_COLOURS)))
    return {
        "color": colours[name],
        "ls": "--" if "[0,1]" in name else "-",
        "marker": "osD^vP"[names.index(name) % 6],
        "ms": 4,
        "lw": 1.2,
        "alpha": 0.85,
    }


_FAMILIES = {
    "mamba": "Mamba",
    "deltanet": "DeltaNet",
    "deltaproduct": "DeltaProduct",
    "kda": "KDA",
    "pd-ssm": "PD-SSM",
    "gla": "GLA",
    "rwkv7": "RWKV-7",
    "lstm": "LSTM",
    "mlstm": "mLSTM",
    "slstm": "sLSTM",
    "transformer": "Transformer",
    "complex-diagonal": "complex diagonal",
    "full-matrix": "full matrix",
    "lrnn_lab.stack:LoopedStack": "looped stack",
}


def family_name(model: str) -> str:
    """A model's name as prose spells it."""
    return _FAMILIES.get(model, model)


def range_name(eigenvalues: str) -> str:
    """'[-1,1]' as it is typeset, alone or in a longer name."""
    return re.sub(r",(?=\S)", ", ", eigenvalues.replace("-1", "\N{MINUS SIGN}1"))


def mark_training_lengths(axes: Axes, longest: int) -> None:
    """Shade the lengths that training saw."""
    axes.axvspan(1, longest, color=GREY, alpha=0.13, lw=0)
    axes.set_xlabel("length of the word")


def unit_circle(axes: Axes) -> None:
    """Make `axes` the complex plane."""
    angle = np.linspace(0, 2 * np.pi, 200)
    axes.plot(np.cos(angle), np.sin(angle), color=GREY, lw=0.8)
    axes.set(aspect="equal", xlim=(-1.15, 1.15), ylim=(-1.15, 1.15), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
