"""Two of the regular tasks of Deletang et al. (2023). With parity and arithmetic they are the field's usual four."""

from ..automata import ACCEPT, REJECT, Automaton
from .language import Language

_RING = 5


class CycleNavigation(Language):
    """Where on a ring of five places does a walk end? `+` is a step forwards, `-` one back, and `0` stays.

    >>> CycleNavigation().solve("++0-"), CycleNavigation().solve("-")
    ('1', '4')
    """

    kind = "regular"
    known_by_name = True

    def __init__(self) -> None:
        table = [[(place + step) % _RING for step in (0, 1, -1)] for place in range(_RING)]
        super().__init__(Automaton("0+-", table, [str(place) for place in range(_RING)]), "cycle-navigation")

    def split(self, text: str) -> list[str]:
        return list("".join(text.replace("\N{MINUS SIGN}", "-").split()))


class EvenPairs(Language):
    """Do `ab` and `ba` occur an even number of times in all? They do just if the first and last letters agree.

    >>> EvenPairs().solve("aabba"), EvenPairs().solve("ab")
    ('accept', 'reject')
    """

    kind = "regular"
    known_by_name = True

    def __init__(self) -> None:
        automaton = Automaton.explore(
            "ab",
            "",  # the first letter and the last
            lambda ends: [(ends[:1] or letter) + letter for letter in "ab"],
            lambda ends: ACCEPT if ends[:1] == ends[1:] else REJECT,
        )
        super().__init__(automaton, "even-pairs")

    def split(self, text: str) -> list[str]:
        return list("".join(text.lower().split()))
