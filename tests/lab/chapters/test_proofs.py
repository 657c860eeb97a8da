import pytest
import torch

from lrnn_core import check_layer
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.proofs import benchmark
from lrnn_lab.chapters.proofs.layers import WithAddedInput
from lrnn_lab.report.book import book_summaries
from lrnn_lab.runs.recorded import recorded
from support import ROOT


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("proofs.rounded", lambda A: A.round(), "would be lost"),
        ("proofs.rounded", lambda A: torch.eye(6)[A.argmax(1)], "each row"),
        ("proofs.rounded", lambda A: A, "one 1"),
        ("proofs.longest_search", lambda heads, places, states: heads * places * states, "multiply"),
        ("proofs.longest_search", lambda heads, places, states: places**heads + states, "pairs"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


def test_the_added_input_reaches_the_state():
    check_layer(WithAddedInput)
    layer, x = WithAddedInput(8, heads=2, head_size=3), torch.randn(1, 5, 8)
    h = torch.eye(3)[0].expand(2, 3)
    for token in x[0, 1:]:
        h = torch.einsum("hij,hj->hi", layer.matrices(token), h) + layer.to_b(token).view(2, 3)
    torch.testing.assert_close(layer.step(x)[1][0], h)


def test_the_readme_counts_the_recorded_proofs():
    runs = recorded("proofs", trial="prove")
    sentence = f"{sum(run['proved'] for run in runs)} of the {len(runs)} runs are proved"
    assert sentence in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_benchmark_is_complete_and_matched():
    (summary,) = book_summaries("four-tasks")
    assert not summary.pending
    assert {run["model"] for run in summary.rows} == set(benchmark.MODELS)
    assert all(abs(run["cost"]["parameters"] - 100_000) < 2000 for run in summary.rows)
    assert all(run["cost"]["steps"] <= 10_000 for run in summary.rows)


def test_each_published_figure_stands_beside_its_own_model_and_task():
    (summary,) = book_summaries("four-tasks")
    scores = [r["metrics"]["accuracy"] for r in summary.rows if (r["model"], r["task"]) == ("deltanet", "arithmetic")]
    (row,) = (line for line in benchmark.beside_the_published().splitlines() if line.startswith("| DeltaNet"))
    assert row.split("|")[-2].strip() == f"**{100 * sum(scores) / 3:.1f}** (66.4)"
