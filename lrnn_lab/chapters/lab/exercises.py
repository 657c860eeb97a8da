"""Checks for the lab. The two that ask for a one-line change run the student's layer, and print how it does."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import ROUGH, Mistake, array, close, compare, unit

from . import trainer


def after_ones(answer: Callable[[float, int], Any]) -> None:
    """The states h_1 ... h_count of h <- a h + 1, from h = 0."""
    for a, count in ((0.7, 5), (1.0, 3), (0.0, 2), (-0.3, 8)):
        powers = a ** np.arange(count)
        wanted = powers.cumsum()
        got = array(answer(a, count))
        if got.shape == (count + 1,):
            raise Mistake("Leave out the starting 0: return one state for each 1 that is read.")
        compare(
            got,
            wanted,
            f"With a = {a}, the states should begin 1, {1 + a:g}.",
            (a * wanted, "Multiply the old state first, and add the 1 afterwards."),
            (wanted - powers, "Record the state after each step, not before it."),
        )


def by_hand(answer: Callable[[int], Any]) -> None:
    """The (a, b) for each bit that make the state equal the parity."""
    (a_0, b_0), (a_1, b_1) = (array(answer(bit), (2,)) for bit in (0, 1))
    if not close([b_0, a_0 + b_0], [0, 1]):
        raise Mistake(f"A 0 should change nothing, but yours takes the states 0 and 1 to {b_0:g} and {a_0 + b_0:g}.")
    if not close(b_1, 1):
        raise Mistake(
            f"A 1 should take the state 0 to 1, and yours takes it to {b_1:g}. Which of a and b decides that?"
        )
    if not close(a_1 + b_1, 0):
        raise Mistake(f"A 1 should take the state 1 to 0, and yours takes it to {a_1 + b_1:g}. Solve a + b = 0 for a.")


def one_line(answer: trainer.Layer) -> None:
    """A layer whose eigenvalues cover [-1, 1], and which then learns parity."""
    gates = np.linspace(-12, 12, 97)
    reached = np.array([trainer.eigenvalues(answer, np.array([gate, gate])) for gate in gates])
    low, high = reached.min(), reached.max()
    if close(reached, np.broadcast_to(reached[0], reached.shape)):
        raise Mistake("Your `a` ignores `gate`. That is a solution by hand again; leave the choice to training.")
    if not max(high, -low) <= 1 + ROUGH:
        raise Mistake(f"Your `a` runs from {low:z.3g} to {high:z.3g}. Beyond a size of 1, the state can explode.")
    score = trainer.train(answer)
    said = f"The score is {score:z.2f}, and your `a` runs from {low:z.2f} to {high:z.2f}."
    if low > -1 + ROUGH:
        raise Mistake(f"{said} Which multiplier did a 1 need in exercise 2?")
    if high < 1 - ROUGH:
        raise Mistake(f"{said} Which multiplier did a 0 need in exercise 2?")
    if score < 0.99:
        raise Mistake(f"{said} That range is right, but training got stuck. Try a straight line in `s`.")


def swap_key(answer: Callable[[int, int, int], Any]) -> None:
    """A unit vector that the swap of entries i and j negates. The hints use only what the lab has taught by then."""
    for i, j, n in ((0, 1, 2), (3, 1, 5), (2, 5, 6)):
        k = array(answer(i, j, n), (n,))
        swapped = k.copy()
        swapped[[i, j]] = k[[j, i]]
        if close(swapped, k):
            raise Mistake(f"Exchanging entries {i} and {j} leaves your vector as it is. It should change its sign.")
        if not close(swapped, -k, ROUGH):
            raise Mistake(
                "The entries that stay in place must equal their own negatives, and the two others be opposite."
            )
        if not close(length := np.linalg.norm(k), 1.0, ROUGH):
            raise Mistake(f"The direction is right, but the length is {length:.3g}. Divide the vector by its length.")


def shell_game(answer: Callable[[np.ndarray, np.ndarray, float], Any]) -> None:
    """DeltaNet's recurrence, with a gate s in [0, 1] that makes a swap at 1 and does nothing at 0."""
    random, places = np.random.default_rng(0), np.eye(5)
    pairs = np.array(list(itertools.combinations(range(5), 2)))

    def play(swaps: int) -> tuple[np.ndarray, np.ndarray]:
        """The state that the answer ends in with its gate open, and where the ball really is."""
        moves = pairs[random.integers(len(pairs), size=swaps)]
        start = places[random.integers(5)]
        ball = start.copy()
        for i, j in moves:
            ball[[i, j]] = ball[[j, i]]
        keys = unit(places[moves[:, 0]] - places[moves[:, 1]])
        return array(answer(start, keys, 1.0), (5,)), ball

    print("swaps  share of the ball in the right place")
    faults = []
    for swaps in (1, 5, 20, 100):
        games = [play(swaps) for _ in range(50)]
        print(f"{swaps:5}  {np.mean([h @ ball for h, ball in games]):z.2f}")
        faults += [h for h, ball in games if not close(h, ball, 0.05)]
    if faults:
        spread = close(faults[-1], np.full(5, 0.2), 0.05)
        raise Mistake(
            "The ball spreads evenly over the cups. What must the multiplier 1 - beta be, for a swap?"
            if spread
            else "With s = 1, the part of h along k should change its sign, and keep its size."
        )
    if not close(answer(places[0].copy(), unit(places[:1] - places[1]), 0.0), places[0], ROUGH):
        raise Mistake("The swaps work. But with s = 0 the layer should do nothing, and yours still moves the ball.")
