"""An example of every live figure, each small enough to be made and opened on a page of its own."""

import dataclasses
import functools
import itertools
from unittest import mock

import numpy as np
import plotly.graph_objects as go
import torch

from lrnn_core.automata import from_regex
from lrnn_lab.chapters.chess import board
from lrnn_lab.chapters.chess.experiment import sample
from lrnn_lab.chapters.hidden_actions import beliefs
from lrnn_lab.chapters.permutations import plots as permutations
from lrnn_lab.chapters.proofs.plots import where_the_ball_is
from lrnn_lab.chapters.spectra import plots as spectra
from lrnn_lab.teaching import figures, playground
from lrnn_lab.widgets import as_html

CUT_OFF_OPTIONS = """() => [...document.querySelectorAll(".lrnn-widget option")].filter((option) => {
    const [menu, pen] = [option.parentNode, document.createElement("canvas").getContext("2d")];
    const style = getComputedStyle(menu);
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    const arrow = 16;
    return pen.measureText(option.text).width > menu.clientWidth - 2 * parseFloat(style.paddingLeft) - arrow;
}).map((option) => option.text)"""


def plot_html(figure):
    """What `figures.show` gives the site."""
    with mock.patch.object(figures, "display") as display:
        figures.show(figure, "A chart")
    return display.call_args.args[0]["text/html"]


def drawn_by(module, function, *arguments):
    """The widget that a chapter's function displays."""
    with mock.patch.object(module, "widget") as widget:
        function(*arguments)
    return as_html(*widget.call_args.args, **widget.call_args.kwargs)


def plot_with_every_kind_of_control():
    def choices(key, values):
        return [{"label": str(value), "method": "restyle", "args": [{key: value}]} for value in values]

    switch = {"label": "log", "method": "relayout", "args": ["yaxis.type", "log"], "args2": ["yaxis.type", "linear"]}
    return go.Figure(go.Scatter(y=[1, 3, 2], name="a line", showlegend=True)).update_layout(
        updatemenus=[
            {"type": "buttons", "buttons": choices("line.dash", ["solid", "dot", "dash"])},
            {"buttons": choices("line.shape", ["linear", "hv"])},
            {"type": "buttons", "active": -1, "buttons": [switch]},
        ],
        sliders=[{"active": 1, "steps": choices("line.width", [1, 2, 8]), "currentvalue": {"prefix": "width = "}}],
        height=300,
    )


def _chess():
    def described(move):
        name = " to ".join("abcdefgh"[square % 8] + str(square // 8 + 1) for square in move[:2])
        return {"name": name, "squares": move[:2]} | {span: board.factors(move, span) for span in figures.COLOURS}

    games = [{"title": g.title, "start": g.start, "moves": list(map(described, g.moves))} for g, _, _ in sample()]
    return as_html("chess", games=games)


def _solids():
    def with_keys(solid):
        def mirror(k):
            return np.eye(3) - 2 * np.outer(k, k) / (k @ k)

        pairs = itertools.product(solid.mirrors, repeat=2)
        return solid, {solid.rearrangement(mirror(b) @ mirror(a)): np.stack([a, b]) for a, b in pairs}

    solids = {"cube, S₄": with_keys(permutations.cube()), "dodecahedron, A₅": with_keys(permutations.dodecahedron())}
    return drawn_by(permutations, permutations.show_solids, solids)


def _cascade():
    menu = {"mixed pairs": "(ab|ba)*", "ends in abb": "(a|b)*abb", "a's in threes": "(b*ab*ab*a)*b*"}
    languages = [
        {"name": f"{name}: {regex}", "example": "abbabaab"} | dataclasses.asdict(from_regex(regex, "ab"))
        for name, regex in menu.items()
    ]
    return as_html("cascade", languages=languages)


def _beliefs():
    task = beliefs.HiddenSwaps()
    transitions = beliefs.joint_transitions().tolist()
    return as_html("beliefs", transitions=transitions, tokens=task.tokens, answers=task.answers)


def _regions():
    frames = {length: (0.9 * np.exp(1j * length * np.linspace(0, 1, 9)), [-1, 1j, 1]) for length in (1, 2, 3)}
    return drawn_by(spectra, spectra.regions, dict.fromkeys(["one", "another"], ("#0072B2", frames)), 1)


def _training_spectrum():
    rng = np.random.default_rng(0)
    runs = {f"DeltaNet, seed {i}": (rng.uniform(0.4, 0.8, 200), rng.uniform(-1, 1, (200, 4, 2))) for i in range(2)}
    return drawn_by(spectra, spectra.replay, runs)


def _tradeoff():
    points = [{"strength": i, "rmse": i, "concurvity": 1 / i, "importance": {"age": [i, 2]}} for i in (1, 2, 3)]
    return as_html("tradeoff", points=points)


EXAMPLES = {  # a widget's name, with a word after it if it has two examples: a function that gives the HTML
    "beliefs": _beliefs,
    "cascade": _cascade,
    "chess": _chess,
    "chunks": lambda: as_html("chunks", length=64, size=16),
    "eigenvalue": lambda: as_html("eigenvalue", bits="1011 0111 0010"),
    "lifetime": lambda: as_html("lifetime", margin=0.25),
    "mirrors": lambda: as_html("mirrors", first=55, second=87, m=5),
    "periods": lambda: as_html("periods", lambdas=[-1, -1, -1]),
    "playground": lambda: as_html("playground", **playground.options()),
    "playground S5": lambda: as_html("playground", **playground.options("S5")),
    "plot": lambda: plot_html(plot_with_every_kind_of_control()),
    "plot heatmap": lambda: plot_html(where_the_ball_is({"0%": torch.full((5, 5), 0.2), "100%": torch.eye(5)})),
    "quiz": lambda: as_html("quiz", question="Which?", options=[["a", "No.", False], ["b", "Yes.", True]]),
    "regions": _regions,
    "shell_game": lambda: as_html("shell_game"),
    "solids": _solids,
    "tradeoff": _tradeoff,
    "trainer": lambda: as_html("trainer"),
    "training_spectrum": _training_spectrum,
    "two_factors": lambda: as_html("two_factors", betas=[0.6, 0.3], angle=60),
}


@functools.cache
def example(name):
    return EXAMPLES[name]()
