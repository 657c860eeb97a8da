"""Traces in which each line permutes all five variables, and is spelled out in several tokens."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lrnn_core.tasks import Task

NAMES = "abcde"
_N = len(NAMES)
_LEFT_SIDE, _NAME, _PRINT, _OUTPUT = 0, 1, 1 + _N, 1 + 2 * _N  # the first token of each kind
LINE = 1 + _N
"""The tokens in an assignment."""


class SpelledTraces(Task):
    """`a, b, c, d, e = c, a, e, b, d` is six tokens: its left side, and each name. A label is the next token.

    The variables start as 1 to 5. After some lines come prints, each of which is two tokens: `print('b', b)`, and its
    output, such as `b 4`.

    Args:
        spacing: Assignments from one group of prints to the next. Given several, each trace draws one.
        shown: How many of the variables a group prints. Given several, each trace draws one.
    """

    name = "spelled-traces"
    tokens = [
        f"{', '.join(NAMES)} =",
        *NAMES,
        *(f"print('{name}', {name})" for name in NAMES),
        *(f"{name} {value + 1}" for name in NAMES for value in range(_N)),
    ]
    answers = tokens

    def __init__(self, spacing: int | Sequence[int] = 1, shown: int | Sequence[int] = 1) -> None:
        self.spacings = np.atleast_1d(spacing)
        self.shown = np.atleast_1d(shown)

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        lines = length // LINE + 1
        values = np.tile(np.arange(_N), (batch, 1))
        fitting = self.spacings[self.spacings <= max(self.spacings.min(), lines // 2)]
        spacing, shown = rng.choice(fitting, (batch, 1)), rng.choice(self.shown, (batch, 1))
        pieces, kept = [], []
        for line, (sources, printed) in enumerate(rng.random((lines, 2, batch, _N)).argsort(), start=1):
            values = np.take_along_axis(values, sources, axis=1)
            outputs = _OUTPUT + _N * printed + np.take_along_axis(values, printed, axis=1)
            prints = np.stack([_PRINT + printed, outputs], axis=-1).reshape(batch, -1)
            pieces += [np.full((batch, 1), _LEFT_SIDE), _NAME + sources, prints]
            kept += [np.ones((batch, LINE), dtype=bool), (line % spacing == 0) & (np.arange(2 * _N) < 2 * shown)]
        first_kept = np.argsort(~np.hstack(kept), axis=1, kind="stable")[:, : length + 1]
        ids = torch.from_numpy(np.take_along_axis(np.hstack(pieces), first_kept, axis=1))
        return ids[:, :-1], ids[:, 1:]

    def scored(self, ids: Tensor) -> Tensor:
        """The first print of each group. The later ones can be partly guessed from those before them."""
        is_print = (ids >= _PRINT) & (ids < _OUTPUT)
        return is_print & (ids.roll(1, dims=1) < _PRINT)


def last_printed(ids: Tensor) -> Tensor:
    """At each print, the output that its variable last had, or would have had at the start. Elsewhere, anything."""
    traces = torch.arange(len(ids))
    latest = (_OUTPUT + (_N + 1) * torch.arange(_N)).repeat(len(ids), 1)  # [traces, variables]
    guesses = []
    for token in ids.unbind(1):
        guesses.append(latest[traces, (token - _PRINT) % _N])
        outputs = token >= _OUTPUT
        latest[outputs, (token[outputs] - _OUTPUT) // _N] = token[outputs]
    return torch.stack(guesses, dim=1)


def as_python(ids: Tensor) -> str:
    """A trace as the interpreter would show it, up to its last whole print."""
    lines = [f">>> {SpelledTraces.tokens[_LEFT_SIDE]} {', '.join(str(value + 1) for value in range(_N))}"]
    for token in ids[: int((ids >= _OUTPUT).nonzero()[-1]) + 1].tolist():
        text = SpelledTraces.tokens[token]
        if _NAME <= token < _PRINT:
            lines[-1] += f" {text}" if lines[-1].endswith("=") else f", {text}"
        else:
            lines.append(text if token >= _OUTPUT else f">>> {text}")
    return "\n".join(lines)
