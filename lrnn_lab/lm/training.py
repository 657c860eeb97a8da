"""Training a language model, resumably, and opening it again."""

import dataclasses
import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm.auto import tqdm

from lrnn_core import CheckpointError, storage
from lrnn_core.environment import hardware, pick_device, versions
from lrnn_core.evaluation import stream
from lrnn_core.interrupts import deferred_interrupts
from lrnn_core.loop import optimise
from lrnn_core.optimizers import make_optimizer
from lrnn_core.resume import Checkpoint
from lrnn_core.seeding import Turn, seeded
from lrnn_core.sizing import count_weights, require_memory
from lrnn_core.text import read_text

from .config import Config, configure
from .corpus import Corpus, prepare, windows
from .evaluation import generate, loss_by_position, perplexity_by_context
from .model import LanguageModel
from .team import Team
from .tokens import Tokenizer

_TASK = "language-model"
_CONTEXTS_TESTED, _MAX_TOKENIZER_BYTES = 8, 100_000_000


@dataclasses.dataclass(repr=False)
class Trained:
    model: LanguageModel
    tokenizer: Tokenizer
    record: dict[str, Any]
    """As a run's. `metrics` has each kind of text's validation `loss`, and its `perplexity` by `context`."""

    def generate(self, prompt: str, tokens: int = 200, temperature: float = 0.8, seed: int = 0) -> str:
        return generate(self.model, self.tokenizer, prompt, tokens, temperature, seed)


def load(folder: str | os.PathLike[str], device: str | torch.device = "cpu") -> Trained:
    """Open a finished model, or the checkpoint of one that is still training."""
    folder = Path(folder)
    unfinished = not (folder / storage.RECORD).exists() and (folder / "checkpoint").is_dir()
    record, tensors = storage.read(folder / "checkpoint" if unfinished else folder)
    if record["task"] != _TASK:
        raise CheckpointError(f"{folder} holds no language model; open it with lrnn_core.load, or `lrnn predict`")
    if "resume" in record:
        tensors = {name.removeprefix("model."): x for name, x in tensors.items() if name.startswith("model.")}
    tokenizer = Tokenizer(record["settings"]["tokenizer"])
    with torch.device("meta"):
        model = LanguageModel(Config(**record["settings"]["config"]), tokenizer.size)
    model.load_state_dict(tensors, assign=True)
    return Trained(model.to(pick_device(device)).eval(), tokenizer, dict(record))


def train(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    preset: str = "laptop",
    tokenizer: str | os.PathLike[str] | None = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    progress: bool = False,
    checkpoint_seconds: float = 300.0,
    on_step: Callable[[int, float], None] | None = None,
    **overrides: Any,
) -> Trained:
    """Train on the text files under `source`, and save to `out`. The same call resumes, or opens the finished model.

    Ctrl-C and SIGTERM write a checkpoint after the current step, and then take their course.

    Args:
        tokenizer: A Hugging Face `tokenizer.json`. Without one, tokens are bytes.
        overrides: Any field of `Config`.
    """
    config, team, out = configure(preset, **overrides), Team(device), Path(out)
    if config.batch_size % (team.size * config.accumulate):
        raise ValueError(f"batch_size must be a multiple of processes x accumulate, {team.size * config.accumulate}")
    if not 0 <= seed < 2**63:
        raise ValueError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed}")
    if out.resolve() == Path(source).resolve():
        raise ValueError("the model needs a folder of its own, not the text's")
    storage.check_target(out, overwrite=True)
    coder = Tokenizer(None if tokenizer is None else read_text(tokenizer, _MAX_TOKENIZER_BYTES))
    with torch.device("meta"):
        require_memory(count_weights(LanguageModel(config, coder.size)), config.schedule, team.device)
    corpus = prepare(Path(source), out, coder)
    if len(corpus.train) <= config.context:
        raise ValueError(f"the training files have {len(corpus.train)} tokens; add text, or set a context below that")
    settings = {"config": dataclasses.asdict(config), "corpus": corpus.digest, "tokenizer": coder.definition}
    record: dict[str, Any] = {
        "task": _TASK, "model": config.model, "custom_model": False, "preset": preset, "seed": seed,
        "settings": settings, "metrics": {}, "history": {"step": [], "loss": []},
        "validation": {"step": [], "loss": []}, "versions": versions(), "hardware": hardware(team.device),
        "cost": {"steps": 0, "tokens": 0, "seconds": 0.0},
    }  # fmt: skip
    try:
        lock = filelock.FileLock(out / f".lock{team.rank}").acquire(timeout=0)
    except filelock.Timeout:
        raise ValueError(f"another process is training into {out}; wait for it, or choose another folder") from None
    with lock, seeded(seed, team.device) as turn:
        if (out / storage.RECORD).exists():
            done = load(out, team.device)
            if (done.record["settings"], done.record["seed"]) != (settings, seed):
                raise FileExistsError(f"{out} holds a model with other settings or text; choose another folder")
            return done
        with turn():
            run = Trained(LanguageModel(config, coder.size).to(team.device), coder, record)
        _fit(run, config, corpus, team, out / "checkpoint", checkpoint_seconds, progress, on_step, turn)
        if team.rank == 0:
            for kind, ids in corpus.validation.items():
                losses = loss_by_position(
                    run.model, ids, _CONTEXTS_TESTED * config.context, 4 * config.validation_words
                )
                record["metrics"][kind] = {"loss": losses[: config.context].mean().item()} | perplexity_by_context(
                    losses
                )
            record["cost"]["parameters"] = count_weights(run.model)
            storage.write(out, record, run.model.state_dict(), overwrite=False)
        team.wait()
    return run


def _update(shared: Any, batch: Tensor, config: Config, team: Team) -> Tensor:
    """Leave the whole batch's gradient in the model, and return its loss."""
    total = torch.zeros((), device=team.device)
    for i, ids in enumerate(batch.to(team.device).chunk(config.accumulate), start=1):
        with team.privately(shared, i < config.accumulate):
            with torch.autocast(team.device.type, torch.bfloat16, enabled=config.precision == "bfloat16"):
                logits = shared(ids[:, :-1])
            loss = F.cross_entropy(logits.float().flatten(0, 1), ids[:, 1:].flatten()) / config.accumulate
            loss.backward()
        total += loss.detach()
    return team.mean(total)


def _fit(
    run: Trained, config: Config, corpus: Corpus, team: Team, folder: Path, checkpoint_seconds: float, progress: bool,
    on_step: Callable[[int, float], None] | None, turn: Turn,
) -> None:  # fmt: skip
    record, rng = run.record, stream("train", run.record["seed"])
    optimizer = make_optimizer(run.model, config.schedule)
    losses: list[float] = []
    checkpoint = Checkpoint(folder, run, optimizer, rng, losses)
    with turn():
        checkpoint.restore()
    if team.mean(torch.tensor(float(done := record["cost"]["steps"]), device=team.device)).round() != done:
        raise CheckpointError(f"the processes found different checkpoints; every machine must see the same {folder}")
    shared, started = team.share(run.model), time.perf_counter() - record["cost"]["seconds"]

    def backward(_: int) -> Tensor:
        starts = rng.integers(len(corpus.train) - config.context, size=config.batch_size)  # the same in every process
        return _update(shared, windows(corpus.train, starts[team.rank :: team.size], config.context), config, team)

    steps = optimise(run.model, optimizer, config.schedule, backward, done=done, within=turn)
    bar = tqdm(steps, initial=done, total=config.steps, leave=False, disable=not progress or team.rank > 0)
    with deferred_interrupts() as interrupted, bar:
        for step, loss in bar:
            losses.append(loss)
            tokens, seconds = step * config.batch_size * config.context, round(time.perf_counter() - started, 1)
            record["cost"] = {"steps": step, "tokens": tokens, "seconds": seconds}
            if on_step:
                on_step(step, loss)
            last = step == config.steps
            if team.rank == 0 and (last or step % (config.validate_every or math.inf) == 0):
                _validate(run, config, corpus, losses)
            stop = team.any(interrupted.is_set())
            if team.rank == 0 and (last or stop or time.monotonic() - checkpoint.saved_at >= checkpoint_seconds):
                with turn():
                    checkpoint.save({})
            if stop:
                team.wait()  # a launcher kills the rest when one process ends
                raise KeyboardInterrupt


def _validate(run: Trained, config: Config, corpus: Corpus, losses: list[float]) -> None:
    """Record the validation loss, and the mean of the training losses since the last time."""
    texts = corpus.validation.values()
    held_out = [loss_by_position(run.model, ids, config.context, config.validation_words).mean() for ids in texts]
    for name, values in (("history", losses), ("validation", held_out)):
        run.record[name]["step"].append(run.record["cost"]["steps"])
        run.record[name]["loss"].append(round(float(sum(values)) / len(values), 5))
    losses.clear()
