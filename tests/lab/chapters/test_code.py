import doctest

import numpy as np
import pytest
import torch

from lrnn_lab.chapters.code import spelled
from lrnn_lab.chapters.code.traces import Traces
from lrnn_lab.chapters.exercises import check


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


def factor(n, i, j, beta, normalised=True):
    k = torch.eye(n)[i] - torch.eye(n)[j]
    return torch.eye(n) - beta * torch.outer(k, k) / (2 if normalised else 1)


def clear(n, i):
    return torch.eye(n) - torch.eye(n)[i].diag()


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("code.swap_step", lambda H, i, j: factor(4, i, j, 1) @ H, "needs beta = 2"),
        ("code.swap_step", lambda H, i, j: factor(4, i, j, 2, False) @ H, "not normalised"),
        ("code.swap_step", lambda H, i, j: H[0], "shape"),
        ("code.copy_matrix", lambda i, j, n: (clear(n, i) + torch.eye(n)[i].outer(torch.eye(n)[j])).T, "transpose"),
        ("code.copy_matrix", lambda i, j, n: factor(n, i, j, 2), "Row i"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


@pytest.mark.parametrize(("spacing", "shown"), [(1, 5), (1, 1), (4, 2), ([1, 2, 8], [1, 5])])
def test_python_prints_what_a_spelled_trace_does(spacing, shown):
    ids, labels = spelled.SpelledTraces(spacing, shown).sample(8, 101, np.random.default_rng(0))
    assert ids[:, 1:].equal(labels[:, :-1])
    for trace in ids:
        test = doctest.DocTestParser().get_doctest(spelled.as_python(trace), {}, "trace", None, 0)
        failed, tried = doctest.DocTestRunner().run(test)
        assert tried > failed == 0


def test_the_baseline_repeats_each_variables_last_output():
    task = spelled.SpelledTraces(1, 2)
    (ids,), _ = task.sample(1, 200, np.random.default_rng(0))
    latest = {name: f"{name} {value}" for value, name in enumerate("abcde", start=1)}
    for token, guess in zip(ids, spelled.last_printed(ids[None])[0], strict=True):
        text = task.tokens[token]
        if text.startswith("print"):
            assert task.tokens[guess] == latest[text[-2]]
        elif text[-1].isdigit():
            latest[text[0]] = text
