"""State diagrams of automata."""

import collections
import itertools
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, FancyArrowPatch

from lrnn_core.automata import ACCEPT, REJECT, Automaton

from .figures import GREY, OTHER_COLOURS

_LABELLED = 10
_RADIUS = 0.27


def draw(automaton: Automaton, axes: Axes | None = None) -> Any:
    """A state diagram. One of more than ten states is drawn without labels, by distance from the start."""
    axes = axes or plt.subplots(figsize=(4.6, 3.2))[1]
    (_diagram if len(automaton) <= _LABELLED else _outline)(axes, automaton)
    axes.set_axis_off()
    return axes.figure


def _seats(automaton: Automaton) -> np.ndarray:
    """Each state's place round the circle, the start first. With few states, the order that keeps arrows shortest."""
    count = len(automaton)
    table = np.array(automaton.table)
    orders = np.array([(0, *rest) for rest in itertools.islice(itertools.permutations(range(1, count)), 720)])
    apart = np.abs(orders[:, table] - orders[:, :, None])
    return orders[np.minimum(apart, count - apart).sum((1, 2)).argmin()]


def _diagram(axes: Axes, automaton: Automaton) -> None:
    """The states round a circle. Points are complex numbers, so that a product turns them."""

    def at(z: complex) -> tuple[float, float]:
        return z.real, z.imag

    def write(z: complex, text: str, **style: Any) -> None:
        axes.text(*at(z), text, ha="center", va="center", parse_math=False, **style)

    def arrow(start: complex, end: complex, bend: float) -> None:
        style: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 11, "color": GREY, "shrinkA": 0, "shrinkB": 0}
        axes.add_patch(FancyArrowPatch(at(start), at(end), connectionstyle=f"arc3,rad={bend}", **style))

    count = len(automaton)
    box = {"fc": "white", "ec": "none", "pad": 0.8}
    outward = -np.exp(-2j * np.pi * _seats(automaton) / count)
    places = outward * max(0.7, 0.27 * count)
    for q, (row, answer) in enumerate(zip(automaton.table, automaton.answers, strict=True)):
        fill = OTHER_COLOURS[0] if answer == ACCEPT else "white"
        axes.add_patch(Circle(at(places[q]), _RADIUS, fc=fill, ec="black", zorder=3))
        write(
            places[q],
            str(q) if answer in (ACCEPT, REJECT) else answer,
            zorder=4,
            color="white" if answer == ACCEPT else "black",
        )
        letters = collections.defaultdict(list)
        for letter, after in zip(automaton.alphabet, row, strict=True):
            letters[after].append(letter.replace(" ", "space"))
        for after, names in letters.items():
            label = ", ".join(names if len(names) <= 4 else [*names[:4], "…"])
            line = places[after] - places[q]
            if after == q:
                start, end = (places[q] + _RADIUS * outward[q] * np.exp(turn) for turn in (-0.6j, 0.6j))
                arrow(start, end, 2.2)
                write(places[q] + outward[q] * (2.2 * _RADIUS + 0.12 + 0.03 * len(label)), label)
            else:
                rim = _RADIUS * line / abs(line)
                bend = 0.2 if q in automaton.table[after] else 0.0  # to leave room for the arrow back
                arrow(places[q] + rim * np.exp(-1.8j * bend), places[after] - rim * np.exp(1.8j * bend), bend)
                write(places[q] + line * ((0.5 if bend else 0.42) - 0.62j * bend), label, bbox=box)
    arrow(places[0] + 2.8j * _RADIUS, places[0] + 1j * _RADIUS, 0)
    write(places[0] + 3.3j * _RADIUS, "start", color=GREY)
    reach = np.concatenate([places + 0.95 * outward, places + 0.35j, places - 0.35j, [places[0] + 1.05j]])
    axes.set(aspect="equal", xlim=(reach.real.min(), reach.real.max()), ylim=(reach.imag.min(), reach.imag.max()))


def _outline(axes: Axes, automaton: Automaton) -> None:
    depth = {0: 0}
    order = [0]
    for q in order:
        for after in automaton.table[q]:
            if after not in depth:
                depth[after] = depth[q] + 1
                order.append(after)
    sizes = collections.Counter(depth.values())
    placed: collections.Counter[int] = collections.Counter()
    places = {}
    for q in order:
        places[q] = (depth[q], (placed[depth[q]] - (sizes[depth[q]] - 1) / 2) / sizes[depth[q]] ** 0.5)
        placed[depth[q]] += 1
    edges = [(places[q], places[after]) for q in order for after in set(automaton.table[q])]
    axes.add_collection(LineCollection(edges, colors=GREY, linewidths=0.4, alpha=min(0.8, 150 / len(edges))))
    axes.plot(*zip(*places.values(), strict=True), "o", ms=3, color=OTHER_COLOURS[0], zorder=3)
