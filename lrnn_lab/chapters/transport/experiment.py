"""A memory that is multiplied from the right, and a Transformer that is distilled into RWKV-7.

The trials `transported` and `distilled` belong to the released interface, and the book's record does not use them.
"""

import copy
import dataclasses
import functools
from typing import Any

import torch
from torch import Tensor

from lrnn_core.evaluation import stream
from lrnn_core.settings import Settings
from lrnn_core.training import word_loss
from lrnn_lab.analysis.scores import late_accuracy
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import fit, trained
from lrnn_lab.runs.trials import grid

from .distil import alignment_loss, distillation_loss, student_of
from .layer import Transported
from .order import RIGHTS, errors, trained_memory
from .tasks import RecallOrFacts, RecallOrParity, Transformed

LENGTHS = [32, 128]
DISTILLED_LENGTHS = [16, 64]
STAGE_STEPS = 400
RECIPE = SOAP | {
    "steps": 750,
    "width": 32,
    "mlp_ratio": 1,
    "batch_size": 48,
    "min_length": 6,
    "max_length": 32,
    "ramp": 0.4,
    "draw": "longest",
}
HEADS = {"heads": 2, "head_size": 16}
TEACHING = RECIPE | {"steps": 1500, "mlp_ratio": 4, "max_length": 16}
STUDENT_STEPS = 1200
STUDENT_HEAD_SIZES = [16, 4]
SKILLS = {
    "facts shown": RecallOrFacts(1, "shown"),
    "facts withheld": RecallOrFacts(1, "withheld"),
    "recall": RecallOrFacts(0),
}


def order(right: str, rank: int, seed: int) -> dict[str, Any]:
    """The errors of a memory as trained, and then with the identity in place of its right-hand factor."""
    model = trained_memory(right, rank, seed)
    as_trained = errors(model)
    model.right = "none"
    return as_trained | {"removed": errors(model)["difference"]}


def transported(right: str, layers: int, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    run = trained(Transformed(), Transported, seed, right=right, layers=layers, **recipe)
    accuracy = [late_accuracy(run.model, run.task, length) for length in LENGTHS]
    return {"accuracy": accuracy, "score": accuracy[-1]}


def _skills(model: Any) -> list[float]:
    """Recall and then parity, each at both lengths."""
    return [late_accuracy(model, RecallOrParity(share), length) for share in (0, 1) for length in DISTILLED_LENGTHS]


def distilled(seed: int, recipe: dict[str, Any], stage_steps: int) -> dict[str, Any]:
    """Two controls get the three stages' steps: the teacher, trained on, and an RWKV-7 from scratch."""
    task = RecallOrParity()
    rng = stream("train", seed + 1000)
    teacher = trained(task, "transformer", seed, layers=2, **recipe, **HEADS).model
    torch.manual_seed(seed)
    student = student_of(teacher, **HEADS)
    stage = dataclasses.replace(Settings(**recipe), steps=stage_steps)

    def words() -> tuple[Tensor, Tensor]:
        return task.sample(stage.batch_size, stage.max_length, rng)

    def label_loss(model: Any) -> Tensor:
        ids, labels = words()
        return word_loss(model(ids, with_start=True), labels, task, stage)

    skills = {"teacher": _skills(teacher)}
    fit(torch.nn.ModuleList(student.layers), lambda _: alignment_loss(student, teacher, words()[0]), stage)
    skills["aligned"] = _skills(student)
    fit(student, lambda _: distillation_loss(student, teacher, words()[0]), stage)
    skills["distilled"] = _skills(student)
    fit(student, lambda _: label_loss(student), stage)
    skills["fine-tuned"] = _skills(student)

    longer = copy.deepcopy(teacher)
    all_stages = recipe | {"steps": 3 * stage_steps}
    fit(longer, lambda _: label_loss(longer), dataclasses.replace(stage, steps=3 * stage_steps))
    skills["teacher, trained on"] = _skills(longer)
    skills["from scratch"] = _skills(trained(task, "rwkv7", seed, layers=2, **all_stages, **HEADS).model)
    return {"skills": skills}


def transfer(seed: int, recipe: dict[str, Any], steps: int) -> dict[str, Any]:
    """A teacher learns every fact. Each student gets `steps` steps in all, on words with only half of the facts."""
    teacher = trained(RecallOrFacts(), "transformer", seed, layers=2, **recipe, **HEADS).model.requires_grad_(False)
    task, whole = RecallOrFacts(facts="shown"), dataclasses.replace(Settings(**recipe), steps=steps)
    half = dataclasses.replace(whole, steps=steps // 2)

    def skills(model: Any) -> dict[str, float]:
        return {name: late_accuracy(model, test, whole.max_length, 1024) for name, test in SKILLS.items()}

    def student(head_size: int, *stages: tuple[Any, Settings]) -> Any:
        """Only the new layers learn, so that the rest cannot forget."""
        torch.manual_seed(seed)
        model, rng = student_of(teacher, heads=HEADS["heads"], head_size=head_size), stream("train", seed + 1000)

        def on_fresh_words(loss: Any, _: int) -> Tensor:
            return loss(model, teacher, task.sample(whole.batch_size, whole.max_length, rng)[0])

        for loss, stage in stages:
            fit(torch.nn.ModuleList(model.layers), functools.partial(on_fresh_words, loss), stage)
        return model

    students = {}
    for size in STUDENT_HEAD_SIZES:
        options = recipe | HEADS | {"steps": steps, "head_size": size}
        students[size] = {
            "align, then distil": skills(student(size, (alignment_loss, half), (distillation_loss, half))),
            "distil only": skills(student(size, (distillation_loss, whole))),
            "from scratch": skills(trained(task, "rwkv7", seed, layers=2, **options).model),
        }
    return {"teacher": skills(teacher), "students": students}


TRIALS = [
    *grid(order, right=list(RIGHTS), rank=[1, 2, 8], seed=[*range(5)]),
    *grid(transfer, seed=[0, 1, 2], recipe=TEACHING, steps=STUDENT_STEPS),
]
