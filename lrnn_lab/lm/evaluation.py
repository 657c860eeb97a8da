"""Reading with a trained language model, and writing with it."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .corpus import windows
from .model import LanguageModel
from .tokens import Tokenizer

_PIECE = 512  # tokens that are read at once
_ROWS = 8  # sequences that are read at once


def spread_windows(ids: np.ndarray, length: int, sequences: int) -> Tensor:
    """Up to this many different windows [B, length + 1], spread evenly through `ids`. A short text gives short ones."""
    length = min(length, len(ids) - 1)
    starts = np.unique(np.linspace(0, len(ids) - 1 - length, sequences).astype(np.int64))
    return windows(ids, starts, length)


@torch.no_grad()
def token_losses(model: LanguageModel, sequences: Tensor) -> Tensor:
    """The loss in nats of each token but the first: [B, T + 1] -> [B, T]."""
    rows = []
    for batch in sequences.split(_ROWS):
        state = None
        pieces = []
        for inputs, labels in zip(batch[:, :-1].split(_PIECE, 1), batch[:, 1:].split(_PIECE, 1), strict=True):
            logits, state = model.step(inputs, state)
            losses = F.cross_entropy(logits.flatten(0, 1), labels.flatten().to(logits.device), reduction="none")
            pieces.append(losses.view_as(labels).cpu())
        rows.append(torch.cat(pieces, dim=1))
    return torch.cat(rows)


def loss_by_position(model: LanguageModel, ids: np.ndarray, length: int, sequences: int) -> Tensor:
    """The mean loss in nats after 1 to `length` tokens of context, over windows spread evenly through `ids`.

    A text that is shorter than `length` gives as many positions as it has.
    """
    return token_losses(model, spread_windows(ids, length, sequences)).double().mean(0)


def perplexity_by_context(losses: Tensor) -> dict[str, list[float]]:
    """At each power of two, and at the end: the perplexity of the tokens since the entry before."""
    ends = sorted({*(2**i for i in range(len(losses).bit_length())), len(losses)})
    bands = zip([0, *ends], ends, strict=False)
    return {"context": ends, "perplexity": [losses[first:last].mean().exp().item() for first, last in bands]}


@torch.no_grad()
def generate(
    model: LanguageModel, tokenizer: Tokenizer, prompt: str, tokens: int = 200, temperature: float = 0.8, seed: int = 0
) -> str:
    """What follows the prompt. Each token costs the same, since only the state is kept. Temperature 0 is greedy."""
    if tokens < 0 or not 0 <= temperature < math.inf:
        raise ValueError(f"tokens and temperature must be at least 0, not {tokens} and {temperature}")
    prompt = prompt.replace("\r\n", "\n")  # as in the training text
    ids = tokenizer.encode(prompt) or [tokenizer.end]
    generator = torch.Generator().manual_seed(seed)
    state = None
    for first in range(0, len(ids), _PIECE):
        logits, state = model.step(torch.tensor([ids[first : first + _PIECE]]), state)
    written: list[int] = []
    for _ in range(tokens):
        token = _sample(logits[0, -1], temperature, generator)
        if token == tokenizer.end:
            break
        written.append(token)
        logits, state = model.step(torch.tensor([[token]]), state)
    return tokenizer.continuation(prompt, written)


def _sample(logits: Tensor, temperature: float, generator: torch.Generator) -> int:
    logits = logits.cpu().double()
    weights = ((logits - logits.max()) / max(temperature, 1e-30)).exp()
    return int(torch.multinomial(weights, 1, generator=generator))
