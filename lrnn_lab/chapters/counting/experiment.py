"""Addition mod 3: layers that can turn their state, and layers that cannot, under three recipes."""

from typing import Any

import numpy as np
import torch

from lrnn_core import Run
from lrnn_lab.runs.recorded import Configuration

LONGEST = 2048
RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "short": {"min_length": 6, "max_length": 6},
    "growing": {"min_length": 4, "ramp": 0.5, "steps": 1200},
}


@torch.no_grad()
def _by_length(run: Run) -> dict[str, Any]:
    """Sequence accuracy up to far past the test lengths, and how far the model counts a run of ones."""
    lengths = np.unique(np.geomspace(1, LONGEST, 45).round().astype(int))
    flawless = run.evaluate(LONGEST, words=128).sequence_accuracy
    ones = torch.ones(1, LONGEST, dtype=torch.long)
    right = run.model(ones).argmax(-1) == ones.cumsum(1) % 3
    return {
        "lengths": lengths.tolist(),
        "by_length": flawless[lengths - 1].round(3).tolist(),
        "ones_counted": int(right.cumprod(1).sum()),
    }


def _cell(
    recipe: str, model: str, eigenvalues: str | None, *, seeds: int = 3, layers: int = 1, ship: bool = False
) -> Configuration:
    label = recipe if layers == 1 else f"{recipe}, {layers} layers"
    options = RECIPES[recipe] | {"layers": layers}
    return Configuration("Z3", model, eigenvalues, range(seeds), options, label=label, ship=ship, measure=_by_length)


CELLS = [
    _cell("short", "diagonal", "[-1,1]", ship=True),
    _cell("default", "deltaproduct", "[-1,1]", seeds=5, ship=True),
    _cell("default", "deltaproduct", "[0,1]", ship=True),
    _cell("default", "diagonal", "[-1,1]"),
    _cell("default", "complex-diagonal", None),
    _cell("default", "deltanet", "[-1,1]"),
    _cell("default", "deltanet", "[-1,1]", layers=2),
    _cell("growing", "diagonal", "[-1,1]"),
    _cell("growing", "complex-diagonal", None, ship=True),
    _cell("short", "complex-diagonal", None),
]
