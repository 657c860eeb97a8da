"""Next-token prediction on traces whose lines permute all five variables."""

from typing import Any

import torch.nn.functional as F

from lrnn_lab.analysis.scores import late_accuracy
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .spelled import SpelledTraces, last_printed

SPACINGS = [1, 2, 4, 8]
LENGTHS = [128, 256, 512]
PRINTS = [(1, 5), *((spacing, 1) for spacing in SPACINGS)]
"""From dense to sparse: the lines from one group of prints to the next, and the variables that a group prints."""
RECIPE = SOAP | {
    "steps": 6000,
    "width": 64,
    "layers": 2,
    "mlp_ratio": 2,
    "heads": 8,
    "head_size": 8,
    "batch_size": 256,
    "batch_tokens": 1536,
    "learning_rate": 5e-3,
    "label_smoothing": 0.0,
    "cooldown": 0.5,
    "min_length": 16,
    "max_length": LENGTHS[0],
    "ramp_start": 0.15,
    "ramp": 0.6,
    "draw": "longest",
}
LONGER = RECIPE | {"steps": 16_000, "max_length": 256, "cooldown": 0.7, "ramp_start": 0.08, "ramp": 0.3, "beta_bias": 2}
"""For the recurrent models, to see whether more training cures the drift."""
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "DeltaNet [-1,1]": ("deltanet", {"eigenvalues": "[-1,1]", "convolution": 6}),
    "DeltaProduct [-1,1]": ("deltaproduct", {"eigenvalues": "[-1,1]", "convolution": 6}),
    "DeltaNet [0,1]": ("deltanet", {"eigenvalues": "[0,1]", "convolution": 6}),
    "Transformer": ("transformer", {"layers": 3, "heads": 4, "head_size": 16}),
}
RECURRENT = [name for name in MODELS if name != "Transformer"]


def permuting(model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    """`accuracy` is [each of `PRINTS`, one, two and four times the training length]."""
    family, options = MODELS[model]
    run = trained(SpelledTraces(SPACINGS, shown=[1, 1, 5]), family, seed, **recipe | options)
    lengths = [times * recipe["max_length"] for times in (1, 2, 4)]
    accuracy = [[late_accuracy(run.model, SpelledTraces(*prints), n) for n in lengths] for prints in PRINTS]
    return {"accuracy": accuracy, "score": accuracy[-1][-1], "parameters": run.record["cost"]["parameters"]}


def longer(model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    """As `permuting`, for a second recipe whose runs are reported apart."""
    return permuting(model, seed, recipe)


def repeating(spacing: int, shown: int) -> float:
    """The accuracy of a baseline that repeats the variable's last printed value, at the training length."""
    return late_accuracy(lambda ids: F.one_hot(last_printed(ids)), SpelledTraces(spacing, shown), LENGTHS[0])


TRIALS = [
    *grid(permuting, model=list(MODELS), seed=[0, 1, 2], recipe=RECIPE),
    *grid(longer, model=RECURRENT, seed=[0, 1, 2], recipe=LONGER),
]
