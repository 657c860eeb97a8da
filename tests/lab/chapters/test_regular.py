"""The usual wrong answers in the chapters on automata, the reproduction and new layers."""

import pytest
import torch

from lrnn_lab.chapters.exercises import check


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("regular.no_bb", "(a|ba)*", "rejects 'b'"),
        ("regular.no_bb", "(a|b)*", "accepts 'bb'"),
        ("regular.no_bb", "(a", "not a valid regular expression"),
        ("regular.reset", lambda n, i: (torch.eye(n), torch.zeros(n)), "must also write"),
        ("regular.reset", lambda n, i: (torch.eye(n)[i : i + 1], torch.ones(1)), "still depends"),
        ("regular.reset", lambda n, i: (torch.eye(n), torch.ones(n)), "should go to e_1"),
        ("regular.rule_out", lambda move, P, after, held: move[held], "two states merge"),
        ("regular.rule_out", lambda move, P, after, held: min({0, 1, 2} - {move[q] for q in P}), "lower layer"),
        ("lasting.needed_distance", lambda n, margin: margin ** (1 / n), "looks like the eigenvalue"),
        ("lasting.needed_distance", lambda n, margin: (1 - margin) / n, "by a factor"),
        ("lasting.snap_pair", lambda a, b: b + (0.5 - a @ b) * a, "unit length"),
        ("lasting.snap_pair", lambda a, b: 0.5 * a + 0.75**0.5 * torch.eye(3)[1], "sign of the cosine"),
        ("layers.constant_score", lambda labels, classes: labels.bincount().max() / len(labels), "plain accuracy"),
        ("layers.fair_score", lambda runs: max(sorted(t for _, t in r)[1] for r in runs.values()), "its test scores"),
        ("layers.fair_score", lambda runs: max(max(r) for r in runs.values())[1], "lucky seed"),
        ("layers.running_centre", lambda x: x - x.mean(1, keepdim=True), "sees the future"),
        ("layers.running_centre", lambda x: x - x.cumsum(1), "causal now"),
        ("lasting.common_point", lambda K, v: v, "least squares"),
        ("lasting.common_point", lambda K, v: 0 * v, "nearer"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
