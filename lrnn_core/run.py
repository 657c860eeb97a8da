"""A trained model with its task and its record."""

import copy
import dataclasses
import hashlib
import json
import os
import warnings
from pathlib import Path
from typing import Any, Generic, cast

import numpy as np
import torch
from torch import Tensor, nn
from typing_extensions import TypeVar

from . import storage
from .cascade import CompiledNetwork
from .evaluation import Scores, evaluate
from .hardened import HardenedNetwork
from .models import Network
from .records import RunRecord, new_record
from .tasks import Language, Task

COMPILED = "compiled"
HARDENED = "hardened"
_PIECE = 4096  # tokens; a longer word is read in pieces, so that the model's memory does not grow with it
_SCORES = ("metrics", "validation_metrics", "fit", "by_length", "commonest", "certificate")

Net = TypeVar("Net", bound=Network | CompiledNetwork | HardenedNetwork, default=Network, covariant=True)


def describe_task(task: Task) -> dict[str, Any]:
    """What a record needs to rebuild its task."""
    if not isinstance(task, Language) or task.known_by_name:
        return {"task": task.name}
    return {"task": task.name, "automaton": json.loads(json.dumps(dataclasses.asdict(task.automaton)))}


def new_run_record(task: Task, **fields: Any) -> RunRecord:
    """`records.new_record` for a run on a task."""
    record = new_record(task=task.name, **fields)
    if automaton := describe_task(task).get("automaton"):
        record["automaton"] = automaton
    return record


def plain_weights(model: nn.Module) -> dict[str, Tensor]:
    """Under the names that they have without `torch.compile`, which wraps a module or any of its parts."""
    return {
        ".".join(part for part in name.split(".") if part != "_orig_mod"): x for name, x in model.state_dict().items()
    }


def fingerprint(weights: dict[str, Tensor]) -> str:
    """A digest of the weights' values, the same on any device and in any higher precision."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        x = weights[name].detach().cpu()
        digest.update(x.to(torch.complex64 if x.is_complex() else torch.float32).numpy().tobytes())
    return digest.hexdigest()[:16]


def describe_parent(record: RunRecord, weights: str) -> dict[str, Any]:
    """What a run's record says of the run that it came from, whose weights have this fingerprint."""
    kept = ("task", "model", "preset", "seed", "settings", "metrics", "cost", "parent")
    return json.loads(json.dumps({key: x for key, x in record.items() if key in kept})) | {"weights": weights}


@dataclasses.dataclass(repr=False)
class Run(Generic[Net]):
    model: Net
    """A `Network` if it was trained, and otherwise a `CompiledNetwork` or a `HardenedNetwork`."""
    task: Task
    record: RunRecord
    _scored: tuple[str, dict[str, float]] | None = dataclasses.field(default=None, init=False, compare=False)

    def sealed(self) -> "Run[Net]":
        """Note that the record's scores are those of today's weights, so that `save` can tell if that changes."""
        self._scored = fingerprint(plain_weights(self.model)), copy.copy(self.metrics)
        return self

    def current_record(self) -> RunRecord:
        """The record; but if the weights have changed and the scores have not, those move to `parent`."""
        if self._scored is None or not (self.metrics or "certificate" in self.record):
            return self.record
        weights, metrics = self._scored
        rescored = self.metrics != metrics and "certificate" not in self.record
        if rescored or fingerprint(plain_weights(self.model)) == weights:
            return self.record
        edited = cast(RunRecord, {key: value for key, value in self.record.items() if key not in _SCORES})
        edited.update({"status": "edited", "metrics": {}, "parent": describe_parent(self.record, weights)})
        return edited

    @property
    def metrics(self) -> dict[str, float]:
        """`accuracy`, `scaled_accuracy` and `sequence_accuracy` on the test lengths."""
        return self.record["metrics"]

    @property
    def eigenvalues(self) -> str | None:
        return self.record["settings"]["layer"].get("eigenvalues")

    @torch.no_grad()
    def predict(self, text: str) -> str:
        """The model's answer after the last token of a typed word."""
        ids = self.task.question(text)
        state: Any = None
        if not ids:
            logits = self.model(torch.zeros(1, 0, dtype=torch.long), with_start=True)
        for first in range(0, len(ids), _PIECE):
            logits, state = self.model.step(torch.tensor([ids[first : first + _PIECE]]), state)
        if not logits[0, -1].isfinite().all():
            raise FloatingPointError(
                f"the model's state overflowed on this word of {len(ids)} tokens; try a shorter one"
            )
        return self.task.answers[int(logits[0, -1].argmax())]

    def evaluate(self, length: int = 256, words: int = 1024, *, split: str = "test", shortest: int = 1) -> Scores:
        """Accuracy at every length up to `length`; see `lrnn_core.evaluate`."""
        return evaluate(self.model, self.task, length, words, split=split, shortest=shortest)

    def evaluate_on_test_lengths(self, words: int, split: str = "test") -> tuple[Scores, dict[str, float]]:
        """The scores on the test lengths of the run's own settings, and their summary."""
        shortest, longest = (self.record["settings"][key] for key in ("test_min_length", "test_max_length"))
        scores = self.evaluate(longest, words, split=split, shortest=shortest)
        return scores, scores.summary(shortest)

    def evaluate_on_training_length(self, words: int, split: str = "test") -> dict[str, float]:
        """The scores of fresh words at the longest training length, which tell whether the model fits at all."""
        settings = self.record["settings"]
        length = self.task.require_lengths(settings["min_length"], settings["max_length"])[-1]
        scores = self.evaluate(length, words, split=split, shortest=length)
        asked = np.flatnonzero(~np.isnan(scores.accuracy))  # a task need not label its last token
        return {"length": length} | scores.summary(int(asked[-1]) + 1) if len(asked) else {}

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the record and the weights. A run that is already in the folder is replaced only with `overwrite`.

        Weights that changed after they were tested are saved without scores, and with the status "edited".
        """
        record = self.current_record()
        storage.write(Path(folder), record, plain_weights(self.model), overwrite=overwrite)
        if record is not self.record:
            warnings.warn(
                "the weights changed after they were tested, so the run was saved without scores; "
                "to train a run further and test it again, use train(..., start_from=run)",
                stacklevel=2,
            )

    def __repr__(self) -> str:
        record = self.record
        if isinstance(self.model, CompiledNetwork):
            layers = "1 layer" if self.model.depth == 1 else f"{self.model.depth} layers"
            return f"<compiled {self.model.states} states into {layers}>"
        if isinstance(self.model, HardenedNetwork):
            proof = "proved" if "certificate" in self.current_record() else "not proved"
            return f"<hardened on {record['task']}, seed {record['seed']}: {proof}>"
        name = " ".join(filter(None, [record["model"], self.eigenvalues]))
        score = f"scaled accuracy {self.metrics['scaled_accuracy']:.3f}" if self.metrics else "not tested"
        return f"<{name} on {record['task']}, seed {record['seed']}, {record['cost']['steps']} steps: {score}>"
