"""How long a model stays right."""

import numpy as np
import torch

from lrnn_core import Run
from lrnn_core.evaluation import stream
from lrnn_core.tasks import IGNORE

_TOKENS_AT_ONCE, _MAX_TOKENS = 8192, 10**8


@torch.no_grad()
def lifetimes(run: Run, length: int, words: int = 20, *, split: str = "test") -> np.ndarray:
    """For each random word, how many answers are right before the first wrong one; `length` if all are."""
    if min(length, words) < 1 or length * words > _MAX_TOKENS:
        raise ValueError(f"length and words must be at least 1, and their product at most {_MAX_TOKENS:,}")
    ids, labels = run.task.sample(words, length, stream(split))
    lasted, state, piece = np.full(words, length), None, max(1, _TOKENS_AT_ONCE // words)
    for first in range(0, length, piece):
        logits, state = run.model.step(ids[:, first : first + piece], state)
        (best, answers), due = logits.max(-1), labels[:, first : first + piece]
        wrong = (((answers.cpu() != due) | best.isnan().cpu()) & (due != IGNORE)).numpy()
        lasted = np.minimum(lasted, np.where(wrong.any(1), first + wrong.argmax(1), length))
        if lasted.max() < length:
            break
    return lasted
