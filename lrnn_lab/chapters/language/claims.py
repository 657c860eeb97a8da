"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import Claim, FindRuns, Judgement, Rule, verdict

from .experiment import difference

RECORD = "language"
DEPARTURE = "About 100,000 weights and 2.5 million bytes, against 340 million and 100 billion tokens"


def _perplexity(model: str, sign: int) -> Rule:
    """Counts the changes on code and mathematics, near and far, that have this sign and exceed the noise."""

    def rule(_: FindRuns) -> Judgement:
        changes = [difference(model, kind, far) for kind in ("code", "mathematics") for far in (False, True)]
        held = [sign * mean > margin for mean, margin in changes]
        return f"beyond the noise in {sum(held)} of {len(held)}", verdict(*held)

    return rule


CLAIMS = [
    Claim(
        "[−1, 1] lowers DeltaNet's perplexity on code and mathematics",
        "the paper, Figure 5",
        "a plot",
        record=RECORD,
        rule=_perplexity("deltanet", sign=-1),
    ),
    Claim(
        "It raises Mamba's",
        "the paper, Figure 10",
        "a plot",
        record=RECORD,
        rule=_perplexity("mamba", sign=1),
    ),
]
