"""What this chapter's sources claim, and the rules by which the learned tracker's record judges that."""

from lrnn_lab.report.verdicts import Claim, Rule, lead

RECORD = "small-chess"
DEPARTURE = "Four pieces on 3 × 3 squares, with no captures, against real chess"


def _ahead_of(model: str) -> Rule:
    return lead(
        {"named": False, "model": "DeltaNet [-1,1]"}, {"named": False, "model": model}, fit=lambda run: run["fit"]
    )


CLAIMS = [
    Claim(
        f"DeltaNet [−1, 1] learns to follow a board better than {name} does",
        "Walker 2026",
        "a gain",
        record=RECORD,
        rule=_ahead_of(model),
        metric="Whole positions right, at four times the training length",
    )
    for model, name in {"DeltaNet [0,1]": "DeltaNet [0, 1]", "Transformer": "a small Transformer"}.items()
]
