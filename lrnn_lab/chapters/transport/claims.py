"""What this chapter's sources claim, and the rules by which its record judges that."""

import statistics

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, lead, verdict

from .experiment import STUDENT_HEAD_SIZES

RECORD = "transport"
DEPARTURE = "Our own test of order, on three tokens; a teacher of two small layers, against seven billion weights"


def _beats_scratch(find: FindRuns) -> Judgement:
    students = [run["students"][str(max(STUDENT_HEAD_SIZES))] for run in find(trial="transfer")]
    pairs = [
        [statistics.median(own[way][skill] for own in students) for way in ("align, then distil", "from scratch")]
        for skill in ("facts withheld", "recall")
    ]
    ours = "; ".join(f"{distilled:.2f} / {scratch:.2f}" for distilled, scratch in pairs)
    return ours, verdict(*(distilled >= scratch + 0.1 for distilled, scratch in pairs))


CLAIMS = [
    Claim(
        "Transport follows the order of changes to a stored value, and a write of higher rank does not",
        "Mizuguchi 2026",
        "a gain",
        record=RECORD,
        rule=lead(
            {"right": "householder", "rank": 1},
            {"right": "none", "rank": 8},
            measure=lambda run: max(0, 1 - run["difference"]),
        ),
        metric="The share of the difference between two orders that is explained",
    ),
    Claim(
        "Distilling a Transformer into RWKV-7 beats training from scratch",
        "Lin 2025",
        "no such control",
        record=RECORD,
        rule=_beats_scratch,
        metric="Accuracy on withheld facts; on recall",
    ),
    # Our student's eigenvalues stay above -1, so it could not have gained parity.
    Claim("Distilled into RWKV-7, a Transformer gains state tracking", "Lin 2025", "no figure", record=RECORD),
]
