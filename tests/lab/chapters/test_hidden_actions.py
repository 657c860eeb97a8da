import collections
import doctest
import itertools

import numpy as np
import pytest
import torch

from lrnn_core import pretrained
from lrnn_lab.analysis.scores import late_accuracy, without_heads
from lrnn_lab.chapters.code.traces import Traces
from lrnn_lab.chapters.hidden_actions import beliefs


@pytest.mark.parametrize(("variables", "moves", "spacing"), [(5, "swaps", 8), (5, "permutations", 1), (2, "swaps", 3)])
def test_traces_run_in_real_python(variables, moves, spacing):
    task = Traces(variables, moves, spacing)
    length = variables + 6 * (spacing + 2)
    ids, labels = task.sample(20, length, np.random.default_rng(0))
    assert torch.equal(ids[:, 1:], labels[:, :-1])
    for word, scored in zip(ids, task.scored(ids), strict=True):
        text = task.decode(word)
        result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "trace", None, 0))
        assert (result.failed, result.attempted) == (0, length - 6)
        assert scored.nonzero().flatten().tolist() == list(range(variables + spacing, length, spacing + 2))
        assert task.encode("\ufeff" + text.upper().replace(">>> ", "").replace("\n", " \r\n\r\n")) == word.tolist()


@pytest.mark.parametrize(
    "options", [{"variables": 8}, {"spacing": 0}, {"spacing": 1.5}, {"spacing": []}, {"moves": "x"}]
)
def test_bad_traces(options):
    with pytest.raises(ValueError, match="spacing|swaps"):
        Traces(**options)


def test_removing_heads_is_undone_afterwards():
    run = pretrained("S5-swaps", "deltanet")
    with without_heads(run.model.layers[0], range(4)):
        assert late_accuracy(run.model, run.task, 32, 32) < 0.1
    assert late_accuracy(run.model, run.task, 32, 32) == 1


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
