"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, Rule, lead

RECORD = "traces"
DEPARTURE = (
    "One layer, and one token for each line of code, against about 280 million weights; our Transformers fit no length"
)


def _leads_on(moves: str, transformer: str) -> Rule:
    return lead(
        {"moves": moves, "model": "DeltaNet [-1,1]"},
        {"moves": moves, "model": transformer},
        fit=lambda run: run["accuracy"][0][0],  # with the most frequent prints, at the training length
    )


CLAIMS = [
    Claim(
        "From code that permutes variables, DeltaNet [−1, 1] learns to track them and a Transformer does not",
        "Siems 2026",
        "good / fails",
        record=RECORD,
        rule=_leads_on("permutations", "Transformer"),
    ),
    Claim(
        "From code that only swaps two variables, an easier task, DeltaNet [−1, 1] learns and a Transformer does not",
        "after Siems 2026",
        "no figure",
        record=RECORD,
        rule=_leads_on("swaps", "Transformer, 3 layers"),
    ),
]
