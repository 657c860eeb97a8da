"""What a caller may give as a model: one of our families by name, a layer of their own, or a list of those."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from torch import nn

from .models import LAYERS
from .names import choose

Family = str | Callable[..., nn.Module]
"""A name in `LAYERS`, or a function from the width to a layer."""


@dataclasses.dataclass(frozen=True)
class Hybrid:
    """A family for each block, from the embedding up. A deeper network repeats them."""

    families: tuple[Family, ...]


Model = Family | Hybrid


def as_model(model: Model | Sequence[Family]) -> Model:
    """The model in its standard spelling.

    >>> as_model("Mamba"), as_model("mamba + Transformer")
    ('mamba', Hybrid(families=('mamba', 'transformer')))
    """
    if isinstance(model, str):
        given: Sequence[Any] = model.split("+")
    elif isinstance(model, list | tuple):
        given = model
    else:
        given = model.families if isinstance(model, Hybrid) else [model]
    if not given:
        raise ValueError('the list of layers is empty; give one for each block, as in ["mamba", "transformer"]')
    if any(isinstance(family, nn.Module) for family in given):
        raise TypeError(
            "model must be a name or a function that builds a layer, such as `lambda width: MyLayer(width)`"
        )
    chosen = tuple(family if callable(family) else choose("model", family, LAYERS) for family in given)
    return chosen[0] if len(chosen) == 1 else Hybrid(chosen)


def families(model: Model) -> tuple[Family, ...]:
    return model.families if isinstance(model, Hybrid) else (model,)


def constructor(family: Family) -> Callable[..., nn.Module]:
    return LAYERS[family] if isinstance(family, str) else family


def is_custom(model: Model) -> bool:
    """Whether it takes a user's code to build the layers."""
    return any(map(callable, families(model)))


def model_name(model: Model) -> str:
    if isinstance(model, Hybrid):
        return "+".join(map(model_name, model.families))
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)


def layer_defaults(model: Model) -> dict[str, Any]:
    """A layer's options are its keyword arguments after the width. A hybrid has those that any of its layers takes."""
    if isinstance(model, Hybrid):
        return {name: x for family in model.families for name, x in open_options(family).items()}
    parameters = list(inspect.signature(constructor(model)).parameters.values())
    return {p.name: p.default for p in parameters[1:] if p.default is not p.empty or p.name == "eigenvalues"}


def open_options(family: Family) -> dict[str, Any]:
    """The options, with their defaults, that `functools.partial` has not fixed."""
    fixed = getattr(family, "keywords", {})
    return {name: default for name, default in layer_defaults(family).items() if name not in fixed}
