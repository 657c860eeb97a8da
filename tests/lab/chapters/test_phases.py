import pytest
import torch
from typed import typed_words

from lrnn_core import check_layer
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.phases.positions import PositionStack
from lrnn_lab.chapters.phases.tasks import Addition, Balanced, OnesMod3


def test_counting_brackets_and_addition():
    for tokens, answers in typed_words(OnesMod3(), 20):
        assert answers == [str(tokens[: t + 1].count("1") % 3) for t in range(20)]
    for tokens, answers in typed_words(Balanced(), 20):
        for t, answer in enumerate(answers, start=1):
            rest = "".join(tokens[:t])
            while "()" in rest:
                rest = rest.replace("()", "")
            assert (answer, ")" in rest) == ("no" if rest else "yes", False)
    for tokens, answers in typed_words(Addition(), 14):
        a, b = "".join(tokens[:9])[::-1].split("+")
        assert int("".join(filter(None, answers))[::-1]) == int(a) + int(b)
        assert tokens[10:] == answers[9:-1]


def test_contextual_positions_start_as_rotary_ones_and_stay_relative():
    layer, plain, x = (
        PositionStack(16).double(),
        PositionStack(16, contextual=False).double(),
        torch.randn(2, 9, 16).double(),
    )
    plain.load_state_dict(layer.state_dict(), strict=False)
    torch.testing.assert_close(layer(x), plain(x))
    torch.nn.init.normal_(layer.stages[0].to_gate.weight)
    assert (layer(x) - plain(x)).abs().max() > 0.01
    torch.testing.assert_close(layer(x, first=37), layer(x))


@pytest.mark.parametrize("contextual", [True, False])
def test_the_stack_is_causal_with_finite_gradients(contextual):
    assert check_layer(PositionStack, contextual=contextual) is None


def test_angles_may_differ_by_whole_turns():
    assert check("phases.angles", lambda bits, m: 2 * torch.pi * (bits.cumsum(0) % m) / m)


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("phases.angles", lambda bits, m: 2 * torch.pi * bits / m, "adds to those before"),
        ("phases.angles", lambda bits, m: torch.pi * bits.cumsum(0) / m, "2 pi"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
