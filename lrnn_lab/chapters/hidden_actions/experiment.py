"""Linear and non-linear RNNs on hidden swaps, measured against the Bayes filter."""

from typing import Any

import torch

from lrnn_core.evaluation import stream
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .beliefs import HiddenSwaps, divergence

LENGTH = 256
BAND = 16
RECIPE = SOAP | {"steps": 1500, "width": 32, "layers": 1, "label_smoothing": 0.0, "min_length": 32, "max_length": 32}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "DeltaNet [-1,1]": ("deltanet", {"eigenvalues": "[-1,1]"}),
    "DeltaProduct [-1,1]": ("deltaproduct", {"eigenvalues": "[-1,1]"}),
    "LSTM": ("lstm", {}),
}


def filtering(model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    task = HiddenSwaps()
    family, options = MODELS[model]
    run = trained(task, family, seed, **recipe, **options)

    @torch.no_grad()
    def by_band(ids: torch.Tensor) -> list[float]:
        """The mean divergence over each `BAND` positions."""
        return divergence(run.model(ids), ids).view(len(ids), -1, BAND).mean((0, 2)).tolist()

    words, _ = task.sample(256, LENGTH, stream("test"))
    on_random = by_band(words)
    uniform_logits = torch.zeros(*words.shape, len(task.answers))
    return {
        "random": on_random,
        "draining": by_band(torch.tensor([task.encode("12? 1=a " * (LENGTH // 2))])),
        "score": on_random[-1],
        "uniform": divergence(uniform_logits, words).mean().item(),
        "parameters": run.record["cost"]["parameters"],
    }


TRIALS = grid(filtering, model=list(MODELS), seed=[0, 1, 2], recipe=RECIPE)
