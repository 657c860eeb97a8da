"""Everything that decides a run, apart from its task, layer family and seed."""

import dataclasses
import functools
import itertools
import json
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from . import ops
from .families import Hybrid, Model, constructor, families, layer_defaults, model_name, open_options
from .models.network import Block, Network
from .names import choose, unknown
from .tasks import Task

OPTIMIZERS = ("adamw", "soap", "muon")
LARGEST = {
    "warmup": 1,
    "label_smoothing": 1,
    "ramp": 1,
    "adam_beta2": 0.999999,
    "width": 8192,
    "layers": 256,
    "mlp_ratio": 16,
    "heads": 256,
    "head_size": 1024,
    "factors": 64,
    "states": 1024,
    "expand": 16,
    "convolution": 64,
    "size": 256,
    "dictionary": 1024,
    "context": 2**20,
    "batch_size": 2**20,
    "max_length": 2**20,
    "test_max_length": 2**20,
    "test_words": 2**20,
    "cooldown": 1,
    "ramp_start": 1,
    "curriculum": 1,
    "stop_at": 1,
}
_MAY_BE_ZERO = {
    "weight_decay", "warmup", "cooldown", "clip", "label_smoothing", "ramp", "ramp_start", "curriculum", "batch_tokens",
    "validate_every", "stop_at", "patience", "review_every", "parameters", "convolution", "beta_bias",
    "easier_length",
}  # fmt: skip
_CHOICES = {"labels": ("all", "last"), "optimizer": OPTIMIZERS, "draw": ("uniform", "longest", "half-longest")}
FUNCTIONS = ("optimizer", "length_schedule", "block")
"""The settings that may be a user's function. A record holds only its name, as `module:name`."""


def _added(default: Any) -> Any:
    """A setting that is stored only when set, so that checkpoints and sweep folders from before it still match."""
    return dataclasses.field(default=default, kw_only=True)


@dataclasses.dataclass(frozen=True)
class Settings:
    """Each is a keyword of `train`, a `--set NAME=VALUE` of `lrnn train`, and a key of a sweep.

    A preset replaces most of these defaults. A share is a fraction of `steps`.

    Args:
        width: The size of the embedding and of the residual stream.
        layers: How many blocks, each a sequence layer and an MLP.
        mlp_ratio: The MLP's hidden size, as a multiple of the width.
        block: If set, a class or function from a layer, the width and `mlp_ratio` to a block of your own.
        parameters: If set, the width is chosen so that the network has about this many weights.
        optimizer: "adamw", "soap" or "muon"; or a class or function from parameter groups to a torch optimiser.
        steps: How many updates, each on a fresh batch.
        batch_size: The words in a batch. With `batch_tokens`, the most that it may hold.
        batch_tokens: If set, a batch holds as many words as fit in this many tokens, so short words come in numbers.
        learning_rate: The peak rate.
        warmup: The share over which the rate rises in a line to its peak.
        cooldown: If set, the rate holds its peak, and falls in a line over this last share. If 0, a cosine follows the
            warm-up.
        adam_beta2: How slowly AdamW and SOAP forget squared gradients.
        weight_decay: Decoupled, and on matrices only, the embedding among them.
        clip: The largest norm of the whole gradient; 0 for no clipping.
        label_smoothing: The part of each label's probability that is spread over all answers.
        labels: "all" to learn from every labelled token, or "last" for only each word's last one.
        min_length: The shortest training word, in tokens. The ramp and the curriculum start here.
        max_length: The longest training word.
        draw: Which of the lengths allowed at a step a batch gets: "uniform", "longest", or "half-longest", which tosses
            a coin between those two.
        mixed_lengths: Draw a length for each word, and pad, in place of one length for the batch.
        ramp: The share by which the longest length allowed has grown in a line to `max_length`; 0 for no ramp.
        ramp_start: The share at which the ramp starts.
        curriculum: If set, the longest length allowed also grows, by 15% or two tokens, whenever the last answers of
            ten batches at that length reach this accuracy.
        easier_length: If set, the curriculum begins on the task's `easier` versions. Once words have this length, a
            success brings the next version in place of longer words. From the ramp's start, it is the task itself.
        length_schedule: The longest length allowed, in place of the ramp and the curriculum: stages such as
            "4,8,16,32", which get equal shares, or a function of the step, counted from 1. It may go below
            `min_length`.
        test_min_length: The shortest word of the test and of validation.
        test_max_length: The longest.
        test_words: How many words the test has.
        validate_every: The steps between validations. 0 is never, or 50 times a run with `stop_at` or `patience`.
        validation_words: How many words a validation has. They are not the test's.
        stop_at: If set, training ends when the validation's scaled accuracy reaches this.
        patience: If set, training ends after this many validations in a row with no better score. The run keeps its
            last weights.
        review_every: If set, the steps between calls of the first layer's method `review`. From training words alone,
            it may change the layer, begin another try, or end training.
        layer: The layer's own options, the eigenvalue range among them. `train` takes each as a keyword of its own.
    """

    width: int = 32
    layers: int = 1
    mlp_ratio: int = 2
    block: str | Callable[[nn.Module, int, int], nn.Module] = _added("")
    parameters: int = _added(0)

    optimizer: str | Callable[..., torch.optim.Optimizer] = "adamw"
    steps: int = 500
    batch_size: int = 64
    batch_tokens: int = _added(0)
    learning_rate: float = 1e-2
    warmup: float = 0.1
    cooldown: float = _added(0.0)
    adam_beta2: float = 0.99
    weight_decay: float = 0.0
    clip: float = 1.0
    label_smoothing: float = 0.1
    labels: str = "all"

    min_length: int = 3
    max_length: int = 40
    draw: str = "uniform"
    mixed_lengths: bool = _added(False)
    ramp: float = 0.0
    ramp_start: float = _added(0.0)
    curriculum: float = _added(0.0)
    easier_length: int = _added(0)
    length_schedule: str | Callable[[int], int] = _added("")

    test_min_length: int = 40
    test_max_length: int = 256
    test_words: int = 1024
    validate_every: int = 0
    validation_words: int = 64
    stop_at: float = _added(0.0)
    patience: int = _added(0)
    review_every: int = _added(0)

    layer: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, default in setting_defaults().items():
            object.__setattr__(self, name, _checked_setting(name, getattr(self, name), default))
        for low, high in (("min_length", "max_length"), ("test_min_length", "test_max_length")):
            if getattr(self, low) > getattr(self, high):
                raise ValueError(f"{low}={getattr(self, low)} exceeds {high}={getattr(self, high)}; set both")
        if self.ramp and self.ramp_start >= self.ramp:
            raise ValueError(f"ramp_start={self.ramp_start} must be below ramp={self.ramp}, where it ends; set both")
        if self.easier_length and (not self.curriculum or self.length_schedule):
            raise ValueError("easier_length waits for the model, so it needs a curriculum, and no length_schedule")
        if self.length_schedule and not _is_function(self.length_schedule):
            longest = max(stages(self.length_schedule))
            if longest > self.max_length:
                raise ValueError(f"length_schedule reaches {longest}, over max_length={self.max_length}; set both")


_ADDED = [field.name for field in dataclasses.fields(Settings) if field.kw_only]
_STORED_IF_SET = ["optimizer", "draw", *_ADDED]
_ADDED_OPTIONS = ["forget_bias", "beta_bias"]  # of our layers; stored only when changed, for the same reason


def setting_defaults() -> dict[str, Any]:
    return {field.name: field.default for field in dataclasses.fields(Settings) if field.name != "layer"}


def _is_function(value: Any) -> bool:
    return callable(value) or (isinstance(value, str) and ":" in value)


def _checked_setting(name: str, value: Any, default: Any) -> Any:
    if name == "optimizer" and value is getattr(torch.optim, "Muon", "muon"):
        return "muon"  # by itself it takes only matrices
    if name in FUNCTIONS and _is_function(value):
        return value
    if name == "block" and value != "":
        raise ValueError(f"block must be a class or function, or its module:name on the command line, not {value!r}")
    if name == "length_schedule" and value != "":
        return ",".join(map(str, stages(value)))
    value = checked_value(name, value, default)
    return choose(f"value of {name}", value, _CHOICES[name]) if name in _CHOICES else value


def stages(schedule: Any) -> list[int]:
    """The lengths of a schedule that is given as text or as a list.

    >>> stages("4, 8 16"), stages([4, 8])
    ([4, 8, 16], [4, 8])
    """
    text = " ".join(map(str, schedule)) if isinstance(schedule, list | tuple | range) else str(schedule)
    words = text.strip("[] ").replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) > 0 for word in words):
        raise ValueError(f'length_schedule must be lengths such as "4,8,16", or a function, not {schedule!r}')
    return [int(word) for word in words]


def checked_value(name: str, value: Any, default: Any) -> Any:
    """`value`, if it is of the same kind as `default` and within its limits."""
    value = value.item() if hasattr(value, "item") else value  # a numpy number
    kind = type(default)
    if type(value) is not kind and not (kind is float and type(value) is int):
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}[kind]
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
    if kind in (int, float):
        low = "at least 0" if name in _MAY_BE_ZERO else "above 0"
        high = LARGEST.get(name, 1e30)
        if math.isnan(value) or value < 0 or (value == 0 and name not in _MAY_BE_ZERO) or value > high:
            raise ValueError(f"{name} must be {low} and at most {high}, not {value!r}")
    return kind(value)


def resolve(model: Model, recipe: dict[str, Any], overrides: dict[str, Any]) -> Settings:
    """Defaults, then whatever in the recipe applies to this model, then the caller's choices, which must all apply."""
    options = layer_defaults(model)
    # A user's layer may have had an option called `patience`, say, since before that was a setting. It keeps it.
    general = [name for name in setting_defaults() if name not in options or name not in _ADDED]
    for name in overrides:
        if name == "eigenvalues" and name not in options:
            why = getattr(constructor(families(model)[0]), "no_range", "it takes no such option")
            raise ValueError(f"{model_name(model)} has no eigenvalue range to choose, so leave eigenvalues out: {why}")
        if name not in general and name not in options:
            raise unknown(f"option for {model_name(model)}:", name, [*general, *options])
    chosen = recipe | overrides
    if isinstance(model, str):
        layer = _checked_options(model, options | chosen)
        layer = {name: x for name, x in layer.items() if name not in _ADDED_OPTIONS or x != options[name]}
    else:  # a user's function keeps its own defaults, and so does each family of a hybrid
        layer = {name: value for name, value in overrides.items() if name not in general}
        for family in families(model):
            layer |= _checked_options(family, chosen) if isinstance(family, str) else {}
    if "eigenvalues" in options:
        layer["eigenvalues"] = ops.eigenvalue_range(layer.get("eigenvalues", "[-1,1]"))
    if isinstance(model, Hybrid):
        chosen["layers"] = _hybrid_depth(model, overrides)
    return Settings(**{name: value for name, value in chosen.items() if name in general}, layer=layer)


def _checked_options(family: str, chosen: dict[str, Any]) -> dict[str, Any]:
    """Those of the chosen values that are options of one of our families."""
    defaults = layer_defaults(family)
    options = {name: checked_value(name, chosen[name], defaults[name]) for name in defaults if name in chosen}
    choose("backend", options.get("backend", "auto"), ops.BACKENDS)
    return options


def _hybrid_depth(model: Hybrid, overrides: dict[str, Any]) -> int:
    listed = len(model.families)
    layers = checked_value("layers", overrides.get("layers", listed), listed)
    if layers % listed:
        raise ValueError(
            f"{model_name(model)} lists {listed} layers, so layers must be a multiple of that, not {layers}"
        )
    return layers


def as_json(settings: Settings) -> dict[str, Any]:
    defaults = setting_defaults()
    values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    values |= {name: function_name(values[name]) for name in FUNCTIONS if callable(values[name])}
    stored = {name: x for name, x in values.items() if name not in _STORED_IF_SET or x != defaults[name]}
    try:
        return json.loads(json.dumps(stored))
    except TypeError as error:
        raise TypeError(
            f"a layer's options go into the run's record, so they must be plain JSON values: {error}"
        ) from None


def function_name(function: Any) -> str:
    if isinstance(function, functools.partial):
        arguments = [*map(repr, function.args), *(f"{name}={x!r}" for name, x in function.keywords.items())]
        return f"{function_name(function.func)}({', '.join(arguments)})"
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def make_layer(model: Model, settings: Settings, index: int = 0) -> nn.Module:
    """The layer of the block with this index."""
    family = families(model)[index % len(families(model))]
    options = settings.layer
    if isinstance(model, Hybrid):
        options = {name: value for name, value in options.items() if name in open_options(family)}
    layer = constructor(family)(settings.width, **options)
    if not isinstance(layer, nn.Module):
        raise TypeError(f"{model_name(family)}(width) must return an nn.Module, not {type(layer).__name__}")
    return layer


def make_block(layer: nn.Module, settings: Settings) -> nn.Module:
    if not callable(settings.block):
        return Block(layer, settings.width, settings.mlp_ratio)
    block = settings.block(layer, settings.width, settings.mlp_ratio)
    if not isinstance(block, nn.Module) or getattr(block, "layer", None) is not layer:
        raise TypeError("block(layer, width, mlp_ratio) must return an nn.Module that keeps the layer as self.layer")
    return block


def build(task: Task, model: Model, settings: Settings) -> Network:
    """A freshly initialised network."""
    indices = itertools.count()
    return Network(
        make_layer=lambda _: make_layer(model, settings, next(indices)),
        tokens=len(task.tokens),
        classes=len(task.answers),
        width=settings.width,
        layers=settings.layers,
        block=lambda layer, *_: make_block(layer, settings),
    )
