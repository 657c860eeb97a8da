"""Attention, DeltaNet and their hybrid on recall and on tracking, with their spectra; and DeltaFormer."""

from typing import Any

import numpy as np
import torch

from lrnn_core import Run, make_task
from lrnn_core.evaluation import stream
from lrnn_lab.analysis.scores import late_accuracy
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .deltaformer import DeltaFormer
from .hybrid import Pair, eigenvalues
from .tasks import Recall

LENGTHS = [32, 64, 128]
EDGES = np.linspace(-1, 2, 31)
"""Of the histograms of eigenvalues. The last bin also has everything above it."""
RECIPE = SOAP | {
    "steps": 1000,
    "width": 48,
    "mlp_ratio": 1,
    "batch_size": 48,
    "min_length": 6,
    "max_length": 32,
    "ramp": 0.4,
    "draw": "longest",
}
MODELS = {
    "DeltaNet": {"first": "deltanet", "second": "deltanet"},
    "attention": {"first": "content", "second": "rotary"},
    "hybrid": {"first": "content", "second": "deltanet"},
}


def _scores(run: Run) -> dict[str, Any]:
    accuracy = [late_accuracy(run.model, run.task, length) for length in LENGTHS]
    return {"accuracy": accuracy, "score": accuracy[-1], "parameters": run.record["cost"]["parameters"]}


@torch.no_grad()
def _spectrum(run: Run) -> list[float]:
    """The share of both layers' eigenvalues in each bin."""
    seen = []

    def collect(layer: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        seen.append(eigenvalues(layer, *inputs).flatten())

    pair = run.model.layers[0]
    ids, _ = run.task.sample(64, LENGTHS[0], stream("test"))
    with pair.first.layer.register_forward_pre_hook(collect), pair.second.register_forward_pre_hook(collect):
        run.model(ids)
    values = torch.cat(seen).clamp(EDGES[0], EDGES[-1]).numpy()
    counts, _ = np.histogram(values, EDGES)
    return (counts / len(values)).tolist()


def pairs(task: str, model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    words = make_task(task) if task == "S5-swaps" else Recall(swaps=task == "recall-swaps")
    run = trained(words, Pair, seed, **recipe, **MODELS[model])
    return _scores(run) | {"spectrum": _spectrum(run)}


def deltaformer(correction: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    return _scores(trained("S5-swaps", DeltaFormer, seed, correction=correction, **recipe))


TRIALS = [
    *grid(pairs, task=["recall", "S5-swaps"], model=list(MODELS), seed=[0, 1, 2], recipe=RECIPE),
    *grid(pairs, task="recall-swaps", model=list(MODELS), seed=[0, 1, 2], recipe=RECIPE | {"steps": 2500}),
    *grid(deltaformer, correction=["none", "softmax", "linear"], seed=[0, 1, 2], recipe=RECIPE),
]
