"""Figures for the chapter on permutations, and the geometry of its two solids."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lrnn_core.constructions import swaps
from lrnn_lab.widgets import widget


@dataclasses.dataclass(frozen=True)
class Solid:
    """
    Attributes:
        corners: [count, 3], on the unit sphere.
        faces: The corners of each face, in order round it.
        marks: [labels, count, 3]. A rotation of the solid takes the points of one label to those of another.
        mirrors: [count, 3], a normal of each plane of symmetry. They need not have length 1.
    """

    corners: np.ndarray
    faces: list[list[int]]
    marks: np.ndarray
    mirrors: np.ndarray

    def rearrangement(self, R: np.ndarray) -> str:
        """In one-line notation, the label that the rotation R brings to where 1 was, to where 2 was, and so on."""
        sources = self.marks[:, 0] @ R
        distances = np.linalg.norm(sources[:, None, None] - self.marks, axis=-1).min(axis=-1)
        return "".join(str(label + 1) for label in distances.argmin(axis=1))


def _points(*patterns: Sequence[float]) -> np.ndarray:
    """Each pattern with every choice of signs and every cyclic shift."""
    signs = list(itertools.product((1, -1), repeat=3))
    points = [np.roll(pattern, shift) * sign + 0.0 for pattern in patterns for shift in range(3) for sign in signs]
    return np.unique(points, axis=0)


def _one_of_each_pair(points: np.ndarray) -> np.ndarray:
    """Of x and -x, the one that sorts last. The points come sorted."""
    return points[len(points) // 2 :]


def _faces(corners: np.ndarray, normals: np.ndarray) -> list[list[int]]:
    faces = []
    for normal in normals:
        face = np.flatnonzero(np.isclose(corners @ normal, (corners @ normal).max()))
        spokes = corners[face] - corners[face].mean(axis=0)
        faces.append(face[np.arctan2(spokes @ np.cross(normal, spokes[0]), spokes @ spokes[0]).argsort()].tolist())
    return faces


def cube() -> Solid:
    """Opposite corners share a label. The mirrors' normals are whole numbers."""
    corners = _points((1, 1, 1)) / 3**0.5
    marks = np.array([[corner, -corner] for corner in _one_of_each_pair(corners)])
    return Solid(corners, _faces(corners, _points((1, 0, 0))), marks, _one_of_each_pair(_points((1, 0, 0), (1, 1, 0))))


def dodecahedron() -> Solid:
    """Edges that are parallel or at right angles share a label, which sits at their midpoints."""
    phi = (1 + 5**0.5) / 2
    corners = _points((1, 1, 1), (0, 1 / phi, phi)) / 3**0.5
    directions = _points((1, 0, 0), (0.5 / phi, 0.5, phi / 2))
    families = np.unique(np.isin((directions @ directions.T).round(6), (-1, 0, 1)), axis=0)
    marks = np.array([directions[family] for family in families]) * phi / 3**0.5
    return Solid(corners, _faces(corners, _points((0, phi, 1))), marks, _one_of_each_pair(directions))


def show_solids(solids: Mapping[str, tuple[Solid, Mapping[str, np.ndarray]]]) -> None:
    """The widget, for named solids, each with the two keys [2, 3] of every token."""

    def described(solid: Solid, keys: Mapping[str, np.ndarray]) -> dict[str, Any]:
        counts = {token: len(swaps([int(digit) - 1 for digit in token])) for token in sorted(keys)}
        moves = [[token, count, keys[token].round(6).tolist()] for token, count in counts.items() if count]
        shape = {"corners": solid.corners.round(6).tolist(), "marks": solid.marks.round(6).tolist()}
        return shape | {"faces": solid.faces, "moves": moves}

    widget("solids", solids={name: described(*given) for name, given in solids.items()})


def gram_matrices(matrices: Mapping[str, Any], labels: Sequence[str]) -> Figure:
    """Titled matrices of cosines, side by side on one colour scale."""
    figure, panels = plt.subplots(1, len(matrices), figsize=(7.2, 2.9), sharey=True)
    for axes, (title, matrix) in zip(panels, matrices.items(), strict=True):
        image = axes.imshow(matrix, cmap="PiYG", vmin=-1, vmax=1)
        axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=8)
        axes.set_yticks(range(len(labels)), labels, fontsize=8)
        axes.set_title(title)
        axes.grid(False)
    figure.colorbar(image, ax=panels, ticks=[-1, -0.5, 0, 0.5, 1], shrink=0.7, label="cosine")
    return figure


def length_curves(axes: Axes, runs: Sequence[Mapping[str, Any]], label: str, **style: Any) -> None:
    """Recorded sequence accuracy against length, a line for each run, with one legend entry."""
    for i, run in enumerate(runs):
        axes.plot(run["lengths"], run["by_length"], lw=1.4, alpha=0.75, label=None if i else label, **style)
    axes.set(xscale="log", xlim=(1, runs[0]["lengths"][-1]), ylim=(-0.04, 1.04))
    axes.set_xticks([1, 8, 64, 512, 4096], ["1", "8", "64", "512", "4,096"])
    axes.minorticks_off()
