"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, lead

RECORD = "beliefs"
DEPARTURE = "Our own task with three cups"


CLAIMS = [
    Claim(
        "With hidden actions, a linear RNN strays further from the exact probabilities than an LSTM, in KL divergence",
        "Siems 2026",
        "may stray",
        record=RECORD,
        rule=lead({"model": "DeltaNet [-1,1]"}, {"model": "LSTM"}, measure=lambda run: run["draining"][-1]),
    ),
]
