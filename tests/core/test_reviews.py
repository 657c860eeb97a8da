"""A layer's `review`: what training does with its advice, and what the stochastic layer advises."""

import itertools
import signal

import numpy as np
import pytest
import torch

import lrnn_core
from lrnn_core import make_task, rounding
from lrnn_core.curriculum import training_words
from lrnn_core.models import Diagonal, Network, Stochastic
from lrnn_core.models.base import Advice, Review
from lrnn_core.planning import plan
from lrnn_core.tasks import IGNORE
from support import TINY

STANDARD = {"preset": "standard", "test_words": 4, "device": "cpu"}


def advising(*advice):
    class Advising(Diagonal):
        reviews = []

        def review(self, review):
            self.reviews.append((review.number, review.may_restart))
            return advice[len(self.reviews) - 1]

    return Advising


def test_a_restart_brings_fresh_weights_and_short_words_and_a_stop_ends_the_run(tmp_path):
    layer, weights = advising(Advice.CONTINUE, Advice.RESTART, Advice.CONTINUE, Advice.STOP), []
    options = {"steps": 10, "review_every": 2, "learning_rate": 1e-6, "ramp_start": 0.0, "ramp": 0.2}

    def watch(step, loss, model):
        weights.append(model.embedding.weight.clone())

    run = lrnn_core.train("parity", layer, on_step=watch, log_file=tmp_path / "log.csv", **options, **STANDARD)
    assert layer.reviews == [(1, True), (2, True), (1, False), (2, False)]
    assert (run.record["restarts"], run.record["cost"]["steps"], run.record["status"]) == ([4], 8, "finished")
    jumps = [step for step, (a, b) in enumerate(itertools.pairwise(weights), start=1) if (a - b).abs().max() > 0.1]
    assert jumps == [4]
    longest = np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True)["longest"]
    assert (longest[2], longest[4], longest[6]) == (39, 20, 39)


@pytest.mark.parametrize("optimizer", ["muon", torch.optim.Adagrad])  # Adagrad makes its state before the first step
def test_any_optimiser_can_start_afresh(optimizer):
    layer = advising(Advice.RESTART, Advice.FORGET_MOMENTUM)
    run = lrnn_core.train("parity", layer, optimizer=optimizer, review_every=1, **TINY)
    assert (run.record["restarts"], run.record["status"]) == ([1], "finished")


def test_reviews_wait_until_the_words_have_grown():
    layer = advising(*[Advice.CONTINUE] * 9)
    lrnn_core.train("S3", layer, steps=10, review_every=2, ramp_start=0.5, ramp=0.9, **STANDARD)
    assert [number for number, _ in layer.reviews] == [1, 2]  # after steps 6 and 8


def test_a_layer_with_no_review_is_refused():
    with pytest.raises(ValueError, match="no method review"):
        lrnn_core.train("parity", "diagonal", review_every=1, **TINY)


@pytest.mark.parametrize(("name", "labels_a_word"), [("arithmetic", lambda T: 1), ("S3", lambda T: T + 1)])
def test_a_review_sees_no_label_or_length_that_training_does_not(name, labels_a_word):
    settings = plan(task := make_task(name), "stochastic", "standard", {})
    for ids, labels in itertools.islice(training_words(task, settings, np.random.default_rng(0)), 50):
        assert settings.min_length <= ids.shape[1] <= settings.max_length
        assert ((labels != IGNORE).sum(1) == labels_a_word(ids.shape[1])).all()
        assert (labels[:, -1] != IGNORE).all()


def test_a_head_from_another_start_is_the_same_automaton_renamed():
    rng = np.random.default_rng(0)
    moves, word = rng.integers(4, size=(3, 2, 4)), rng.integers(3, size=20)
    copies = rounding.from_every_start(moves)
    for start, head in itertools.product(range(4), range(2)):
        place, copied = start, 0
        for token in word:
            place, copied = moves[token, head, place], copies[token, start * 2 + head, copied]
            assert rounding.renamed(start, 4)[copied] == place


def reviewed(layer, task, number, right=False):
    words = training_words(task, plan(task, "stochastic", "standard", {}), np.random.default_rng(0))
    inputs = torch.eye(len(task.tokens))
    return layer.review(Review(number, inputs, words, len(task.answers), lambda: right, may_restart=True))


def test_one_head_that_shuffles_the_cups_is_copied_until_it_tells_the_whole_group():
    task, layer = make_task("S4"), Stochastic(24, heads=5, head_size=4)
    with torch.no_grad():
        layer._logit_weights()[:, 3] = torch.from_numpy(task.group.matrices()).permute(1, 2, 0)
    assert reviewed(layer, task, 1) is Advice.FORGET_MOMENTUM
    assert (layer.hard, layer.heads_in_use) == (True, 3)  # three cups settle the fourth
    assert [reviewed(layer, task, 20, right) for right in (False, True)] == [Advice.CONTINUE, Advice.STOP]


def test_a_try_that_is_nowhere_near_ends_early():
    task, layer = make_task("S5"), Stochastic(120, heads=2, head_size=2)
    assert [reviewed(layer, task, number) for number in (3, 4)] == [Advice.CONTINUE, Advice.RESTART]


def test_a_try_that_is_partly_right_goes_from_soft_to_hard_and_then_ends():
    task, layer = make_task("Z3"), Stochastic(3, heads=1, head_size=2)  # two places cannot count to three
    seen = [(reviewed(layer, task, number), layer.hard) for number in (3, 4, 9, 10)]
    assert [hard for _, hard in seen[:3]] == [False, True, True]
    assert [advice for advice, _ in seen] == [Advice.CONTINUE] * 3 + [Advice.RESTART]


@pytest.mark.parametrize(("hard", "heads_in_use"), [(False, 3), (True, 3), (True, 2)])
def test_looking_the_matrices_up_changes_no_output_or_gradient(hard, heads_in_use):
    model, ids = Network(lambda width: Stochastic(width, heads=3), 5, 3, 8).double(), torch.randint(5, (4, 9))
    model.layers[0].set_extra_state(torch.tensor([hard, heads_in_use]))
    assert model._can_look_up(ids)
    outputs = model(ids), model.step(ids)[0]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), list(model.parameters())) for y in outputs))


def test_a_stochastic_run_stops_once_it_is_exact_and_resumes_and_reloads_as_it_was(tmp_path):
    options = STANDARD | {"review_every": 50, "heads": 8, "head_size": 4}
    whole = lrnn_core.train("S3", "stochastic", **options)
    steps = whole.record["cost"]["steps"]
    assert "stopped_early" in whole.record
    assert whole.evaluate(length=2000, words=4).sequence_accuracy[-1] == 1

    def interrupt(step, loss, model):
        if step == steps - 10:
            signal.raise_signal(signal.SIGINT)

    with pytest.warns(UserWarning, match="interrupted"):
        lrnn_core.train("S3", "stochastic", checkpoint=tmp_path / "checkpoint", on_step=interrupt, **options)
    lrnn_core.train("S3", "stochastic", checkpoint=tmp_path / "checkpoint", **options).save(tmp_path / "run")
    loaded = lrnn_core.load(tmp_path / "run")
    torch.testing.assert_close(loaded.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)
    assert loaded.model.layers[0].heads_in_use < 8
