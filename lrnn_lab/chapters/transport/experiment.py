"""A memory that is multiplied from the right, and a Transformer that is distilled into RWKV-7."""

import copy
import dataclasses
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
from .tasks import RecallOrParity, Transformed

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


TRIALS = [
    *grid(transported, right=["none", "diagonal", "householder"], layers=1, seed=[0, 1, 2], recipe=RECIPE),
    *grid(transported, right="none", layers=2, seed=[0, 1, 2], recipe=RECIPE),
    *grid(distilled, seed=[0, 1, 2], recipe=RECIPE | {"steps": 1200, "max_length": 16}, stage_steps=STAGE_STEPS),
]
