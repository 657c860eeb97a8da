"""Complex states against their baselines from length 16 on, and positions from content against rotary ones."""

from typing import Any

from lrnn_core.tasks import Task, make_task
from lrnn_lab.analysis.scores import late_accuracy
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .positions import PositionStack
from .tasks import Addition, Balanced, OnesMod3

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


TRIALS = [
    *grid(tracking, task=["parity", "ones-mod-3", "balanced", "S3"], model=list(MODELS), seed=[0, 1, 2], recipe=SHORT),
    *grid(positions, task=["parity", "addition"], contextual=[False, True], seed=[0, 1, 2], recipe=DEEP),
]
