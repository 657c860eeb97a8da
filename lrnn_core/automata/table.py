"""A transition table as its author wrote it, with the states under their own names."""

import collections
import dataclasses
from collections.abc import Iterable
from typing import TypeVar

from ..names import unknown
from .automaton import ACCEPT, REJECT, Automaton, checked_alphabet

MAX_ROWS = 5_000
Moves = dict[str, dict[str, str]]
"""state -> letter -> next state"""
Value = TypeVar("Value")


@dataclasses.dataclass
class Table:
    """Complete, and with every name spelt as in its state's own row.

    Attributes:
        start_is_marked: If not, the first row is the start.
        left_out: The columns, lines and keys of the file that had no part in it.
    """

    alphabet: list[str]
    moves: Moves
    start: str
    accepting: list[str]
    start_is_marked: bool = True
    left_out: list[str] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        self.alphabet = list(checked_alphabet(self.alphabet))
        if len(self.moves) > MAX_ROWS:
            raise ValueError(f"the table has {len(self.moves):,} states, and the limit is {MAX_ROWS:,}")
        for state, row in self.moves.items():
            if extra := [letter for letter in row if letter not in self.alphabet]:
                raise ValueError(f"state {state!r} has a move on {extra[0]!r}, which is not in the alphabet")
            if missing := [letter for letter in self.alphabet if letter not in row]:
                raise ValueError(
                    f"the table is incomplete: state {state!r} has no move on {missing[0]!r}. Every state needs one "
                    "for every letter; add a rejecting state for those that lead nowhere."
                )
        names = Names(self.moves)
        self.moves = {state: {w: names.require(row[w]) for w in self.alphabet} for state, row in self.moves.items()}
        self.start = names.require(self.start)
        self.accepting = list(dict.fromkeys(map(names.require, self.accepting)))

    def automaton(self) -> Automaton:
        """The minimal one."""
        accepting = set(self.accepting)
        return Automaton.explore(
            self.alphabet,
            self.start,
            successors=lambda state: self.moves[state].values(),
            answer=lambda state: ACCEPT if state in accepting else REJECT,
        ).minimal()

    def unreached(self) -> list[str]:
        """The states that no word leads to."""
        reached = {self.start}
        frontier = [self.start]
        while frontier:
            new = set(self.moves[frontier.pop()].values()) - reached
            reached |= new
            frontier += new
        return [state for state in self.moves if state not in reached]

    def describe(self) -> str:
        """What was understood, for the author to check."""
        reason = "" if self.start_is_marked else " (the first row, since none is marked)"
        lines = [
            f"Start: {self.start!r}{reason}",
            f"Accepting: {listed(self.accepting)}",
            f"Letters: {listed(self.alphabet)}",
        ]
        if unreached := self.unreached():
            lines.append(f"Never reached: {listed(unreached)}")
        if self.left_out:
            lines.append(f"Left out: {'; '.join(self.left_out)}")
        return "\n".join(lines)


class Names:
    """Finds a state by its name. Another case will do, where that leaves no doubt."""

    def __init__(self, states: Iterable[str]) -> None:
        self._states = list(states)
        self._spellings = collections.defaultdict(list)
        for state in self._states:
            self._spellings[state.casefold()].append(state)

    def find(self, name: str) -> str | None:
        spellings = self._spellings.get(name.casefold(), [])
        if name in spellings:
            return name
        return spellings[0] if len(spellings) == 1 else None

    def require(self, name: str) -> str:
        state = self.find(name)
        if state is None:
            problem = unknown("state", name, self._states[:20])
            raise ValueError(f"the table is incomplete, or a name is misspelt: {problem}")
        return state


def listed(names: Iterable[str], most: int = 64) -> str:
    quoted = [repr(name) for name in names]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return ", ".join(quoted) or "none"


def unique(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """Like `dict`, but a key that is given twice is an error."""
    values: dict[str, Value] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"{key!r} is given twice in one place; keep one")
        values[key] = value
    return values
