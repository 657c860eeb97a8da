"""Linear and non-linear RNNs on hidden swaps, measured against the Bayes filter."""

import math
from typing import Any

import torch

from lrnn_core.evaluation import stream
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .beliefs import HiddenSwaps, WithDrainingWords, divergence

LENGTH = 256
BAND = 16
RECIPE = SOAP | {"steps": 1500, "width": 32, "layers": 1, "label_smoothing": 0.0, "min_length": 32, "max_length": 32}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "DeltaNet [-1,1]": ("deltanet", {"eigenvalues": "[-1,1]"}),
    "DeltaProduct [-1,1]": ("deltaproduct", {"eigenvalues": "[-1,1]"}),
    "LSTM": ("lstm", {}),
}
WORDS = {"random": HiddenSwaps, "half draining": WithDrainingWords}
LOOKS = [2**n for n in range(1, 12)]
"""After how many looks a draining word is measured."""
OPENINGS = ["23 23", "23 1=a"]
"""After these the cups stand abc, and acb."""
DRAINS = {"one pair": "12? 1=a 12? 1=a", "two pairs in turn": "12? 1=a 13? 1=a"}
"""What is repeated after an opening. Only the first kind is among the `draining_words`."""


def _numbers(state: Any) -> list[float]:
    if isinstance(state, tuple | list):
        return [number for part in state for number in _numbers(part)]
    return [] if state is None else state.flatten().tolist()


@torch.no_grad()
def _two_histories(model: Any, drain: str) -> dict[str, list[float]]:
    """Both openings are followed by the same drain, and after every look the filter is sure which opening it was.

    `gap` is the distance between the model's two states, as a share of the distance just after the openings.
    """
    ids = torch.tensor([HiddenSwaps().encode(opening + f" {drain}" * (LOOKS[-1] // 2)) for opening in OPENINGS])
    ends = [2 + 2 * looks for looks in [0, *LOOKS]]
    gaps = [math.dist(*(_numbers(model.step(word[None, :end])[1]) for word in ids)) for end in ends]
    errors = divergence(model(ids), ids).mean(0)
    return {"gap": [gap / gaps[0] for gap in gaps[1:]], "error": [errors[end - 1].item() for end in ends[1:]]}


def filtering(model: str, seed: int, recipe: dict[str, Any], words: str = "random") -> dict[str, Any]:
    task = HiddenSwaps()
    family, options = MODELS[model]
    run = trained(WORDS[words](), family, seed, **recipe, **options)

    @torch.no_grad()
    def by_band(ids: torch.Tensor) -> list[float]:
        """The mean divergence over each `BAND` positions."""
        return divergence(run.model(ids), ids).view(len(ids), -1, BAND).mean((0, 2)).tolist()

    ids, _ = task.sample(256, LENGTH, stream("test"))
    on_random = by_band(ids)
    uniform_logits = torch.zeros(*ids.shape, len(task.answers))
    return {
        "random": on_random,
        "draining": by_band(torch.tensor([task.encode("12? 1=a " * (LENGTH // 2))])),
        "drains": {name: _two_histories(run.model, drain) for name, drain in DRAINS.items()},
        "score": on_random[-1],
        "uniform": divergence(uniform_logits, ids).mean().item(),
        "parameters": run.record["cost"]["parameters"],
    }


TRIALS = grid(filtering, model=list(MODELS), words=list(WORDS), seed=[0, 1, 2], recipe=RECIPE)
