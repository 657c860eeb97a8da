"""Training a language model on a folder of text: check what is asked, tokenise, fit, score and save."""

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any

import filelock
import torch

from lrnn_core import storage
from lrnn_core.records import RunRecord, new_record
from lrnn_core.seeding import seeded
from lrnn_core.sizing import count_weights, require_memory
from lrnn_core.text import read_text

from .config import Config, configure
from .corpus import Corpus, corpus_digest, prepare
from .evaluation import loss_by_position, perplexity_by_context
from .fitting import Fit, OnStep
from .model import LanguageModel, count_parameters
from .team import Team
from .texts import split
from .tokens import Tokenizer
from .trained import CHECKPOINT, TASK, Trained, latest, load

_CONTEXTS_TESTED = 8
_MAX_TOKENIZER_SIZE = 100_000_000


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
    on_step: OnStep | None = None,
    **overrides: Any,
) -> Trained:
    """Train on the text files under `source`, and save to `out`. The same call resumes, or opens the finished model.

    Ctrl-C and SIGTERM write a checkpoint after the current step, and then take their course.

    Args:
        tokenizer: A Hugging Face `tokenizer.json`. Without one, tokens are bytes.
        overrides: Any field of `Config`.
    """
    source, out = Path(source), Path(out)
    config = configure(preset, **overrides)
    team = Team(device)
    _check_request(source, out, config, seed, team)
    codec = Tokenizer(None if tokenizer is None else read_text(tokenizer, _MAX_TOKENIZER_SIZE))
    require_memory(count_parameters(config, codec.size), config.schedule, team.device)

    parts = split(source, leave_out=out)
    settings = {
        "config": config.stored(),
        "corpus": corpus_digest(parts, codec),
        "tokenizer": codec.definition,
    }
    record = new_record(
        task=TASK,
        model=config.model,
        settings=settings,
        device=team.device,
        preset=preset,
        seed=seed,
        validation_scores=("loss",),
    )
    with _lock(out, team.rank), seeded(seed, team.device) as turn:
        _refuse_another_run(out, record)
        if (out / storage.RECORD).exists():
            return load(out, team.device)
        corpus = prepare(parts, out / "tokens", codec)
        if len(corpus.train) <= config.context:
            raise ValueError(f"the training files have {len(corpus.train)} tokens; add text, or set a smaller context")
        with turn():
            run = Trained(LanguageModel(config, codec.size).to(team.device), codec, record)
        Fit(run, config, corpus, team, turn, out / CHECKPOINT).train(on_step, progress, checkpoint_seconds)
        if team.rank == 0:
            _score(run, config, corpus)
            storage.write(out, run.record, run.model.state_dict(), overwrite=False)
        team.barrier()
    return run


def _check_request(source: Path, out: Path, config: Config, seed: int, team: Team) -> None:
    passes = team.world_size * config.accumulate
    if config.batch_size % passes:
        raise ValueError(f"batch_size must be a multiple of processes x accumulate, {passes}")
    if not 0 <= seed < 2**63:
        raise ValueError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed}")
    if out.resolve() == source.resolve():
        raise ValueError("the model needs a folder of its own, not the text's")
    storage.check_target(out, overwrite=True)
    storage.check_target(out / CHECKPOINT, overwrite=True)


def _lock(out: Path, rank: int) -> contextlib.AbstractContextManager[object]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(out / f".lock{rank}").acquire(timeout=0)
    except filelock.Timeout:
        raise ValueError(f"another process is training into {out}; wait for it, or choose another folder") from None


def _refuse_another_run(out: Path, record: RunRecord) -> None:
    if not (latest(out) / storage.RECORD).exists():
        return
    stored = storage.read_record(latest(out))
    if stored["task"] != TASK:
        raise FileExistsError(f"{out} holds a run that is no language model; choose another folder")
    ours = _identity(record["settings"], record["seed"])
    theirs = _identity(stored["settings"], stored["seed"])
    if changed := [name for name in ours if ours[name] != theirs.get(name)]:
        raise FileExistsError(
            f"{out} holds a model with other settings or text ({', '.join(changed)}); choose another folder"
        )


def _identity(settings: dict[str, Any], seed: int) -> dict[str, Any]:
    """What must be the same for training to go on, under the names that the user knows."""
    config = dataclasses.asdict(Config(**settings["config"]))
    return {**config, "seed": seed, "tokenizer": settings["tokenizer"], "text": settings["corpus"]}


def _score(run: Trained, config: Config, corpus: Corpus) -> None:
    """Complete the record with each kind of text's loss, and its perplexity beyond the training context."""
    for kind, ids in corpus.validation.items():
        losses = loss_by_position(run.model, ids, _CONTEXTS_TESTED * config.context, 4 * config.validation_words)
        run.record["metrics"][kind] = {"loss": losses[: config.context].mean().item(), **perplexity_by_context(losses)}
    run.record["cost"]["parameters"] = count_weights(run.model)
    run.record["status"] = "finished"
