"""Reading a finite automaton out of a trained model.

The model's states are real vectors, and no two words give quite the same one. So two states count as one if the model
answers alike from both, on a set of probe words. From the start state, we follow each letter until no new kind of
state turns up. Where the result disagrees with the model on a random word, the ends of that word become probes too,
as in Angluin's L* (1987). The task's labels are never used.
"""

import dataclasses

import numpy as np
import torch
from torch import Tensor

from lrnn_core import Run
from lrnn_core.automata import Automaton
from lrnn_core.evaluation import stream

_ROUNDS = 8
_CHECKED_WORDS = 256
_PROBE_LENGTH = 4
_MAX_TABLE = 100_000


@dataclasses.dataclass(frozen=True)
class Extraction:
    """What is proved about `automaton` is not thereby proved about the network, which was only sampled."""

    automaton: Automaton
    agreement: float
    """The share of answers, on fresh random words of the given length, where it agrees with the network."""
    complete: bool
    """False if the network had more kinds of state than allowed, so that some were merged with the nearest."""


@torch.no_grad()
def extract(run: Run, *, length: int = 32, max_states: int = 256, probes: int = 16, seed: int = 0) -> Extraction:
    """The minimal automaton that the model follows on words of up to `length` tokens, as far as sampling can tell."""
    letters = len(run.task.tokens)
    rng = stream("validation", seed)
    if run.task.whole_words:
        raise ValueError(
            f"{run.task.name} has no answer for most strings of its tokens, so there is no automaton to read"
        )
    if min(length, max_states, probes) < 1 or max_states * letters > _MAX_TABLE:
        raise ValueError(
            f"length, max_states and probes must be at least 1, and max_states at most {_MAX_TABLE // letters}"
        )
    tests = [torch.from_numpy(rng.integers(letters, size=(probes, _PROBE_LENGTH)))]
    for _ in range(_ROUNDS):
        automaton, complete = _explore(run, tests, max_states)
        words = run.task.sample(_CHECKED_WORDS, length, rng)[0]
        labels = np.array([run.task.answers.index(answer) for answer in automaton.answers])
        wrong = labels[automaton.states_along(words.numpy())] != run.model(words).argmax(-1).cpu().numpy()
        if not (wrong.any() and complete):
            break
        position, row = np.argwhere(wrong.T)[0]
        word = words[row, : position + 1]
        tests.append(torch.stack([word.roll(-start) for start in range(len(word))]))  # each begins with one of its ends
    return Extraction(automaton.minimal(), 1 - float(wrong.mean()), complete)


def _explore(run: Run, tests: list[Tensor], max_states: int) -> tuple[Automaton, bool]:
    """A state is named by the first word that reached it."""
    known: dict[bytes, tuple[int, ...]] = {}  # from a signature to its state
    answers: dict[tuple[int, ...], int] = {}
    merged = []

    def identify(words: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
        states = []
        for word, signature in zip(words, _signatures(run, torch.tensor(words, dtype=torch.long), tests), strict=True):
            key = signature.tobytes()
            if key not in known and len(known) >= max_states:
                differences = np.frombuffer(b"".join(known), signature.dtype).reshape(len(known), -1) != signature
                # The nearest state: one with the same answer if there is any, and then with the fewest differences.
                nearest = np.lexsort([differences.sum(1), differences[:, 0]])[0]
                key = list(known)[nearest]
                merged.append(word)
            answers[word] = int(signature[0])
            states.append(known.setdefault(key, word))
        return states

    automaton = Automaton.explore(
        run.task.tokens,
        identify([()])[0],
        lambda word: identify([(*word, letter) for letter in range(len(run.task.tokens))]),
        lambda word: run.task.answers[answers[word]],
    )
    return automaton, not merged


def _signatures(run: Run, words: Tensor, tests: list[Tensor]) -> np.ndarray:
    """For each word: the model's answer in the state that it leads to, then its answers along each probe from there."""
    parts = [run.model(words, with_start=True)[:, -1:].argmax(-1)]
    for probes in tests:
        _, state = run.model.step(words.repeat_interleave(len(probes), dim=0))
        parts.append(run.model.step(probes.repeat(len(words), 1), state)[0].argmax(-1).view(len(words), -1))
    return torch.cat(parts, dim=1).cpu().numpy()
