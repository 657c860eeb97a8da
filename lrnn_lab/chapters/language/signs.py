"""True statements such as `-+--1<0`, in which one byte needs the parity of the minus signs."""

import numpy as np
import torch

from lrnn_lab.lm.model import LanguageModel

LONGEST = 16
"""The most signs in a line of the training text."""
TESTED = [2, 4, 8, 16, 32, 64]
_RELATIONS = "><"


def statement(signs: int, rng: np.random.Generator) -> str:
    chain = "".join("-" if draw < 0.5 else "+" for draw in rng.random(signs).tolist())
    return f"{chain}1{_RELATIONS[chain.count('-') % 2]}0"


def statements(lines: int, rng: np.random.Generator) -> str:
    """A line of n signs is n times as rare as a line of one, since short lines are what a model learns first."""
    lengths = np.arange(1, LONGEST + 1)
    chances = 1 / lengths
    return "".join(statement(signs, rng) + "\n" for signs in rng.choice(lengths, lines, p=chances / chances.sum()))


@torch.no_grad()
def relations_right(model: LanguageModel, signs: int, rng: np.random.Generator, lines: int = 512) -> float:
    """How often the model finds the true one of `<` and `>` the likelier, in a line that follows a short one."""
    texts = [f"{statement(2, rng)}\n{statement(signs, rng)}".removesuffix("0") for _ in range(lines)]
    ids = torch.tensor([list(text.encode()) for text in texts])
    relations = torch.tensor(list(_RELATIONS.encode()))
    logits = torch.cat([model(part)[:, -1].cpu()[:, relations] for part in ids[:, :-1].split(32)])
    return (relations[logits.argmax(-1)] == ids[:, -1]).double().mean().item()
