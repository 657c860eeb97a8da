import math

import pytest
import torch
from typed import typed_words

from lrnn_core import check_layer
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.phases.dials import Dial, snap
from lrnn_lab.chapters.phases.positions import PositionStack
from lrnn_lab.chapters.phases.tasks import Addition, Balanced, OnesMod3, UnevenAddition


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


def test_uneven_sums_against_python():
    sizes = set()
    for tokens, answers in typed_words(UnevenAddition(), 14):
        a, b = "".join(tokens).partition("=")[0][::-1].split("+")
        assert int("".join(filter(None, answers))[::-1]) == int(a) + int(b)
        sizes.add((len(a), len(b)))
    assert (4, 4) in sizes and any(first != second for first, second in sizes)


def test_the_second_update_starts_as_nothing_and_keeps_positions_relative():
    layer, plain = (PositionStack(16, contextual=False, across_heads=on).double() for on in (True, False))
    plain.load_state_dict(layer.state_dict(), strict=False)
    x = torch.randn(2, 9, 16).double()
    torch.testing.assert_close(layer(x), plain(x))
    torch.nn.init.normal_(layer.mixers[0].down.weight)
    assert (layer(x) - plain(x)).abs().max() > 0.001
    torch.testing.assert_close(layer(x, first=37), layer(x))
    assert check_layer(PositionStack, across_heads=True) is None


def test_a_dial_set_by_hand_fails_when_it_is_half_way_to_the_next_place_and_snapping_cures_it():
    dial, ones = Dial(3), torch.ones(1, 500, dtype=torch.long)
    places = 2 * torch.pi * torch.arange(3) / 3
    with torch.no_grad():
        dial.turns.copy_(torch.tensor([0, 1 / 3 + 0.0013]))
        dial.read.weight.copy_(torch.stack([places.cos(), places.sin()], dim=1))
        dial.read.bias.zero_()
    assert dial.first_mistake(ones) == math.ceil(dial.predicted_failure(trained_on=0)) == 129
    snap(dial, length=8)
    assert dial.first_mistake(ones) is None
