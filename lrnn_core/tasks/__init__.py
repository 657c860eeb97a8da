"""Tasks make words and their labels. They know nothing of models."""

import re
from collections.abc import Callable
from typing import Any

from ..automata import TOMITA, Automaton, from_regex, read_table
from ..names import unknown
from .arithmetic import Arithmetic, Brackets
from .base import IGNORE, Task, last_labelled
from .groups import Group, alternating, cyclic, dihedral, generated_by, symmetric
from .language import Language
from .recall import MQAR
from .regular import CycleNavigation, EvenPairs
from .word_problem import Parity, WordProblem

__all__ = [
    "IGNORE", "MQAR", "Arithmetic", "Brackets", "CycleNavigation", "EvenPairs", "Group", "Language", "Parity", "Task",
    "WordProblem", "alternating", "cyclic", "dihedral", "generated_by", "last_labelled", "make_task", "symmetric",
]  # fmt: skip

TABLE_SUFFIXES = (".json", ".csv", ".tsv")
_GROUPS = {"z": cyclic, "d": dihedral, "s": symmetric, "a": alternating}
_NAMED: dict[str, Callable[[], Task]] = {
    "parity": Parity,
    "arithmetic": Arithmetic,
    "arithmetic-brackets": Brackets,
    "arithmetic-brackets-no-mul": lambda: Brackets(multiplication=False),
    "cycle-navigation": CycleNavigation,
    "even-pairs": EvenPairs,
    "mqar": MQAR,
}
_EXAMPLES = (
    *_NAMED,
    "Z3",
    "Z60",
    "D4",
    "S3",
    "S4",
    "A5",
    "S5",
    "S5-swaps",
    "S5-3cycles",
    "S5-4tokens",
    "Z60-2tokens",
    "generators-21345-23451",
    "tomita4",
)


def make_task(name: str | Automaton) -> Any:
    """A task by name.

    - `parity`.
    - `arithmetic`, `arithmetic-brackets`, `arithmetic-brackets-no-mul`: expressions mod 5.
    - `cycle-navigation`, `even-pairs`, `mqar`.
    - `tomita1` to `tomita7`, the path of a JSON or CSV transition table, or an `Automaton` itself.
    - `Zm`, `Dm`, `Sn`, `An`: the word problem of a cyclic, dihedral (order 2m), symmetric or alternating group.
    - `Sn-swaps`: the inputs move at most two items. `Sn-3cycles`, `An-3cycles`: at most three.
    - Any group with `-4tokens` (or another count): each element is followed by three fillers.
    - `generators-21345-23451`, with any permutations of up to nine points: their group, with only those as inputs.

    >>> task = make_task("S5")
    >>> task.solve("21345 13245")
    '23145'
    """
    if isinstance(name, Automaton):
        return Language(name)
    typed = str(name).strip().lower()
    if typed.endswith(TABLE_SUFFIXES):
        return Language(read_table(name))
    if tomita := re.fullmatch("tomita([1-7])", typed):
        return Language(from_regex(TOMITA[int(tomita[1])], "01"), typed)
    if typed in _NAMED:
        return _NAMED[typed]()
    if generators := re.fullmatch(r"generators((?:-[0-9]+)+)", typed):
        return _from_generators(generators[1].split("-")[1:])
    match = re.fullmatch(r"([zdsa])_?([0-9]{1,9})(?:-(swaps|3cycles)|-([1-9][0-9]?)tokens)?", typed)
    if not match:
        raise unknown("task", name, _EXAMPLES)
    letter, size, variant, spacing = match.groups()
    if variant and letter not in {"swaps": "s", "3cycles": "sa"}[variant]:
        raise ValueError(f"there is no task {name!r}: -swaps goes with Sn, and -3cycles with Sn or An")
    group = _GROUPS[letter](int(size))
    if variant:
        return WordProblem(group, name=f"{group.name}-{variant}", max_moved=2 if variant == "swaps" else 3)
    return (
        WordProblem(group, name=f"{group.name}-{spacing}tokens", spacing=int(spacing))
        if spacing
        else WordProblem(group)
    )


def _from_generators(typed: list[str]) -> WordProblem:
    points = "123456789"[: len(typed[0])]
    if wrong := [text for text in typed if sorted(text) != list(points)]:
        raise ValueError(f"each generator must hold the digits {points} in some order, and {wrong[0][:20]} does not")
    name = "-".join(["generators", *sorted(set(typed))])
    permutations = [[int(digit) - 1 for digit in text] for text in typed]
    return WordProblem(generated_by(permutations, name), inputs=permutations)
