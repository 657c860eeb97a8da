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
        moves = choose("kind of moves", moves, ("swaps", "permutations"))
        self.name = f"traces-{variables}-{moves}-{'-'.join(map(str, self.spacings))}"
        self.variables = variables
        names = "abcdefg"[:variables]
        orders = []
        assignments = []
        for order in itertools.permutations(range(variables)):
            targets = [i for i in range(variables) if order[i] != i or moves == "permutations"]
            if moves == "permutations" or len(targets) == 2:
                left = ", ".join(names[i] for i in targets)
                right = ", ".join(names[order[i]] for i in targets)
                orders.append(order)
                assignments.append(f">>> {left} = {right}")
        self.orders = np.array(orders)  # [assignments, variables]: where each variable gets its value
        prints = [f">>> print({name})" for name in names]
        openings = [f">>> {name} = {digit}" for name in names for digit in range(DIGITS)]
        self.tokens = [*map(str, range(DIGITS)), *prints, *openings, *assignments]
        self.answers = self.tokens

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        n = self.variables
        first_print = DIGITS
        first_opening = first_print + n
        first_assignment = first_opening + n * DIGITS
        traces = np.arange(batch)
        values = rng.random((batch, DIGITS)).argsort()[:, :n]  # [batch, n], all different
        widest = max(self.spacings.min(), (length - n) // 4 - 2)
        spacing = rng.choice(self.spacings[self.spacings <= widest], batch)

        lines = list((first_opening + DIGITS * np.arange(n) + values).T)  # a [batch] for each line so far
        for t in range(length + 1 - n):
            phase = t % (spacing + 2)  # `spacing` assignments, then a print, then its output
            assigns = phase < spacing
            move = rng.integers(len(self.orders), size=batch)
            variable = rng.integers(n, size=batch)
            output = values[traces, (lines[-1] - first_print) % n]  # meaningful only after a print
            lines.append(
                np.select([assigns, phase == spacing], [first_assignment + move, first_print + variable], output)
            )
            values = np.where(assigns[:, None], values[traces[:, None], self.orders[move]], values)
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
