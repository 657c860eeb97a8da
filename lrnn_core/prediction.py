"""A run's answers to many typed words, computed in batches."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch

from .run import Run

_TOKENS_AT_ONCE = 4096  # padding included
_CLEAR_MARGIN = 1e-3  # between the two best logits, relative to the largest; far above float32's rounding


def predict_many(run: Run[Any], words: Iterable[str]) -> Iterator[str]:
    """What `run.predict` gives for each word in turn, and its error at the first word that it refuses.

    >>> from lrnn_core import pretrained
    >>> list(predict_many(pretrained("parity", "mamba"), ["1 0", "", "11"]))
    ['1', '0', '0']
    """
    words = list(words)
    questions: dict[str, list[int]] = {}
    for word in dict.fromkeys(words):
        try:
            questions[word] = run.task.question(word)
        except ValueError:
            break  # `predict` will raise it again, in its turn
    answers: dict[str, str] = {}
    for batch in _batches(questions):
        answers |= _clear_answers(run, batch)
    for word in words:
        if word not in answers:
            answers[word] = run.predict(word)
        yield answers[word]


def _batches(questions: dict[str, list[int]]) -> Iterator[dict[str, list[int]]]:
    """Words of like length. The empty word, and one too long to share a batch, are in none."""
    batch: dict[str, list[int]] = {}
    for word, ids in sorted(questions.items(), key=lambda item: len(item[1])):
        if not 0 < len(ids) <= _TOKENS_AT_ONCE // 2:
            continue
        if (len(batch) + 1) * len(ids) > _TOKENS_AT_ONCE:
            yield batch
            batch = {}
        batch[word] = ids
    if batch:
        yield batch


@torch.no_grad()
def _clear_answers(run: Run[Any], batch: dict[str, list[int]]) -> dict[str, str]:
    """Those that neither rounding nor an overflow puts in doubt, so that no answer depends on the other words."""
    lengths = [len(ids) for ids in batch.values()]
    longest = max(lengths)
    # Models are causal, so padding after a word changes nothing up to its last token.
    padded = torch.tensor([ids + [0] * (longest - len(ids)) for ids in batch.values()])  # [B, T]
    logits, _ = run.model.step(padded, None)  # [B, T, classes]
    last = logits[torch.arange(len(batch)), torch.tensor(lengths) - 1].cpu()  # [B, classes]
    margin = _CLEAR_MARGIN * last.abs().amax(-1, keepdim=True).clamp(min=1)
    contenders = (last >= last.amax(-1, keepdim=True) - margin).sum(-1)
    is_clear = (contenders == 1) & last.isfinite().all(-1)
    return {
        word: run.task.answers[best]
        for word, best, clear in zip(batch, last.argmax(-1).tolist(), is_clear.tolist(), strict=True)
        if clear
    }
