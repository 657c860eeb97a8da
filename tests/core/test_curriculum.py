"""Which words training draws, and the preset `standard`, which leans on that."""

import functools
from typing import ClassVar

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from lrnn_core import make_task, presets, train
from lrnn_core.curriculum import Curriculum
from lrnn_core.fitting import word_loss
from lrnn_core.models import LAYERS, DeltaNet
from lrnn_core.optimizers import learning_rate
from lrnn_core.planning import plan
from lrnn_core.settings import Settings, as_json, build
from lrnn_core.tasks import IGNORE, Arithmetic, Parity, Task
from support import TINY

PAPERS_TASKS = ["parity", "arithmetic", "arithmetic-brackets", "S5", "S5-swaps", "S5-4tokens", "Z60", "Z60-2tokens"]


def taught(task, right_up_to, steps=400, **options):
    """The batches that a model meets if it is right on words up to some length, and wrong on all others."""
    task, rng = make_task(task), np.random.default_rng(0)
    curriculum = Curriculum(task, plan(task, "deltanet", "standard", {"steps": steps, "batch_size": 8} | options))
    batches = []
    for step in range(1, steps + 1):
        batches.append(batch := curriculum.batch(step, rng))
        answers = (batch.labels + (batch.lengths[:, None] > right_up_to)) % len(task.answers)
        curriculum.observe(step, batch, F.one_hot(answers, len(task.answers)))
    return batches


def longest(batches):
    return max(int(batch.lengths.max()) for batch in batches)


@pytest.mark.parametrize("mixed", [False, True])
def test_lengths_wait_for_the_model(mixed):
    assert longest(taught("arithmetic", 8, ramp=0, mixed_lengths=mixed)) == 10
    assert longest(taught("arithmetic", 0, ramp=0, mixed_lengths=mixed)) == 2


@pytest.mark.parametrize("task", ["parity", "arithmetic", "arithmetic-brackets", "S3"])
def test_a_model_that_is_right_reaches_the_papers_length_and_never_passes_it(task):
    assert longest(taught(task, 1000, ramp=0)) == presets.recipe("paper", task)["max_length"]


def test_a_failing_model_meets_long_words_too_and_short_ones_stay():
    batches = taught("arithmetic", 0)
    late = [int(batch.lengths[0]) for batch in batches[160:]]
    assert longest(batches[:80]) == 2  # the ramp rises from 20% to 40% of the 400 steps
    assert 0.4 < late.count(38) / len(late) < 0.65
    assert min(late) == 2


def test_short_words_come_in_numbers():
    shapes = {tuple(batch.ids.shape) for batch in taught("parity", 0, 100, batch_size=40, batch_tokens=100)}
    assert {(40, 2), (2, 39)} <= shapes
    assert all(words * length <= 100 for words, length in shapes)


@pytest.mark.parametrize("schedule", ["4,8, 16", [4, 8, 16], lambda step: 2 ** (2 + (step - 1) // 2)])
def test_a_schedule_of_ones_own(schedule):
    batches = taught("parity", 1000, 6, length_schedule=schedule, min_length=10, draw="longest")
    assert [batch.ids.shape[1] for batch in batches] == [4, 4, 8, 8, 16, 16]


@pytest.mark.parametrize(
    ("schedule", "message"),
    [("4,64", "over max_length"), ("4,x", "such as"), (lambda _: 64, "max_length=40"), (lambda _: 2.5, "whole number")],
)
def test_bad_schedules(schedule, message):
    with pytest.raises(ValueError, match=message):
        train("parity", "diagonal", length_schedule=schedule, **TINY)


@pytest.mark.parametrize("task", ["arithmetic", "S3"])
def test_a_batch_of_mixed_lengths_has_the_loss_of_its_words_one_by_one(task):
    task = make_task(task)
    settings = plan(task, "deltanet", "standard", {"mixed_lengths": True, "batch_size": 12, "labels": "last"})
    batch = Curriculum(task, settings).batch(settings.steps, np.random.default_rng(0))
    model, alone = build(task, "deltanet", settings), []
    for ids, length in zip(batch.ids, batch.lengths, strict=True):
        answer = torch.tensor(task.answers.index(task.solve(task.decode(ids[:length]))))
        alone.append(
            F.cross_entropy(model(ids[None, :length])[0, -1], answer, label_smoothing=settings.label_smoothing)
        )
    assert len(batch.lengths.unique()) > 3
    loss = word_loss(model(batch.ids, with_start=True), batch.labels, task, settings)
    torch.testing.assert_close(loss, torch.stack(alone).mean())


def test_the_rate_holds_and_then_falls_in_a_line():
    settings = Settings(steps=10, warmup=0.2, cooldown=0.4, learning_rate=1)
    rates = [learning_rate(settings, step) for step in range(1, 11)]
    assert rates == pytest.approx([0.5, 1, 1, 1, 1, 1, 1, 0.75, 0.5, 0.25], abs=1e-5)


@pytest.mark.parametrize("name", PAPERS_TASKS)
def test_standard_is_the_papers_problem_on_one_budget(name):
    task = make_task(name)
    own = dict.fromkeys(["layer", "layers", "learning_rate", "review_every"])  # what our families declare
    plans = [as_json(plan(task, "deltanet", "standard", {"eigenvalues": "[0,1]"})) | own]
    plans += [as_json(plan(task, model, "standard", {})) | own for model in LAYERS]
    assert all(found == plans[0] for found in plans)
    paper = as_json(plan(task, "deltanet", "paper", {}))
    for key in ("labels", "max_length", "test_min_length", "test_max_length", "test_words"):
        assert plans[0][key] == paper[key]


@pytest.mark.parametrize("name", ["parity", "arithmetic", "arithmetic-brackets", "S3", "tomita4"])
@pytest.mark.parametrize("model", LAYERS)
def test_every_family_accepts_the_sizes_of_standard(name, model):
    task = make_task(name)
    settings = plan(task, model, "standard", {})
    assert len(build(task, model, settings).layers) == settings.layers


def test_standard_goes_by_a_tasks_kind_and_not_its_name():
    class Sums(Arithmetic):
        name = "parity"

    assert presets.recipe("standard", Sums()) == presets.recipe("standard", "arithmetic")
    renamed = Parity()
    renamed.name = "arithmetic-swaps"
    assert presets.recipe("standard", renamed) == presets.recipe("standard", "parity")
    renamed.kind = "pairity"
    with pytest.raises(ValueError, match="Did you mean 'parity'"):
        presets.recipe("standard", renamed)


def test_standard_sizes_a_users_layer_as_it_does_ours():
    task = make_task("S3")
    ours, theirs = (plan(task, model, "standard", {}).layer for model in ("deltanet", DeltaNet))
    assert theirs == {key: ours[key] for key in ("eigenvalues", "heads", "head_size", "convolution")}
    assert "heads" not in plan(task, functools.partial(DeltaNet, heads=2), "standard", {}).layer
    assert plan(task, DeltaNet, "standard", {"heads": 3}).layer["heads"] == 3
    assert plan(task, DeltaNet, "laptop", {}).layer == {"eigenvalues": "[-1,1]"}


def test_a_familys_own_recipe_holds_only_under_standard_and_yields_to_the_caller():
    class Gentle(DeltaNet):
        own_recipe: ClassVar = {"learning_rate": 1e-4, "heads": 2}

    task = make_task("parity")
    for eigenvalues in ("[0,1]", "[-1,1]"):
        settings = plan(task, Gentle, "standard", {"eigenvalues": eigenvalues})
        assert (settings.learning_rate, settings.layer["heads"]) == (1e-4, 2)
    assert plan(task, Gentle, "standard", {"learning_rate": 0.5}).learning_rate == 0.5
    assert plan(task, Gentle, "laptop", {}) == plan(task, DeltaNet, "laptop", {})
    assert plan(task, "slstm", "standard", {}).layer["forget_bias"] == "powerlaw"
    assert plan(task, "slstm", "laptop", {}).layer == {"heads": 4, "convolution": 0}  # as the release stored it


def test_a_familys_own_recipe_may_depend_on_the_kind_of_task_and_may_only_lower_the_depth():
    own = {"heads": 2, "layers": 1, "parity": {"heads": 3, "layers": 9}}
    family = type("Choosy", (DeltaNet,), {"own_recipe": own})
    parity, group = (plan(make_task(name), family, "standard", {}) for name in ("parity", "S3"))
    assert [(settings.layer["heads"], settings.layers) for settings in (parity, group)] == [(3, 2), (2, 1)]


def test_a_subclass_with_fewer_options_takes_the_rest_of_its_parents_recipe():
    class Fixed(DeltaNet):
        def __init__(self, width):
            super().__init__(width, heads=2)

    task = make_task("arithmetic")
    settings = plan(task, Fixed, "standard", {})
    assert (settings.learning_rate, settings.layer) == (plan(task, "deltanet", "standard", {}).learning_rate, {})


@pytest.mark.parametrize(("eigenvalues", "largest"), [("[0,1]", 1), ("[-1,1]", 2)])
def test_on_arithmetic_half_of_deltanets_heads_start_near_the_top_of_either_range(eigenvalues, largest):
    task = make_task("arithmetic")
    layer = build(task, "deltanet", plan(task, "deltanet", "standard", {"eigenvalues": eigenvalues})).layers[0]
    shares = layer.factors(torch.zeros(1, 1, 64)).beta.flatten() / largest
    assert shares.tolist() == pytest.approx([0.5, 0.5, 0.88, 0.88], abs=0.04)


def test_an_added_option_is_stored_only_if_it_changes_the_layer():
    task = make_task("arithmetic")
    assert "beta_bias" not in plan(task, "deltanet", "standard", {"beta_bias": 0}).layer
    assert "beta_bias" not in plan(task, "deltanet", "laptop", {}).layer


@pytest.mark.parametrize("name", ["steps", "labels", "max_length", "width", "eigenvalues", "haeds"])
def test_a_familys_own_recipe_cannot_change_the_problem_or_the_budget(name):
    greedy = type("Greedy", (DeltaNet,), {"own_recipe": {name: 1}})
    with pytest.raises(ValueError, match=f"own_recipe of Greedy sets {name}"):
        plan(make_task("parity"), greedy, "standard", {})


class Fifth(Task):
    """Only the fifth token has a label: itself."""

    name, tokens, answers = "fifth", "ab", "ab"

    def sample(self, batch, length, rng):
        ids = torch.from_numpy(rng.integers(2, size=(batch, length)))
        return ids, ids.masked_fill(torch.arange(length) != 4, IGNORE)


def test_words_without_a_last_label_neither_diverge_nor_stall():
    options = TINY | {"steps": 100, "batch_size": 16, "width": 8, "layers": 1, "learning_rate": 0.03, "ramp": 0}
    run = train(Fifth(), "diagonal", preset="standard", labels="last", max_length=8, test_min_length=5, **options)
    assert run.record["curriculum"]["length"] == [4, 6, 8]
    assert run.record["fit"] == {"length": 8, "accuracy": 1, "scaled_accuracy": 1, "sequence_accuracy": 1}


@pytest.mark.parametrize("preset", presets.PRESETS)
def test_every_run_records_its_accuracy_at_the_training_length(preset):
    run = train("arithmetic", "diagonal", preset=preset, max_length=21, **TINY | {"test_words": 32})
    assert run.record["fit"]["length"] == 20
    assert run.record["fit"]["accuracy"] == run.evaluate(20, 32, shortest=20).accuracy[-1]
