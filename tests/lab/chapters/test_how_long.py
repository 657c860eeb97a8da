import pytest

from lrnn_lab.chapters.exercises import check


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("how_long.needed_distance", lambda flips, margin: -(margin ** (1 / flips)), "distance from -1"),
        ("how_long.needed_distance", lambda flips, margin: (1 - margin) / flips, "by a factor"),
        ("how_long.snap_pair", lambda first, second: 2 * second, "unit length"),
        ("how_long.snap_pair", lambda first, second: second, "across it"),
        ("how_long.common_point", lambda K, v: v, "least squares"),
        ("how_long.common_point", lambda K, v: 0 * v, "nearer"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
