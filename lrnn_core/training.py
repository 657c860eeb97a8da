"""Training any layer on any task: plan the run, fit it, and test it."""

import contextlib
import numbers
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from tqdm.auto import tqdm

from lrnn_kernels import cores

from . import ops
from .automata import Automaton
from .environment import pick_device
from .families import Family, Model, as_model, families, is_custom, model_name
from .fitting import Fit, OnStep, StopTraining, word_loss
from .interrupts import deferred_interrupts
from .layer_check import BadLayer, check_layer
from .logs import Log
from .loop import Diverged
from .models import Network
from .names import choose
from .planning import open_parent, plan
from .presets import PRESETS
from .run import Run, new_run_record
from .seeding import seeded
from .settings import Settings, as_json, build
from .sizing import network_weights, require_memory, sample_blocks
from .tasks import Task, make_task

__all__ = ["Diverged", "StopTraining", "train", "word_loss"]

_FIT_WORDS = 1024  # at most, for the accuracy at the training length


def train(
    task: str | Task | Automaton,
    model: Model | Sequence[Family],
    *,
    eigenvalues: str | None = None,
    preset: str = "laptop",
    seed: int = 0,
    device: str | torch.device = "auto",
    start_from: Run | str | os.PathLike[str] | None = None,
    progress: bool = False,
    log_file: str | os.PathLike[str] | None = None,
    tensorboard: str | os.PathLike[str] | None = None,
    on_step: OnStep | None = None,
    before_test: Callable[[Run], None] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float = 30.0,
    on_interrupt: Literal["return", "raise"] = "return",
    **overrides: Any,
) -> Run:
    """Train a model, then test it on longer words.

    `record["status"]` is "finished", or else the run comes with a warning. It is "interrupted" after Ctrl-C, which
    ends training after the current step, and "untested" if the test failed.

    Args:
        task: A name for `make_task`, a task or an automaton.
        model: A name in `lrnn_core.models.LAYERS`, or a function from the width to a causal `nn.Module`; or a list
            of those, one for each block. "mamba+transformer" is such a list.
        eigenvalues: "[0,1]" or "[-1,1]", the range of each factor. None is [-1,1] where the family has a range.
        preset: "laptop", "standard" or "paper".
        seed: Fixes the initial weights and the training words.
        start_from: A run of the same model, or its folder. It gives the weights, the sizes and the range, and is
            described in `record["parent"]`. The optimiser and the schedules start afresh.
        progress: Show a progress bar.
        log_file: A CSV file that gains a row at each point of the history and at each validation.
        tensorboard: A folder for the same curves, for TensorBoard.
        on_step: Called after each step with the number of steps done, the loss and the model. It may raise
            `StopTraining`.
        before_test: Called with the trained run, for example to save it in case the system kills the test.
        checkpoint: A folder where the state of training is kept, every `checkpoint_seconds`, on Ctrl-C or SIGTERM, and
            when it ends. The same call goes on from there, and on a CPU with the same threads ends exactly as an
            unbroken run does.
        on_interrupt: With "raise", Ctrl-C raises `KeyboardInterrupt` once the checkpoint is written, and no run is
            returned. Use it in a loop over runs, which would otherwise go on to the next.
        overrides: Any field of `Settings` or option of the layer, such as `steps=200` or `heads=1`.

    >>> run = train("parity", "diagonal", steps=2, test_words=1)
    >>> run.record["status"], run.eigenvalues
    ('finished', '[-1,1]')
    """
    task = task if isinstance(task, Task) else make_task(task)
    model = as_model(model)
    reraise = choose("value of on_interrupt", on_interrupt, ("return", "raise")) == "raise"
    if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**63:
        raise ValueError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
    if eigenvalues is not None:
        overrides["eigenvalues"] = ops.eigenvalue_range(eigenvalues)
    preset = choose("preset", preset, PRESETS)
    target = pick_device(device)
    parent = None if start_from is None else open_parent(start_from)
    settings = plan(task, model, preset, overrides, parent)
    _check_model(task, model, settings, target)
    record = new_run_record(
        task,
        model=model_name(model),
        custom_model=is_custom(model),
        preset=preset,
        seed=int(seed),
        settings=as_json(settings),
        device=target,
        validation_scores=("scaled_accuracy", "sequence_accuracy"),
    )

    def fresh() -> Network:
        network = build(task, model, settings)
        if parent:
            parent.initialise(network)
        return network

    with cores.shared(), seeded(seed, target) as turn:
        with turn():
            network = fresh()
        if parent:
            record["parent"] = parent.about
        run = Run(network.to(target), task, record)
        fit = Fit(run, settings, turn, None if checkpoint is None else Path(checkpoint), fresh)
        label = " ".join(filter(None, [record["model"], run.eigenvalues, f"seed {seed}"]))
        bar = {"total": settings.steps, "initial": fit.done, "desc": label, "leave": False, "mininterval": 0.3}
        try:
            with (
                deferred_interrupts() as interrupted,
                contextlib.closing(Log(log_file, tensorboard, fit.done)) as log,
                tqdm(**bar, disable=not progress) as shown,
            ):
                fit.train(interrupted.is_set, on_step, log, shown, checkpoint_seconds)
            if reraise and interrupted.is_set():
                raise KeyboardInterrupt
            fit.update_record()
            record["status"] = "untested" if fit.finished else "interrupted"
            if before_test:
                before_test(run)
            with turn():
                _test(run, settings)
        except KeyboardInterrupt:
            if reraise:
                raise
            record["status"] = "interrupted"
        fit.update_record()

    if record["status"] == "interrupted":
        warnings.warn(f"interrupted after {fit.done} of {settings.steps} steps; keeping that model", stacklevel=2)
    if "test_error" in record:
        warnings.warn(f"the test failed, so the trained model has no scores: {record['test_error']}", stacklevel=2)
    run.model.eval()
    return run.sealed()


def _check_model(task: Task, model: Model, settings: Settings, device: torch.device) -> None:
    blocks = sample_blocks(model, settings)
    require_memory(network_weights(task, blocks, settings), settings, device)
    if settings.review_every and not hasattr(blocks[0].layer, "review"):
        raise ValueError(f"{model_name(model)} has no method review in its first layer, so leave review_every out")
    for family, block in zip(families(model), blocks, strict=True):
        if callable(family):
            _check_causal(block.get_submodule("layer"), settings, device)
        if settings.block:
            try:
                _check_causal(block, settings, device)
            except BadLayer as error:
                raise BadLayer(f"with your block around it, {error}") from None


def _check_causal(module: torch.nn.Module, settings: Settings, device: torch.device) -> None:
    with seeded(0, device) as turn, turn():
        check_layer(lambda _: module, settings.width, device=device)


def _test(run: Run, settings: Settings) -> None:
    """Score the run on fresh words: at the longest training length, and on the test lengths."""
    record = run.record
    try:
        record["fit"] = run.evaluate_on_training_length(min(settings.test_words, _FIT_WORDS))
        scores, record["metrics"] = run.evaluate_on_test_lengths(settings.test_words)
    except Exception as error:  # whatever went wrong, the training is worth more
        record["test_error"] = f"{type(error).__name__}: {error}"
        return
    record["by_length"] = scores.curve()
    record["commonest"] = scores.commonest
    if record["status"] == "untested":
        record["status"] = "finished"
