"""Opening saved runs, a user's or those that ship with the package."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import torch
from torch import nn

from . import ops, storage
from .automata import Automaton
from .cascade import CompiledNetwork
from .environment import pick_device
from .families import Family, Model, as_model, layer_defaults
from .hardened import HardenedNetwork
from .models import LAYERS, Network
from .names import choose
from .records import RunRecord
from .run import COMPILED, HARDENED, Run
from .seeding import seeded
from .settings import Settings, build
from .storage import CheckpointError
from .tasks import Language, Task, make_task

__all__ = ["CheckpointError", "load", "pretrained", "shipped_name"]

SHIPPED = Path(__file__).parent / "shipped"
_RANGE_NAMES = {"[0,1]": "positive", "[-1,1]": "signed", None: "any"}


def load(
    folder: str | os.PathLike[str],
    *,
    device: str | torch.device = "cpu",
    model: Model | Sequence[Family] | None = None,
    task: Task | None = None,
    block: Callable[[nn.Module, int, int], nn.Module] | None = None,
) -> Run[Network | CompiledNetwork | HardenedNetwork]:
    """Open a saved run. Nothing that the record names is imported or executed.

    Args:
        model, task, block: Your own layer function (or its list), task and block, if the run was trained with them.
    """
    if isinstance(model, str) and ":" in model:
        raise ValueError(f"model must be the layer's class or function, not the text {model!r}; import it first")
    target = pick_device(device)
    record, tensors = storage.read(Path(folder))
    if record["custom_model"] and model is None:
        raise CheckpointError(
            f"{folder} was trained with your own layer, {record['model']}; open it in Python, as load(..., model=)"
        )
    if record["settings"].get("block") and block is None:
        raise CheckpointError(
            f"{folder} was trained with your own block, {record['settings']['block']}; pass it as load(..., block=), "
            "or to lrnn eval as --block"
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
        network = _untrained(record, task, None if model is None else as_model(model), block)
        network.load_state_dict(tensors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CheckpointError(f"the weights in {folder} do not fit this model and task: {error}") from error
    return Run(network.to(target).eval(), task, record).sealed()


def _untrained(
    record: RunRecord, task: Task, model: Model | None, block: Callable[..., nn.Module] | None
) -> Network | CompiledNetwork | HardenedNetwork:
    if model is None and record["model"] == COMPILED and isinstance(task, Language):
        return CompiledNetwork(task)
    if model is None and record["model"] == HARDENED:
        return HardenedNetwork(len(task.tokens), len(task.answers), **record["settings"]["layer"])
    settings = dataclasses.replace(Settings(**record["settings"]), block=block or "")
    if model is None and "backend" in settings.layer:
        settings.layer["backend"] = "auto"  # the one that trained it may not exist here
    with seeded(0) as turn, turn():
        return build(task, model or as_model(record["model"]), settings)


def shipped_name(task: str, model: str, eigenvalues: str | None = "[-1,1]") -> str:
    """The folder name of a shipped checkpoint."""
    model = choose("model", model, LAYERS)
    eigenvalues = ops.eigenvalue_range(eigenvalues or "[-1,1]") if "eigenvalues" in layer_defaults(model) else None
    return f"{make_task(task).name}_{model}_{_RANGE_NAMES[eigenvalues]}"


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
            return cast(Run[Network], load(folder, device=device))
        problem = f"there is no checkpoint of {model} {eigenvalues} on {task}"
    ranges = {name: f", {interval!r}" if interval else "" for interval, name in _RANGE_NAMES.items()}
    parts = sorted(path.parent.name.split("_") for path in SHIPPED.glob(f"*/{storage.RECORD}"))
    raise ValueError(
        f"{problem}. These ship:" + "".join(f"\n  pretrained({t!r}, {m!r}{ranges[r]})" for t, m, r in parts)
    )
