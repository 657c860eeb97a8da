"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, lead

RECORD = "traces"
DEPARTURE = "One layer and a token a line, against about 280 million weights"


CLAIMS = [
    Claim(
        "From code, DeltaNet [−1, 1] learns to track and a Transformer does not",
        "Siems 2026",
        "good / fails",
        record=RECORD,
        rule=lead({"moves": "swaps", "model": "DeltaNet [-1,1]"}, {"moves": "swaps", "model": "Transformer, 3 layers"}),
    ),
]
