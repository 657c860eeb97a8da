"""The shape of a language model and how it is trained."""

import dataclasses
from typing import Any

from lrnn_core import ops
from lrnn_core.names import choose, unknown
from lrnn_core.settings import OPTIMIZERS, Settings, checked_value

_CHOICES = {"model": ("deltanet", "mamba"), "precision": ("float32", "bfloat16"), "optimizer": OPTIMIZERS}


@dataclasses.dataclass(frozen=True)
class Config:
    """Each is a keyword of `lm.train`, and a `--set NAME=VALUE` of `lrnn lm train`.

    Args:
        model: "deltanet" or "mamba".
        eigenvalues: "[0,1]" or "[-1,1]".
        width: The size of the embedding and of the residual stream.
        layers: How many blocks.
        heads: DeltaNet's; they share the width.
        states: Mamba's, for each channel.
        context: The tokens in a training sequence.
        steps: How many updates.
        batch_size: The sequences in a step, over all processes.
        accumulate: The passes that each process splits its share of a batch into.
        learning_rate: The peak rate.
        warmup: The share of the steps over which the rate rises to its peak. A cosine follows.
        adam_beta2: How slowly AdamW and SOAP forget squared gradients.
        weight_decay: On matrices only.
        clip: The largest norm of the whole gradient; 0 for no clipping.
        precision: "float32", or "bfloat16", which is mixed: weights and recurrent states stay in float32.
        validate_every: The steps between validations; 0 for only at the end.
        validation_words: The sequences of each kind of text in a validation.
        optimizer: "adamw", "soap" or "muon".
    """

    model: str = "deltanet"
    eigenvalues: str = "[-1,1]"
    width: int = 64
    layers: int = 2
    heads: int = 4
    states: int = 16

    context: int = 128
    steps: int = 1500
    batch_size: int = 16
    accumulate: int = 1
    learning_rate: float = 1e-2
    warmup: float = 0.03
    adam_beta2: float = 0.95
    weight_decay: float = 0.01
    clip: float = 1.0
    precision: str = "float32"

    validate_every: int = 150
    validation_words: int = 32
    optimizer: str = "adamw"

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, checked_value(field.name, getattr(self, field.name), field.default))
        for name, choices in _CHOICES.items():
            object.__setattr__(self, name, choose(name, getattr(self, name), choices))
        object.__setattr__(self, "eigenvalues", ops.eigenvalue_range(self.eigenvalues))
        if self.model == "deltanet" and self.width % self.heads:
            raise ValueError(f"heads={self.heads} must divide width={self.width}")

    @property
    def schedule(self) -> Settings:
        names = ("optimizer", "steps", "learning_rate", "warmup", "adam_beta2", "weight_decay", "clip")
        return Settings(**{name: getattr(self, name) for name in names})

    def stored(self) -> dict[str, Any]:
        """For a record. AdamW goes without saying, so that checkpoints which name no optimiser still match."""
        fields = dataclasses.asdict(self)
        if self.optimizer == "adamw":
            del fields["optimizer"]
        return fields


_PAPER = {
    "context": 2048,
    "learning_rate": 3e-4,
    "precision": "bfloat16",
    "validate_every": 1000,
    "steps": 200_000,
    "batch_size": 256,
    "warmup": 250 / 200_000,
}
PRESETS: dict[str, dict[str, Any]] = {
    "laptop": {},
    "deltanet-340m": {**_PAPER, "width": 1024, "layers": 24, "heads": 8},
    "mamba-370m": {**_PAPER, "model": "mamba", "width": 1024, "layers": 48},
    "deltanet-1.3b": {
        **_PAPER,
        "width": 2048,
        "layers": 24,
        "heads": 16,
        "steps": 50_000,
        "batch_size": 960,
        "accumulate": 5,
        "warmup": 0.01,
    },
}
"""The schedules are the paper's. It names the sizes only, so the shapes are the usual ones of that size."""


def configure(preset: str = "laptop", **overrides: Any) -> Config:
    names = [field.name for field in dataclasses.fields(Config)]
    if strangers := sorted(overrides.keys() - names):
        raise unknown("option", strangers[0], names)
    return Config(**PRESETS[choose("preset", preset, PRESETS)] | overrides)
