"""h_t = A(x_t) h_{t-1}, where each column of A is a softmax: a head is a small automaton whose moves are still soft."""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lrnn_kernels.checks import widened

from .. import ops, rounding
from .base import Advice, LinearRecurrence, Review, straight_through
from .dense import Linear

_LOGIT_SCALE = 0.5
_FIRST_LOGITS = 0.3  # their standard deviation; larger ones commit a head to moves that mean nothing
_STATE_GAIN = 20.0  # without it, the token in the residual stream drowns the state, and the MLP memorises short words

_SOFT_REVIEWS = 4  # of a try; the rest are hard
_REVIEWS = 10
_HOPELESS = 0.2  # an accuracy. On a group, a try finds its heads early or never.
_FEWEST_EXAMPLES = 4096
_EXAMPLES_A_CLASS = 32  # so that the table misses no state


class Stochastic(LinearRecurrence):
    """A head's state is a distribution over `head_size` places, and A[i, j] is the chance of a move from j to i.

    Every head starts at place 0. The first position of a word, where `Network` puts its start token, moves nothing.

    Attributes:
        hard: Whether each column is rounded to its largest entry. The gradient is still the softmax's.
        heads_in_use: The others are left out. Both are saved with the weights, and `review` changes both.
    """

    no_range = "its entries are never negative, yet a swap has the eigenvalue -1, and a longer cycle complex ones"
    embedding_rate = 10.0
    own_recipe: ClassVar[dict[str, Any]] = {
        "layers": 1,
        "learning_rate": 1e-2,
        "review_every": 200,
        "heads": 8,
        "head_size": 8,
        "group": {"heads": 24, "head_size": 7, "review_every": 150},  # up to six points, and a place to spare
        "arithmetic": {"heads": 4, "head_size": 32, "review_every": 250},  # its automaton needs 25 places
    }

    def __init__(self, width: int, *, heads: int = 16, head_size: int = 6, backend: str = "auto") -> None:
        super().__init__()
        self.heads, self.head_size = heads, head_size
        self.backend = backend
        self.hard = False
        self.heads_in_use = heads
        self.to_logits = Linear(width, heads * head_size**2, bias=False, backend=backend)
        self.out = Linear(heads * head_size, width, bias=False, backend=backend)
        nn.init.normal_(self.to_logits.weight, std=_FIRST_LOGITS / _LOGIT_SCALE / width**0.5)

    def _logit_weights(self) -> Tensor:
        """[n, H, n, width]: a view by row, head and column."""
        return self.to_logits.weight.view(self.head_size, self.heads, self.head_size, -1)

    def matrices(self, x: Tensor) -> Tensor:
        """A [..., H, n, n] for inputs [..., width]."""
        n, H = self.head_size, self.heads_in_use
        if self.heads_in_use == self.heads:
            logits = self.to_logits(_LOGIT_SCALE * x)
        else:
            logits = F.linear(_LOGIT_SCALE * x, self._logit_weights()[:, :H].flatten(0, 2))
        logits = logits.to(widened(x.dtype)).unflatten(-1, (n, -1))  # [..., n, H * n]: quicker than head by head
        columns = straight_through(logits, dim=-2) if self.hard else logits.softmax(-2)
        return columns.unflatten(-1, (H, n)).transpose(-3, -2)

    def _start(self, x: Tensor) -> Tensor:
        """[B, H, n]."""
        place = torch.eye(self.head_size, dtype=widened(x.dtype), device=x.device)[0]
        return place.expand(x.shape[0], self.heads_in_use, -1)

    def _from_the_start(self, x: Tensor, A: Tensor) -> tuple[Tensor, Tensor]:
        """`A` is for every position of x but the first."""
        start = self._start(x)
        h, state = ops.block_scan(A, initial_state=start, backend=self.backend)
        return self.readout(x, torch.cat([start[:, None], h], dim=1)), state

    def step(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        if state is None:
            return self._from_the_start(x, self.matrices(x[:, 1:]))
        h, state = ops.block_scan(self.matrices(x), initial_state=state, backend=self.backend)
        return self.readout(x, h), state

    def forward_from_tokens(self, inputs: Tensor, ids: Tensor) -> Tensor:
        """`self(inputs[ids])`, with each token's matrices computed once. `inputs` is [tokens, width]."""
        each = self.matrices(inputs)
        A = F.embedding(ids[:, 1:], each.flatten(1)).unflatten(-1, each.shape[1:])
        return self._from_the_start(F.embedding(ids, inputs.detach()), A)[0]

    def transitions(self, x: Tensor) -> tuple[Tensor, Tensor]:
        A = self.matrices(x)
        B = torch.cat([self._start(x)[:, None], torch.zeros_like(A[:, 1:, ..., 0])], dim=1)  # the first B is the start
        return A, B[..., None]

    def readout(self, x: Tensor, states: Tensor) -> Tensor:
        states = _STATE_GAIN * states.flatten(2).to(x.dtype)
        if self.heads_in_use == self.heads:
            return self.out(states)
        return F.linear(states, self.out.weight[:, : states.shape[-1]])

    @torch.no_grad()
    def review(self, review: Review) -> Advice:
        """Look for a few heads that, once rounded, tell every training label; keep those, and stop when the MLP agrees.

        A head that shuffles n places follows one item, and the same head from another place follows another. So every
        start of every head is a candidate. While none will do, a try goes from soft matrices to hard ones, and ends;
        it ends without the hard ones if it is nowhere near.
        """
        moves = rounding.from_every_start(self.matrices(review.inputs).argmax(-2).cpu().numpy())
        wanted = max(_FEWEST_EXAMPLES, _EXAMPLES_A_CLASS * review.classes)
        fitting, judging = (rounding.collect(moves, review.words, wanted) for _ in range(2))
        chosen, accuracy = rounding.choose_heads(fitting, judging, self.head_size)

        searching = self.heads_in_use == self.heads
        if accuracy == 1 and searching and len(chosen) < self.heads:
            self._keep([divmod(candidate, self.heads) for candidate in chosen])
            return Advice.FORGET_MOMENTUM
        if accuracy == 1:
            self.hard = True
            return Advice.STOP if review.network_is_right() else Advice.CONTINUE
        if review.number >= (_SOFT_REVIEWS if accuracy < _HOPELESS else _REVIEWS) and review.may_restart:
            return Advice.RESTART
        if searching:
            self.hard = _SOFT_REVIEWS <= review.number < _REVIEWS
        return Advice.CONTINUE

    def _keep(self, chosen: list[tuple[int, int]]) -> None:
        """Use only hard copies of these heads, each given as its start and its index."""
        n = self.head_size
        logits, out = self._logit_weights(), self.out.weight.view(-1, self.heads, n)
        old_logits, old_out = logits.clone(), out.clone()
        for slot, (start, head) in enumerate(chosen):
            names = rounding.renamed(start, n).tolist()
            logits[:, slot] = old_logits[names, head][:, names]
            out[:, slot] = old_out[:, head] if start == 0 else 0
        self.hard, self.heads_in_use = True, len(chosen)

    def get_extra_state(self) -> Tensor:
        return torch.tensor([self.hard, self.heads_in_use])

    def set_extra_state(self, state: Tensor) -> None:
        hard, heads_in_use = map(int, state.tolist())
        if not 1 <= heads_in_use <= self.heads:
            raise ValueError(f"a layer of {self.heads} heads cannot use {heads_in_use}")
        self.hard, self.heads_in_use = bool(hard), heads_in_use
