"""A language model with its tokenizer and its record, and opening a saved one."""

import dataclasses
import os
from pathlib import Path

import torch

from lrnn_core import CheckpointError, storage
from lrnn_core.environment import pick_device
from lrnn_core.records import RunRecord

from .config import Config
from .evaluation import generate
from .model import LanguageModel
from .tokens import Tokenizer

TASK = "language-model"
CHECKPOINT = "checkpoint"


@dataclasses.dataclass(repr=False)
class Trained:
    model: LanguageModel
    tokenizer: Tokenizer
    record: RunRecord
    """As a run's. `metrics` has each kind of text's validation `loss`, and its `perplexity` by `context`."""

    def generate(self, prompt: str, tokens: int = 200, temperature: float = 0.8, seed: int = 0) -> str:
        """What follows the prompt."""
        return generate(self.model, self.tokenizer, prompt, tokens, temperature, seed)


def latest(folder: Path) -> Path:
    """Where the newest weights are: in the folder itself or, until training has ended, in its checkpoint."""
    is_unfinished = not (folder / storage.RECORD).exists() and (folder / CHECKPOINT).is_dir()
    return folder / CHECKPOINT if is_unfinished else folder


def load(folder: str | os.PathLike[str], device: str | torch.device = "cpu") -> Trained:
    """Open a finished model, or the checkpoint of one that is still training."""
    record, tensors = storage.read(latest(Path(folder)))
    if record["task"] != TASK:
        raise CheckpointError(f"{folder} holds no language model; open it with lrnn_core.load, or `lrnn predict`")
    if "resume" in record:
        tensors = {name.removeprefix("model."): x for name, x in tensors.items() if name.startswith("model.")}
    tokenizer = Tokenizer(record["settings"]["tokenizer"])
    with torch.device("meta"):
        model = LanguageModel(Config(**record["settings"]["config"]), tokenizer.size)
    model.load_state_dict(tensors, assign=True)
    return Trained(model.to(pick_device(device)).eval(), tokenizer, record)
