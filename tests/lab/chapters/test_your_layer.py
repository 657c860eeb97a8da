import pytest

from lrnn_lab.chapters.exercises import check


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("your_layer.running_centre", lambda x: x - x.mean(1, keepdim=True), "The check says"),
        ("your_layer.running_centre", lambda x: x - x.cumsum(1), "causal now"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
