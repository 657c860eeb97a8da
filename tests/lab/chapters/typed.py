"""A task's words as a person would type them."""

import numpy as np

from lrnn_core.tasks import IGNORE


def typed_words(task, length):
    """Each word as typed tokens, with its printed answers."""
    for ids, labels in zip(*task.sample(30, length, np.random.default_rng(0)), strict=True):
        yield [task.tokens[i] for i in ids], [None if i == IGNORE else task.answers[i] for i in labels]
