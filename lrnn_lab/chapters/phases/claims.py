"""What this chapter's sources claim, and the rules by which its record judges that."""

import statistics
from typing import Any

from lrnn_lab.report.verdicts import FITS, NO_EVIDENCE, Claim, FindRuns, Judgement, Rule, lead, verdict

from .experiment import LENGTHS, TRAINED_DIGITS

RECORD = "phases"
DEPARTURE = "Our own layers, on the same ideas; numbers of 4 digits against 40"
_THEIR_TASKS = ("parity", "ones-mod-3", "balanced")


def _on_their_tasks(length: int) -> Rule:
    """All three count, so that the verdict cannot rest on the one that works."""

    def rule(find: FindRuns) -> Judgement:
        runs = [find(task=task, model="complex diagonal") for task in _THEIR_TASKS]
        scores = [statistics.median(run["accuracy"][LENGTHS.index(length)] for run in own) for own in runs]
        return " / ".join(f"{score:.2f}" for score in scores), verdict(*(score >= FITS for score in scores))

    return rule


def one_digit_longer(run: dict[str, Any]) -> float:
    """The share of sums right, where the longer number has one digit more than any in training."""
    n = TRAINED_DIGITS
    return statistics.mean([*run["sums"][n][: n + 1], *(row[n] for row in run["sums"][:n])])


def _tape(find: FindRuns) -> Judgement:
    """A gain on some seeds and a loss on others is noise."""
    both, rotary = {"arm": "both updates"}, {"arm": "rotary"}
    ours, outcome = lead(both, rotary, one_digit_longer, fit=lambda run: run["fit"])(find)
    pairs = zip(find(**both), find(**rotary), strict=True)
    ahead = {one_digit_longer(first) > one_digit_longer(second) for first, second in pairs}
    return ours, outcome if len(ahead) == 1 else NO_EVIDENCE


CLAIMS = [
    Claim(
        "Complex states learn parity, mod 3 and brackets at length 16",
        "Li 2026",
        "1 / 1 / 1",
        record=RECORD,
        rule=_on_their_tasks(16),
        metric="Accuracy on each task",
    ),
    Claim(
        "They stay right on all three at length 64",
        "our question; Li 2026 finds a fall too",
        "a fall",
        record=RECORD,
        rule=_on_their_tasks(64),
        metric="Accuracy on each task",
    ),
    Claim(
        "Positions that are rewritten from the content add longer numbers than rotary positions do",
        "Zhu 2025",
        "a gain",
        record=RECORD,
        rule=_tape,
        metric="Sums right, one digit beyond training",
    ),
]
