"""Finite groups, each held as a list of permutations.

A permutation p rearranges a list s into s[p], and the product "s, then p" is that same s[p].
"""

import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

MAX_ORDER = 5040
MAX_POINTS = 1000


class Group:
    """
    Attributes:
        elements: [order, points]. Row 0 is the identity.
        names: How each element is typed; one-line notation, counted from 1, unless given.
    """

    def __init__(self, name: str, elements: Iterable[Sequence[int]], names: Sequence[str] | None = None) -> None:
        self.name = name
        self.elements = np.array(list(elements), dtype=np.int64)
        self.order, self.points = self.elements.shape
        joint = "" if self.points < 10 else "-"
        self.names = list(names or (joint.join(map(str, p + 1)) for p in self.elements))

    @functools.cached_property
    def table(self) -> np.ndarray:
        """table[s, p] is the index of "s, then p"."""
        # Elements are found by a fingerprint, s . w. That of s[p] is s . w[inverse of p], so one matrix product
        # gives those of all products. The numbers stay below 2^53, where float64 is exact.
        w = np.random.default_rng(0).integers(2**32, size=self.points).astype(np.float64)
        fingerprints = (self.elements * w).sum(axis=1)
        assert len(np.unique(fingerprints)) == self.order
        by_fingerprint = fingerprints.argsort().astype(np.int16)
        moved = np.take(w, self.elements.argsort(axis=1)).T
        known = np.sort(fingerprints)
        blocks = np.array_split(self.elements, self.order // 256 + 1)
        return np.concatenate([by_fingerprint[np.searchsorted(known, block @ moved)] for block in blocks])

    @property
    def moved(self) -> np.ndarray:
        """How many points each element moves."""
        return (self.elements != np.arange(self.points)).sum(axis=1)

    def index(self, permutation: Sequence[int]) -> int:
        """The row of `elements` that is this permutation of 0..n-1."""
        rows = self.elements.tolist()
        if (wanted := list(permutation)) not in rows:
            raise ValueError(f"{wanted} is not in {self.name}, whose elements permute 0 to {self.points - 1}")
        return rows.index(wanted)

    def matrices(self) -> np.ndarray:
        """[order, points, points]: the matrix P of each element p, with P s = s[p]."""
        return np.eye(self.points, dtype=np.float32)[self.elements]

    def __repr__(self) -> str:
        return f"<group {self.name}: {self.order} permutations of {self.points} points>"


def _require(letter: str, size: int, smallest: int, largest: int) -> None:
    if not smallest <= size <= largest:
        raise ValueError(f"{letter}{size} is out of range; choose from {letter}{smallest} to {letter}{largest}")


def cyclic(m: int) -> Group:
    """Addition mod m."""
    _require("Z", m, 2, MAX_POINTS)
    return Group(f"Z{m}", ([*range(i, m), *range(i)] for i in range(m)), [str(i) for i in range(m)])


def dihedral(m: int) -> Group:
    """The 2m symmetries of an m-gon: the turn `ri` takes corner j to i + j, and the flip `fi` takes it to i - j."""
    _require("D", m, 3, MAX_POINTS)
    elements = ([(i + sign * j) % m for j in range(m)] for sign in (1, -1) for i in range(m))
    return Group(f"D{m}", elements, [f"{kind}{i}" for kind in "rf" for i in range(m)])


def symmetric(n: int) -> Group:
    """All permutations of n items, in lexicographic order."""
    _require("S", n, 2, 7)
    return Group(f"S{n}", itertools.permutations(range(n)))


def alternating(n: int) -> Group:
    """The permutations of n items that take an even number of swaps."""
    _require("A", n, 3, 7)
    everything = itertools.permutations(range(n))
    return Group(f"A{n}", (p for p in everything if sum(i > j for i, j in itertools.combinations(p, 2)) % 2 == 0))


def generated_by(generators: Iterable[Sequence[int]], name: str = "G") -> Group:
    """The group of all products of some permutations of 0..n-1. By Cayley's theorem every finite group is one.

    >>> generated_by([(1, 0, 2, 3), (0, 1, 3, 2)]).names
    ['1234', '1243', '2134', '2143']
    """
    steps = [tuple(int(i) for i in p) for p in generators]
    identity = tuple(range(len(steps[0]))) if steps else ()
    if not 0 < len(identity) <= MAX_POINTS or any(tuple(sorted(p)) != identity for p in steps):
        raise ValueError(f"generators must be permutations of 0..n-1, all with one n of at most {MAX_POINTS}")
    found = frontier = {identity}
    while frontier:
        frontier = {tuple(s[i] for i in p) for s in frontier for p in steps} - found
        found = found | frontier
        if len(found) > MAX_ORDER:
            raise ValueError(f"these permutations generate more than {MAX_ORDER} elements, the limit on a group")
    return Group(name, sorted(found))
