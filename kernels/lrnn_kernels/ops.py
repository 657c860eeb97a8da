"""The five operators. Each returns `(output, final_state)`.

Shapes follow flash-linear-attention: B sequences, T tokens, H heads, keys of size K and values of size V. Decays
are plain signed multipliers, not logarithms. Half-precision inputs are widened to float32 for the arithmetic, also
under autocast; the output returns to the values' precision and the state stays in float32.

`backend` is one of `lrnn_kernels.dispatch.BACKENDS`. One that is asked for by name runs or raises.
"""

import functools

import torch
from torch import Tensor

from . import probe
from .checks import RANGES, check, check_scale, eigenvalue_range
from .dispatch import run
from .tracing import not_scriptable


@not_scriptable
def scan(a: Tensor, b: Tensor, *, initial_state: Tensor | None = None, backend: str = "auto") -> tuple[Tensor, Tensor]:
    """h_t = a_t * h_{t-1} + b_t, element by element, real or complex.

    Args:
        a, b: [B, T, D].
        initial_state: [B, D]; zero if absent.

    Returns:
        Every state [B, T, D], and the last one [B, D].

    Parity of 1 0 1 1:

    >>> x = torch.tensor([1.0, 0.0, 1.0, 1.0]).view(1, 4, 1)
    >>> scan(1 - 2 * x, x)[0].flatten()
    tensor([1., 1., 0., 1.])
    """
    n = check(
        "scan", [("a", a, "B T D"), ("b", b, "B T D"), ("initial_state?", initial_state, "B D")], allow_complex=True
    )
    dtype = functools.reduce(torch.promote_types, {x.dtype for x in (a, b, initial_state) if x is not None})
    return run("scan", backend, [a, b, initial_state], [], (n["B"], n["D"]), (n["B"], n["T"], n["D"]), dtype)


@not_scriptable
def delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    beta: Tensor,
    *,
    decay: Tensor | None = None,
    num_householder: int = 1,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    backend: str = "auto",
) -> tuple[Tensor, Tensor]:
    """S <- decay_t S; then, for each factor, S <- S + beta k (v - S^T k)^T; o_t = scale S^T q_t.

    Keys are not normalised here: a factor's eigenvalue along its key is 1 - beta |k|^2.

    Args:
        q: [B, T, H, K].
        k, v, beta: [B, S, H, K], [B, S, H, V] and [B, S, H], with S = T * num_householder steps and a token's
            factors adjacent.
        decay: [B, T, H], of any sign.
        scale: K^-0.5 if absent.
        initial_state: [B, H, K, V]; zero if absent.

    Returns:
        The outputs [B, T, H, V] and the last state [B, H, K, V].

    With beta = 2 each step is a reflection:

    >>> one = torch.ones(1, 3, 1, 1)
    >>> delta_rule(one, one, 0 * one, 2 * one[..., 0], initial_state=one[:, :1])[0].flatten()
    tensor([-1.,  1., -1.])
    """
    if torch.jit.is_tracing():  # where a size is a tensor
        num_householder = int(num_householder)
    if not isinstance(num_householder, int) or num_householder < 1:
        raise ValueError(f"delta_rule: num_householder must be a whole number of at least 1, not {num_householder!r}")
    steps = "T" if num_householder == 1 else "T*num_householder"
    n = check(
        "delta_rule",
        [
            ("q", q, "B T H K"),
            ("k", k, f"B {steps} H K"),
            ("v", v, f"B {steps} H V"),
            ("beta", beta, f"B {steps} H"),
            ("decay?", decay, "B T H"),
            ("initial_state?", initial_state, "B H K V"),
        ],
    )
    B, T, H, K, V = (n[axis] for axis in "BTHKV")
    if n[steps] != T * num_householder:
        raise ValueError(
            f"delta_rule: k must have T * num_householder = {T * num_householder} steps, but it has {n[steps]}"
        )
    options = [check_scale("delta_rule", scale, K)]
    return run(
        "delta_rule", backend, [q, k, v, beta, decay, initial_state], options, (B, H, K, V), (B, T, H, V), v.dtype
    )


@not_scriptable
def selective_scan(
    x: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    *,
    eigenvalues: str,
    initial_state: Tensor | None = None,
    backend: str = "auto",
) -> tuple[Tensor, Tensor]:
    """Mamba's scan: h_t = a_t * h_{t-1} + (delta_t * x_t) B_t^T and y_t = h_t C_t.

    With s = exp(delta_t A), a_t is s for `eigenvalues="[0,1]"` and 2 s - 1 for `"[-1,1]"`.

    Args:
        x, delta: [B, T, D]. delta is the step itself, after any softplus.
        A: [D, N], negative for a stable state.
        B, C: [B, T, N].
        initial_state: [B, D, N]; zero if absent.

    Returns:
        y [B, T, D] and the last state [B, D, N].

    >>> one = torch.ones(1, 3, 1)
    >>> selective_scan(one, one, torch.tensor([[-100.0]]), one, one, eigenvalues="[-1,1]")[0].flatten()
    tensor([1., 0., 1.])
    """
    n = check(
        "selective_scan",
        [
            ("x", x, "B T D"),
            ("delta", delta, "B T D"),
            ("A", A, "D N"),
            ("B", B, "B T N"),
            ("C", C, "B T N"),
            ("initial_state?", initial_state, "B D N"),
        ],
    )
    inputs = [x, delta, A, B, C, initial_state]
    options = [RANGES[eigenvalue_range(eigenvalues)]]
    return run("selective_scan", backend, inputs, options, (n["B"], n["D"], n["N"]), (n["B"], n["T"], n["D"]), x.dtype)


@not_scriptable
def dplr(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    a: Tensor | None = None,
    b: Tensor | None = None,
    *,
    decay: Tensor,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    backend: str = "auto",
) -> tuple[Tensor, Tensor]:
    """S <- (Diag(decay_t) + b_t a_t^T) S + k_t v_t^T; o_t = scale S^T q_t.

    This is RWKV-7's recurrence and, without `a` and `b`, that of GLA and mLSTM.

    Args:
        q, k, a, b, decay: [B, T, H, K]. The decay may have any sign.
        v: [B, T, H, V].
        scale: K^-0.5 if absent.
        initial_state: [B, H, K, V]; zero if absent.

    Returns:
        The outputs [B, T, H, V] and the last state [B, H, K, V].

    >>> one = torch.ones(1, 3, 1, 1)
    >>> dplr(one, one, one, decay=-one)[0].flatten()
    tensor([1., 0., 1.])
    """
    if (a is None) != (b is None):
        raise ValueError(f"dplr: {'a' if a is None else 'b'} is missing; give both a and b, or neither")
    n = check(
        "dplr",
        [
            ("q", q, "B T H K"),
            ("k", k, "B T H K"),
            ("v", v, "B T H V"),
            ("a?", a, "B T H K"),
            ("b?", b, "B T H K"),
            ("decay", decay, "B T H K"),
            ("initial_state?", initial_state, "B H K V"),
        ],
    )
    B, T, H, K, V = (n[axis] for axis in "BTHKV")
    options = [check_scale("dplr", scale, K)]
    return run("dplr", backend, [q, k, v, a, b, decay, initial_state], options, (B, H, K, V), (B, T, H, V), v.dtype)


@not_scriptable
def block_scan(
    A: Tensor, b: Tensor | None = None, *, initial_state: Tensor | None = None, backend: str = "auto"
) -> tuple[Tensor, Tensor]:
    """h_t = A_t h_{t-1} + b_t, where each head's A_t is a small dense matrix.

    Args:
        A: [B, T, H, n, n].
        b: [B, T, H, n]; zero if absent.
        initial_state: [B, H, n]; zero if absent.

    Returns:
        Every state [B, T, H, n], and the last one [B, H, n].

    A ball moves round three cups:

    >>> turn = torch.eye(3).roll(1, dims=0).expand(1, 4, 1, 3, 3)
    >>> block_scan(turn, initial_state=torch.tensor([[[1.0, 0.0, 0.0]]]))[0].argmax(-1).flatten()
    tensor([1, 2, 0, 1])
    """
    sizes = check(
        "block_scan", [("A", A, "B T H n n"), ("b?", b, "B T H n"), ("initial_state?", initial_state, "B H n")]
    )
    B, T, H, n = (sizes[axis] for axis in "BTHn")
    dtype = A.dtype if b is None or b.dtype == A.dtype else torch.float32  # two precisions, neither of them double
    return run("block_scan", backend, [A, b, initial_state], [], (B, H, n), (B, T, H, n), dtype)


probe.FUNCTIONS.update(
    scan=scan, delta_rule=delta_rule, selective_scan=selective_scan, dplr=dplr, block_scan=block_scan
)
