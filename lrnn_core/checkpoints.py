"""Opening saved runs, a user's or those that ship with the package."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from . import ops, storage
from .automata import Automaton
from .cascade import CompiledNetwork
from .environment import pick_device
from .models import LAYERS
from .names import choose
from .run import COMPILED, Run
from .seeding import seeded
from .settings import Settings, build, layer_defaults
from .storage import CheckpointError
from .tasks import Language, Task, make_task

__all__ = ["CheckpointError", "load", "pretrained", "shipped_name"]

SHIPPED = Path(__file__).parent / "shipped"
_RANGE_NAMES = {"[0,1]": "positive", "[-1,1]": "signed", None: "any"}


def load(
    folder: str | os.PathLike[str],
    *,
    device: str | torch.device = "cpu",
    model: Callable[..., nn.Module] | None = None,
    task: Task | None = None,
) -> Run:
    """Open a saved run. Nothing that the record names is imported or executed.

    Args:
        model, task: Your own layer function and task, if the run was trained with them.
    """
    if isinstance(model, str) and model not in LAYERS:
        raise ValueError(f"model must be the layer's class or function, not the text {model!r}; import it first")
    target = pick_device(device)
    record, tensors = storage.read(Path(folder))
    if record["custom_model"] and model is None:
        raise CheckpointError(
            f"{folder} was trained with your own layer, {record['model']}; open it in Python, as load(..., model=)"
        )
    try:
        if task is None and "automaton" in record:
            task = Language(Automaton(**record["automaton"]), record["task"])
        task = task or make_task(record["task"].replace(".", " "))  # a record must not name a file to be read
    except ValueError:
        raise CheckpointError(
            f"{folder} was trained on your own task, {record['task']}; pass it as load(..., task=)"
        ) from None
    try:
        network = _untrained(record, task, model)
        network.load_state_dict(tensors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CheckpointError(f"the weights in {folder} do not fit this model and task: {error}") from error
    return Run(network.to(target).eval(), task, record).sealed()


def _untrained(record: dict[str, Any], task: Task, model: Callable[..., nn.Module] | None) -> nn.Module:
    if model is None and record["model"] == COMPILED and isinstance(task, Language):
        return CompiledNetwork(task)
    settings = Settings(**record["settings"])
    if model is None and "backend" in settings.layer:
        settings.layer["backend"] = "auto"  # the one that trained it may not exist here
    with seeded(0) as turn, turn():
        return build(task, model or choose("model", record["model"], LAYERS), settings)


def shipped_name(task: str, model: str, eigenvalues: str | None = "[-1,1]") -> str:
    """The folder name of a shipped checkpoint."""
    model = choose("model", model, LAYERS)
    span = ops.eigenvalue_range(eigenvalues or "[-1,1]") if "eigenvalues" in layer_defaults(model) else None
    return f"{make_task(task).name}_{model}_{_RANGE_NAMES[span]}"


def pretrained(task: str, model: str, eigenvalues: str | None = "[-1,1]", *, device: str | torch.device = "cpu") -> Run:
    """A checkpoint that ships with the package.

    >>> pretrained("parity", "mamba").predict("1 0 1 1")
    '1'
    """
    try:
        folder = SHIPPED / shipped_name(task, model, eigenvalues)
    except ValueError as error:
        problem = str(error).rstrip(".")
    else:
        if folder.is_dir():
            return load(folder, device=device)
        problem = f"there is no checkpoint of {model} {eigenvalues} on {task}"
    ranges = {name: f", {span!r}" if span else "" for span, name in _RANGE_NAMES.items()}
    parts = sorted(path.parent.name.split("_") for path in SHIPPED.glob(f"*/{storage.RECORD}"))
    raise ValueError(
        f"{problem}. These ship:" + "".join(f"\n  pretrained({t!r}, {m!r}{ranges[r]})" for t, m, r in parts)
    )
