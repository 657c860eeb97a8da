"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, lead

RECORD = "memory"
DEPARTURE = "A simpler DeltaFormer; loads up to 32 against 128; two tasks of our own for the eigenvalues"

CLAIMS = [
    Claim(
        "One layer of attention with the delta rule tracks swaps better than a Transformer of three",
        "Zhong 2025",
        "a gain",
        record=RECORD,
        rule=lead(
            {"task": "first cup", "model": "linear"},
            {"task": "first cup", "model": "Transformer, 3 layers"},
            fit=lambda run: run["score"],
        ),
        metric="Accuracy on the first cup, at the training length",
    ),
    Claim(
        "A hybrid recalls more than DeltaNet alone, even with smaller keys",
        "Convergence 2026",
        "a gain",
        record=RECORD,
        rule=lead({"model": "hybrid, keys of 4"}, {"model": "DeltaNet, keys of 8"}),
        metric="Questions right, with 32 bindings",
    ),
    Claim(
        "On recall with swaps, a hybrid is more accurate than a DeltaNet whose state is too small",
        "Convergence 2026",
        "a gain",
        record=RECORD,
        rule=lead({"model": "hybrid, two heads"}, {"model": "DeltaNet, two heads"}, fit=lambda run: run["score"]),
        metric="Questions right, with 32 bindings",
    ),
    Claim(
        "A task that needs forgetting leaves more eigenvalues near 0 than one that does not",
        "Rickenbach 2025",
        "plots",
        record=RECORD,
        rule=lead(
            {"task": "forget", "held": "free"},
            {"task": "keep", "held": "free"},
            measure=lambda run: run["after"]["marked"][0],
        ),
        metric="The share of eigenvalues below 0.1, on marked digits",
    ),
]
