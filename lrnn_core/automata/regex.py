"""From a regular expression to its minimal automaton, with the meaning of `re.fullmatch`.

Python's own parser reads the expression, and `re` itself decides what each character class and anchor matches, so
flags and Unicode behave as they do there. The tree becomes a graph with empty moves (Thompson's construction), and the
graph an automaton over sets of its nodes. Both steps count their work, and stop at a limit.
"""

import re
from collections.abc import Iterable
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from .automaton import ACCEPT, REJECT, Automaton, checked_alphabet

MAX_CHARACTERS = 10_000
_MAX_NODES = 50_000
_MAX_SUBSETS = 5_000
_MAX_WORK = 3_000_000
_REFUSED = {
    "GROUPREF": "a back-reference, which an automaton cannot remember in general; write out the choices",
    "GROUPREF_EXISTS": "a conditional group; write out both cases with |",
    "ASSERT": "a look-ahead or look-behind; write the language without it, or as a table",
    "ATOMIC_GROUP": "an atomic group; use a plain (?:...)",
    "POSSESSIVE_REPEAT": "a possessive repeat; drop its last +",
}
_REFUSED["ASSERT_NOT"] = _REFUSED["FAILURE"] = _REFUSED["ASSERT"]
TOMITA = {
    1: "1*",
    2: "(10)*",
    3: "0*((11)+0+|1(11)*(00)+)*1*",
    4: "(1|01|001)*0{0,2}",
    5: "(00|11|(01|10)(00|11)*(01|10))*",
    6: "(01|(1|00)(10)*(0|11))*",
    7: "0*1*0*1*",
}
"""Tomita's (1982) seven test languages over 0 and 1."""


def _too_large(what: str) -> ValueError:
    return ValueError(
        f"the expression needs more than the limit of {what} before it is minimised; make it smaller. Large counts, "
        "and a count after a star as in (a|b)*a(a|b){20}, are the usual causes."
    )


class _Graph:
    """Each node has edges that read a letter, `reads`, and edges that read none, `skips`, some only at an anchor."""

    def __init__(self, regex: str, alphabet: tuple[str, ...]) -> None:
        self.regex = regex
        self.alphabet = alphabet
        self.work = 0
        self.reads: list[list[tuple[list[int], int]]] = []
        self.skips: list[list[tuple[re.Pattern[str] | None, int]]] = []
        self._atoms: dict[tuple[str, int], tuple[re.Pattern[str], list[int]]] = {}

    def node(self, *sources: int) -> int:
        if len(self.reads) >= _MAX_NODES:
            raise _too_large(f"{_MAX_NODES:,} parts")
        self.reads.append([])
        self.skips.append([])
        for source in sources:
            self.skips[source].append((None, len(self.reads) - 1))
        return len(self.reads) - 1

    def _atom(self, item: Any, flags: int) -> tuple[re.Pattern[str], list[int]]:
        if (key := (str(item), flags)) not in self._atoms:
            pattern = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags)
            self._atoms[key] = pattern, [i for i, letter in enumerate(self.alphabet) if pattern.fullmatch(letter)]
        return self._atoms[key]

    def add(self, tree: Any, at: int, flags: int) -> int:
        """Append a parsed expression at a node, and return the node where it ends."""
        for item in tree:
            kind, value = str(item[0]), item[1]
            if kind == "SUBPATTERN":
                at = self.add(value[3], at, _compiler._combine_flags(flags, value[1], value[2]))
            elif kind == "BRANCH":
                at = self.node(*[self.add(choice, self.node(at), flags) for choice in value[1]])
            elif kind in ("MAX_REPEAT", "MIN_REPEAT"):  # greedy or lazy, the same words match in full
                at = self._repeat(value[0], value[1], value[2], at, flags)
            elif kind in ("AT", "LITERAL", "NOT_LITERAL", "ANY", "IN"):
                pattern, letters = self._atom(item, flags)
                before = at
                at = self.node()
                if kind == "LITERAL" and not letters:
                    raise self._stranger(chr(value))
                if kind == "AT":
                    self.skips[before].append((pattern, at))
                else:
                    self.reads[before].append((letters, at))
            else:
                raise ValueError(f"the expression has {_REFUSED.get(kind, f'{kind}, which is not supported')}")
        return at

    def _stranger(self, letter: str) -> ValueError:
        where = f" at position {self.regex.index(letter) + 1}" if self.regex.count(letter) == 1 else ""
        return ValueError(f"the expression has {letter!r}{where}, which is not in the alphabet; add it there")

    def _repeat(self, least: int, most: int, tree: Any, at: int, flags: int) -> int:
        endless = most is _parser.MAXREPEAT
        if most == 0:
            self.add(tree, self.node(), flags)  # unreachable, but still checked
        for _ in range(least - 1 if endless else least):  # an endless repeat's loop is its last required copy
            at = self.add(tree, self.node(at), flags)
        if endless:
            loop = self.node(at)
            end = self.add(tree, self.node(loop), flags)
            self.skips[end].append((None, loop))
            return self.node(end if least else loop)
        exits = [at]
        for _ in range(most - least):
            exits.append(self.add(tree, self.node(exits[-1]), flags))
        return self.node(*exits)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > _MAX_WORK:
            raise _too_large(f"{_MAX_WORK:,} steps")

    def closure(self, nodes: Iterable[int], before: str, after: str) -> set[int]:
        """Where empty moves lead between two letters; "" stands for an end of the word."""
        found, stack = set(nodes), list(nodes)
        while stack:
            for anchor, target in self.skips[stack.pop()]:
                if target not in found and (anchor is None or anchor.match(before + after, len(before))):
                    found.add(target)
                    stack.append(target)
        self.spend(len(found))
        return found


def from_regex(regex: str, alphabet: Iterable[str], *, minimal: bool = True) -> Automaton:
    """The minimal automaton that answers "accept" on just those words over the alphabet that `re.fullmatch` matches.

    With `minimal=False`, states that answer alike are not merged.

    >>> from_regex("(ab|ba)*", "ab")
    <automaton: 4 states, 2 letters>
    """
    graph = _Graph(regex, checked_alphabet(alphabet))
    if not isinstance(regex, str) or len(regex) > MAX_CHARACTERS:
        raise ValueError(f"the expression must be text of at most {MAX_CHARACTERS:,} characters")
    try:
        tree = _parser.parse(regex)
        end = graph.add(tree, graph.node(), tree.state.flags)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{regex[:80]!r} is not a valid regular expression: {error}") from None
    except RecursionError:
        raise ValueError("the expression's groups are nested too deeply; flatten them") from None

    # All that an anchor can tell about a letter is whether it belongs to a word, in ASCII or in Unicode.
    anchored = any(anchor for edges in graph.skips for anchor, _ in edges)
    kinds = [("a" if x.isascii() else "\xe9") if anchored and re.match(r"\w", x) else " " for x in graph.alphabet]
    explored = iter(range(_MAX_SUBSETS))

    def successors(state: tuple[frozenset[int], str]) -> list[tuple[frozenset[int], str]]:
        if next(explored, None) is None:
            raise _too_large(f"{_MAX_SUBSETS:,} states")
        targets: list[set[int]] = [set() for _ in kinds]
        graph.spend(10 * len(kinds))
        for kind in set(kinds):
            for letters, target in (edge for node in graph.closure(*state, kind) for edge in graph.reads[node]):
                graph.spend(len(letters))
                for i in letters:
                    if kinds[i] == kind:
                        targets[i].add(target)
        return [(frozenset(nodes), kind) for nodes, kind in zip(targets, kinds, strict=True)]

    def answer(state: tuple[frozenset[int], str]) -> str:
        return ACCEPT if end in graph.closure(*state, "") else REJECT

    automaton = Automaton.explore(graph.alphabet, (frozenset([0]), ""), successors, answer)
    return automaton.minimal() if minimal else automaton
