"""Checks for the chapter on kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrnn_lab.teaching.exercises import (
    Mistake,
    Unavailable,
    array,
    close,
    in_numpy_or_torch,
    normal,
    single,
    unit,
)


@in_numpy_or_torch
def running_sign(answer: Callable[[np.ndarray], np.ndarray]) -> None:
    """The sign of each running product."""
    g = single([0.5, -0.2, -0.9, 0.7, -1e-30, 1e-30, -1e-30, -0.4, 0.1])
    got = array(answer(g), g.shape)
    wanted = np.sign(g).cumprod()
    if close(got, np.sign(g)):
        raise Mistake("Those are the signs of the decays themselves. Each one flips everything after it.")
    if close(got, (1 - wanted) / 2):
        raise Mistake("That is the parity as 0 and 1. Turn it into +1 and -1.")
    if close(got, np.sign(g.cumprod())):
        raise Mistake("The product of tiny decays rounds to zero and loses its sign. Take the signs first.")
    if not close(got, wanted):
        raise Mistake("Entry t should be -1 if an odd number of g[0], ..., g[t] are negative, and +1 otherwise.")


@in_numpy_or_torch
def wy(answer: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
    """W such that I - K^T W is the product of the factors, the first on the right."""
    K = unit(normal(4, 5))
    beta = single([1.3, 0.4, 1.9, 0.8])
    I = np.eye(5)
    factors = [I - b * np.outer(k, k) for k, b in zip(K, beta, strict=True)]
    W = array(answer(K, beta), K.shape)
    got = I - K.T @ W
    if close(W, beta[:, None] * K):
        raise Mistake("That is right only for orthogonal keys. Each factor acts on what the earlier ones left.")
    if close(got, np.linalg.multi_dot(factors)):
        raise Mistake("The product is reversed. A step depends on the earlier ones, so use the lower triangle.")
    if not close(got, np.linalg.multi_dot(factors[::-1])):
        raise Mistake(
            "Set V = 0 in the chunk's equation for U, and write U = -W H. The triangle excludes the diagonal."
        )


def triton_scan(answer: Any) -> None:
    """A kernel (a, b, h, T, D) in which program i scans sequence i."""
    function = getattr(answer, "fn", answer)  # it may or may not be decorated already
    if "NotImplementedError" in function.__code__.co_names:
        raise NotImplementedError
    try:
        import triton
    except ImportError:
        raise Unavailable("Triton is not installed here; it exists for Linux only.") from None

    import torch  # only here, since the site runs the other checks without it

    from lrnn_core import ops

    B, T, D = 3, 5, 4
    margin = 4096
    device = "cuda" if torch.cuda.is_available() else "cpu"
    memory = torch.zeros(3, 2 * margin + B * T * D, device=device)  # margins keep a wrong offset in our own memory
    a, b, h = (row[margin:-margin].view(B, T, D) for row in memory)
    generator = torch.Generator().manual_seed(0)
    for x in (a, b):
        x.copy_(2 * torch.rand(B, T, D, generator=generator) - 1)
    wanted = ops.scan(a, b, backend="reference")[0]
    one_step = b.clone()
    triton.jit(function)[(B,)](a, b, h, T, D)
    if close(h, wanted):
        return
    if not h.any():
        raise Mistake("Nothing was written to h. A kernel returns nothing: it calls tl.store.")
    if close(h, one_step):
        raise Mistake(
            "Each h equals its b, so the state is not carried. Create it before the loop, and assign to it inside."
        )
    if close(h[0], wanted[0]):
        raise Mistake("Only the first sequence is right. Sequence i starts i * T * D numbers into each tensor.")
    if close(h[:, -1], wanted[:, -1]):
        raise Mistake("Only the last step is right. Store the state inside the loop.")
    raise Mistake("Step t of sequence i is at (i * T + t) * D + tl.arange(0, D), and the state becomes a * state + b.")
