"""The paper's empirical claims, each judged from a recorded sweep by a rule that is stated here."""

from lrnn_lab.report.published import published
from lrnn_lab.report.verdicts import Claim, FindCell, Judgement, Rule, verdict

POSITIVE, SIGNED = "[0,1]", "[-1,1]"


def _gap(
    task: str, model: str, high: float, low: float = 1.0, label: str = "", metric: str = "scaled_accuracy"
) -> Rule:
    """Agrees if [-1,1] reaches `high` and leads by 0.05 while [0,1] stays under `low`; partly if it only leads."""

    def rule(find: FindCell) -> Judgement:
        signed = find(task, model, SIGNED, label).median(metric)
        positive = find(task, model, POSITIVE, label).median(metric)
        ours = f"{signed:z.3f} / {positive:z.3f}"
        if signed < positive + 0.05:
            return ours, "differs"
        return ours, "agrees" if signed >= high and positive <= low else "partly"

    return rule


def _from_table(text: str, task: str, model: str, sweep: str, label: str = "") -> Claim:
    """The bar is the paper's own median, less 0.01."""
    _, signed = published(task, model, SIGNED)
    _, positive = published(task, model, POSITIVE)
    if signed is None or positive is None:
        raise ValueError(f"Table 5 has no medians for {model} on {task} in both ranges")
    rule = _gap(task, model, high=signed - 0.01, low=0.1 if task == "parity" else 1.0, label=label)
    return Claim(text, "Table 5", f"{signed:.3f} / {positive:.3f}", sweep=sweep, rule=rule)


def _parity_baselines(find: FindCell) -> Judgement:
    slstm = find("parity", "slstm").median()
    mlstm = find("parity", "mlstm", POSITIVE).median()
    transformer = find("parity", "transformer").median()
    return f"{slstm:z.3f} / {mlstm:z.3f} / {transformer:z.3f}", verdict(slstm >= 0.99, mlstm <= 0.1, transformer <= 0.1)


def _full_s5(find: FindCell) -> Judgement:
    score = find("S5", "deltanet", SIGNED, "depth 1").median("sequence_accuracy")
    return f"{score:.3f}", verdict(score <= 0.01)


CLAIMS = [
    Claim(
        "A diagonal layer learns parity only with [−1, 1]",
        "Figure 1",
        "1 / chance",
        sweep="figure1",
        rule=_gap("parity", "lrnn_lab.layers:SharpDiagonal", high=0.99, low=0.1),
    ),
    _from_table("So does Mamba", "parity", "mamba", sweep="parity"),
    _from_table("So does DeltaNet", "parity", "deltanet", sweep="parity"),
    Claim(
        "sLSTM learns parity; mLSTM and the Transformer do not",
        "Table 5",
        "1.000 / 0.018 / 0.003",
        sweep="parity",
        rule=_parity_baselines,
    ),
    _from_table("[−1, 1] helps DeltaNet with arithmetic", "arithmetic", "deltanet", sweep="arithmetic"),
    _from_table("The same, with our tuned recipe", "arithmetic", "deltanet", sweep="arithmetic-tuned", label="tuned"),
    _from_table("[−1, 1] helps Mamba with arithmetic", "arithmetic", "mamba", sweep="arithmetic"),
    _from_table("[−1, 1] helps DeltaNet with brackets", "arithmetic-brackets", "deltanet", sweep="brackets"),
    Claim(
        "One DeltaNet layer learns S5 from swaps only with [−1, 1]",
        "Figure 4",
        "solved / not",
        sweep="figure4",
        rule=_gap("S5-swaps", "deltanet", high=0.99, low=0.1, label="depth 1", metric="sequence_accuracy"),
    ),
    Claim("One DeltaNet layer does not learn all of S5", "Figure 4", "0", sweep="figure4", rule=_full_s5),
    Claim(
        "Five layers with [−1, 1] extrapolate with 3-cycles too",
        "Figure 4",
        "a plot",
        sweep="figure4",
        rule=_gap("S5-3cycles", "deltanet", high=0.9, low=0.1, label="depth 5", metric="sequence_accuracy"),
    ),
    Claim("Large language models do about as well in either range", "Table 4", "45.8 / 46.1"),
]
