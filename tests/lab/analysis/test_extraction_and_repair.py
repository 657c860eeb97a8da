import copy

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

import lrnn_core
from lrnn_core import analysis, compile_language, pretrained
from lrnn_core.automata import TOMITA
from lrnn_lab.analysis.extraction import extract
from lrnn_lab.analysis.lifetimes import lifetimes
from lrnn_lab.analysis.repair import repair
from support import TINY


class Blind:
    """A task that gives training words and nothing else."""

    def __init__(self, task):
        self.task = task

    def __getattr__(self, name):
        assert name not in ("automaton", "group", "label", "solve", "elements")
        return getattr(self.task, name)


@pytest.mark.parametrize("regex", [*TOMITA.values(), "0{9}1*"])
def test_a_compiled_model_gives_its_automaton_back(regex):
    run = compile_language(regex, "01")
    wanted, run.task = run.task.automaton, Blind(run.task)
    found = extract(run)
    assert (found.automaton, found.agreement, found.complete) == (wanted, 1, True)


def test_a_trained_model_gives_all_of_s5():
    run = pretrained("S5-swaps", "deltanet")
    assert extract(run).automaton == run.task.automaton.minimal()


def test_a_model_that_cannot_do_parity_is_caught_on_a_word_that_it_gets_wrong():
    run = pretrained("parity", "deltanet", "[0,1]")
    found = extract(run, max_states=40)
    word = " ".join(found.automaton.shortest_difference(run.task.automaton))
    assert run.predict(word) != run.task.solve(word)
    assert len(found.automaton) <= 40


def test_lifetimes_find_a_planted_mistake_in_a_later_piece():
    run = compile_language("a{0,3}|a{5,}", "a")
    run.task = compile_language("a*", "a").task
    assert lifetimes(run, 9, words=4096).tolist() == [3] * 4096  # two tokens a piece


@pytest.mark.slow
@pytest.mark.parametrize(("task", "model"), [("parity", "diagonal"), ("parity", "deltanet"), ("S5-swaps", "deltanet")])
def test_a_repaired_model_lasts_and_is_an_ordinary_run(task, model, tmp_path):
    run = pretrained(task, model)
    weights, run.task = copy.deepcopy(run.model.state_dict()), Blind(run.task)
    repair(run).save(tmp_path)
    assert all(torch.equal(x, run.model.state_dict()[name]) for name, x in weights.items())
    repaired = lrnn_core.load(tmp_path)
    assert lifetimes(run, 50_000, 4).min() < lifetimes(repaired, 50_000, 4).min() == 50_000
    eigenvalues = analysis.spectrum(analysis.token_transitions(repaired.model)).real
    assert (eigenvalues - eigenvalues.round()).abs().max() < 1e-6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pretrained("parity", "mamba"), "one diagonal or deltanet layer"),
        (lambda: compile_language("a", "a"), "one diagonal or deltanet layer"),
        (lambda: pretrained("parity", "deltanet", "[0,1]"), "no head"),
        (lambda: pretrained("parity", "diagonal", "[0,1]"), "no head"),
        (lambda: lrnn_core.train("S5", "deltanet", width=64, **TINY), "width of at least 121"),
    ],
)
def test_what_cannot_be_repaired_says_why(make, message):
    with pytest.raises(ValueError, match=message):
        repair(make())


def test_the_readouts_learning_rate_rises_for_twenty_steps_and_falls_to_zero():
    run = pretrained("parity", "diagonal")
    rates = []
    with register_optimizer_step_post_hook(lambda optimizer, *_: rates.append(optimizer.param_groups[0]["lr"])):
        repair(run, steps=100)
    shares = [rate / run.record["settings"]["learning_rate"] for rate in rates]
    assert len(shares) == 100
    assert [shares[step] for step in (0, 9, 50, 99)] == pytest.approx([0.05, 0.5, 0.5, 0.01])
