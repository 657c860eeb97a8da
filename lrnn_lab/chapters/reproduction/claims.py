"""The paper's empirical claims, each judged by a rule that is stated here.

A rule reads only runs with the paper's task, labels, lengths and metric. A claim with no such runs has no rule.
"""

from collections.abc import Callable

from lrnn_lab.report.book import book_summaries
from lrnn_lab.report.cells import Cell
from lrnn_lab.report.fit import fit, fits, median
from lrnn_lab.report.published import published
from lrnn_lab.report.verdicts import NO_EVIDENCE, Claim, FindCell, Judgement, Rule, verdict
from lrnn_lab.teaching.markdown import markdown_table

POSITIVE, SIGNED = "[0,1]", "[-1,1]"
LEAD = 0.05
"""By which a model or a range must be ahead to count as better."""
AT_CHANCE = 0.1
"""At most, for a model that is said to fail."""
SOLVED = 0.99


def figures(*scores: float | None) -> str:
    return " / ".join("–" if score is None else f"{score:z.3f}" for score in scores)


def _judge_lead(leader: Cell, rivals: list[Cell], if_ahead: str, score: Callable[[Cell], float] = median) -> Judgement:
    """The verdict is `if_ahead` only if the leader fits, and is ahead of every rival by `LEAD`."""
    ours = figures(score(leader), *map(score, rivals))
    if not fits(leader):
        return ours, NO_EVIDENCE
    return ours, if_ahead if score(leader) >= max(map(score, rivals)) + LEAD else "differs"


def judge_ranges(
    signed: Cell, positive: Cell, high: float, low: float = 1.0, score: Callable[[Cell], float] = median
) -> Judgement:
    """Agrees if [-1,1] leads and reaches `high` while [0,1] stays under `low`; partly if it only leads."""
    within_bars = score(signed) >= high and score(positive) <= low
    return _judge_lead(signed, [positive], "agrees" if within_bars else "partly", score)


def _gap(task: str, model: str, high: float, low: float = 1.0, label: str = "") -> Rule:
    def rule(find: FindCell) -> Judgement:
        return judge_ranges(find(task, model, SIGNED, label), find(task, model, POSITIVE, label), high, low)

    return rule


def _from_table(text: str, task: str, model: str, sweep: str, label: str = "") -> Claim:
    """The bar is the paper's own median, less 0.01."""
    _, signed = published(task, model, SIGNED)
    _, positive = published(task, model, POSITIVE)
    if signed is None or positive is None:
        raise ValueError(f"Table 5 has no medians for {model} on {task} in both ranges")
    rule = _gap(task, model, high=signed - 0.01, low=AT_CHANCE if task == "parity" else 1.0, label=label)
    return Claim(text, "Table 5", figures(signed, positive), sweep=sweep, rule=rule)


def _parity_baselines(find: FindCell) -> Judgement:
    slstm, mlstm, transformer = (
        find("parity", "slstm"),
        find("parity", "mlstm", POSITIVE),
        find("parity", "transformer", label="four times the steps"),
    )
    if_ahead = verdict(median(slstm) >= SOLVED, median(mlstm) <= AT_CHANCE, median(transformer) <= AT_CHANCE)
    return _judge_lead(slstm, [mlstm, transformer], if_ahead)


def arithmetic_baselines(find: FindCell) -> Judgement:
    """DeltaNet [-1,1] must fit, and lead each of the three."""
    deltanet = find("arithmetic", "deltanet", SIGNED)
    others = [
        find("arithmetic", "slstm"),
        find("arithmetic", "mlstm", POSITIVE),
        find("arithmetic", "transformer", label="best-fitting rate, twice the steps"),
    ]
    return _judge_lead(deltanet, others, "agrees")


def _lasts(task: str, model: str, length: int, label: str = "", high: float = 0.9, low: float = AT_CHANCE) -> Rule:
    """Judges the share of words of this length that are right throughout."""

    def rule(find: FindCell) -> Judgement:
        signed, positive = (find(task, model, eigenvalues, label) for eigenvalues in (SIGNED, POSITIVE))
        return judge_ranges(signed, positive, high, low, score=lambda cell: cell.median_at(length))

    return rule


def _from_figure_8(text: str, task: str, model: str, length: int, steps: str = "") -> Claim:
    """No model of the paper's reaches length 500 on Z60, so this asks only for a lead, at twice the training length.

    `steps` picks the runs with more steps than usual: "twice" or "four times".
    """
    label = f"{steps} the steps" if steps else ""
    place = f"Figure 8; ours has {steps} our usual steps" if steps else "Figure 8"
    rule = _lasts(task, model, length, label, high=0.0, low=1.0)
    return Claim(f"{text}, at length {length}", place, "a plot", sweep="z60-standard", rule=rule)


def _all_of_s5(find: FindCell) -> Judgement:
    """A failure means something only if a model that can express the group learns it on the same budget."""
    deltanet, control = find("S5", "deltanet", SIGNED), find("S5", "full-matrix")
    ours = figures(fit(deltanet), fit(control))
    return ours, verdict(not fits(deltanet)) if fits(control) else NO_EVIDENCE


def mamba_on_swaps(find: FindCell) -> Judgement:
    """Mamba must be lost by twice the training length, on a budget in which the full matrix learns."""
    scores = [find("S5-swaps", "mamba", eigenvalues).median_at(64) for eigenvalues in (SIGNED, POSITIVE)]
    control = find("S5-swaps", "full-matrix")
    ours = figures(*scores, control.median_at(64))
    return ours, verdict(*(score <= AT_CHANCE for score in scores)) if fits(control) else NO_EVIDENCE


CLAIMS = [
    Claim(
        "A diagonal layer learns parity only with [−1, 1]",
        "Figure 1",
        "1 / chance",
        sweep="figure1",
        rule=_gap("parity", "lrnn_lab.layers:SharpDiagonal", high=SOLVED, low=AT_CHANCE),
    ),
    _from_table("Mamba learns parity only with [−1, 1]", "parity", "mamba", sweep="parity-standard"),
    _from_table("DeltaNet learns parity only with [−1, 1]", "parity", "deltanet", sweep="parity-standard"),
    Claim(
        "sLSTM learns parity; mLSTM and the Transformer do not",
        "Table 5; our Transformer has four times the steps of the others",
        "1.000 / 0.018 / 0.003",
        sweep="parity-standard",
        rule=_parity_baselines,
    ),
    _from_table("[−1, 1] helps DeltaNet with arithmetic", "arithmetic", "deltanet", sweep="arithmetic-standard"),
    _from_table("[−1, 1] helps Mamba with arithmetic", "arithmetic", "mamba", sweep="arithmetic-standard"),
    Claim(
        "On arithmetic, DeltaNet with [−1, 1] is ahead of sLSTM, mLSTM and the Transformer",
        "Table 5; our Transformer has twice the steps of the others, at the rate that fits best",
        "0.826 / 0.124 / 0.027 / 0.018",
        sweep="arithmetic-standard",
        rule=arithmetic_baselines,
    ),
    _from_table(
        "[−1, 1] helps three DeltaNet layers with brackets, given four times our usual steps",
        "arithmetic-brackets",
        "deltanet",
        sweep="brackets-standard",
        label="four times the steps",
    ),
    _from_table(
        "It does so in six layers, given twice our usual steps: our own test, at twice the paper's depth",
        "arithmetic-brackets",
        "deltanet",
        sweep="brackets-standard",
        label="six layers, twice the steps",
    ),
    Claim(
        "One DeltaNet layer learns S5 from swaps only with [−1, 1]",
        "Figure 4",
        "solved / not",
        sweep="groups-standard",
        rule=_gap("S5-swaps", "deltanet", high=SOLVED, low=AT_CHANCE),
    ),
    Claim(
        "Mamba fails on swaps with [−1, 1] and with [0, 1], though a full matrix does not, at length 64",
        "Figure 4",
        "a plot",
        sweep="controls-standard",
        rule=mamba_on_swaps,
    ),
    Claim(
        "Several DeltaNet layers with [−1, 1] extrapolate with 3-cycles too, at length 256",
        "Figure 4, which has five layers to our three; our second attempt, after two layers fell just short",
        "a plot",
        sweep="deep-standard",
        rule=_lasts("S5-3cycles", "deltanet", 256),
    ),
    Claim(
        "With four tokens an element, such layers follow all of S5, at length 128",
        "Figure 4, where five layers last for about 200 tokens",
        "a plot",
        sweep="deep-standard",
        rule=_lasts("S5-4tokens", "deltanet", 128),
    ),
    Claim(
        "On all of S5, one DeltaNet layer with [−1, 1] does not fit length 32, though a full matrix does",
        "Figure 4 and its appendix",
        "a plot",
        sweep="s5-standard",
        rule=_all_of_s5,
    ),
    Claim(
        "With four reflections a token, one layer follows all of S5 to length 128, and only with [−1, 1]",
        "our own test, with doubled steps, of what Theorem 3 allows",
        "",
        sweep="s5-standard",
        rule=_lasts("S5", "deltaproduct", 128, "twice the steps"),
    ),
    _from_figure_8("[−1, 1] helps DeltaNet to add mod 60", "Z60", "deltanet", 64, steps="four times"),
    _from_figure_8("It does so with two tokens a number too", "Z60-2tokens", "deltanet", 128),
    _from_figure_8("[−1, 1] helps Mamba to add mod 60", "Z60", "mamba", 64, steps="twice"),
    _from_figure_8("It helps Mamba with two tokens a number too", "Z60-2tokens", "mamba", 128, steps="twice"),
    Claim(
        "A DeltaNet of 340M parameters has about the same accuracy on language, in %, in either range",
        "Table 4",
        "45.8 / 46.1",
    ),
    Claim("With [−1, 1], DeltaNets of that size and larger predict code and mathematics better", "Figure 5", "a plot"),
]


def _sweep_and_pending(name: str) -> str:
    (summary,) = book_summaries(name)
    return f"`{name}`, runs pending: {summary.pending}" if summary.pending else f"`{name}`"


def results_table() -> str:
    """In Markdown, as the chapter and the README show it."""
    rows = []
    for claim in CLAIMS:
        ours, outcome = claim.judged()
        at_training_length = figures(*map(fit, claim.cells()))
        source = f"{claim.place}; sweep {_sweep_and_pending(claim.sweep)}" if claim.sweep else claim.place
        row = [f"{claim.text} ({source})", f"**{outcome}**", claim.paper, ours, at_training_length]
        rows.append([text or "–" for text in row])
    return markdown_table(["The paper's claim", "Verdict", "Paper", "Ours", "At the training length"], rows)


if __name__ == "__main__":
    print(results_table())
