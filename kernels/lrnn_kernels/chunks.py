"""What the chunked PyTorch forms share: cutting time into chunks, and products of signed decays inside one."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from .tracing import transform

CHUNK = 32


def chunk_size(steps: int) -> int:
    """A power of two."""
    return min(CHUNK, 1 << (int(steps) - 1).bit_length())


def split(x: Tensor, size: int, fill: float = 0.0) -> Tensor:
    """[B, T, H, D] -> [chunks, B, H, size, D], padding the last chunk."""
    if torch.compiler.is_compiling():
        # This makes x's gradient contiguous. torch mispredicts what softplus's backward does with a transposed one.
        x = x.flatten().view(x.shape)
    x = F.pad(x, (0, 0, 0, 0, 0, -x.shape[1] % size), value=fill)
    return x.unflatten(1, (-1, size)).permute(1, 0, 3, 2, 4).contiguous()


def join(chunks: list[Tensor], steps: int) -> Tensor:
    """The reverse of `split`."""
    return torch.cat([chunk.transpose(1, 2) for chunk in chunks], dim=1)[:, :steps]


def decayed_scores(x: Tensor, y: Tensor, decay: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Causal scores between the rows of x and y, with the decays between them applied.

    The usual trick, exp(cumsum(log decay)), fails on a negative or zero decay. This only multiplies: it joins
    neighbouring blocks of 1, 2, 4, ... steps, and a pair of steps on opposite sides of a joint is decayed by the left
    block's suffix times the right block's prefix.

    Args:
        x, y, decay: [..., C, K], with C a power of two. Leading axes broadcast.

    Returns:
        scores[t, s] = sum_i x[t, i] y[s, i] prod_{s < j <= t} decay[j, i] for s <= t, and zero above the diagonal;
        prefix[t] = prod_{j <= t} decay[j]; suffix[s] = prod_{j > s} decay[j].
    """
    C = int(decay.shape[-2])
    scores = (x * y).sum(-1)[..., None, None]  # [..., blocks, size, size]
    prefix, suffix = decay, torch.ones_like(decay)
    for level in range(C.bit_length() - 1):
        (_, x1), (y0, _), (p0, p1), (s0, s1) = (
            z.unflatten(-2, (-1, 2, 2**level)).unbind(-3) for z in (x, y, prefix, suffix)
        )
        left, right = scores.unflatten(-3, (-1, 2)).unbind(-3)
        across = (x1 * p1) @ (y0 * s0).mT
        scores = torch.cat([F.pad(left, (0, 2**level)), torch.cat([across, right], dim=-1)], dim=-2)
        prefix = torch.cat([p0, p1 * p0[..., -1:, :]], dim=-2).flatten(-3, -2)
        suffix = torch.cat([s0 * p1[..., -1:, :], s1], dim=-2).flatten(-3, -2)
    return scores.squeeze(-3), prefix, suffix


def in_segments(
    run: Callable[..., tuple[Tensor, Tensor]], inputs: list[Tensor | None], state: Tensor, shortest: int
) -> tuple[Tensor, Tensor]:
    """`run(*inputs, state)` on about sqrt(T) stretches of time, each recomputed in the backward pass.

    Autograd would otherwise keep a state for every chunk. Each input's length must be a multiple of the first's.
    """
    assert inputs[0] is not None
    T = int(inputs[0].shape[1])
    length = shortest * max(1, int((T / shortest) ** 0.5 / 4))
    if length >= T or transform():  # recomputing needs hooks, which torch.func forbids
        return run(*inputs, state)
    pieces: list[Any] = [None if x is None else x.split(length * (x.shape[1] // T), dim=1) for x in inputs]
    outputs = []
    for i in range(len(pieces[0])):
        piece = [None if x is None else x[i] for x in pieces]
        output, state = checkpoint(run, *piece, state, use_reentrant=False, preserve_rng_state=False)
        outputs.append(output)
    return torch.cat(outputs, dim=1), state
