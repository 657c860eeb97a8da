"""Three layers in both ranges on parity, ten seeds each."""

from typing import Any

import numpy as np

from lrnn_core import Run
from lrnn_lab.runs.recorded import Configuration

LONGEST = 4096


def _by_length(run: Run) -> dict[str, Any]:
    """Scaled accuracy far past the test lengths. Each point is the mean over the lengths since the one before."""
    lengths = np.unique(np.geomspace(1, LONGEST, 25).round().astype(int))
    bands = np.split(run.evaluate(LONGEST, words=128).scaled_accuracy, lengths[:-1])
    return {"lengths": lengths.tolist(), "by_length": [round(float(band.mean()), 3) for band in bands]}


CELLS = [
    Configuration("parity", model, eigenvalues, range(10), ship=True, measure=_by_length)
    for model in ("diagonal", "mamba", "deltanet")
    for eigenvalues in ("[0,1]", "[-1,1]")
]
