import numpy as np
import pytest
import torch

import lrnn_core
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.reproduction.stack import LoopedStack, top_weights

PUSH, STAY, POP = range(3)


@pytest.mark.parametrize("slots", [1, 3, 40])
@pytest.mark.parametrize("seed", range(3))
def test_whole_moves_give_a_python_list(slots, seed):
    moves = np.random.default_rng(seed).integers(3, size=40).tolist()
    weights = top_weights(torch.eye(3, dtype=torch.float64)[moves][None, :, None], slots)[0, 0]
    stack = [[] for _ in range(slots)]  # the top comes first, and a slot lists the tokens that wrote to it
    for t, move in enumerate(moves):
        assert weights[t].tolist() == [s in stack[0] for s in range(len(moves))]
        stack = {PUSH: [[], *stack[:-1]], STAY: stack, POP: [*stack[1:], []]}[move]
        stack[0].append(t)


def test_the_layer_is_causal_and_padding_changes_nothing():
    lrnn_core.check_layer(LoopedStack)
    torch.manual_seed(0)
    layer, x = LoopedStack(8).double(), torch.randn(2, 20, 8, dtype=torch.float64)
    torch.testing.assert_close(layer(x)[:, :7], layer(x[:, :7]))


def test_cutting_the_gradient_leaves_the_output_and_reaches_every_weight():
    torch.manual_seed(0)
    short, whole, x = LoopedStack(8, learning_loops=1), LoopedStack(8, learning_loops=12), torch.randn(2, 9, 8)
    whole.load_state_dict(short.state_dict())
    torch.testing.assert_close(short(x), whole(x))
    short(x).sum().backward()
    assert all(parameter.grad.any() for parameter in short.parameters())


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        (
            "reproduction.constant_score",
            lambda labels, classes: labels.bincount().max() / len(labels),
            "plain accuracy",
        ),
        (
            "reproduction.fair_score",
            lambda runs: max(sorted(test for _, test in seeds)[1] for seeds in runs.values()),
            "by its test scores",
        ),
        ("reproduction.fair_score", lambda runs: max(max(seeds) for seeds in runs.values())[1], "lucky seed"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
