"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, verdict

RECORD = "chess"
DEPARTURE = "Built by hand; the paper only names the task"


def _every_game_exact(find: FindRuns) -> Judgement:
    (run,) = find()
    return f"{run['exact']:,} of {run['games']:,} games", verdict(run["exact"] == run["games"])


CLAIMS = [
    Claim(
        "A chess game is a state that can be tracked",
        "the paper, §1",
        "no figure",
        record=RECORD,
        rule=_every_game_exact,
    ),
]
