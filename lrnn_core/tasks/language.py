"""Any automaton as a task: read letters, and give its answer so far."""

import dataclasses
import hashlib
import json

import numpy as np
import torch
from torch import Tensor

from ..automata import ACCEPT, REJECT, Automaton
from .base import Task


class Language(Task):
    """Where every letter is one character, a word is typed as it is: case and spaces count.

    Uniform letters would soon fall into a state with no way out, and then teach nothing. So each word draws a weight,
    log-uniform from 0.001 to 1, for the letters that lead into one. Without such a state, letters are uniform.
    """

    known_by_name = False
    """Whether `make_task` can rebuild it, so that a run need not store its automaton."""

    def __init__(self, automaton: Automaton, name: str | None = None) -> None:
        self.automaton = automaton = automaton.minimal()
        digest = hashlib.sha256(json.dumps(dataclasses.asdict(automaton)).encode()).hexdigest()
        self.name = name or f"language-{digest[:8]}"
        self.tokens = automaton.alphabet
        kinds = set(automaton.answers)
        self.answers = [REJECT, ACCEPT] if kinds <= {REJECT, ACCEPT} else sorted(kinds)
        self.state_labels = np.array([self.answers.index(answer) for answer in automaton.answers])
        self.empty_label = int(self.state_labels[0])
        self.joint = "" if all(len(letter) == 1 for letter in self.tokens) else " "

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        table = np.array(self.automaton.table)
        rarely = 10 ** rng.uniform(-3, 0, size=(batch, 1))
        into_trap = (table == np.arange(len(table))[:, None]).all(axis=1)[table]
        ids, states = np.empty((2, length, batch), dtype=np.int64)
        state = np.zeros(batch, dtype=np.int64)
        for t, draw in enumerate(rng.random((length, batch, 1))):
            weights = np.where(into_trap[state], rarely, 1).cumsum(axis=1)
            ids[t] = (weights[:, :-1] <= draw * weights[:, -1:]).sum(axis=1)
            state = states[t] = table[state, ids[t]]
        return torch.from_numpy(ids.T.copy()), torch.from_numpy(self.state_labels[states.T])

    def label(self, ids: Tensor) -> Tensor:
        """The label of every prefix of the words [B, T]."""
        return torch.from_numpy(self.state_labels[self.automaton.states_along(ids.cpu().numpy())]).to(ids.device)

    def solve(self, text: str) -> str:
        """The right answer to a typed word."""
        ids = self.encode(text)
        return self.answers[int(self.label(torch.tensor([ids]))[0, -1]) if ids else self.empty_label]

    def split(self, text: str) -> list[str]:
        return text.split() if self.joint else list(text.removesuffix("\n").removesuffix("\r"))

    def how_to_type(self) -> str:
        plain = f"the alphabet is {''.join(self.tokens)!r}, and case and spaces count"
        return super().how_to_type() if self.joint else plain
