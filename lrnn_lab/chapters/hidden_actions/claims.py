"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, lead

from .experiment import LOOKS

RECORD = "beliefs"
DEPARTURE = "Our own task with three cups"


CLAIMS = [
    Claim(
        "With hidden actions, some words make a trained linear RNN stray further from the exact belief than an LSTM",
        "after Siems 2026",
        "may stray",
        record=RECORD,
        rule=lead(
            {"model": "DeltaNet [-1,1]", "words": "half draining"},
            {"model": "LSTM", "words": "half draining"},
            measure=lambda run: run["drains"]["two pairs in turn"]["error"][LOOKS.index(16)],
        ),
        metric="KL divergence after 16 looks, on a kind of drain that training lacked",
    ),
]
