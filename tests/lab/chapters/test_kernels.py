import importlib.util
import sys

import pytest
import torch

from lrnn_lab.chapters.exercises import check

if importlib.util.find_spec("triton"):
    import triton.language as tl


def solved(K, beta, triangle):
    return torch.linalg.solve(torch.eye(len(K)) + beta[:, None] * triangle(K @ K.T), beta[:, None] * K)


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("running_sign", torch.sign, "themselves"),
        ("running_sign", lambda g: (g < 0).cumsum(0) % 2, "parity as 0 and 1"),
        ("running_sign", lambda g: g.cumprod(0).sign(), "rounds to zero"),
        ("wy", lambda K, beta: beta[:, None] * K, "orthogonal keys"),
        ("wy", lambda K, beta: solved(K, beta, lambda M: M.triu(1)), "reversed"),
        ("wy", lambda K, beta: solved(K, beta, torch.tril), "excludes the diagonal"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(f"kernels.{name}", answer)
    assert not feedback
    assert hint in feedback.message


def test_a_triton_kernel_that_ignores_its_program_index():
    pytest.importorskip("triton")

    def forgets_the_sequence(a, b, h, T: tl.constexpr, D: tl.constexpr):
        state = tl.zeros((D,), tl.float32)
        for t in range(T):
            at = t * D + tl.arange(0, D)
            state = tl.load(a + at) * state + tl.load(b + at)
            tl.store(h + at, state)

    assert "Only the first sequence" in check("kernels.triton_scan", forgets_the_sequence).message


def test_without_triton_the_exercise_is_skipped_and_blocks_nothing(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    feedback = check("kernels.triton_scan", lambda a, b, h, T, D: None)
    assert feedback
    assert feedback.verdict == "skipped"
