"""What this chapter's sources claim, and the rules by which its record judges that."""

import numpy as np

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, verdict

from .experiment import THEIR_STRENGTH, housing_medians

RECORD = "concurvity"
DEPARTURE = "Eight of the nine features, and ten seeds against sixty"


def _fivefold_for_five_per_cent(_: FindRuns) -> Judgement:
    medians = housing_medians("test")
    plain = medians[0]
    penalised = medians[THEIR_STRENGTH]
    fold = plain["concurvity"] / penalised["concurvity"]
    cost = penalised["rmse"] / plain["rmse"] - 1
    ours = f"{fold:.1f} times less, for {cost:.1%} more error"
    return ours, verdict(fold >= 2, fold >= 5) if cost <= 0.05 else "differs"


def _less_spread(find: FindRuns) -> Judgement:
    def spread(strength: float) -> np.ndarray:
        """The standard deviation of each feature's importance over the seeds."""
        importances = [list(run["importance"].values()) for run in find(trial="housing", strength=strength)]
        return np.std(importances, axis=0)

    fell = spread(THEIR_STRENGTH) < spread(0)
    return f"{fell.sum()} of {len(fell)}", verdict(*fell)


CLAIMS = [
    Claim(
        "A penalty removes concurvity at little cost",
        "Siems 2023",
        "a plot",
        record=RECORD,
        rule=_fivefold_for_five_per_cent,
        metric="Concurvity and error on the housing data, at their strength",
    ),
    Claim(
        "The features' importances vary less over seeds with the penalty than without it",
        "Siems 2023",
        "a plot",
        record=RECORD,
        rule=_less_spread,
        metric="The features whose importance varies less",
    ),
]
