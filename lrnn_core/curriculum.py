"""The training words of each step: how many, and how long.

Two things raise the longest length. The ramp does so by the clock. The curriculum does so when the model is right at
the current length, which lets a model learn from one label a word: a long word's answer says almost nothing to a model
that cannot yet do a short one. With both, the higher counts, so a model that never gets there still meets long words.

The curriculum may also begin on easier versions of the task, such as shuffles that only swap two cups.
"""

import numbers
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .rounding import Words
from .settings import Settings, stages
from .tasks import IGNORE, Task, last_labelled

_WINDOW = 10  # batches at the longest length, over which accuracy is averaged
_GROWTH = 1.15  # but by two tokens at least
_TOKENS_AT_ONCE = 2048


class Batch(NamedTuple):
    """A word shorter than T is padded on the right, with no labels there. A causal model's answers never see that."""

    ids: Tensor  # [B, T]
    labels: Tensor  # [B, T]
    lengths: Tensor  # [B]


class Curriculum:
    def __init__(self, task: Task, settings: Settings) -> None:
        self.task = task
        self.settings = settings
        self.growth: dict[str, list[int]] = {"step": [], "length": []}
        self.easier = task.easier() if settings.easier_length else []
        if settings.easier_length:
            self.growth["harder"] = []
        self.restart(0)

    def restart(self, step: int) -> None:
        """After this step, the curriculum and the ramp begin again."""
        self.origin = step
        self.earned = self.task.require_lengths(self.settings.min_length, self.settings.max_length)[0]
        self.recent: list[float] = []
        self.passed = 0  # of the easier versions

    def version(self, step: int) -> Task:
        """The task, or the easier version of it, that this step's words come from."""
        s = self.settings
        ramp_has_started = s.ramp and step - self.origin > s.ramp_start * s.steps
        return self.task if ramp_has_started or self.passed == len(self.easier) else self.easier[self.passed]

    def lengths(self, step: int) -> range:
        """The lengths that a word may have at this step, counted from 1."""
        s = self.settings
        if s.length_schedule:
            longest = self._scheduled(step)
            return self.task.lengths(s.min_length, longest) or self.task.require_lengths(1, longest)[-1:]
        if s.ramp:
            grown = (step - self.origin - s.ramp_start * s.steps) / ((s.ramp - s.ramp_start) * s.steps)
        else:
            grown = 0.0 if s.curriculum else 1.0
        by_the_clock = s.min_length + round(min(1.0, grown) * (s.max_length - s.min_length))
        return self.task.lengths(s.min_length, max(by_the_clock, self.earned))

    def steps_under_way(self, step: int) -> float:
        """Since this try went beyond its shortest words; or, if lengths do not wait for the model, since it began."""
        s = self.settings
        if not s.curriculum or s.length_schedule or len(self.task.lengths(s.min_length, s.max_length)) == 1:
            return step - self.origin
        ramp_starts = self.origin + s.ramp_start * s.steps if s.ramp else step
        return step - min([step, ramp_starts, *(grown for grown in self.growth["step"] if grown > self.origin)])

    def _scheduled(self, step: int) -> int:
        s = self.settings
        if not callable(s.length_schedule):
            lengths = stages(s.length_schedule)
            return lengths[(step - 1) * len(lengths) // s.steps]
        longest = s.length_schedule(step)
        if not isinstance(longest, numbers.Integral) or not 1 <= int(longest) <= s.max_length:
            raise ValueError(
                f"length_schedule({step}) must be a whole number from 1 to max_length={s.max_length}, not {longest!r}"
            )
        return int(longest)

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        s = self.settings
        task = self.version(step)
        allowed = self.lengths(step)

        def draw() -> int:
            longest = s.draw == "longest" or (s.draw == "half-longest" and rng.random() < 0.5)
            return allowed[-1 if longest else rng.integers(len(allowed))]

        T = allowed[-1] if s.mixed_lengths else draw()
        B = min(s.batch_size, max(1, s.batch_tokens // T)) if s.batch_tokens else s.batch_size
        if not s.mixed_lengths:
            return Batch(*task.sample(B, T, rng), torch.full((B,), T))
        lengths = torch.tensor(sorted(draw() for _ in range(B)))
        parts = [task.sample(count, size, rng) for size, count in zip(*_counts(lengths), strict=True)]
        ids = torch.cat([F.pad(ids, (0, T - ids.shape[1])) for ids, _ in parts])
        labels = torch.cat([F.pad(labels, (0, T - labels.shape[1]), value=IGNORE) for _, labels in parts])
        return Batch(ids, labels, lengths)

    def observe(self, step: int, batch: Batch, logits: Tensor) -> None:
        """Take note of the answers [B, T, classes] to a batch, and allow longer or harder words if it is time."""
        s = self.settings
        if not s.curriculum or s.length_schedule:
            return
        longest = self.lengths(step)[-1]
        longer = self.task.lengths(longest + 1, s.max_length)
        at_longest = batch.lengths == longest
        harder_is_next = self.version(step) is not self.task and (longest >= s.easier_length or not longer)
        if not (longer or harder_is_next) or not at_longest.any():
            return
        answers, labels = last_labelled(logits.argmax(-1).cpu(), batch.labels.cpu())
        right = (answers == labels) | (labels == IGNORE)  # a word too short to ask anything holds nothing back
        self.recent = [*self.recent[1 - _WINDOW :], right[at_longest].float().mean().item()]
        if len(self.recent) < _WINDOW or sum(self.recent) / _WINDOW < s.curriculum:
            return
        self.recent = []
        if harder_is_next:
            self.passed += 1
            self.growth["harder"].append(step)
        else:
            self.earned = min(s.max_length, max(longest + 2, round(_GROWTH * longest), longer[0]))
            self.growth["step"].append(step)
            self.growth["length"].append(self.lengths(step)[-1])

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("earned", "recent", "growth", "origin", "passed")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.earned = state["earned"]
        self.recent = state["recent"]
        self.growth = state["growth"]
        self.origin = state.get("origin", 0)
        self.passed = state.get("passed", 0)


def training_words(task: Task, settings: Settings, rng: np.random.Generator) -> Words:
    """Of every training length, with only the labels that training uses."""
    lengths = task.require_lengths(settings.min_length, settings.max_length)
    while True:
        T = lengths[rng.integers(len(lengths))]
        ids, labels = (x.numpy() for x in task.sample(max(1, _TOKENS_AT_ONCE // T), T, rng))
        labels = np.pad(labels, [(0, 0), (1, 0)], constant_values=IGNORE)
        if settings.labels == "last":
            seen = (labels != IGNORE).cumsum(1)
            labels[seen < seen[:, -1:]] = IGNORE
        else:
            labels[:, 0] = task.empty_label
        yield ids, labels


def _counts(lengths: Tensor) -> tuple[list[int], list[int]]:
    sizes, counts = lengths.unique(return_counts=True)
    return sizes.tolist(), counts.tolist()
