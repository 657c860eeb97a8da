"""What this chapter's sources claim, and the rules by which its record judges that."""

import numpy as np

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, fit_by_length, lead, verdict

from .experiment import EDGES

RECORD = "memory"
DEPARTURE = "Our own tasks; two small layers, and one for attention with the delta rule"


def _mostly_near_one(find: FindRuns) -> Judgement:
    """The source counts moduli from 0.9 to 1."""
    moduli = np.abs(EDGES[:-1] + EDGES[1:]) / 2  # of the bins' centres
    spectra = np.array([run["spectrum"] for run in find(task="recall", model="DeltaNet")])
    share = np.median(spectra[:, (moduli > 0.9) & (moduli < 1)].sum(axis=1))
    return f"{share:.2f}", verdict(share > 0.5)


CLAIMS = [
    Claim(
        "Attention with the delta rule tracks swaps more accurately than attention with rotary positions",
        "Zhong 2025",
        "in theory",
        record=RECORD,
        rule=lead({"correction": "linear"}, {"task": "S5-swaps", "model": "attention"}, fit=fit_by_length),
    ),
    Claim(
        "On recall with swaps, a hybrid is more accurate than DeltaNet alone",
        "Convergence 2026",
        "a gain",
        record=RECORD,
        rule=lead(
            {"task": "recall-swaps", "model": "hybrid"},
            {"task": "recall-swaps", "model": "DeltaNet"},
            fit=fit_by_length,
        ),
    ),
    Claim(
        "Trained to remember, a recurrent model has most of its eigenvalues near 1: DeltaNet's share on recall",
        "Rickenbach 2025",
        "plots",
        record=RECORD,
        rule=_mostly_near_one,
    ),
]
