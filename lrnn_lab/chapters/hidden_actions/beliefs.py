"""Three cups, some of whose swaps are hidden: a probabilistic automaton with state reveals, and how to follow it."""

import itertools

import numpy as np
import torch
from torch import Tensor

from lrnn_core.tasks import Task

CUPS = 3
STATES = list(itertools.permutations(range(CUPS)))
"""The ball under each cup."""
PAIRS = list(itertools.combinations(range(CUPS), 2))
_MAYBE = len(PAIRS)  # the first token of the hidden swaps
_REVEAL = 2 * len(PAIRS)  # and of the reveals
_LONGEST_OPENING = 8


def _swapped(state: tuple[int, ...], i: int, j: int) -> tuple[int, ...]:
    balls = list(state)
    balls[i], balls[j] = balls[j], balls[i]
    return tuple(balls)


_AFTER = np.array([[STATES.index(_swapped(state, *pair)) for state in STATES] for pair in PAIRS])  # [pair, state]


class HiddenSwaps(Task):
    """`12` swaps cups 1 and 2, `12?` does so with probability 1/2, and `1=b` reveals that cup 1 holds ball b.

    A label is the true arrangement, so the best that any model can predict is the Bayes filter's belief.
    """

    name = "hidden-swaps"
    empty_label = 0
    tokens = [
        *(f"{i + 1}{j + 1}{mark}" for mark in ("", "?") for i, j in PAIRS),
        *(f"{cup + 1}={ball}" for cup in range(CUPS) for ball in "abc"),
    ]
    answers = ["".join("abc"[ball] for ball in state) for state in STATES]

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, labels = np.empty((2, length, batch), dtype=np.int64)
        kinds = rng.choice(3, size=(length, batch), p=[0.4, 0.3, 0.3])  # a swap, a hidden one, a reveal
        places = rng.integers(CUPS, size=(length, batch))  # a pair or a cup: there are three of each
        coins = rng.random((length, batch)) < 0.5
        state = np.zeros(batch, dtype=np.int64)
        balls = np.array(STATES)
        for t, (kind, place) in enumerate(zip(kinds, places, strict=True)):
            swaps = (kind == 0) | ((kind == 1) & coins[t])
            state = np.where(swaps, _AFTER[place, state], state)
            labels[t] = state
            ids[t] = np.where(kind < 2, _MAYBE * kind + place, _REVEAL + CUPS * place + balls[state, place])
        return torch.from_numpy(ids.T.copy()), torch.from_numpy(labels.T.copy())

    def split(self, text: str) -> list[str]:
        return text.lower().replace(",", " ").split()


def joint_transitions() -> Tensor:
    """A for each token, [tokens, 6, 6]: a permutation, its average with the identity, or a mask of 0s and 1s."""
    I = torch.eye(len(STATES), dtype=torch.float64)
    swaps = I[torch.from_numpy(_AFTER)]
    masks = [I * torch.tensor([s[cup] == ball for s in STATES]) for cup in range(CUPS) for ball in range(CUPS)]
    return torch.cat([swaps, (swaps + I) / 2, torch.stack(masks)])


def joint(ids: Tensor, dtype: torch.dtype = torch.float64, renormalise: bool = False) -> Tensor:
    """The states [B, T, 6] of h_t = A(x_t) h_{t-1}, rounded to `dtype` at each step."""
    A = joint_transitions().to(dtype)
    h = torch.eye(len(STATES), dtype=dtype)[0].expand(len(ids), -1)
    states = h.new_empty(*ids.shape, len(STATES))
    for t, x in enumerate(ids.unbind(1)):
        h = (A[x] * h[:, None]).sum(-1)
        if renormalise:
            h = h / h.sum(-1, keepdim=True)
        states[:, t] = h
    return states


def bayes_filter(ids: Tensor) -> Tensor:
    """The probability of each arrangement after each token, [B, T, 6]."""
    beliefs = joint(ids, renormalise=True)
    impossible = beliefs[..., 0].isnan().nonzero()
    if len(impossible):
        word, t = impossible[0].tolist()
        raise ValueError(
            f"{HiddenSwaps.tokens[ids[word, t]]} at position {t + 1} cannot be true after what came before"
        )
    return beliefs


def marginal(word: list[int]) -> Tensor:
    """The states [T, cup, ball] of the marginal form, which is linear too but is multiplied from both sides."""
    I = torch.eye(CUPS, dtype=torch.float64)
    M = I
    states = I.new_empty(len(word), CUPS, CUPS)
    for t, token in enumerate(word):
        if token < _REVEAL:
            P = I[list(_swapped(STATES[0], *PAIRS[token % _MAYBE]))]
            M = (P if token < _MAYBE else (P + I) / 2) @ M
        else:
            cup, ball = (I[i] for i in divmod(token - _REVEAL, CUPS))
            M = (I - cup.diag()) @ M @ (I - ball.diag()) + cup.outer(ball)
        states[t] = M
    return states


def marginals_of(belief: Tensor) -> Tensor:
    """From [..., 6] to the probability [..., cup, ball] that a cup holds a ball."""
    return torch.einsum("...s,scb->...cb", belief, torch.eye(CUPS).to(belief)[torch.tensor(STATES)])


def divergence(logits: Tensor, ids: Tensor) -> Tensor:
    """KL from the Bayes filter to a model's prediction, in nats, [B, T]."""
    belief = bayes_filter(ids)
    return (belief.xlogy(belief) - belief * logits.cpu().double().log_softmax(-1)).sum(-1)


def draining_words(count: int, length: int, rng: np.random.Generator) -> Tensor:
    """A few random tokens, and then the same ball is seen under the same cup, again and again.

    Before most of those looks, that cup is maybe swapped with one other, which makes the look a surprise. The other
    looks were certain, so that no fixed gain on a look can make up for what the surprises drain.
    """
    ids, labels = HiddenSwaps().sample(count, length, rng)
    for word, states in zip(ids, labels, strict=True):
        start = int(rng.integers(min(_LONGEST_OPENING, length)))
        pair = int(rng.integers(len(PAIRS)))
        cup = PAIRS[pair][rng.integers(2)]
        look = _REVEAL + CUPS * cup + STATES[states[start - 1] if start else 0][cup]
        maybe = rng.random(length - start) < 0.4
        word[start:] = torch.from_numpy(np.where(maybe, _MAYBE + pair, look))
    return ids


class WithDrainingWords(HiddenSwaps):
    """Half of each batch is `draining_words`. Their labels are drawn from the filter's belief, as true ones are."""

    def sample(self, batch: int, length: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        ids, labels = super().sample(batch, length, rng)
        if half := batch // 2:
            ids[:half] = draining_words(half, length, rng)
            draws = torch.from_numpy(rng.random((half, length, 1)))
            labels[:half] = (bayes_filter(ids[:half]).cumsum(-1) < draws).sum(-1).clamp(max=len(STATES) - 1)
        return ids, labels
