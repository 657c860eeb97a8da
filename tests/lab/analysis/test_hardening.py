import itertools
import re

import numpy as np
import pytest
import torch

import lrnn_core
from lrnn_core import rounding
from lrnn_core.automata import UNASKED, from_regex
from lrnn_lab.analysis.hardening import harden
from lrnn_lab.analysis.proof import certify
from lrnn_lab.cli import main
from support import TINY

SHORT = {"preset": "standard", "layers": 1, "test_words": 4, "device": "cpu"}


@pytest.fixture(scope="module")
def trained():
    return lrnn_core.train("S3", "stochastic", steps=200, max_length=8, **SHORT)


@pytest.fixture
def hardened(trained):
    return harden(trained, examples=4096)


def wrong_words(run, length):
    """Tries every word of this length on the model itself."""
    words = torch.tensor(list(itertools.product(range(len(run.task.tokens)), repeat=length)))
    right = run.task.label(words)[:, -1]
    return [run.task.decode(word.tolist()) for word in words[run.model(words)[:, -1].argmax(-1) != right]]


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.float16])
def test_a_proved_model_is_right_on_long_words_in_every_float_format(hardened, dtype):
    assert certify(hardened) is None
    ids, labels = hardened.task.sample(4, 5000, np.random.default_rng(0))
    assert torch.equal(hardened.model.to(dtype)(ids).argmax(-1), labels)


def test_the_transitions_are_the_trained_matrices_largest_entries(trained, hardened):
    soft = lrnn_core.analysis.token_transitions(trained.model)[:, hardened.record["hardening"]["heads"]]
    assert torch.equal(hardened.model.A.bool(), soft == soft.amax(-2, keepdim=True))


def test_an_untrained_run_is_not_proved():
    run = harden(lrnn_core.train("S4", "stochastic", learning_rate=1e-9, **TINY), examples=4096)
    assert certify(run) is not None
    assert "certificate" not in run.record


def test_each_changed_entry_that_matters_is_caught_with_a_shortest_word(hardened):
    A, caught = hardened.model.A, 0  # [tokens, H, n, n]
    original = A.clone()
    for token, column in itertools.product(range(len(A)), range(A.shape[-1])):
        A.copy_(original)
        A[token, 0, :, column] = original[token, 0, :, column].roll(1)
        mistake = certify(hardened)
        shortest = next(filter(None, (wrong_words(hardened, length) for length in range(1, 5))), [])
        assert mistake.word in shortest if mistake else not shortest
        caught += mistake is not None
    assert caught >= len(A)


@pytest.mark.parametrize("fresh_in_a_rare_state", [0, 1])
def test_a_state_that_no_example_was_in_takes_the_networks_answer(monkeypatch, fresh_in_a_rare_state):
    trained = lrnn_core.train("S3", "stochastic", **SHORT | {"review_every": 50, "heads": 8, "head_size": 4})
    collect, counts = rounding.collect, iter([0, fresh_in_a_rare_state])

    def with_rare_states(*arguments):
        """The answer 5 is never seen, and 4 at most once, among the words that judge the table."""
        places, labels = collect(*arguments)
        kept = np.concatenate([np.flatnonzero(labels < 4), np.flatnonzero(labels == 4)[: next(counts)]])
        return rounding.Examples(places[kept], labels[kept])

    monkeypatch.setattr(rounding, "collect", with_rare_states)
    hardened = harden(trained, examples=4096)
    assert (hardened.record["hardening"]["accuracy"] < 1) == bool(fresh_in_a_rare_state)
    assert certify(hardened) is None


def test_a_wrong_answer_in_the_table_is_caught(hardened):
    table = hardened.model.table
    table.copy_((table + 1) % 6)
    assert certify(hardened).word in wrong_words(hardened, 1)


def test_a_soft_entry_is_refused(hardened):
    hardened.model.A.mul_(0.5)
    with pytest.raises(ValueError, match="one 1 and otherwise 0"):
        certify(hardened)


def test_editing_the_weights_withdraws_the_certificate(hardened, tmp_path):
    certify(hardened)
    hardened.save(tmp_path / "proved")
    loaded = lrnn_core.load(tmp_path / "proved")
    assert loaded.record["certificate"] == hardened.record["certificate"]
    loaded.model.table.zero_()
    with pytest.warns(UserWarning, match="the weights changed"):
        loaded.save(tmp_path / "edited")
    assert "certificate" not in lrnn_core.load(tmp_path / "edited").record


def test_a_language_is_proved_from_its_regular_expression():
    run = harden(lrnn_core.train(from_regex("b*(ab*ab*)*", "ab"), "stochastic", steps=200, max_length=8, **SHORT))
    assert certify(run) is None
    for letters in itertools.product("ab", repeat=7):
        word = "".join(letters)
        assert (run.predict(word) == "accept") == bool(re.fullmatch("b*(ab*ab*)*", word))


def test_the_automaton_of_arithmetic_agrees_with_python():
    automaton = lrnn_core.make_task("arithmetic").automaton
    for length in range(1, 7):
        for letters in itertools.product("03+-*=", repeat=length):
            word, state = "".join(letters), 0
            for letter in word:
                state = automaton.table[state][automaton.alphabet.index(letter)]
            well_formed = re.fullmatch(r"\d([-+*]\d)*=", word)
            assert automaton.answers[state] == (str(eval(word[:-1]) % 5) if well_formed else UNASKED)


def test_the_command_saves_a_proved_model_that_predicts(trained, tmp_path, capsys):
    trained.save(tmp_path / "soft")
    assert main(["harden", str(tmp_path / "soft"), "--out", str(tmp_path / "hard")]) == 0
    assert "Proved right on every word of S3" in capsys.readouterr().out

    ids, labels = trained.task.sample(1, 1000, np.random.default_rng(0))
    (tmp_path / "words.txt").write_text(trained.task.decode(ids[0].tolist()))
    assert main(["predict", str(tmp_path / "hard"), str(tmp_path / "words.txt")]) == 0
    assert capsys.readouterr().out.strip() == trained.task.answers[labels[0, -1]]


@pytest.mark.parametrize(
    ("task", "model", "said"),
    [
        ("S4", "stochastic", "A shortest wrong word"),
        ("S3", "deltanet", "--model stochastic"),
        ("arithmetic-brackets", "stochastic", "no finite automaton"),
    ],
)
def test_the_command_saves_nothing_that_it_has_not_proved(task, model, said, tmp_path, capsys):
    lrnn_core.train(task, model, **TINY).save(tmp_path / "soft")
    assert main(["harden", str(tmp_path / "soft"), "--out", str(tmp_path / "hard")]) == 1
    assert said in "".join(capsys.readouterr())
    assert not (tmp_path / "hard").exists()


@pytest.mark.exhaustive
def test_the_readmes_two_commands_end_in_a_proof(tmp_path):
    soft, proved = str(tmp_path / "soft"), str(tmp_path / "proved")
    assert main(["train", "S5", "--model", "stochastic", "--preset", "standard", "--out", soft]) == 0
    assert main(["harden", soft, "--out", proved]) == 0
