"""What this chapter's source claims, and the rules by which its record judges that."""

from typing import Any

from lrnn_lab.report.verdicts import Claim, Rule, lead

from .permuting import PRINTS

RECORD = "permuting-code"
DEPARTURE = "Two or three small layers, and six tokens a line, against about 280 million weights"


def _ahead_of(model: str) -> Rule:
    def with_rare_prints(run: dict[str, Any]) -> float:
        return run["accuracy"][PRINTS.index((8, 1))][0]

    signed, other = ({"trial": "permuting", "model": name} for name in ("DeltaNet [-1,1]", model))
    return lead(signed, other, measure=with_rare_prints, fit=with_rare_prints)


CLAIMS = [
    Claim(
        f"From code with rare prints, DeltaNet [−1, 1] learns to track five variables, and {name} does not",
        "Siems 2026",
        "good / fails",
        record=RECORD,
        rule=_ahead_of(model),
        metric="Prints right with spacing 8, at the training length",
    )
    for model, name in {"DeltaNet [0,1]": "DeltaNet [0, 1]", "Transformer": "a Transformer"}.items()
]
