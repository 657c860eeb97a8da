"""Accuracy against length, on words that training never drew."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from .models import Network
from .names import choose
from .tasks import IGNORE, Task

STREAMS = ("train", "validation", "test")
_TOKENS_AT_ONCE = 16_384
_PIECE = 1024  # tokens, of a word that is too long to take at once


def stream(name: str, seed: int = 0) -> np.random.Generator:
    """An independent source of words for each name and seed."""
    return np.random.default_rng([STREAMS.index(choose("split", name, STREAMS)), seed])


@dataclasses.dataclass(frozen=True)
class Scores:
    """Entry t - 1 of each array is for words of length t, and NaN if none was asked."""

    accuracy: np.ndarray
    """The share of words whose answer at this length is right."""
    sequence_accuracy: np.ndarray
    """The share of words whose answers are right at this length and at every shorter one."""
    chance: float
    commonest: float = 0.0
    """The scaled accuracy of always giving the commonest answer."""

    @property
    def lengths(self) -> np.ndarray:
        return np.arange(1, len(self.accuracy) + 1)

    @property
    def scaled_accuracy(self) -> np.ndarray:
        """0 for guessing and 1 for perfect."""
        return (self.accuracy - self.chance) / (1 - self.chance)

    def summary(self, shortest: int = 1) -> dict[str, float]:
        """Accuracies averaged over the lengths from `shortest` up, and the sequence accuracy at the longest."""
        return {
            "accuracy": float(np.nanmean(self.accuracy[shortest - 1 :])),
            "scaled_accuracy": float(np.nanmean(self.scaled_accuracy[shortest - 1 :])),
            "sequence_accuracy": float(self.sequence_accuracy[~np.isnan(self.sequence_accuracy)][-1]),
        }

    def curve(self, points: int = 32) -> dict[str, list[float]]:
        """At most `points` lengths, with the mean scaled accuracy since the one before, and the sequence accuracy."""
        asked = np.flatnonzero(~np.isnan(self.accuracy))
        bands = np.array_split(asked, min(points, len(asked))) if len(asked) else []
        return {
            "length": [int(band[-1]) + 1 for band in bands],
            "scaled_accuracy": [round(float(self.scaled_accuracy[band].mean()), 3) for band in bands],
            "sequence_accuracy": [round(float(self.sequence_accuracy[band[-1]]), 3) for band in bands],
        }


@torch.no_grad()
def evaluate(
    model: nn.Module, task: Task, length: int = 256, words: int = 1024, *, split: str = "test", shortest: int = 1
) -> Scores:
    """Score every prefix of `words` random words, where a prefix of a random word is itself a random word.

    Where it is not, as in arithmetic, spread the words evenly over the lengths from `shortest` up, and ask each for
    its last answer.

    Every model meets the same words. Choose settings on `split="validation"` and report `"test"`.
    """
    if length < 1 or words < 1:
        raise ValueError(f"length and words must be at least 1, not {length} and {words}")
    rng = stream(split)
    sizes = task.require_lengths(shortest if task.whole_words else length, length)
    right, asked, flawless, drawn = torch.zeros(4, length, dtype=torch.float64)
    answers = torch.zeros(len(task.answers), dtype=torch.float64)
    was_training = model.training
    model.eval()
    try:
        for count, size in _batches(words, sizes):
            ids, labels = task.sample(count, size, rng)
            correct = torch.cat([_answers(logits) for logits in _pieces(model, ids)], dim=1) == labels
            scored = slice(size - 1 if task.whole_words else 0, size)
            right[scored] += correct.sum(0)[scored]
            asked[scored] += (labels != IGNORE).sum(0)[scored]
            flawless[scored] += (correct | (labels == IGNORE)).cumprod(1).sum(0)[scored]
            drawn[scored] += count
            due = labels[:, max(scored.start, shortest - 1) :]
            answers += due[due != IGNORE].bincount(minlength=len(answers))
    finally:
        model.train(was_training)
    chance = 1 / len(answers)
    commonest = float((answers.max() / answers.sum().clamp(min=1) - chance) / (1 - chance))
    return Scores((right / asked).numpy(), (flawless / drawn).numpy(), chance, commonest)


def _answers(logits: Tensor) -> Tensor:
    """-1, which is no label, where the model overflowed."""
    return logits.argmax(-1).masked_fill(logits.amax(-1).isnan(), -1).cpu()


def _pieces(model: nn.Module, ids: Tensor) -> Iterator[Tensor]:
    """The logits along the words. Long ones go in pieces, so that memory does not grow with the length."""
    if ids.shape[1] <= _TOKENS_AT_ONCE or not _can_continue(model):
        yield model(ids)
        return
    state = None
    for piece in ids.split(_PIECE, dim=1):
        logits, state = model.step(piece, state)  # type: ignore[operator]
        yield logits


def _can_continue(model: nn.Module) -> bool:
    """Whether `step` gives what `forward` does, and as cheaply. It would pass by a hook, such as `analysis.edited`."""
    if not isinstance(model, Network) or type(model).forward is not Network.forward:
        return False
    hooked = any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())
    return not hooked and all(callable(getattr(layer, "step", None)) for layer in (*model.layers, *model.blocks))


def _batches(words: int, sizes: range) -> Iterator[tuple[int, int]]:
    """(words, length) of each batch."""
    for i, size in enumerate(sizes):
        share = words * (i + 1) // len(sizes) - words * i // len(sizes)
        most = max(1, _TOKENS_AT_ONCE // size)
        for done in range(0, share, most):
            yield min(most, share - done), size
