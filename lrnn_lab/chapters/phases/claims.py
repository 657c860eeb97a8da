"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, lead

from .experiment import LENGTHS

RECORD = "phases"
DEPARTURE = "Our own layers, on the same ideas"


CLAIMS = [
    Claim(
        "Complex states count mod 3 where signed ones do not, at length 64",
        "Li 2026",
        "0.93 / 0.56",
        record=RECORD,
        rule=lead(
            {"task": "ones-mod-3", "model": "complex diagonal"},
            {"task": "ones-mod-3", "model": "diagonal [-1,1]"},
            measure=lambda run: run["accuracy"][LENGTHS.index(64)],
        ),
    ),
    Claim(
        "Positions from the content add longer numbers than rotary ones",
        "Zhu 2025",
        "a gain",
        record=RECORD,
        rule=lead({"task": "addition", "contextual": True}, {"task": "addition", "contextual": False}),
    ),
]
