"""A published claim, and the rule by which the book's recorded runs judge it."""

import dataclasses
import statistics
from collections.abc import Callable
from typing import Any

from lrnn_core.names import unknown
from lrnn_lab.runs.recorded import recorded

from .book import book_cells
from .cells import Cell

Judgement = tuple[str, str]
"""Our figure, and the verdict."""
FindCell = Callable[..., Cell]
"""From (task, model, eigenvalues=None, label="") to that cell of a sweep."""
FindRuns = Callable[..., list[dict[str, Any]]]
"""From keywords such as `model="LSTM"` to those runs of a recorded experiment."""
Rule = Callable[[FindCell], Judgement] | Callable[[FindRuns], Judgement]

FITS = 0.95
"""A model that scores less at its longest training length did not fit, and says nothing about longer words."""
NO_EVIDENCE = "no evidence"


@dataclasses.dataclass(frozen=True)
class Claim:
    """A claim without a rule is "not attempted". A rule that asks for runs which do not exist is an error.

    Attributes:
        place: Where the claim is made.
        paper: The figure given there.
        sweep: The sweep that tests it. The rule is then given a `FindCell`.
        record: Or the recorded experiment that does. The rule is then given a `FindRuns`.
        metric: What our figure measures, where a table does not say that for all its rows.
    """

    text: str
    place: str
    paper: str
    sweep: str = ""
    rule: Rule | None = None
    record: str = ""
    metric: str = ""

    def __post_init__(self) -> None:
        sources = [name for name in (self.sweep, self.record) if name]
        if self.rule and len(sources) != 1:
            raise ValueError(f"the claim {self.text!r} has a rule, so it needs either a sweep or a record")

    @property
    def source(self) -> str:
        """Another name for `place`."""
        return self.place

    @property
    def theirs(self) -> str:
        """Another name for `paper`."""
        return self.paper

    def judged(self) -> Judgement:
        if self.rule is None:
            return "", "not attempted"
        find: Callable[..., Any] = self._cell if self.sweep else self._runs
        return self.rule(find)

    def cells(self) -> list[Cell]:
        """Those of the sweep that the rule reads, in its order."""
        read: list[Cell] = []

        def find(*arguments: Any, **keywords: Any) -> Any:
            read.append(self._cell(*arguments, **keywords))
            return read[-1]

        if self.rule and self.sweep:
            self.rule(find)
        return read

    def _cell(self, task: str, model: str, eigenvalues: str | None = None, label: str = "") -> Cell:
        cells = {str((c["task"], c["model"], c["eigenvalues"], c["label"])): c for c in book_cells(self.sweep)}
        wanted = str((task, model, eigenvalues, label))
        if wanted not in cells:
            raise unknown(f"cell of the sweep {self.sweep}:", wanted, cells)
        return cells[wanted]

    def _runs(self, **where: Any) -> list[dict[str, Any]]:
        runs = recorded(self.record, **where)
        if not runs:
            raise ValueError(
                f"the claim {self.text!r} asks for runs with {where}, and the record {self.record} has none"
            )
        return runs


def verdict(*held: bool) -> str:
    """On a claim with several parts, from whether each held."""
    if all(held):
        return "agrees"
    return "partly" if any(held) else "differs"


def lead(
    first: dict[str, Any],
    second: dict[str, Any],
    measure: Callable[[dict[str, Any]], float] = lambda run: run["score"],
    by: float = 0.1,
    fit: Callable[[dict[str, Any]], float] | None = None,
) -> Callable[[FindRuns], Judgement]:
    """The rule for two sets of recorded runs: "agrees" if the first's median leads by `by`, "partly" if by less.

    `fit` gives a run's accuracy at its training length. If the first set did not fit, there is no evidence.
    """

    def rule(find: FindRuns) -> Judgement:
        ahead = statistics.median(map(measure, find(**first)))
        behind = statistics.median(map(measure, find(**second)))
        ours = f"{ahead:.2f} / {behind:.2f}"
        if fit and statistics.median(map(fit, find(**first))) < FITS:
            return ours, NO_EVIDENCE
        return ours, verdict(ahead > behind, ahead >= behind + by)

    return rule


def fit_by_length(run: dict[str, Any]) -> float:
    """For records whose list of accuracies begins at the training length."""
    return run["accuracy"][0]
