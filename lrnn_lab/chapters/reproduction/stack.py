"""A linear RNN whose state is a stack, for arithmetic with brackets. It trains as any user's layer does.

The stack is soft, after Joulin and Mikolov (2015). The token alone chooses the move, so the recurrence is linear.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def top_weights(moves: Tensor, slots: int) -> Tensor:
    """How much of what token s wrote is on top when token t arrives, as [B, H, t, s].

    `moves` [B, T, H, 3] are the shares of push, stay and pop. The stack follows H_t = A_t H_{t-1} + e_1 v_tᵀ, where A_t
    mixes a shift down, the identity and a shift up. What leaves at either end is lost.
    """
    B, T, H, _ = moves.shape
    shifts = torch.stack([torch.diag(moves.new_ones(slots - abs(k)), k) for k in (-1, 0, 1)])
    writes = functional.pad(torch.eye(T).to(moves)[:, None], (0, 0, 0, slots - 1))
    state, tops = moves.new_zeros(B, H, slots, T), []
    for A, write in zip(torch.einsum("bthk,kij->tbhij", moves, shifts).unbind(), writes, strict=True):
        tops.append(state[:, :, 0].clone())  # a view would keep every state alive
        state = A @ state + write
    return torch.stack(tops, dim=2)


class LoopedStack(nn.Module):
    """A stack and a gated MLP, applied `loops` times with the same weights. A loop can resolve one level of brackets.

    Each token sees the top of the stack, and what the last loop left at the token before. Gradients pass through only
    the last `learning_loops`. All loops share the moves, so the recurrence is solved once, as a matrix of weights;
    that takes time and memory quadratic in the length, and suits words of hundreds of tokens.
    """

    def __init__(
        self, width: int, heads: int = 3, head_size: int = 16, slots: int = 16, loops: int = 12, learning_loops: int = 2
    ) -> None:
        super().__init__()
        self.heads, self.slots, self.loops, self.learning_loops = heads, slots, loops, learning_loops
        self.sizes = [heads * head_size, 4 * width]  # what is written, and the MLP's input
        self.to_moves, self.to_gate = nn.Linear(width, 3 * heads), nn.Linear(width, heads)
        self.from_token = nn.Linear(width, sum(self.sizes))
        self.from_previous = nn.Linear(width, sum(self.sizes), bias=False)
        self.from_top = nn.Linear(heads * head_size, 4 * width, bias=False)
        self.out = nn.Linear(2 * width, width)

    def moves(self, x: Tensor) -> Tensor:
        """The shares of push, stay and pop, as [..., heads, 3]."""
        return self.to_moves(x).unflatten(-1, (self.heads, 3)).softmax(-1)

    def forward(self, x: Tensor) -> Tensor:
        weights = top_weights(self.moves(x), self.slots) * self.to_gate(x).sigmoid().transpose(1, 2)[:, :, None]
        own, y = self.from_token(x), x
        for remaining in range(self.loops, 0, -1):
            with torch.set_grad_enabled(torch.is_grad_enabled() and remaining <= self.learning_loops):
                previous = functional.pad(y, (0, 0, 1, 0))[:, :-1]
                values, hidden = (own + self.from_previous(previous)).split(self.sizes, dim=-1)
                top = weights @ values.unflatten(-1, (self.heads, -1)).transpose(1, 2)
                gate, signal = (hidden + self.from_top(top.transpose(1, 2).flatten(2))).chunk(2, dim=-1)
                y = functional.rms_norm(x + self.out(functional.silu(gate) * signal), x.shape[-1:])
        return y
