"""Heads that were rounded to automata, judged by how well their joint state tells the labels of training words.

`moves[token, head, place]` is where a token sends a head that is at that place. Every head starts at place 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .tasks import IGNORE

MAX_TABLE = 2**20
"""The most joint states of the chosen heads."""
_TOKENS_A_LABEL = 64  # at most, so that a task with few labels still ends

Words = Iterator[tuple[np.ndarray, np.ndarray]]
"""Batches of token ids [B, T], with labels [B, 1 + T] that begin with the empty word's."""


class Examples(NamedTuple):
    """N labelled prefixes of training words."""

    places: np.ndarray  # [N, H]: where each head is
    labels: np.ndarray  # [N]


def collect(moves: np.ndarray, words: Words, wanted: int) -> Examples:
    """Run the heads on words, until about this many labels have gone by."""
    heads = np.arange(moves.shape[1])
    found: list[tuple[np.ndarray, np.ndarray]] = []
    count = tokens = 0
    while count < wanted and tokens < _TOKENS_A_LABEL * wanted:
        ids, labels = next(words)
        due = labels != IGNORE
        places = np.zeros((len(ids), len(heads)), dtype=moves.dtype)  # [B, H]
        found.append((places[due[:, 0]], labels[due[:, 0], 0]))
        for t in range(1, labels.shape[1]):
            places = moves[ids[:, t - 1, None], heads, places]
            found.append((places[due[:, t]], labels[due[:, t], t]))
        count += int(due.sum())
        tokens += ids.size
    if not count:
        raise ValueError("the training words have no labels to fit; train on longer ones")
    return Examples(*map(np.concatenate, zip(*found, strict=True)))


def joint_states(places: np.ndarray, heads: list[int], n: int) -> np.ndarray:
    """These heads' places, as the digits of one number."""
    return places[:, heads] @ n ** np.arange(len(heads))


def successors(moves: np.ndarray, joint: int) -> list[int]:
    """The joint state of all the heads after each token, numbered as by `joint_states`."""
    _, H, n = moves.shape
    digits = n ** np.arange(H)
    return (moves[:, np.arange(H), joint // digits % n] @ digits).tolist()


def commonest_labels(examples: Examples, heads: list[int], n: int) -> np.ndarray:
    """[n^heads]: the commonest label in each joint state, or 0 where there was none."""
    classes = examples.labels.max() + 1
    pairs, counts = np.unique(joint_states(examples.places, heads, n) * classes + examples.labels, return_counts=True)
    states, labels = np.divmod(pairs[np.argsort(-counts, kind="stable")], classes)  # the commonest first
    seen, first = np.unique(states, return_index=True)
    table = np.zeros(n ** len(heads), dtype=np.int32)
    table[seen] = labels[first]
    return table


def table_accuracy(fitting: Examples, judging: Examples, heads: list[int], n: int) -> float:
    """On `judging`, of the table that `fitting` gives these heads."""
    answers = commonest_labels(fitting, heads, n)[joint_states(judging.places, heads, n)]
    return float((answers == judging.labels).mean())


def choose_heads(fitting: Examples, judging: Examples, n: int) -> tuple[list[int], float]:
    """A few heads, and the accuracy on `judging` of the table that `fitting` gives them.

    Add the head that helps most, while one does; then drop any that the others have made needless.
    """

    def accuracy(heads: list[int]) -> float:
        return table_accuracy(fitting, judging, heads, n)

    chosen: list[int] = []
    best = -1.0  # so that one head is always taken
    while best < 1 and n ** (len(chosen) + 1) <= MAX_TABLE:
        scores = {head: accuracy([*chosen, head]) for head in range(fitting.places.shape[1]) if head not in chosen}
        if not scores or max(scores.values()) <= best:
            break
        chosen.append(max(scores, key=scores.__getitem__))
        best = scores[chosen[-1]]
    for head in list(chosen):
        others = [other for other in chosen if other != head]
        if others and (score := accuracy(others)) >= best:
            chosen, best = others, score
    return sorted(chosen), best


def renamed(start: int, n: int) -> np.ndarray:
    """[n]: the places with `start` and 0 exchanged, so that a head which starts at 0 acts as if it started there."""
    places = np.arange(n)
    places[[0, start]] = start, 0
    return places


def from_every_start(moves: np.ndarray) -> np.ndarray:
    """[tokens, n * H, n]: at index `start * H + head`, that head as it would run from that place."""
    n = moves.shape[2]
    return np.concatenate([names[moves[:, :, names]] for names in (renamed(start, n) for start in range(n))], axis=1)
