import pytest

from lrnn_lab.chapters.exercises import check


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("primer.merge", lambda first, second: (first[0] @ second[0], second[1]), "reversed"),
        ("primer.merge", lambda first, second: (first[0] * second[0], second[1]), "entry by entry"),
        ("primer.merge", lambda first, second: (second[0] @ first[0], first[1] + second[1]), "first step wrote"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
