"""Everything that training needs to go on exactly where it stopped, stored like a run."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import storage
from .seeding import get_state, set_state

_IDENTITY = ("task", "model", "custom_model", "seed", "settings")
_PROGRESS = ("history", "validation", "cost", "stopped_early", "restarts")


class Checkpoint:
    """Saves and restores the given objects in place.

    Args:
        run: Has a `model` and a `record`.
        losses: Those not yet averaged into the history.
        parts: Anything else with a `state_dict` of plain JSON values, by name.
    """

    def __init__(
        self, folder: Path, run: Any, optimizer: torch.optim.Optimizer, rng: np.random.Generator, losses: list[float],
        *, parts: dict[str, Any] | None = None,
    ) -> None:  # fmt: skip
        self.folder = folder
        self.run = run
        self.optimizer = optimizer
        self.rng = rng
        self.losses = losses
        self.parts = parts or {}
        self.device = next(run.model.parameters()).device
        self.saved_at = time.monotonic()

    def save(self, cost: Mapping[str, object]) -> None:
        tensors = {f"model.{name}": x for name, x in self.run.model.state_dict().items()}
        tensors["random.cpu"] = torch.get_rng_state()
        if self.device.type != "cpu":
            tensors["random.device"] = get_state(self.device)
        optimizer = self.optimizer.state_dict()
        # Some optimisers keep running values in their groups. The flags there belong to the device.
        optimizer["param_groups"] = [
            {key: x for key, x in group.items() if type(x) in (int, float) or torch.is_tensor(x)}
            for group in optimizer["param_groups"]
        ]
        resume = {
            "words": self.rng.bit_generator.state,
            "losses": self.losses,
            "optimizer": _packed(optimizer["state"], "optimizer", tensors),
            "groups": _packed(optimizer["param_groups"], "groups", tensors),
        } | {name: part.state_dict() for name, part in self.parts.items()}
        record = self.run.record | {"resume": resume, "cost": {**self.run.record["cost"], **cost}}
        storage.write(self.folder, record, tensors, overwrite=True)
        self.saved_at = time.monotonic()

    def restore(self) -> None:
        """Does nothing if the folder holds nothing yet."""
        if not (self.folder / storage.RECORD).exists():
            storage.check_target(self.folder, overwrite=False)
            return
        record, tensors = storage.read(self.folder)
        if "resume" not in record:
            raise storage.CheckpointError(f"{self.folder} holds a saved run; give checkpoint= a folder of its own")
        theirs, ours = _identity(record), _identity(self.run.record)
        if changed := [key for key in ours if theirs[key] != ours[key]]:
            raise storage.CheckpointError(
                f"the checkpoint in {self.folder} differs in its {changed[0]}; delete it, or choose another"
            )
        resume = record["resume"]
        self._restore_optimizer(resume, tensors)
        self.run.model.load_state_dict({k.removeprefix("model."): x for k, x in tensors.items() if k[:6] == "model."})
        torch.set_rng_state(tensors["random.cpu"])
        if "random.device" in tensors and record["hardware"]["device"] == self.device.type:
            set_state(self.device, tensors["random.device"])
        self.rng.bit_generator.state = resume["words"]
        self.losses[:] = resume["losses"]
        for name in self.parts.keys() & resume.keys():
            self.parts[name].load_state_dict(resume[name])
        self.run.record |= {key: value for key, value in record.items() if key in _PROGRESS}

    def _restore_optimizer(self, resume: dict[str, Any], tensors: dict[str, torch.Tensor]) -> None:
        optimizer = self.optimizer.state_dict()
        if "optimizer" in resume:
            optimizer["state"] = _unpacked(resume["optimizer"], tensors)
            for group, values in zip(optimizer["param_groups"], _unpacked(resume["groups"], tensors), strict=True):
                group |= values
        else:  # version 0.1 stored only tensors
            for key in filter(lambda key: key.startswith("optimizer."), tensors):
                _, index, name = key.split(".")
                optimizer["state"].setdefault(int(index), {})[name] = tensors[key]
        self.optimizer.load_state_dict(optimizer)


def _identity(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: record[key] for key in _IDENTITY} | {"parent": record.get("parent", {}).get("weights")}


def _packed(value: Any, name: str, tensors: dict[str, torch.Tensor]) -> Any:
    """An optimiser's nested state as JSON, with its tensors moved to `tensors`."""
    if torch.is_tensor(value):
        tensors[name] = value
        return {"tensor": name}
    if isinstance(value, dict):
        return {"items": [[key, _packed(x, f"{name}.{key}", tensors)] for key, x in value.items()]}
    if isinstance(value, list | tuple):
        return [_packed(x, f"{name}.{i}", tensors) for i, x in enumerate(value)]
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(f"a checkpoint holds tensors, numbers, lists and dicts, but {name} is a {type(value).__name__}")


def _unpacked(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    if isinstance(value, list):
        return [_unpacked(x, tensors) for x in value]
    if not isinstance(value, dict):
        return value
    return tensors[value["tensor"]] if "tensor" in value else {key: _unpacked(x, tensors) for key, x in value["items"]}
