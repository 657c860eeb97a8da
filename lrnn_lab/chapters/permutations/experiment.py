"""Word problems of permutation groups: S5 from its swaps with one factor, and all of S3 and S4 with two."""

from typing import Any

import numpy as np
import torch

from lrnn_core import Run, analysis, make_task
from lrnn_lab.runs.recorded import Configuration

LENGTHS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 500, 768, 1024, 1536, 2048, 3072, 4096]
_S4 = {
    "width": 64,
    "heads": 4,
    "batch_size": 128,
    "steps": 2000,
    "learning_rate": 5e-3,
    "min_length": 4,
    "max_length": 32,
}


def _by_length(run: Run) -> dict[str, Any]:
    """Sequence accuracy far past the test lengths."""
    scores = run.evaluate(LENGTHS[-1], words=128).sequence_accuracy
    return {"lengths": LENGTHS, "by_length": [round(float(scores[length - 1]), 3) for length in LENGTHS]}


@torch.no_grad()
def _with_keys(run: Run) -> dict[str, Any]:
    """For each head: the swaps' smallest beta, and how far their keys' |cosines| are from those of the e_i - e_j."""
    task = make_task(run.task.name)
    swaps = torch.arange(1, len(task.tokens))
    chosen = run.model.layers[0].factors(run.model.layer_input(swaps[:, None]))
    keys = chosen.k[:, 1, 0].transpose(0, 1).numpy()
    moved = (task.group.elements[task.elements[1:]] != np.arange(task.group.points)).astype(float)
    errors = np.abs(np.abs(keys @ keys.swapaxes(1, 2)) - moved @ moved.T / 2).max(axis=(1, 2))
    return _by_length(run) | {"gram_error": errors.tolist(), "least_beta": chosen.beta[:, 1, 0].amin(0).tolist()}


def _with_turns(run: Run) -> dict[str, Any]:
    """For each head: how far the traces of its matrices are from those of the cube's rotations, the identity apart."""
    P = make_task("S4").group.matrices()[1:]
    cube = np.linalg.det(P) * (P.trace(axis1=1, axis2=2) - 1)  # the sign, times one less than the items left in place
    A = analysis.token_transitions(run.model)[1:].numpy()
    traces = A.trace(axis1=2, axis2=3) - (A.shape[-1] - 3)  # each dimension that a rotation does not use adds 1
    return _by_length(run) | {"trace_error": np.abs(traces - cube[:, None]).max(axis=0).tolist()}


CELLS = [
    Configuration("S5-swaps", "deltanet", "[-1,1]", range(10), ship=True, measure=_with_keys),
    Configuration("S5-swaps", "deltanet", "[0,1]", range(10), ship=True, measure=_with_keys),
    Configuration("S5-swaps", "diagonal", "[-1,1]", range(3), measure=_by_length),
    Configuration("S3", "deltaproduct", "[-1,1]", range(5), ship=True, measure=_by_length),
    Configuration("S3", "deltanet", "[-1,1]", range(3), measure=_by_length),
    Configuration("S4", "deltaproduct", "[-1,1]", range(3), _S4, measure=_with_turns),
]
