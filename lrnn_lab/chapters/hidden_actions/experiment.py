"""Linear and non-linear RNNs on hidden swaps, measured against the Bayes filter."""

from typing import Any

import torch

from lrnn_core.evaluation import stream
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .beliefs import HiddenSwaps, divergence

LENGTH, BAND = 256, 16
RECIPE = SOAP | {"steps": 1500, "width": 32, "layers": 1, "label_smoothing": 0.0, "min_length": 32, "max_length": 32}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "DeltaNet [-1,1]": ("deltanet", {"eigenvalues": "[-1,1]"}),
    "DeltaProduct [-1,1]": ("deltaproduct", {"eigenvalues": "[-1,1]"}),
    "LSTM": ("lstm", {}),
}


def filtering(model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    task, (family, options) = HiddenSwaps(), MODELS[model]
    run = trained(task, family, seed, **recipe, **options)
    random, _ = task.sample(256, LENGTH, stream("test"))
    draining = torch.tensor([task.encode("12? 1=a " * (LENGTH // 2))])
    with torch.no_grad():
        gaps = [divergence(run.model(ids), ids).view(len(ids), -1, BAND).mean((0, 2)) for ids in (random, draining)]
        uniform = divergence(torch.zeros(*random.shape, len(task.answers)), random).mean()
    return {
        "random": gaps[0].tolist(), "draining": gaps[1].tolist(), "score": gaps[0][-1].item(),
        "uniform": uniform.item(), "parameters": run.record["cost"]["parameters"],
    }  # fmt: skip


TRIALS = grid(filtering, model=list(MODELS), seed=[0, 1, 2], recipe=RECIPE)
