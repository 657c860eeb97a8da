"""What this chapter's sources claim, and the rules by which its record judges that."""

import statistics

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, lead, verdict

RECORD = "transport"
DEPARTURE = "The delta rule in place of a polynomial memory; a toy teacher"


def _keeps_recall_and_gains_parity(find: FindRuns) -> Judgement:
    by_seed = [run["skills"]["fine-tuned"] for run in find(trial="distilled")]
    recall, _, _, long_parity = (statistics.median(skill) for skill in zip(*by_seed, strict=True))
    return f"recall {recall:.2f}, long parity {long_parity:.2f}", verdict(recall > 0.9, long_parity > 0.9)


CLAIMS = [
    Claim(
        "A right-hand factor follows changes to stored values",
        "Mizuguchi 2026",
        "a gain",
        record=RECORD,
        rule=lead({"right": "householder"}, {"right": "none", "layers": 1}),
    ),
    Claim(
        "Distilled into RWKV-7, a Transformer keeps its skill and gains tracking",
        "Lin 2025",
        "some loss",
        record=RECORD,
        rule=_keeps_recall_and_gains_parity,
    ),
]
