"""What this chapter's sources claim, and the rules by which its record judges that."""

import statistics

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, lead, verdict

RECORD = "transport"
DEPARTURE = "The delta rule in place of a polynomial memory; a toy teacher"


def _keeps_recall(find: FindRuns) -> Judgement:
    recall = statistics.median(run["skills"]["fine-tuned"][0] for run in find(trial="distilled"))
    return f"{recall:.2f}", verdict(recall > 0.9)


CLAIMS = [
    Claim(
        "A layer with a right-hand factor follows changes to stored values more accurately than one without",
        "Mizuguchi 2026",
        "a gain",
        record=RECORD,
        rule=lead({"right": "householder"}, {"right": "none", "layers": 1}),
    ),
    Claim(
        "Distilled into RWKV-7, a Transformer keeps its recall, above 0.9",
        "Lin 2025",
        "some loss",
        record=RECORD,
        rule=_keeps_recall,
    ),
    # Our student's eigenvalues stay above -1, so it could not have gained parity.
    Claim("Distilled into RWKV-7, a Transformer gains state tracking", "Lin 2025", "no figure", record=RECORD),
]
