"""The steps of a language model's training, with their validations and checkpoints."""

import contextlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm.auto import tqdm

from lrnn_core import CheckpointError
from lrnn_core.evaluation import stream
from lrnn_core.interrupts import deferred_interrupts
from lrnn_core.loop import optimise
from lrnn_core.optimizers import make_optimizer
from lrnn_core.resume import Checkpoint
from lrnn_core.seeding import Turn

from .config import Config
from .corpus import Corpus, windows
from .evaluation import loss_by_position
from .team import Team
from .trained import Trained

OnStep = Callable[[int, float], None]


class Fit:
    """Goes on from the checkpoint in `folder`, if there is one. Only the first process validates and saves."""

    def __init__(self, run: Trained, config: Config, corpus: Corpus, team: Team, turn: Turn, folder: Path) -> None:
        self.run = run
        self.config = config
        self.corpus = corpus
        self.team = team
        self.turn = turn
        self.rng = stream("train", run.record["seed"])
        self.optimizer = make_optimizer(run.model, config.schedule)
        self.losses: list[float] = []  # since the last validation
        self.checkpoint = Checkpoint(folder, run, self.optimizer, self.rng, self.losses)
        with turn():
            self.checkpoint.restore()
        done = run.record["cost"]["steps"]
        if team.mean(torch.tensor(float(done), device=team.device)).round() != done:
            raise CheckpointError(f"the processes found different checkpoints; each machine must see the same {folder}")
        self.prepared = team.prepare(run.model)

    def train(self, on_step: OnStep | None, progress: bool, checkpoint_seconds: float) -> None:
        config = self.config
        record = self.run.record
        done = record["cost"]["steps"]
        started = time.perf_counter() - record["cost"]["seconds"]
        is_first = self.team.rank == 0
        steps = optimise(self.run.model, self.optimizer, config.schedule, self._backward, done=done, within=self.turn)
        bar = tqdm(steps, initial=done, total=config.steps, leave=False, disable=not (progress and is_first))
        with deferred_interrupts() as interrupted, bar:
            for step, loss in bar:
                self.losses.append(loss)
                record["cost"] = {
                    "steps": step,
                    "tokens": step * config.batch_size * config.context,
                    "seconds": round(time.perf_counter() - started, 1),
                }
                if on_step:
                    on_step(step, loss)
                is_last = step == config.steps
                if is_first and (is_last or (config.validate_every and step % config.validate_every == 0)):
                    self._validate(step)
                must_stop = self.team.any(interrupted.is_set())
                is_due = time.monotonic() - self.checkpoint.saved_at >= checkpoint_seconds
                if is_first and (is_last or must_stop or is_due):
                    with self.turn():
                        self.checkpoint.save({})
                if must_stop:
                    self.team.barrier()  # a launcher kills the rest when one process ends
                    raise KeyboardInterrupt

    def _backward(self, _step: int) -> Tensor:
        """Leave a fresh batch's gradient in the model, and return its loss."""
        config = self.config
        team = self.team
        # Every process draws the whole batch, and takes its own share.
        starts = self.rng.integers(len(self.corpus.train) - config.context, size=config.batch_size)
        share = windows(self.corpus.train, starts[team.rank :: team.world_size], config.context)  # [B, T + 1]
        total = torch.zeros((), device=team.device)
        for number, ids in enumerate(share.to(team.device).chunk(config.accumulate), start=1):
            with team.no_sync(self.prepared) if number < config.accumulate else contextlib.nullcontext():
                with torch.autocast(team.device.type, torch.bfloat16, enabled=config.precision == "bfloat16"):
                    logits = self.prepared(ids[:, :-1])  # [B, T, vocabulary]
                loss = F.cross_entropy(logits.float().flatten(0, 1), ids[:, 1:].flatten()) / config.accumulate
                loss.backward()
            total += loss.detach()
        return team.mean(total)

    def _validate(self, step: int) -> None:
        """Record the validation loss, and the mean of the training losses since the last time."""
        by_kind = [
            loss_by_position(self.run.model, ids, self.config.context, self.config.validation_words).mean().item()
            for ids in self.corpus.validation.values()
        ]
        record = self.run.record
        for curve, losses in ((record["history"], self.losses), (record["validation"], by_kind)):
            curve["step"].append(step)
            curve["loss"].append(round(statistics.fmean(losses), 5))
        self.losses.clear()
