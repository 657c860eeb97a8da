import pytest

from lrnn_lab.chapters.exercises import check


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("language.perplexity", lambda p: (1 / p).mean(), "logarithms first"),
        ("language.perplexity", lambda p: None, "return"),
        ("language.break_even", lambda width, heads: width / heads, "a key and a value"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
