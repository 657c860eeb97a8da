"""Complex states against their baselines, the drift of one dial, and TAPE's two updates of the positions.

The trial `positions` belongs to the released interface, and the book's record does not use it.
"""

import itertools
from typing import Any

import torch

from lrnn_core.evaluation import stream
from lrnn_core.tasks import IGNORE, Task, make_task
from lrnn_lab.analysis.scores import late_accuracy
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .dials import snap, trained_dial
from .positions import PositionStack
from .tasks import Addition, Balanced, OnesMod3, UnevenAddition

LENGTHS = [16, 32, 64, 256]
DIGITS = [5, 6, 8]
_GROWING = {"min_length": 5, "ramp": 0.4, "draw": "longest"}
SHORT = SOAP | _GROWING | {"steps": 500, "width": 32, "layers": 1, "max_length": 16}
DEEP = SOAP | _GROWING | {"steps": 1000, "width": 32, "mlp_ratio": 1, "max_length": 17, "learning_rate": 5e-3}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "complex diagonal": ("complex-diagonal", {}),
    "diagonal [0,1]": ("diagonal", {"eigenvalues": "[0,1]"}),
    "diagonal [-1,1]": ("diagonal", {"eigenvalues": "[-1,1]"}),
    "DeltaProduct [-1,1]": ("deltaproduct", {"eigenvalues": "[-1,1]"}),
    "Transformer": ("transformer", {}),
    "LSTM": ("lstm", {}),
}
LONG_WORD = 100_000
TRAINED_DIGITS, TESTED_DIGITS = 4, 8
ADDING = DEEP | {"steps": 2500, "max_length": 3 * TRAINED_DIGITS + 2, "ramp": 0.2, "heads": 4, "head_size": 8}
POSITIONS: dict[str, dict[str, bool]] = {
    "no positions": {"contextual": False, "rotary": False},
    "rotary": {"contextual": False},
    "first update": {"contextual": True},
    "second update": {"contextual": False, "across_heads": True},
    "both updates": {"contextual": True, "across_heads": True},
}


def _task(name: str) -> Task:
    own = {task.name: task for task in (OnesMod3(), Balanced(), Addition())}
    return own[name] if name in own else make_task(name)


def tracking(task: str, model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    family, options = MODELS[model]
    run = trained(_task(task), family, seed, **recipe, **options)
    accuracy = [late_accuracy(run.model, run.task, length) for length in LENGTHS]
    return {"accuracy": accuracy, "score": accuracy[-1], "parameters": run.record["cost"]["parameters"]}


def positions(task: str, contextual: bool, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    """The share of words with every answer right, at the training length and at two longer ones."""
    run = trained(_task(task), PositionStack, seed, contextual=contextual, **recipe)
    lengths = [3 * n + 2 for n in DIGITS]
    accuracy = [float(run.evaluate(length, 512, shortest=length).sequence_accuracy[-1]) for length in lengths]
    return {"accuracy": accuracy, "score": accuracy[1], "parameters": run.record["cost"]["parameters"]}


def drift(m: int, length: int, seed: int) -> dict[str, Any]:
    """The first mistakes of one dial. None stands for no mistake."""
    dial = trained_dial(m, length, seed)
    ones = torch.ones(1, LONG_WORD, dtype=torch.long)
    result = {
        "fits": dial.first_mistake(torch.randint(2, (256, length))) is None,
        "error": dial.errors()[1].item(),
        "predicted": dial.predicted_failure(length),
        "measured": dial.first_mistake(ones),
    }
    snap(dial, length)
    return result | {"snapped": dial.first_mistake(torch.cat([ones, torch.randint(2, (4, LONG_WORD))]))}


def adding(arm: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    """The shares of sums, and of their digits, that are right: each [digits of the first number, of the second]."""
    task = UnevenAddition()
    model = trained(task, PositionStack, seed, **POSITIONS[arm], **recipe).model
    sums, digits = torch.zeros(2, TESTED_DIGITS, TESTED_DIGITS)
    for first, second in itertools.product(range(TESTED_DIGITS), repeat=2):
        ids, labels = task.sums(128, first + 1, second + 1, stream("test"))
        with torch.no_grad():
            right = (model(ids).argmax(-1) == labels)[:, labels[0] != IGNORE]
        sums[first, second], digits[first, second] = right.all(1).float().mean(), right.float().mean()
    fit = sums[:TRAINED_DIGITS, :TRAINED_DIGITS].mean().item()
    return {"fit": fit, "score": sums.mean().item(), "sums": sums.tolist(), "digits": digits.tolist()}


TRIALS = [
    *grid(tracking, task=["parity", "ones-mod-3", "balanced", "S3"], model=list(MODELS), seed=[0, 1, 2], recipe=SHORT),
    *grid(drift, m=[2, 3], length=[16, 32, 64], seed=[*range(5)]),
    *grid(adding, arm=list(POSITIONS), seed=[0, 1, 2], recipe=ADDING),
]
