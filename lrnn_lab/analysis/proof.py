"""Proving a hardened model right on every word of every length.

The model has finitely many states, and so has the task's automaton. A word takes the two to a pair of states, and the
pair alone decides both answers and where each token leads. So it is enough to visit every pair that some word reaches.
The search is breadth first, which makes the first wrong word a shortest one.
"""

import collections
import dataclasses
from typing import Any

import numpy as np

from lrnn_core import Run, rounding
from lrnn_core.automata import UNASKED, Automaton
from lrnn_core.hardened import HardenedNetwork
from lrnn_core.run import fingerprint, plain_weights
from lrnn_core.tasks import Task

Pair = tuple[int, int]
"""The model's joint state, numbered as in its table, and the automaton's state."""


@dataclasses.dataclass(frozen=True)
class Mistake:
    """A word as it is typed, the model's answer, and the right one."""

    word: str
    answer: str
    right: str


def certify(run: Run[Any]) -> Mistake | None:
    """A shortest word that a hardened model gets wrong; or None, and the run's record gains a `certificate`.

    This covers every word of at least one token that has an answer. It reads the weights as they are now, so it also
    checks a run that was loaded.
    """
    model, task = run.model, run.task
    if not isinstance(model, HardenedNetwork):
        raise ValueError(f"only a hardened run can be proved, and this one is {run.record['model']}; harden it first")
    run.record.pop("certificate", None)
    automaton = automaton_of(task)
    moves, table = _moves(model), model.table.tolist()
    malformed = {q for q, row in enumerate(automaton.table) if automaton.answers[q] == UNASKED and set(row) == {q}}

    # The start is not among these until a word returns to it, since the empty word is not asked.
    came_from: dict[Pair, tuple[Pair | None, int]] = {}
    queue: collections.deque[Pair | None] = collections.deque([None])
    while queue:
        before = queue.popleft()
        joint, state = before or (0, 0)
        for token, pair in enumerate(zip(rounding.successors(moves, joint), automaton.table[state], strict=True)):
            if pair in came_from or pair[1] in malformed:
                continue
            came_from[pair] = (before, token)
            queue.append(pair)
            answer, right = task.answers[table[pair[0]]], automaton.answers[pair[1]]
            if right not in (answer, UNASKED):
                return Mistake(task.decode(_word(pair, came_from)), answer, right)

    run.record["certificate"] = {
        "weights": fingerprint(plain_weights(model)),
        "automaton_states": len(automaton) - len(malformed),
        "pairs": len(came_from),
    }
    run.sealed()
    return None


def automaton_of(task: Task) -> Automaton:
    """The task's attribute `automaton`, whose letters are its tokens."""
    automaton = getattr(task, "automaton", None)
    if not isinstance(automaton, Automaton) or list(automaton.alphabet) != list(task.tokens):
        raise ValueError(
            f"{task.name} has no automaton to prove a model against; "
            "give it an attribute `automaton` whose alphabet is its tokens, in their order"
        )
    return automaton


def _moves(model: HardenedNetwork) -> np.ndarray:
    """[tokens, H, n]: where each token sends each place. The proof holds only if that is all that A does."""
    A = model.A.detach().cpu().float()
    if not (((A == 0) | (A == 1)).all() and (A.sum(-2) == 1).all()):
        raise ValueError("each column of a hardened model's A must hold one 1 and otherwise 0; harden the run again")
    if not ((model.table >= 0) & (model.table < model.classes)).all():
        raise ValueError(f"a hardened model's table must hold answers from 0 to {model.classes - 1}; harden it again")
    return A.argmax(-2).numpy()


def _word(end: Pair | None, came_from: dict[Pair, tuple[Pair | None, int]]) -> list[int]:
    tokens = []
    while end is not None:
        end, token = came_from[end]
        tokens.append(token)
    return tokens[::-1]
