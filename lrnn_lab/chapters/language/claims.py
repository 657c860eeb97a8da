"""What this chapter's sources claim, and the rules by which its record judges that."""

from lrnn_lab.report.verdicts import NO_EVIDENCE, Claim, FindRuns, Judgement, Rule, verdict

from .experiment import difference

RECORD = "language"
DEPARTURE = "About 100,000 weights and 4 million bytes, against 340 million and 100 billion tokens"


def _perplexity(model: str, sign: int) -> Rule:
    """Of the four changes, on code and mathematics, near and far, those that exceed the noise must have this sign.

    The chapter looks at twelve intervals of 95%, so a single one that excludes zero may well do so by chance.
    """

    def rule(_: FindRuns) -> Judgement:
        changes = [difference(model, kind, far) for kind in ("code", "mathematics") for far in (False, True)]
        lower = sum(mean < -margin for mean, margin in changes)
        higher = sum(mean > margin for mean, margin in changes)
        ours = f"{lower} lower, {higher} higher, {len(changes) - lower - higher} within the noise"
        if lower + higher <= 1:
            return ours, NO_EVIDENCE
        return ours, verdict(*(sign * mean > margin for mean, margin in changes))

    return rule


CLAIMS = [
    Claim(
        "[−1, 1] lowers DeltaNet's perplexity on code and mathematics",
        "the paper, Figure 5",
        "a plot",
        record=RECORD,
        metric="The change in loss, on two kinds of text at two distances",
        rule=_perplexity("deltanet", sign=-1),
    ),
    Claim(
        "[−1, 1] raises Mamba's perplexity on code and mathematics",
        "the paper, Figure 10",
        "a plot",
        record=RECORD,
        metric="The change in loss, on two kinds of text at two distances",
        rule=_perplexity("mamba", sign=1),
    ),
]
