"""A run's record: plain JSON that says what was trained, how, and how well. It is stored as `run.json`."""

from typing import Any, Literal, NotRequired, TypedDict

import torch

from .environment import hardware, versions

Status = Literal["finished", "interrupted", "untested", "edited"]
Columns = dict[str, list[float]]
"""A table by its columns, one of which is `step` or `length`."""


class Cost(TypedDict):
    steps: int
    parameters: NotRequired[int]
    words: NotRequired[int]
    tokens: NotRequired[int]
    seconds: NotRequired[float]
    cpu_seconds: NotRequired[float]


class RunRecord(TypedDict):
    task: str
    automaton: NotRequired[dict[str, Any]]
    """Of a task that is a language, so that loading needs no other file."""
    regex: NotRequired[str | None]
    model: str
    custom_model: bool
    """Whether loading needs the user's own layer."""
    preset: str
    seed: int
    settings: dict[str, Any]
    """The fields of `Settings`, as resolved. A compiled model and a language model have their own."""
    repair: NotRequired[dict[str, Any]]
    """What was snapped in a repaired run, and its scores before."""
    hardening: NotRequired[dict[str, Any]]
    """Which of its parent's heads a hardened run kept, and its accuracy on fresh training words."""
    certificate: NotRequired[dict[str, Any]]
    """Of a hardened run that was proved: a digest of its weights, and the size of the proof."""
    parent: NotRequired[dict[str, Any]]
    """Part of the record of the run that gave the first weights."""

    status: Status
    stopped_early: NotRequired[str]
    restarts: NotRequired[list[int]]
    """The steps after which a review began another try."""
    test_error: NotRequired[str]
    history: Columns
    validation: Columns
    curriculum: NotRequired[dict[str, list[int]]]
    """The steps at which the longest length grew and, as `harder`, those at which an easier version was passed."""

    metrics: dict[str, Any]
    """The scores on the test lengths; for a language model, a table of them for each kind of text."""
    validation_metrics: NotRequired[dict[str, float]]
    fit: NotRequired[dict[str, float]]
    """The scores at the longest training length."""
    by_length: NotRequired[Columns]
    commonest: NotRequired[float]
    """The scaled accuracy of always giving the commonest answer."""

    versions: dict[str, str | None]
    hardware: dict[str, Any]
    cost: Cost
    resume: NotRequired[dict[str, Any]]
    """Only in a checkpoint: the state of the optimiser, the curriculum and the words' generator."""


def new_record(
    *,
    task: str,
    model: str,
    settings: dict[str, Any],
    device: torch.device,
    custom_model: bool = False,
    preset: str = "none",
    seed: int = 0,
    status: Status = "interrupted",
    validation_scores: tuple[str, ...] = (),
) -> RunRecord:
    """The record of a run before its first step. `validation_scores` names what each validation will add to it."""
    return {
        "task": task,
        "model": model,
        "custom_model": custom_model,
        "preset": preset,
        "seed": seed,
        "settings": settings,
        "status": status,
        "metrics": {},
        "history": {"step": [], "loss": []},
        "validation": {name: [] for name in ("step", *validation_scores)},
        "versions": versions(),
        "hardware": hardware(device),
        "cost": {"steps": 0, "tokens": 0, "seconds": 0.0, "cpu_seconds": 0.0},
    }
