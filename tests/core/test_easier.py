"""A curriculum that begins on easier versions of a task."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sympy.combinatorics import Permutation

from lrnn_core import make_task, train
from lrnn_core.curriculum import Curriculum
from lrnn_core.planning import plan
from support import TINY


def most_moved(task, ids):
    """Read from how the tokens are typed."""
    words = {task.tokens[i] for i in ids.unique()} - {"_"}
    return max(len(Permutation([int(digit) - 1 for digit in word]).support()) for word in words)


@pytest.mark.parametrize(
    ("name", "moved"), [("S5", [2, 3, 4]), ("S5-4tokens", [2, 3, 4]), ("S5-3cycles", [2]), ("A5", [3, 4])]
)
def test_easier_shuffles_move_fewer_cups_and_have_the_tasks_labels(name, moved):
    task, rng = make_task(name), np.random.default_rng(0)
    words = [version.sample(50, 24, rng) for version in task.easier()]
    assert [most_moved(task, ids) for ids, _ in words] == moved
    for ids, labels in words:
        assert task.answers[labels[0, -1]] == task.solve(task.decode(ids[0]))
        assert task.decode(ids[0]).count("_") == 24 - 24 // task.spacing
    assert most_moved(task, task.sample(50, 24, rng)[0]) == moved[-1] + 1


def met(right_up_to, steps=600, **options):
    """For each step, the most cups moved and the longest length, if a model is right while few enough move."""
    task, rng = make_task("S5"), np.random.default_rng(0)
    options = {"steps": steps, "batch_size": 64, "easier_length": 6, "draw": "longest"} | options
    settings = plan(task, "deltanet", "standard", options)
    seen, state = [], None
    for step in range(1, steps + 1):
        curriculum = Curriculum(task, settings)  # as if resumed at every step
        if state:
            curriculum.load_state_dict(state)
        batch = curriculum.batch(step, rng)
        seen.append((most_moved(task, batch.ids), batch.ids.shape[1]))
        answers = (batch.labels + (seen[-1][0] > right_up_to)) % 120
        curriculum.observe(step, batch, F.one_hot(answers, 120))
        state = curriculum.state_dict()
    return seen, curriculum.growth


def test_words_grow_then_the_versions_pass_and_then_words_grow_again():
    seen, growth = met(5, steps=70, ramp=0)
    assert seen[::10] == [(2, 2), (2, 4), (2, 6), (3, 6), (4, 6), (5, 6), (5, 8)]
    assert growth["harder"] == [30, 40, 50]


def test_the_versions_pass_even_if_words_cannot_reach_the_length():
    assert met(5, steps=60, ramp=0, max_length=4)[0][-1] == (5, 4)


def test_a_failing_model_meets_the_task_itself_when_the_ramp_starts():
    seen, _ = met(2, steps=200, ramp_start=0.5, ramp=0.75)
    assert seen[99] == (3, 6)
    assert {moved for moved, _ in seen[100:]} == {5}
    assert seen[-1] == (5, 32)


def test_the_test_is_on_the_task_itself():
    options = TINY | {"curriculum": 0.9, "learning_rate": 1e-12}
    easier, plain = (train("S4", "deltanet", easier_length=length, **options) for length in (8, 0))
    assert easier.metrics == plain.metrics
    assert easier.record["history"] != plain.record["history"]
    assert torch.equal(*(run.task.sample(4, 9, np.random.default_rng(0))[0] for run in (easier, plain)))


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("Z60", {"curriculum": 0.9}, "Z60 has no easier versions"),
        ("arithmetic", {"curriculum": 0.9}, "no easier versions"),
        ("S5", {}, "needs a curriculum"),
        ("S5", {"curriculum": 0.9, "length_schedule": "4,8"}, "no length_schedule"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(task, options, message):
    with pytest.raises(ValueError, match=message):
        train(task, "deltanet", easier_length=8, **options)
