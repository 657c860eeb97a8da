"""What this chapter's sources claim, and the rules by which its record judges that."""

import statistics
from typing import Any

from lrnn_lab.report.verdicts import FITS, NO_EVIDENCE, Claim, FindRuns, Judgement, fit_by_length, lead, verdict

from .experiment import LENGTHS

RECORD = "phases"
DEPARTURE = "Our own layers, on the same ideas"


def _at_64(run: dict[str, Any]) -> float:
    return run["accuracy"][LENGTHS.index(64)]


def _parity_fits_and_fades(find: FindRuns) -> Judgement:
    runs = find(task="parity", model="complex diagonal")
    short, long = (statistics.median(map(measure, runs)) for measure in (fit_by_length, _at_64))
    return f"{short:.2f} / {long:.2f}", verdict(long < 0.9) if short >= FITS else NO_EVIDENCE


CLAIMS = [
    Claim(
        "At length 64, complex states count mod 3 more accurately than signed real ones",
        "Li 2026",
        "a gain",
        record=RECORD,
        rule=lead(
            {"task": "ones-mod-3", "model": "complex diagonal"},
            {"task": "ones-mod-3", "model": "diagonal [-1,1]"},
            measure=_at_64,
            fit=fit_by_length,
        ),
    ),
    Claim(
        "Complex states learn parity at length 16, and are under 0.9 by length 64",
        "Li 2026",
        "a fall",
        record=RECORD,
        rule=_parity_fits_and_fades,
    ),
    Claim(
        "Positions taken from the content get more long sums right than rotary positions",
        "Zhu 2025",
        "a gain",
        record=RECORD,
        rule=lead(
            {"task": "addition", "contextual": True}, {"task": "addition", "contextual": False}, fit=fit_by_length
        ),
    ),
]
