import numpy as np
import pytest
import torch
from sympy.combinatorics import Permutation, PermutationGroup
from sympy.combinatorics.named_groups import AlternatingGroup, CyclicGroup, DihedralGroup, SymmetricGroup

from lrnn_core import load, make_task, train
from lrnn_core.tasks import generated_by
from support import TINY

SYMPY = {"Z": CyclicGroup, "D": DihedralGroup, "S": SymmetricGroup, "A": AlternatingGroup}


def words(name, batch=8, length=30):
    return make_task(name).sample(batch, length, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["Z2", "Z3", "Z60", "D3", "D4", "D11", "S2", "S3", "S4", "S5", "S6", "A4", "A5", "A7"])
def test_groups_and_labels_agree_with_sympy(name):
    task = make_task(name)
    elements = [Permutation(p.tolist()) for p in task.group.elements]
    assert set(elements) == set(SYMPY[name[0]](int(name[1:])).elements)
    assert len(set(elements)) == len(task.answers) == len(set(task.answers))
    for word, labels in zip(*words(name), strict=True):
        product = elements[0]
        for token, label in zip(word, labels, strict=True):
            product = elements[token] * product  # sympy applies the left factor first: i -> s[p[i]]
            assert elements[label] == product


@pytest.mark.parametrize(("name", "count", "moved"), [("S5-swaps", 11, 2), ("S5-3cycles", 31, 3)])
def test_restricted_inputs(name, count, moved):
    task, full = make_task(name), make_task("S5")
    inputs = [Permutation([int(digit) - 1 for digit in token]) for token in task.tokens]
    assert (len(inputs), max(len(p.support()) for p in inputs), PermutationGroup(inputs).order()) == (count, moved, 120)
    ids, labels = words(name, batch=50)
    assert ids.unique().tolist() == list(range(count))
    assert torch.equal(labels, full.label(torch.tensor([full.encode(task.decode(word)) for word in ids])))


@pytest.mark.parametrize("length", [1, 3, 4, 30])
def test_four_tokens_a_transition(length):
    ids, labels = words("S5-4tokens", length=length)
    real = torch.arange(length) % 4 == 0
    assert (ids[:, real] < 120).all()
    assert (ids[:, ~real] == 120).all()
    products = make_task("S5").label(ids[:, real]).repeat_interleave(4, dim=1)
    assert torch.equal(labels, torch.nn.functional.pad(products, (3, 0))[:, :length])


@pytest.mark.parametrize(("name", "m"), [("parity", 2), ("Z3", 3), ("Z1000", 1000)])
def test_cyclic_labels_are_running_sums(name, m):
    ids, labels = words(name)
    assert torch.equal(labels, ids.cumsum(1) % m)


@pytest.mark.parametrize(
    ("name", "text", "answer"),
    [
        ("S5", "21345 13245", "23145"), ("s5-SWAPS ", "21345,13245", "23145"), ("S5", "", "12345"),
        ("parity", "\ufeff 1\t01 1\r\n", "1"), ("Z60", "59 2", "1"), ("D4", "R1 f0", "f1"), ("D4", "f0 r1", "f3"),
    ],
)  # fmt: skip
def test_typed_words(name, text, answer):
    task = make_task(name)
    assert task.solve(text) == answer
    assert task.encode(task.decode(task.encode(text))) == task.encode(text)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("parity", "1 0 2", "'2' at position 3"),
        ("Z3", "12", "spaces between"),
        ("S5-swaps", "23145", "not a token of S5-swaps"),
    ],
)
def test_a_bad_token_is_located(name, text, message):
    with pytest.raises(ValueError, match=message):
        make_task(name).encode(text)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("parrity", "choose from parity, .*Z3.*Did you mean 'parity'"),
        ("S99", "S2 to S7"),
        ("Z1", "Z2 to Z1000"),
        ("Z3-swaps", "goes with Sn"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(ValueError, match=message):
        make_task(name)


def test_a_generated_group():
    generators = [(1, 2, 3, 0, 5, 6, 7, 4), (4, 7, 6, 5, 2, 1, 0, 3)]  # the quaternions
    assert generated_by(generators).order == PermutationGroup([Permutation(list(p)) for p in generators]).order() == 8
    with pytest.raises(ValueError, match="more than 5040"):
        generated_by([(1, 0, *range(2, 20)), (*range(1, 20), 0)])
    with pytest.raises(ValueError, match="permutations"):
        generated_by([(0, 0)])


def labelled_words(name, length):
    task = make_task(name)
    for ids, labels in zip(*words(name, 50, length), strict=True):
        yield task.decode(ids), task.answers[labels[-1]]


@pytest.mark.parametrize("length", [1, 2, 30])
def test_cycle_navigation_and_even_pairs_are_what_their_names_say(length):
    for word, answer in labelled_words("cycle-navigation", length):
        assert int(answer) == (word.count("+") - word.count("-")) % 5
    for word, answer in labelled_words("even-pairs", length):
        assert (answer == "accept") == ((word.count("ab") + word.count("ba")) % 2 == 0)


@pytest.mark.parametrize("pairs", [1, 7, 128])
def test_mqar_asks_for_each_key_once_and_is_a_dictionary(pairs):
    task = make_task("mqar")
    for ids, labels in zip(*words("mqar", length=3 * pairs), strict=True):
        tokens = task.decode(ids).split()
        listed, asked = tokens[: 2 * pairs], tokens[2 * pairs :]
        stored = dict(zip(listed[::2], listed[1::2], strict=True))
        assert sorted(asked) == sorted(stored)
        assert (labels[: 2 * pairs] < 0).all()
        assert [task.answers[label] for label in labels[2 * pairs :]] == [stored[key] for key in asked]
        assert task.solve(" ".join(tokens).upper()) == stored[asked[-1]]


def test_a_group_from_generators_has_only_those_as_tokens():
    task = make_task("Generators-23451-23145")
    assert (task.name, task.tokens) == ("generators-23145-23451", ["23145", "23451"])
    assert task.answers == make_task("A5").answers
    for word, answer in labelled_words(task.name, 30):
        assert make_task("A5").solve(word) == answer


@pytest.mark.parametrize("name", ["generators-2134-213", "generators-2234", "generators-012", "generators-" + "1" * 99])
def test_a_generator_that_is_no_permutation_is_named(name):
    with pytest.raises(ValueError, match="each generator must hold the digits"):
        make_task(name)


@pytest.mark.parametrize(
    ("name", "clean", "typed"),
    [
        ("cycle-navigation", "+-0", "\ufeff+ \N{MINUS SIGN} 0\r\n"),
        ("even-pairs", "aba", "A b A"),
        ("mqar", "k1 v2 k1", "K1, v2  k1"),
        ("generators-213-231", "213 231", "213,231"),
    ],
)
def test_a_saved_run_reads_words_as_people_type_them(name, clean, typed, tmp_path):
    train(name, "diagonal", preset="standard", **TINY).save(tmp_path)
    task = load(tmp_path).task
    assert task.encode(typed) == task.encode(clean)
