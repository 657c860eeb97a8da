"""The usual wrong answers get the hint that names them. The notebooks check their own solutions."""

import pytest
import torch

from lrnn_lab.chapters.exercises import check


def factor(n, i, j, beta, normalised=True):
    k = torch.eye(n)[i] - torch.eye(n)[j]
    return torch.eye(n) - beta * torch.outer(k, k) / (2 if normalised else 1)


def clear(n, i):
    return torch.eye(n) - torch.eye(n)[i].diag()


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("applied.swap_step", lambda H, i, j: factor(4, i, j, 1) @ H, "needs beta = 2"),
        ("applied.swap_step", lambda H, i, j: factor(4, i, j, 2, False) @ H, "not normalised"),
        ("applied.swap_step", lambda H, i, j: H[0], "shape"),
        ("applied.copy_matrix", lambda i, j, n: (clear(n, i) + torch.eye(n)[i].outer(torch.eye(n)[j])).T, "transpose"),
        ("applied.copy_matrix", lambda i, j, n: factor(n, i, j, 2), "Row i"),
        ("applied.maybe_beta", lambda p: p, "capped at 1"),
        ("applied.maybe_beta", lambda p: min(1, 2 * p), "capped at 1"),
        ("applied.filter_step", lambda b, T, mask: mask * (T @ b), "adds up to 1"),
        ("applied.filter_step", lambda b, T, mask: T @ (mask * b) / (mask @ b), "reversed"),
        ("applied.move_matrix", lambda i, j, n: clear(n, j) @ factor(n, i, j, 2), "reversed"),
        ("applied.move_matrix", lambda i, j, n: factor(n, i, j, 1) @ clear(n, j), "needs beta = 2"),
        ("applied.move_matrix", lambda i, j, n: factor(n, i, j, 2, False) @ clear(n, j), "not normalised"),
        ("applied.perplexity", lambda p: (1 / p).mean(), "logarithms first"),
        ("applied.perplexity", lambda p: None, "return"),
        ("applied.break_even", lambda width, heads: width / heads, "a key and a value"),
        ("neighbours.angles", lambda bits, m: 2 * torch.pi * bits / m, "adds to those before"),
        ("neighbours.angles", lambda bits, m: torch.pi * bits.cumsum(0) / m, "2 pi"),
        ("neighbours.corrected", lambda K, V: V - (K @ K.T).tril(-1) @ V, "not the raw values"),
        ("neighbours.transported", lambda H, Rs: H @ Rs[1] @ Rs[0], "reversed"),
        ("neighbours.transported", lambda H, Rs: Rs[1] @ Rs[0] @ H, "mixes the keys"),
        ("neighbours.penalty", lambda parts: parts.T.corrcoef().abs().mean(), "with itself"),
        ("neighbours.penalty", lambda parts: parts.T.corrcoef().triu(1).sum() / 3, "Take its size"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


def test_angles_may_differ_by_whole_turns():
    assert check("neighbours.angles", lambda bits, m: 2 * torch.pi * (bits.cumsum(0) % m) / m)
