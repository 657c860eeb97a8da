"""Any automaton as a linear RNN of Householder products (Theorem 4), with Zeiger's permutation-reset cascade.

Each of |Q| - 1 layers holds, one-hot, a state that the automaton is *not* in. Let P be the states that the layers below
had not ruled out before a letter w, and P' those after it. If w is one-to-one on P, the layer's state e moves to
delta(e, w); if not, it is reset to the first state of P' that P cannot reach. The one state that no layer holds is the
true one. If every letter is a permutation, one layer holds the true state itself (Theorem 3).

Keys are e_i - e_j with beta = 1, which swaps two slots, or e_i with beta = 1, which overwrites one. So every number is
a small integer, and nothing is ever rounded.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import ops
from .automata import MAX_STATES
from .constructions import swaps
from .models.network import checked_ids
from .tasks import Language

_NUMBERS_AT_ONCE = 2**21


class CompiledNetwork(nn.Module):
    """Token ids [B, T] -> logits [B, T, classes]. Its only state is that of a `delta_rule` in each layer.

    Attributes:
        moves: The letters' embedding, [letters, states]: where each letter sends each state.
        pairs: In its place for a group, [letters, factors, 2]: the swaps of each letter.
        head: [states, classes].
    """

    def __init__(self, task: Language, *, backend: str = "auto") -> None:
        super().__init__()
        automaton = task.automaton
        self.backend = backend
        self.letters = len(task.tokens)
        self.states = len(automaton)
        self.is_group = automaton.is_group
        if self.states > MAX_STATES:
            raise ValueError(
                f"the minimal automaton has {self.states:,} states, and the limit for compiling is {MAX_STATES}; "
                "choose a smaller language"
            )
        self.depth, self.slots = (1, self.states) if self.is_group else (self.states - 1, 2 * self.states)
        table = torch.tensor(automaton.table).T
        if self.is_group:
            lists = [swaps(row.argsort().tolist()) for row in table]
            self.pairs = _weight([found + [(0, 0)] * (max(1, *map(len, lists)) - len(found)) for found in lists])
        else:
            self.moves = _weight(table)
        self.head = _weight(F.one_hot(torch.from_numpy(task.state_labels), len(task.answers)))

    def initial_state(self, batch: int) -> tuple[Tensor, ...]:
        """Each layer's state, [B, 1, slots, 1]. The cascade starts by ruling out every state but 0."""
        one_hot = torch.eye(self.slots).to(self.head)[0 if self.is_group else 1 :][: self.depth]
        return tuple(row.expand(batch, 1, -1)[..., None] for row in one_hot)

    def factors(self, ids: Tensor, possible: Tensor) -> tuple[Tensor, Tensor]:
        """A layer's keys [B, T, factors, slots] and values [B, T, factors], given P before and after each letter."""
        I = torch.eye(self.slots).to(self.head)
        n = self.states
        if self.is_group:
            keys = I[self.pairs[ids, :, 0].long()] - I[self.pairs[ids, :, 1].long()]
            return keys, torch.zeros_like(keys[..., 0])
        before, after, target = possible[:, :-1], possible[:, 1:], self.moves[ids].long()
        arrivals = torch.zeros_like(before).scatter_add(-1, target, before)
        permutes = (arrivals.amax(-1, keepdim=True) <= 1).to(I.dtype)
        free = after * (arrivals == 0)
        # On P, delta is only part of a permutation. So swap each slot of P with the spare slot of its target, then swap
        # all the spare slots back. A reset instead overwrites each slot, with 1 in the first free one.
        keys = I.new_zeros(*ids.shape, 2, n, 2, n)
        moved = before * permutes
        keys[:, :, 0, :, 0].diagonal(0, -2, -1).copy_(moved + 1 - permutes)
        keys[:, :, 0, :, 1].scatter_(-1, target[..., None], -moved[..., None])
        keys[:, :, 1, :, 0].diagonal(0, -2, -1).copy_(permutes.expand_as(before))
        keys[:, :, 1, :, 1].diagonal(0, -2, -1).copy_(-permutes.expand_as(before))
        return keys.view(*ids.shape, 2 * n, 2 * n), F.pad((1 - permutes) * free * (free.cumsum(-1) == 1), (0, n))

    def trace(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Tensor, tuple[Tensor, ...]]:
        """The state that each layer holds [B, 1 + T, depth], the true one as one-hot [B, 1 + T, states], and the
        network's state. Position 0 is before the first letter.
        """
        ids = checked_ids(ids, self.letters).to(self.head.device, torch.long)
        B, T = ids.shape
        numbers = torch.arange(self.slots).to(self.head)
        possible = self.head.new_ones(B, 1 + T, self.states)
        held = []
        final = []
        for S in state or self.initial_state(B):
            keys, values = self.factors(ids, possible)
            k, v = keys.flatten(1, 2)[:, :, None], values.flatten(1, 2)[:, :, None, None]
            o, last = ops.delta_rule(
                numbers.expand(B, T, 1, -1), k, v, torch.ones_like(v[..., 0]), num_householder=keys.shape[2], scale=1,
                initial_state=S, backend=self.backend,
            )  # fmt: skip
            held.append(torch.cat([(S[..., 0] * numbers).sum(-1), o[:, :, 0, 0]], dim=1))
            one_hot = F.relu(1 - (held[-1][..., None] - numbers[: self.states]).abs())
            possible = one_hot if self.is_group else possible - one_hot
            final.append(last)
        return torch.stack(held, dim=-1), possible, tuple(final)

    def step(self, ids: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """The logits for a piece of any length, and the state to pass in with the next piece."""
        checked_ids(ids, self.letters)
        logits = self.head.new_empty(*ids.shape, self.head.shape[1])
        size = self.slots**2 * max(1, len(ids))
        most = max(1, _NUMBERS_AT_ONCE // max(size, 64))
        for first in range(0, ids.shape[1], most):
            _, true_state, state = self.trace(ids[:, first : first + most], state)
            logits[:, first : first + most] = true_state[:, 1:] @ self.head
        return logits, state or self.initial_state(len(ids))

    def forward(self, ids: Tensor, *, with_start: bool = False) -> Tensor:
        """With `with_start`, the logits [B, 1 + T, classes] begin with the answer for the empty word."""
        logits = self.step(ids)[0]
        return torch.cat([self.trace(ids[:, :0])[1] @ self.head, logits], dim=1) if with_start else logits


def _weight(values: Any) -> nn.Parameter:
    return nn.Parameter(torch.as_tensor(values).float().contiguous(), requires_grad=False)
