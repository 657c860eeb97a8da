import collections
import itertools

import numpy as np
import pytest
import torch

from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.hidden_actions import beliefs


def by_enumeration(tokens):
    """Play every outcome of the coins, and keep those that agree with what was seen."""
    found = collections.Counter()
    for coins in itertools.product([0, 1], repeat=len(tokens)):
        cups = list("abc")
        for token, coin in zip(tokens, coins, strict=True):
            if "=" in token and cups[int(token[0]) - 1] != token[2]:
                break
            if "=" not in token and (coin or "?" not in token):
                i, j = int(token[0]) - 1, int(token[1]) - 1
                cups[i], cups[j] = cups[j], cups[i]
        else:
            found["".join(cups)] += 1
    return [found[name] / 2 ** len(tokens) for name in beliefs.HiddenSwaps.answers]


def test_the_filter_and_the_linear_form_agree_with_enumeration():
    task = beliefs.HiddenSwaps()
    ids, _ = task.sample(12, 8, np.random.default_rng(1))
    wanted = torch.tensor([by_enumeration(task.decode(word).split()) for word in ids], dtype=torch.float64)
    torch.testing.assert_close(beliefs.joint(ids)[:, -1], wanted)
    torch.testing.assert_close(beliefs.bayes_filter(ids)[:, -1], wanted / wanted.sum(1, keepdim=True))


def test_the_labels_are_draws_from_the_filter():
    ids, labels = beliefs.HiddenSwaps().sample(4000, 20, np.random.default_rng(0))
    belief = beliefs.bayes_filter(ids)
    surprise = -belief.gather(2, labels[..., None]).log().mean()
    assert abs(surprise + belief.xlogy(belief).sum(-1).mean()) < 0.01
    assert beliefs.divergence(belief.clamp(min=1e-30).log(), ids).abs().max() < 1e-9


@pytest.mark.parametrize(
    ("dtype", "last"), [(torch.float16, 24), (torch.bfloat16, 133), (torch.float32, 149), (torch.float64, 1074)]
)
def test_the_linear_state_vanishes_after_the_smallest_number(dtype, last):
    ids = torch.tensor([beliefs.HiddenSwaps().encode("12? 1=a " * 1100)])
    assert (beliefs.joint(ids, dtype)[0, 1::2, 0] > 0).sum() == last
    assert beliefs.joint(ids, dtype, renormalise=True)[0, -1, 0] == 1


def test_the_marginal_form_is_exact_without_reveals_and_an_impossible_one_is_named():
    task = beliefs.HiddenSwaps()
    word = task.encode("12? 23 13? 12 23?")
    torch.testing.assert_close(
        beliefs.marginal(word), beliefs.marginals_of(beliefs.bayes_filter(torch.tensor([word]))[0])
    )
    with pytest.raises(ValueError, match="1=a at position 2"):
        beliefs.bayes_filter(torch.tensor([task.encode("12 1=A")]))


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("hidden_actions.maybe_beta", lambda p: p, "capped at 1"),
        ("hidden_actions.maybe_beta", lambda p: min(1, 2 * p), "capped at 1"),
        ("hidden_actions.filter_step", lambda b, T, mask: mask * (T @ b), "adds up to 1"),
        ("hidden_actions.filter_step", lambda b, T, mask: T @ (mask * b) / (mask @ b), "reversed"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


def test_draining_words_are_possible_and_drain_and_their_labels_are_draws_from_the_filter():
    ids, labels = beliefs.WithDrainingWords().sample(1000, 32, np.random.default_rng(0))
    belief = beliefs.bayes_filter(ids[:500])  # raises if a word cannot happen
    surprise = -belief.gather(2, labels[:500, :, None]).log().mean()
    assert abs(surprise + belief.xlogy(belief).sum(-1).mean()) < 0.01
    assert all(len(word[8:].unique()) <= 2 for word in ids[:500])
    assert beliefs.joint(ids[:500])[:, -1].sum(-1).median() < 0.05
