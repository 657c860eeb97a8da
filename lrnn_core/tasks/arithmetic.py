"""Arithmetic mod 5, with the paper's distributions of expressions. Lengths count the final "="."""

import functools
import operator

import numpy as np
import torch
from torch import Tensor

from ..automata import UNASKED, Automaton
from .base import IGNORE, Task

MODULUS = 5
PLUS, MINUS, TIMES, EQUALS, OPEN, CLOSE = range(MODULUS, MODULUS + 6)
_SYMBOLS = [*map(str, range(MODULUS)), *"+-*=()"]
_APPLY = {PLUS: operator.add, MINUS: operator.sub, TIMES: operator.mul}
_AS_TYPESET = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "--**")


class Arithmetic(Task):
    """Digits and operators alternate, and * binds tighter. Each operator is labelled with the value before it.

    >>> Arithmetic().solve("2-3-3*2=")
    '3'
    """

    name = "arithmetic"
    tokens = _SYMBOLS[:OPEN]
    answers = _SYMBOLS[:MODULUS]
    kind = "arithmetic"
    whole_words = True
    _signs = False  # whether a minus may stand before an operand

    def lengths(self, shortest: int, longest: int) -> range:
        return range(shortest + shortest % 2, longest + 1, 2)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        self.require_lengths(length, length)
        ids = np.empty((batch, length), dtype=np.int64)
        labels = np.full((batch, length), IGNORE)
        ids[:, 0::2] = rng.integers(MODULUS, size=(batch, length // 2))
        ids[:, 1::2] = rng.integers(PLUS, TIMES + 1, size=(batch, length // 2))
        ids[:, -1] = EQUALS
        total = np.zeros(batch, dtype=np.int64)
        term = np.zeros(batch, dtype=np.int64)
        before = np.full(batch, PLUS)
        for t in range(0, length, 2):
            total = total + term * (before != TIMES)
            term = np.where(before == TIMES, term, np.where(before == MINUS, -1, 1)) * ids[:, t] % MODULUS
            labels[:, t + 1] = (total + term) % MODULUS
            before = ids[:, t + 1]
        return torch.from_numpy(ids), torch.from_numpy(labels)

    @functools.cached_property
    def automaton(self) -> Automaton:
        """A state is what is due next, the sum so far and the current term. Only a whole expression has an answer."""
        if "(" in self.tokens:
            raise ValueError(f"{self.name} has no finite automaton, since brackets nest without limit; use arithmetic")

        def after(state: tuple[str, int, int], token: int) -> tuple[str, int, int]:
            due, total, term = state
            value = (total + term) % MODULUS
            if due == "digit" and token < MODULUS:
                return "operator", total, term * token % MODULUS
            if due != "operator" or token < MODULUS:
                return "malformed", 0, 0
            if token == EQUALS:
                return "answer", value, 0
            return ("digit", total, term) if token == TIMES else ("digit", value, 1 if token == PLUS else MODULUS - 1)

        return Automaton.explore(
            self.tokens,
            ("digit", 0, 1),
            lambda state: [after(state, token) for token in range(len(self.tokens))],
            lambda state: self.answers[state[1]] if state[0] == "answer" else UNASKED,
        )

    def split(self, text: str) -> list[str]:
        return list("".join(text.translate(_AS_TYPESET).split()))

    def how_to_type(self) -> str:
        return f"an expression has only {' '.join(self.tokens)}"

    def question(self, text: str) -> list[int]:
        """A whole, well-formed expression. The "=" may be left out."""
        ids = self.encode(text)
        if ids[-1:] != [EQUALS]:
            ids.append(EQUALS)
        self._value(ids)
        return ids

    def solve(self, text: str) -> str:
        """The right answer to a typed expression."""
        return self.answers[self._value(self.question(text))]

    def _value(self, ids: list[int]) -> int:
        total, term = 0, 1  # the value so far is total + term, and term may still be multiplied
        outer = []  # those two, for each bracket that is open
        operand_due = True
        for position, token in enumerate(ids, start=1):
            if operand_due and token < MODULUS:
                term = term * token % MODULUS
                operand_due = False
            elif operand_due and token == MINUS and self._signs:
                term = -term
            elif operand_due and token == OPEN:
                outer.append((total, term))
                total, term = 0, 1
            elif not operand_due and token in _APPLY:
                operand_due = True
                if token != TIMES:
                    total, term = (total + term) % MODULUS, -1 if token == MINUS else 1
            elif not operand_due and token == CLOSE and outer:
                inner = total + term
                total, term = outer.pop()
                term = term * inner % MODULUS
            elif operand_due or token != EQUALS or outer or position < len(ids):
                wanted = "a digit from 0 to 4" if operand_due else "an operator or ')'" if outer else "an operator"
                found = "the expression ends" if token == EQUALS else f"{_SYMBOLS[token]!r} stands"
                raise ValueError(f"{found} at position {position}, where {wanted} should be")
        return (total + term) % MODULUS


class Brackets(Arithmetic):
    """Every operation is in brackets, and an operand may be negated. Each ")" is labelled with the value inside.

    >>> Brackets().solve("((3+-1)*(-2))=")
    '1'
    """

    kind = "brackets"
    tokens = _SYMBOLS
    _signs = True

    def __init__(self, multiplication: bool = True) -> None:
        self.name = "arithmetic-brackets" + ("" if multiplication else "-no-mul")
        self._operators = [PLUS, MINUS, TIMES] if multiplication else [PLUS, MINUS]

    def lengths(self, shortest: int, longest: int) -> range:
        return range(max(2, shortest), longest + 1)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        self.require_lengths(length, length)
        words = [self._expression(draws) for draws in rng.random((batch, length)).tolist()]
        both = np.array(words, dtype=np.int64).reshape(batch, 2, length)
        return torch.from_numpy(both[:, 0].copy()), torch.from_numpy(both[:, 1].copy())

    def _expression(self, draws: list[float]) -> tuple[list[int], list[int]]:
        """As many tokens as there are uniform draws. A part uses the draws at its first and last positions."""
        ids = [EQUALS] * len(draws)
        labels = [IGNORE] * len(draws)

        def write(first: int, size: int) -> int:
            last = first + size - 1
            if size < 5:
                digit = int(draws[first] * MODULUS)
                part = [digit] if size % 2 else [MINUS, digit]
                ids[first : last + 1] = part if size < 3 else [OPEN, *part, CLOSE]
                value = digit if size % 2 else -digit
            else:
                left = 1 + int(draws[first] * (size - 4))
                sign = self._operators[int(draws[last] * len(self._operators))]
                ids[first] = OPEN
                ids[first + 1 + left] = sign
                ids[last] = CLOSE
                value = _APPLY[sign](write(first + 1, left), write(first + 2 + left, size - 3 - left))
            if size >= 3:
                labels[last] = value % MODULUS
            return value % MODULUS

        labels[-1] = write(0, len(draws) - 1)
        return ids, labels
