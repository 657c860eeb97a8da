"""The claims that the later chapters test, each judged from its recorded experiment by a rule that is stated here."""

import dataclasses
import statistics
from collections.abc import Callable
from typing import Any

from lrnn_lab.chapters.concurvity.experiment import chosen_strength, housing_medians
from lrnn_lab.chapters.language.experiment import difference
from lrnn_lab.report.claims import Judgement
from lrnn_lab.runs.recorded import recorded

Rule = Callable[[str], Judgement]  # from the record's name


@dataclasses.dataclass(frozen=True)
class LaterClaim:
    text: str
    source: str
    theirs: str
    record: str
    rule: Rule

    def judged(self) -> Judgement:
        return self.rule(self.record)


DEPARTURES = {
    "traces": "One layer and a token a line, against about 280 million weights",
    "beliefs": "Our own task with three cups",
    "chess": "Built by hand; the paper only names the task",
    "language": "About 100,000 weights and 2.5 million bytes, against 340 million and 100 billion tokens",
    "phases": "Our own layers, on the same ideas",
    "memory": "Our own tasks; two small layers",
    "transport": "The delta rule in place of a polynomial memory; a toy teacher",
    "concurvity": "Smaller networks, and five seeds against sixty",
}


def _lead(measure: Callable[[Any], float], first: dict[str, Any], second: dict[str, Any], by: float = 0.1) -> Rule:
    """Agrees if the first's median leads by `by`, and partly if it only leads."""

    def rule(record: str) -> Judgement:
        a, b = (statistics.median(map(measure, recorded(record, **where))) for where in (first, second))
        return f"{a:.2f} / {b:.2f}", "agrees" if a >= b + by else "partly" if a > b else "differs"

    return rule


def _score(run: Any) -> float:
    return run["score"]


def _chess(record: str) -> Judgement:
    (run,) = recorded(record)
    return f"{run['exact']:,} of {run['games']:,} games", "agrees" if run["exact"] == run["games"] else "differs"


def _perplexity(model: str, sign: int) -> Rule:
    """Counts the changes on code and mathematics, near and far, that have this sign and exceed the noise."""

    def rule(_: str) -> Judgement:
        found = [difference(model, kind, far) for kind in ("code", "mathematics") for far in (False, True)]
        held = sum(sign * mean > margin for mean, margin in found)
        return f"beyond the noise in {held} of 4", {4: "agrees", 0: "differs"}.get(held, "partly")

    return rule


def _distilled(record: str) -> Judgement:
    runs = recorded(record, trial="distilled")
    recall, parity = (statistics.median(run["skills"]["fine-tuned"][i] for run in runs) for i in (0, 3))
    return f"recall {recall:.2f}, long parity {parity:.2f}", ("differs", "partly", "agrees")[
        (recall > 0.9) + (parity > 0.9)
    ]


def _housing(_: str) -> Judgement:
    plain, chosen = (housing_medians("test")[strength] for strength in (0, chosen_strength()))
    fold, cost = plain["concurvity"] / chosen["concurvity"], chosen["rmse"] / plain["rmse"] - 1
    return f"{fold:.1f} times less, for {cost:.1%} more error", "agrees" if fold >= 5 and cost <= 0.05 else "partly"


_SWAPS, _COUNT = {"moves": "swaps"}, {"task": "ones-mod-3"}
LATER_CLAIMS = [
    LaterClaim(
        "From code, DeltaNet [−1, 1] learns to track and a Transformer does not",
        "Siems 2026",
        "good / fails",
        "traces",
        _lead(_score, _SWAPS | {"model": "DeltaNet [-1,1]"}, _SWAPS | {"model": "Transformer, 3 layers"}),
    ),
    LaterClaim(
        "With hidden actions, a linear RNN strays further from the filter than an LSTM",
        "Siems 2026",
        "can do",
        "beliefs",
        _lead(lambda run: run["draining"][-1], {"model": "DeltaNet [-1,1]"}, {"model": "LSTM"}),
    ),
    LaterClaim("A chess game is a state that can be tracked", "the paper, §1", "no figure", "chess", _chess),
    LaterClaim(
        "[−1, 1] lowers DeltaNet's perplexity on code and mathematics",
        "the paper, Figure 5",
        "a plot",
        "language",
        _perplexity("deltanet", -1),
    ),
    LaterClaim("It raises Mamba's", "the paper, Figure 10", "a plot", "language", _perplexity("mamba", 1)),
    LaterClaim(
        "Complex states count mod 3 where signed ones do not, at length 64",
        "Li 2026",
        "0.93 / 0.56",
        "phases",
        _lead(
            lambda run: run["accuracy"][2],
            _COUNT | {"model": "complex diagonal"},
            _COUNT | {"model": "diagonal [-1,1]"},
        ),
    ),
    LaterClaim(
        "Positions from the content add longer numbers than rotary ones",
        "Zhu 2025",
        "a gain",
        "phases",
        _lead(_score, {"task": "addition", "contextual": True}, {"task": "addition", "contextual": False}),
    ),
    LaterClaim(
        "The delta rule lets attention track swaps",
        "Zhong 2025",
        "in theory",
        "memory",
        _lead(_score, {"correction": "linear"}, {"correction": "none"}),
    ),
    LaterClaim(
        "A hybrid does what a state alone cannot",
        "Convergence 2026",
        "a gain",
        "memory",
        _lead(_score, {"task": "recall-swaps", "model": "hybrid"}, {"task": "recall-swaps", "model": "DeltaNet"}),
    ),
    LaterClaim(
        "Spectra reflect the task: the share near −1 on swaps and on recall",
        "Rickenbach 2025",
        "plots",
        "memory",
        _lead(
            lambda run: run["spectrum"][0],
            {"task": "S5-swaps", "model": "DeltaNet"},
            {"task": "recall", "model": "DeltaNet"},
        ),
    ),
    LaterClaim(
        "A right-hand factor follows changes to stored values",
        "Mizuguchi 2026",
        "a gain",
        "transport",
        _lead(_score, {"right": "householder"}, {"right": "none", "layers": 1}),
    ),
    LaterClaim(
        "Distilled into RWKV-7, a Transformer keeps its skill and gains tracking",
        "Lin 2025",
        "some loss",
        "transport",
        _distilled,
    ),
    LaterClaim(
        "A penalty removes concurvity at little cost; our bar is fivefold for 5%",
        "Siems 2023",
        "a plot",
        "concurvity",
        _housing,
    ),
]
