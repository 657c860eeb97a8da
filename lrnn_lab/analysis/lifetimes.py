"""How long a model stays right."""

import numpy as np
import torch

from lrnn_core import Run
from lrnn_core.evaluation import stream
from lrnn_core.tasks import IGNORE

_TOKENS_AT_ONCE = 8192
_MAX_TOKENS = 10**8


@torch.no_grad()
def lifetimes(run: Run, length: int, words: int = 20, *, split: str = "test") -> np.ndarray:
    """For each random word, how many answers are right before the first wrong one; `length` if all are."""
    if min(length, words) < 1 or length * words > _MAX_TOKENS:
        raise ValueError(f"length and words must be at least 1, and their product at most {_MAX_TOKENS:,}")
    ids, labels = run.task.sample(words, length, stream(split))
    chunk = max(1, _TOKENS_AT_ONCE // words)
    lasted = np.full(words, length)
    state = None
    for start in range(0, length, chunk):
        logits, state = run.model.step(ids[:, start : start + chunk], state)
        largest, answers = logits.max(-1)  # [words, chunk]
        due = labels[:, start : start + chunk]
        wrong = (((answers.cpu() != due) | largest.isnan().cpu()) & (due != IGNORE)).numpy()
        first_mistake = np.where(wrong.any(1), start + wrong.argmax(1), length)
        lasted = np.minimum(lasted, first_mistake)
        if lasted.max() < length:
            break
    return lasted
