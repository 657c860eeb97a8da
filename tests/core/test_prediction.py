import random

import pytest
import torch

import lrnn_core
from lrnn_core.models import LAYERS
from lrnn_core.prediction import predict_many
from support import TINY


def words(run, lengths):
    rng = random.Random(0)
    return [run.task.decode(rng.choices(range(len(run.task.tokens)), k=length)) for length in lengths]


@pytest.mark.parametrize("model", LAYERS)
def test_a_batch_answers_as_each_word_alone(model):
    run = lrnn_core.train("Z5", model, **TINY | {"steps": 1})
    asked = words(run, [0, 70, 1, 0, *range(20, 0, -1)])
    assert list(predict_many(run, asked)) == [run.predict(word) for word in asked]


def test_words_of_any_length_are_right_and_short_ones_share_a_pass(monkeypatch):
    run = lrnn_core.compile_language("(a|b)*abb", "ab")
    asked = words(run, [5000, 0, *[12] * 1000, 2048, 3, 2049])
    sizes = []
    step = run.model.step
    monkeypatch.setattr(run.model, "step", lambda ids, state=None: sizes.append(ids.numel()) or step(ids, state))
    assert list(predict_many(run, asked)) == ["accept" if word.endswith("abb") else "reject" for word in asked]
    assert len(sizes) < 10
    assert max(sizes) <= 4096


@pytest.mark.parametrize("in_a_batch", [[1.0, 1.00001], [0.0, float("inf")], [0.0, float("nan")]])
def test_a_doubtful_answer_is_computed_alone(in_a_batch, monkeypatch):
    def step(ids, state):
        return torch.tensor(in_a_batch if len(ids) > 1 else [1.00001, 1.0]).expand(*ids.shape, 2), state

    run = lrnn_core.pretrained("parity", "diagonal")
    monkeypatch.setattr(run.model, "step", step)
    assert list(predict_many(run, ["1", "1 0"])) == ["0", "0"]


def test_the_words_before_a_bad_one_are_answered():
    answers = predict_many(lrnn_core.pretrained("arithmetic", "deltanet"), ["1+1", "2*2=", "1+", "3"])
    assert [next(answers), next(answers)] == ["2", "4"]
    with pytest.raises(ValueError, match="position 3"):
        next(answers)
