"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, verdict

from .experiment import chosen_strength, housing_medians

RECORD = "concurvity"
DEPARTURE = "Smaller networks, and five seeds against sixty"


def _fivefold_for_five_per_cent(_: FindRuns) -> Judgement:
    medians = housing_medians("test")
    plain = medians[0]
    penalised = medians[chosen_strength()]
    fold = plain["concurvity"] / penalised["concurvity"]
    cost = penalised["rmse"] / plain["rmse"] - 1
    return f"{fold:.1f} times less, for {cost:.1%} more error", verdict(fold >= 5, cost <= 0.05)


CLAIMS = [
    Claim(
        "A penalty removes concurvity at little cost; our bar is fivefold for 5%",
        "Siems 2023",
        "a plot",
        record=RECORD,
        rule=_fivefold_for_five_per_cent,
    ),
]
