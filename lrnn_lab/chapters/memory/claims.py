"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, lead

RECORD = "memory"
DEPARTURE = "Our own tasks; two small layers"


CLAIMS = [
    Claim(
        "The delta rule lets attention track swaps",
        "Zhong 2025",
        "in theory",
        record=RECORD,
        rule=lead({"correction": "linear"}, {"correction": "none"}),
    ),
    Claim(
        "A hybrid does what a state alone cannot",
        "Convergence 2026",
        "a gain",
        record=RECORD,
        rule=lead({"task": "recall-swaps", "model": "hybrid"}, {"task": "recall-swaps", "model": "DeltaNet"}),
    ),
    Claim(
        "Spectra reflect the task: the share near −1 on swaps and on recall",
        "Rickenbach 2025",
        "plots",
        record=RECORD,
        rule=lead(
            {"task": "S5-swaps", "model": "DeltaNet"},
            {"task": "recall", "model": "DeltaNet"},
            measure=lambda run: run["spectrum"][0],
        ),
    ),
]
