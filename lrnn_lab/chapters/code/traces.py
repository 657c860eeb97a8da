"""Python REPL traces in which assignments permute variables and prints reveal them, after Siems et al. (2026)."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lrnn_core.names import choose
from lrnn_core.tasks import Task

DIGITS = 10


class Traces(Task):
    """A token is a whole line, and its label is the next line. The variables start with different digits.

    Args:
        moves: "swaps", as in `a, c = c, a`, or "permutations" of all the variables.
        spacing: Assignments from one print to the next. Given several, each trace draws one of those that leave it
            room for four prints, so that short traces have dense ones.
    """

    joint = "\n"

    def __init__(self, variables: int = 5, moves: str = "swaps", spacing: int | Sequence[int] = 8) -> None:
        self.spacings = np.atleast_1d(spacing)
        if not 2 <= variables <= 7 or self.spacings.dtype.kind != "i" or self.spacings.min() < 1:
            raise ValueError("a trace needs 2 to 7 variables, and a whole-number spacing of at least 1")
        moves, names = choose("kind of moves", moves, ("swaps", "permutations")), "abcdefg"[:variables]
        self.name, self.variables = f"traces-{variables}-{moves}-{'-'.join(map(str, self.spacings))}", variables
        orders, commands = [], []
        for order in itertools.permutations(range(variables)):
            left = [i for i in range(variables) if order[i] != i or moves == "permutations"]
            if moves == "permutations" or len(left) == 2:
                orders.append(order)
                commands.append(f">>> {', '.join(names[i] for i in left)} = {', '.join(names[order[i]] for i in left)}")
        self.orders = np.array(orders)
        self.tokens = self.answers = [
            *map(str, range(DIGITS)), *(f">>> print({name})" for name in names),
            *(f">>> {name} = {digit}" for name in names for digit in range(DIGITS)), *commands,
        ]  # fmt: skip

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        n, rows = self.variables, np.arange(batch)
        fitting = self.spacings[self.spacings <= max(self.spacings.min(), (length - n) // 4 - 2)]
        values, spacing = rng.random((batch, DIGITS)).argsort()[:, :n], rng.choice(fitting, batch)
        lines = list((DIGITS + n + DIGITS * np.arange(n) + values).T)
        for t in range(length + 1 - n):
            phase, move = t % (spacing + 2), rng.integers(len(self.orders), size=batch)
            printed = values[rows, (lines[-1] - DIGITS) % n]  # meaningful only after a print
            reveal = np.where(phase == spacing, DIGITS + rng.integers(n, size=batch), printed)
            lines.append(np.where(phase < spacing, len(self.tokens) - len(self.orders) + move, reveal))
            values = np.where((phase < spacing)[:, None], values[rows[:, None], self.orders[move]], values)
        ids = torch.from_numpy(np.stack(lines, axis=1))
        return ids[:, :length], ids[:, 1 : length + 1]

    def scored(self, ids: Tensor) -> Tensor:
        """The prints, whose next line is the only thing that can be predicted."""
        return (ids >= DIGITS) & (ids < DIGITS + self.variables)

    def split(self, text: str) -> list[str]:
        """Prompts, case, spaces and empty lines do not matter."""
        spelling = {token.removeprefix(">>>").replace(" ", ""): token for token in self.tokens}
        lines = ("".join(line.lower().split()).removeprefix(">>>") for line in text.splitlines())
        return [spelling.get(line, line) for line in lines if line]

    def how_to_type(self) -> str:
        return f"each line is like `a = 3`, `{self.tokens[-1][4:]}`, `print(b)` or a printed digit"
