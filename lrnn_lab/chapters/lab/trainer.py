"""Trains a layer of four weights on parity. It needs only NumPy, so a browser can run it."""

from collections.abc import Callable

import numpy as np

from lrnn_lab.teaching.exercises import array

Layer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From bits [words, time], and a gate and a write for each kind of bit, to the states [words, time]."""

TRAIN_LENGTH, TEST_LENGTH = 8, 64
_STEPS, _REPORT_EVERY, _WORDS, _RATE, _NUDGE = 300, 50, 64, 0.2, 1e-4


def states(layer: Layer, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return array(layer(bits.copy(), weights[:2].copy(), weights[2:].copy()), bits.shape)


def eigenvalues(layer: Layer, gate: np.ndarray) -> np.ndarray:
    """What a 0 and a 1 multiply the state by. With a write of 1, the same bit twice gives 1 and then a + 1."""
    h = states(layer, np.array([[0, 0], [1, 1]]), np.concatenate([gate, [1.0, 1.0]]))
    return h[:, 1] - h[:, 0]


def _loss(layer: Layer, bits: np.ndarray, weights: np.ndarray) -> float:
    return float(np.mean((states(layer, bits, weights) - bits.cumsum(axis=1) % 2) ** 2))


def _gradient(layer: Layer, bits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With so few weights, it is enough to nudge each in turn."""
    nudged = np.array([_loss(layer, bits, weights + step) for step in _NUDGE * np.eye(len(weights))])
    return (nudged - _loss(layer, bits, weights)) / _NUDGE


def _score(layer: Layer, weights: np.ndarray) -> float:
    """Scaled accuracy, over the second half of long words."""
    bits = np.random.default_rng(1).integers(2, size=(1024, TEST_LENGTH))
    right = (states(layer, bits, weights) > 0.5) == bits.cumsum(axis=1) % 2
    return float(2 * right[:, TEST_LENGTH // 2 :].mean() - 1)


def train(layer: Layer, seed: int = 0) -> float:
    """Teach the state to equal the parity, by Adam. Prints the progress, and returns the last score."""
    random = np.random.default_rng(seed)
    weights, mean, square = np.array([0.0, 0.0, 0.5, 0.5]), np.zeros(4), np.zeros(4)
    print("step    a(0)    a(1)  score")
    for step in range(1, _STEPS + 1):
        gradient = _gradient(layer, random.integers(2, size=(_WORDS, TRAIN_LENGTH)), weights)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.9 * square + 0.1 * gradient**2
        weights -= _RATE * (1 - step / _STEPS) * mean / (np.sqrt(square) + 1e-8)
        if step == 1 or step % _REPORT_EVERY == 0:
            on_zero, on_one = eigenvalues(layer, weights[:2])
            print(f"{step:4} {on_zero:+z7.3f} {on_one:+z7.3f} {_score(layer, weights):z6.2f}")
    return _score(layer, weights)
