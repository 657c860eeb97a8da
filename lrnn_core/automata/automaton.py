"""A deterministic automaton with an answer in every state (a Moore machine)."""

import collections
import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

REJECT, ACCEPT = "reject", "accept"
UNASKED = "(no answer)"
"""The answer of a state in which a task asks nothing, as in the middle of an expression."""
MAX_STATES = 64
"""Of a minimal automaton that is to be compiled. The model's work for each letter grows as the cube of this."""
MAX_LETTERS = 256
State = TypeVar("State", bound=Hashable)


@dataclasses.dataclass(frozen=True)
class Automaton:
    """State 0 is the start. `table[q][w]` is the state after q reads letter w, and `answers[q]` is q's answer."""

    alphabet: Sequence[str]
    table: Sequence[Sequence[int]]
    answers: Sequence[str]

    def __post_init__(self) -> None:
        alphabet, answers = tuple(self.alphabet), tuple(self.answers)
        if not all(isinstance(x, str) and x for x in alphabet + answers) or not 0 < len({*alphabet}) == len(alphabet):
            raise ValueError("an automaton's letters and answers must be text, with at least one letter and none twice")
        if not answers or len(self.table) != len(answers) or any(len(row) != len(alphabet) for row in self.table):
            raise ValueError("an automaton's table needs a row for each state's answer, and a column for each letter")
        table = np.array(self.table)
        if table.dtype.kind not in "iu" or table.min() < 0 or table.max() >= len(answers):
            raise ValueError(f"an automaton's table must hold state numbers from 0 to {len(answers) - 1}")
        object.__setattr__(self, "alphabet", alphabet)
        object.__setattr__(self, "answers", answers)
        object.__setattr__(self, "table", tuple(map(tuple, table.tolist())))

    @classmethod
    def explore(
        cls,
        alphabet: Sequence[str],
        start: State,
        successors: Callable[[State], Iterable[State]],
        answer: Callable[[State], str],
    ) -> "Automaton":
        """Whatever can be reached from `start`, numbered breadth first. `successors` gives a state for each letter."""
        states = [start]
        numbers = {start: 0}
        table = []
        for state in states:
            row = list(successors(state))
            for after in row:
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
            table.append([numbers[after] for after in row])
        return cls(alphabet, table, [answer(state) for state in states])

    def __len__(self) -> int:
        return len(self.answers)

    @property
    def is_group(self) -> bool:
        """Whether every letter permutes the states."""
        return all(len(set(column)) == len(self) for column in zip(*self.table, strict=True))

    def minimal(self) -> "Automaton":
        """The smallest automaton with the same answers. Two that answer alike have equal minimal forms."""
        from automata.fa.dfa import DFA

        # The library knows only accept and reject. So for each bit of an answer's number, a further letter leads to
        # an accepting state if the bit is set.
        codes = {answer: i + 1 for i, answer in enumerate(dict.fromkeys(self.answers))}
        letters = [f"w{i}" for i in range(len(self.alphabet))]
        bits = range(len(codes).bit_length())
        symbols = [*letters, *map(str, bits)]
        yes, no = len(self), len(self) + 1
        rows = [
            [*row, *(yes if codes[answer] >> bit & 1 else no for bit in bits)]
            for row, answer in zip(self.table, self.answers, strict=True)
        ]
        moves = {q: dict(zip(symbols, row, strict=True)) for q, row in enumerate(rows + [[no] * len(symbols)] * 2)}
        small = DFA(
            states=set(moves), input_symbols=set(symbols), transitions=moves, initial_state=0, final_states={yes}
        ).minify(retain_names=True)
        return Automaton.explore(
            self.alphabet,
            small.initial_state,
            lambda merged: [small.transitions[merged][letter] for letter in letters],
            lambda merged: self.answers[min(merged)],
        )

    def shortest_difference(self, other: "Automaton") -> list[str] | None:
        """The letters of a shortest word that the two answer differently, or None if there is no such word."""
        if set(self.alphabet) != set(other.alphabet):
            only = sorted(set(self.alphabet) ^ set(other.alphabet))[0]
            raise ValueError(f"automata can be compared only over one alphabet, and just one of these has {only!r}")
        columns = [other.alphabet.index(letter) for letter in self.alphabet]
        came_from: dict[tuple[int, int], Any] = {(0, 0): None}
        queue = collections.deque(came_from)
        while queue:
            p, q = pair = queue.popleft()
            if self.answers[p] != other.answers[q]:
                word = []
                while came_from[pair]:
                    pair, letter = came_from[pair]
                    word.append(letter)
                return word[::-1]
            for letter, after, column in zip(self.alphabet, self.table[p], columns, strict=True):
                if (following := (after, other.table[q][column])) not in came_from:
                    came_from[following] = (pair, letter)
                    queue.append(following)
        return None

    def states_along(self, ids: np.ndarray) -> np.ndarray:
        """The state after each letter of the words [B, T]."""
        table = np.array(self.table)
        states = np.empty_like(ids)
        state = np.zeros(len(ids), dtype=np.int64)
        for t in range(ids.shape[1]):
            state = states[:, t] = table[state, ids[:, t]]
        return states

    def __repr__(self) -> str:
        return f"<automaton: {len(self)} states, {len(self.alphabet)} letters>"


def checked_alphabet(letters: Iterable[str]) -> tuple[str, ...]:
    """The letters of a language, each once. They are single characters, and a word must fit on one line."""
    found = tuple(dict.fromkeys(letters))
    if not 0 < len(found) <= MAX_LETTERS:
        raise ValueError(f"the alphabet has {len(found)} letters; give from 1 to {MAX_LETTERS}, as in 'ab'")
    for letter in found:
        if not isinstance(letter, str) or len(letter) != 1 or letter in "\n\r\0\ufeff\ufffd":
            raise ValueError(f"{letter!r} cannot be a letter: a letter is one character of text, and not a line ending")
    return found
