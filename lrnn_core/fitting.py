"""The steps of a run on a task, and what happens between them: history, validation, stopping and checkpoints."""

import copy
import itertools
import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .curriculum import Curriculum, training_words
from .evaluation import stream
from .logs import Log
from .loop import optimise
from .models import Network
from .models.base import Advice, Review
from .optimizers import learning_rate, make_optimizer
from .records import Columns, Cost
from .resume import Checkpoint
from .run import Run
from .seeding import Turn
from .settings import Settings
from .sizing import count_weights
from .tasks import IGNORE, Task, last_labelled

_HISTORY_POINTS = 100
_BATCHES_TO_BE_RIGHT = 64
_VALIDATIONS = 50  # of a run that may stop early, unless validate_every says otherwise

OnStep = Callable[[int, float, Network], None]


class StopTraining(Exception):
    """Raise this in `on_step` to end training there. The run is tested, and counts as finished."""


def word_loss(logits: Tensor, labels: Tensor, task: Task, settings: Settings) -> Tensor:
    """`logits` begin at the start token."""
    if settings.labels == "last":
        logits, labels = last_labelled(logits[:, 1:], labels)
    else:
        logits = logits.flatten(0, 1)
        labels = F.pad(labels, (1, 0), value=task.empty_label).flatten()
    return F.cross_entropy(logits, labels, ignore_index=IGNORE, label_smoothing=settings.label_smoothing)


class Fit:
    """A run in training. It writes what it learns into the run's record."""

    def __init__(
        self, run: Run, settings: Settings, turn: Turn, folder: Path | None, fresh: Callable[[], Network]
    ) -> None:
        """Goes on from the checkpoint in `folder`, if there is one. `fresh` gives the weights for another try."""
        self.run = run
        self.fresh = fresh
        self.settings = settings
        self.turn = turn
        self.rng = stream("train", run.record["seed"])
        self.curriculum = Curriculum(run.task, settings)
        self.losses: list[float] = []  # since the last point of the history
        self.checkpoint = None
        with turn():
            self.optimizer = make_optimizer(run.model, settings)
            self.unused_optimizer = copy.deepcopy(self.optimizer.state_dict()) if settings.review_every else {}
            if folder is not None:
                parts = {"curriculum": self.curriculum}
                self.checkpoint = Checkpoint(folder, run, self.optimizer, self.rng, self.losses, parts=parts)
                self.checkpoint.restore()
        cost = run.record["cost"]
        cost.setdefault("words", cost["steps"] * settings.batch_size)  # older checkpoints did not count them
        self.started = time.perf_counter() - cost["seconds"]
        self.cpu_started = time.process_time() - cost["cpu_seconds"]

    @property
    def done(self) -> int:
        return self.run.record["cost"]["steps"]

    @property
    def finished(self) -> bool:
        return self.done == self.settings.steps or "stopped_early" in self.run.record

    def spent(self) -> Cost:
        """With what a checkpoint had spent before."""
        return {
            "steps": self.done,
            "seconds": round(time.perf_counter() - self.started, 2),
            "cpu_seconds": round(time.process_time() - self.cpu_started, 2),
        }

    def update_record(self) -> None:
        self.run.record["cost"] |= self.spent()
        self.run.record["cost"]["parameters"] = count_weights(self.run.model)
        if self.settings.curriculum and not self.settings.length_schedule:
            self.run.record["curriculum"] = self.curriculum.growth

    def train(
        self, interrupted: Callable[[], bool], on_step: OnStep | None, log: Log, bar: Any, checkpoint_seconds: float
    ) -> None:
        """Until the last step, an early stop or an interrupt."""
        if self.finished:
            return
        model = self.run.model
        record = self.run.record
        steps = optimise(model, self.optimizer, self.settings, self._backward, done=self.done, within=self.turn)
        for step, loss in steps:
            self.losses.append(loss)
            record["cost"]["steps"] = step
            try:
                if on_step:
                    on_step(step, loss, model)
            except StopTraining as stop:
                record["stopped_early"] = str(stop) or "on_step asked for it"
            if self.settings.review_every and step % self.settings.review_every == 0 and not self.finished:
                with self.turn():
                    self._review(step)
            if row := self._validation(step) | self._history(step):
                self._log(log, row)
                bar.set_postfix(loss=f"{loss:.3f}", longest=self.curriculum.lengths(step)[-1], refresh=False)
            ending = self.finished or interrupted()
            if self.checkpoint and (ending or time.monotonic() - self.checkpoint.saved_at >= checkpoint_seconds):
                with self.turn():
                    self.checkpoint.save(self.spent())
            bar.update()
            if ending:
                break
        if self.losses:
            _append(record["history"], step=self.done, loss=sum(self.losses) / len(self.losses))

    def _backward(self, step: int) -> Tensor:
        task = self.run.task
        batch = self.curriculum.batch(step, self.rng)
        logits = self.run.model(batch.ids, with_start=True)
        if (batch.labels != IGNORE).any() or (self.settings.labels == "all" and task.empty_label != IGNORE):
            loss = word_loss(logits, batch.labels.to(logits.device), task, self.settings)
        else:  # words too short to ask anything
            loss = 0 * logits.sum()
        loss.backward()
        self.curriculum.observe(step, batch, logits.detach()[:, 1:])
        self.run.record["cost"]["words"] += len(batch.ids)
        self.run.record["cost"]["tokens"] += int(batch.lengths.sum())
        return loss

    @torch.no_grad()
    def _review(self, step: int) -> None:
        number = math.ceil(self.curriculum.steps_under_way(step) / self.settings.review_every)
        if not number:
            return
        model, record = self.run.model, self.run.record
        words = training_words(self.run.task, self.settings, self.rng)

        def network_is_right() -> bool:
            for ids, labels in itertools.islice(words, _BATCHES_TO_BE_RIGHT):
                answers = model(torch.from_numpy(ids), with_start=True).argmax(-1).cpu().numpy()
                if ((answers != labels) & (labels != IGNORE)).any():
                    return False
            return True

        review = Review(
            number=number,
            inputs=model.layer_input(torch.arange(model.start_token)[:, None])[:, 1],
            words=words,
            classes=len(self.run.task.answers),
            network_is_right=network_is_right,
            may_restart=2 * step <= self.settings.steps,
        )
        advice = model.layers[0].review(review)
        if advice is Advice.STOP:
            record["stopped_early"] = "the layer's review found it right on training words"
        if advice is Advice.RESTART:
            model.load_state_dict(self.fresh().state_dict())
            self.curriculum.restart(step)
            record.setdefault("restarts", []).append(step)
        if advice in (Advice.RESTART, Advice.FORGET_MOMENTUM):
            self.optimizer.load_state_dict(copy.deepcopy(self.unused_optimizer))

    def _history(self, step: int) -> dict[str, float]:
        if not self.finished and step % math.ceil(self.settings.steps / _HISTORY_POINTS):
            return {}
        loss = sum(self.losses) / len(self.losses)
        self.losses.clear()
        _append(self.run.record["history"], step=step, loss=loss)
        return {"loss": round(loss, 5)}

    def _validation(self, step: int) -> dict[str, float]:
        s = self.settings
        record = self.run.record
        every = s.validate_every or (math.ceil(s.steps / _VALIDATIONS) if s.stop_at or s.patience else 0)
        if not every or not (self.finished or step == 1 or step % every == 0):
            return {}
        with self.turn():
            _, summary = self.run.evaluate_on_test_lengths(s.validation_words, "validation")
        _append(record["validation"], step=step, **summary)
        if not self.finished and (reason := _reason_to_stop(record["validation"]["scaled_accuracy"], s)):
            record["stopped_early"] = reason
        return {f"validation_{name}": column[-1] for name, column in record["validation"].items() if name != "step"}

    def _log(self, log: Log, scores: dict[str, float]) -> None:
        row = {
            "step": self.done,
            "tokens": self.run.record["cost"]["tokens"],
            "seconds": self.spent()["seconds"],
            "longest": self.curriculum.lengths(self.done)[-1],
            "learning_rate": learning_rate(self.settings, self.done),
        }
        try:
            log.write(row | scores)
        except OSError as error:  # a full disk, or a spreadsheet that locks the file, must not cost the model
            warnings.warn(f"the log is missing rows: {error}", stacklevel=1)


def _reason_to_stop(scores: list[float], settings: Settings) -> str:
    if settings.stop_at and scores[-1] >= settings.stop_at:
        return f"the validation score reached {settings.stop_at:g}"
    if settings.patience and len(scores) - 1 - scores.index(max(scores)) >= settings.patience:
        return f"{settings.patience} validations in a row brought no better score"
    return ""


def _append(columns: Columns, **row: float) -> None:
    for name, column in columns.items():
        column.append(round(row[name], 5))
