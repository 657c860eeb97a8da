import collections
import itertools
import math
import statistics

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.language import experiment, signs, text
from lrnn_lab.runs.recorded import recorded


def test_python_agrees_with_every_statement():
    lines = signs.statements(500, np.random.default_rng(0)).splitlines()
    assert all(eval(line) is True for line in lines)
    assert {len(line) - len("1<0") for line in lines} == set(range(1, signs.LONGEST + 1))


@pytest.mark.parametrize(("view", "right"), [(100, 1.0), (4, 0.5)])
def test_only_a_model_that_sees_every_sign_gets_the_relation(view, right):
    def model(ids):
        lines = [bytes(row[-view:]).decode().split("\n")[-1] for row in ids.tolist()]
        answers = torch.tensor([ord("<" if eval(line) < 0 else ">") for line in lines])
        return F.one_hot(answers, 257)[:, None]

    assert signs.relations_right(model, 8, np.random.default_rng(0)) == pytest.approx(right, abs=0.07)


def test_the_bytes_that_are_scored_apart():
    line = b"f(a['k'], b)"
    chosen = text.needing_state(torch.tensor([list(line)]))
    picked = {name: bytes(itertools.compress(line[1:], mask[0])) for name, mask in chosen.items()}
    assert picked == {"closing bracket": b"])", "after a quote": b"k]"}


def test_the_baseline_counts_pairs():
    training = b"\xffabracadabra\xff"
    pairs = collections.Counter(itertools.pairwise(training))
    test = b"\xffabx"
    wanted = [-math.log((pairs[a, b] + 1) / (training[:-1].count(a) + 256)) for a, b in itertools.pairwise(test)]
    found = text.pair_losses(np.frombuffer(training, np.uint8), np.frombuffer(test, np.uint8)[None])
    assert found[0] == pytest.approx(wanted)


def test_no_test_file_is_among_those_that_training_sees(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_files_of_signs", lambda: ["-1<0\n", "+1>0\n"])
    (tmp_path / "text/prose").mkdir(parents=True)
    speeches = [f"speech (number {number}) " * 20 for number in range(10)]
    for number, speech in enumerate(speeches):
        (tmp_path / f"text/prose/{number}.txt").write_text(speech)
    tests = text.lay_out(tmp_path / "text", tmp_path / "laid")
    seen = [path.read_text() for path in (tmp_path / "laid/prose").iterdir()]
    assert sorted([*seen, tests["prose"].tobytes().decode()]) == speeches

    recipe = {"steps": 2, "width": 8, "layers": 1, "context": 8, "validation_words": 2}
    result = experiment.modelling("deltanet", "[0,1]", 0, recipe, tmp_path, tmp_path / "keep")
    assert result["metrics"]["prose"]["apart"].keys() == {"closing bracket"}
    assert len(result["signs"]) == len(signs.TESTED)


@pytest.mark.parametrize("model", experiment.MODELS)
def test_the_rate_is_the_one_that_tuning_chose(model):
    def validation_loss(rate):
        return statistics.mean(run["score"] for run in recorded("language", trial="tuning", model=model, rate=rate))

    assert min(experiment.RATES, key=validation_loss) == experiment.RATE


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("language.perplexity", lambda p: (1 / p).mean(), "logarithms first"),
        ("language.perplexity", lambda p: None, "return"),
        ("language.break_even", lambda width, heads: width / heads, "a key and a value"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
