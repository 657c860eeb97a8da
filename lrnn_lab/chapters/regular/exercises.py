"""Checks for the chapter on regular languages."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_core.automata import from_regex
from lrnn_lab.teaching.exercises import (
    Mistake,
    array,
    close,
)


def no_bb(answer: str) -> None:
    """An expression for the words over a and b without two b's in a row."""
    # Minimising needs a library that the site's Python lacks.
    wanted, got = (from_regex(regex, "ab", minimal=False) for regex in ("b?(ab?)*", answer))
    if (word := wanted.shortest_difference(got)) is not None:
        text = "".join(word)
        verdict = "accepts" if "bb" in text else "rejects"
        raise Mistake(f"Your expression {verdict} {repr(text) if text else 'the empty word'}.")


def reset(answer: Callable[[int, int], Any]) -> None:
    """Keys and values, all with beta = 1, that take any state to e_target."""
    for n, target in [(3, 1), (4, 3)]:
        keys, values = (array(x) for x in answer(n, target))
        if keys.ndim != 2 or keys.shape[1] != n or values.shape != keys.shape[:1]:
            raise Mistake(f"Return keys of shape [factors, {n}] and values of shape [factors].")
        if (keys**2).sum(1).max() > 2 + 1e-6:
            raise Mistake("A key that long has an eigenvalue below -1.")
        H = np.eye(n, n + 1)  # every one-hot state and zero, a column each
        for k, v in zip(keys, values, strict=True):
            H = H + np.outer(k, v - k @ H)
        if close(H, 0 * H):
            raise Mistake("That clears the state, which is A = 0. One factor must also write the 1.")
        if not close(H, np.broadcast_to(H[:, :1], H.shape)):
            raise Mistake("The result still depends on the old state. A factor clears one direction, so it takes n.")
        if not close(H[:, 0], np.eye(n)[target]):
            raise Mistake(f"Every state goes to {H[:, 0].tolist()}, but it should go to e_{target}.")


def rule_out(answer: Callable[[list[int], set[int], set[int], int], int]) -> None:
    """One layer's step, for every map of three states and every consistent P, P' and held state."""
    subsets = [set(s) for size in (3, 2) for s in itertools.combinations(range(3), size)]
    for move, before, after in itertools.product(itertools.product(range(3), repeat=3), subsets, subsets):
        reached = {move[q] for q in before}
        if len(before) != len(after) or not reached <= after:
            continue
        for held in before:
            got = answer(list(move), set(before), set(after), held)
            case = f"move={list(move)}, P={before}, held={held}"
            if len(reached) == len(before):
                if got != move[held]:
                    raise Mistake(f"With {case}, the letter is one-to-one on P, so the held state just moves along.")
            elif got in reached:
                raise Mistake(f"With {case}, two states merge, and the automaton may really be in state {got}.")
            elif got not in after:
                raise Mistake(f"With {case}, you give {got}, which is not in P'={after}: a lower layer has that.")
