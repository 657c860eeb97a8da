"""From what a caller asks for to a run's settings. Whatever can be refused before training is refused here."""

import dataclasses
import os
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from . import storage
from .families import Hybrid, Model, constructor, families, layer_defaults, model_name, open_options
from .presets import KINDS, recipe
from .records import RunRecord
from .run import COMPILED, Run, describe_parent, fingerprint, plain_weights
from .settings import FUNCTIONS, Settings, resolve, setting_defaults, stages
from .sizing import matched_width
from .tasks import Task

_MOST_TEST_TOKENS = 10**10  # days on a CPU
_SHAPE = ("width", "layers", "mlp_ratio")
# The other settings are the problem and the budget.
_A_FAMILYS_OWN = ("learning_rate", "warmup", "cooldown", "review_every", "layers")


class Parent(NamedTuple):
    """A saved run to start from."""

    record: RunRecord
    weights: dict[str, Tensor]
    about: dict[str, Any]
    """What the new run's record says of it."""

    def initialise(self, network: nn.Module) -> None:
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:300]
            raise ValueError(
                f"the weights of start_from, {self.record['model']} on {self.record['task']}, do not fit this run. "
                f"Keep its sizes, and a task with as many tokens and answers. {cause}"
            ) from None


def open_parent(source: Run | str | os.PathLike[str]) -> Parent:
    if isinstance(source, Run):
        folder = None
        record = source.current_record()
        weights = plain_weights(source.model)
    else:
        folder = os.fspath(source)
        record, weights = storage.read(Path(source))
    if "resume" in record:
        raise ValueError(f"{folder} is a checkpoint, which checkpoint= goes on from; start_from takes a saved run")
    if "width" not in record["settings"] or (record["model"] == COMPILED and not record["custom_model"]):
        raise ValueError(
            "start_from must be a run that was trained on a task, not a compiled, hardened or language model"
        )
    return Parent(record, weights, describe_parent(record, fingerprint(weights)) | {"folder": folder})


def plan(task: Task, model: Model, preset: str, overrides: dict[str, Any], parent: Parent | None = None) -> Settings:
    """The preset, then the parent's architecture, then the caller's choices."""
    chosen = recipe(preset, task, model if isinstance(model, str) else None)
    if parent:
        if (block := parent.record["settings"].get("block")) and not overrides.get("block"):
            raise ValueError(f"start_from was trained with your own block, so pass it again: block={block}")
        overrides = _architecture(parent, model) | overrides
    elif preset == "standard":
        overrides = _sizes_for(model, chosen) | _own_recipe(model, task, chosen) | overrides
    settings = resolve(model, chosen, overrides)
    if settings.parameters:
        if "width" in overrides:
            raise ValueError("parameters chooses the width, so it cannot go with width or start_from; keep one")
        settings = dataclasses.replace(settings, width=matched_width(task, model, settings))

    task.require_lengths(settings.min_length, settings.max_length)
    task.require_lengths(settings.test_min_length, settings.test_max_length)
    if settings.easier_length and not task.easier():
        raise ValueError(f"{task.name} has no easier versions, so leave easier_length out")
    for name in FUNCTIONS:
        if isinstance(value := getattr(settings, name), str) and ":" in value:
            raise ValueError(f"in Python, {name} is the function or class itself, not the text {value!r}")
    if isinstance(settings.length_schedule, str) and settings.length_schedule:
        task.require_lengths(1, min(stages(settings.length_schedule)))
    for words in ("test_words", "validation_words"):
        if (tokens := getattr(settings, words) * settings.test_max_length) > _MOST_TEST_TOKENS:
            raise ValueError(f"{words} x test_max_length is {tokens:.0e} tokens, which would take days; lower one")
    return settings


def _architecture(parent: Parent, model: Model) -> dict[str, Any]:
    if parent.record["model"] != model_name(model):
        raise ValueError(f"start_from is a run of {parent.record['model']}, so the model cannot be {model_name(model)}")
    theirs = parent.record["settings"]
    options = {name: x for name, x in theirs["layer"].items() if name != "backend" and name in layer_defaults(model)}
    return {name: theirs[name] for name in _SHAPE} | options


def _own_recipe(model: Model, task: Task, chosen: dict[str, Any]) -> dict[str, Any]:
    """What a family declares for itself. A hybrid has no such recipe, since its layers share their options."""
    if isinstance(model, Hybrid):
        return {}
    family = constructor(model)
    own = getattr(family, "own_recipe", {})
    declared = {name: value for name, value in own.items() if name not in KINDS} | own.get(task.kind, {})
    if "layers" in declared:
        declared["layers"] = min(declared["layers"], chosen["layers"])
    allowed = [*_A_FAMILYS_OWN, *(name for name in layer_defaults(model) if name != "eigenvalues")]
    if isinstance(family, type) and "own_recipe" not in vars(family):  # a subclass need not offer its parent's options
        declared = {name: x for name, x in declared.items() if name in allowed or name in setting_defaults()}
    for name in declared:
        if name not in allowed:
            raise ValueError(
                f"the own_recipe of {model_name(model)} sets {name}, which would make comparisons unfair or is no "
                f"option of it; keep to {', '.join(allowed)}"
            )
    return declared


def _sizes_for(model: Model, chosen: dict[str, Any]) -> dict[str, Any]:
    """The preset's sizes that a user's layer has options for, unless `functools.partial` has already fixed them."""
    return {
        name: chosen[name]
        for family in families(model)
        if callable(family)
        for name, default in open_options(family).items()
        if name in chosen.keys() - setting_defaults() and (default is None or type(default) is type(chosen[name]))
    }
