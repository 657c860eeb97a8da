"""The delta rules of flash-linear-attention (FLA), with the signatures of fla-core 0.6.2, on any device.

    from lrnn_kernels.fla import chunk_gated_delta_rule    # was: from fla.ops import chunk_gated_delta_rule

FLA's `chunk_` and `fused_recurrent_` functions are two algorithms for one recurrence. Here both call
`lrnn_kernels.ops`, which picks the algorithm, and both have gradients.

There are B rows of T tokens, H heads of keys of size K, and HV heads of values of size V. N counts the sequences: it is
B, unless `cu_seqlens` packs them into one row.
"""

import collections
import itertools
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from . import ops
from .checks import check, check_scale
from .normalize import normalize

__all__ = [
    "chunk_delta_rule",
    "chunk_gated_delta_rule",
    "fused_recurrent_delta_rule",
    "fused_recurrent_gated_delta_rule",
]

_Inputs = dict[str, Tensor]  # each [B, T, ...]
_Recurrence = Callable[[_Inputs, Tensor | None], tuple[Tensor, Tensor]]


def chunk_gated_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    use_beta_sigmoid_in_kernel: bool = False,
    allow_neg_eigval: bool = False,
    state_v_first: bool = False,
    cu_seqlens: Tensor | None = None,
    cu_seqlens_cpu: Tensor | None = None,
    chunk_indices: Tensor | None = None,
    cp_context: Any = None,
    return_intermediate_states: bool = False,
    disable_recompute: bool = False,
    use_graph: bool = False,
    max_num_seqs: int | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """S <- exp(g_t) S; S <- S + beta_t k_t (v_t - S^T k_t)^T; o_t = scale S^T q_t.

    Args:
        q, k: [B, T, H, K]. Each head serves HV / H neighbouring heads of values.
        v: [B, T, HV, V].
        g, beta: [B, T, HV]. g is the logarithm of the decay.
        scale: K^-0.5 if absent.
        initial_state: [N, HV, K, V]; zero if absent.
        use_qk_l2norm_in_kernel: Give q and k unit length first.
        use_beta_sigmoid_in_kernel: beta holds logits. With `allow_neg_eigval`, their sigmoid is doubled.
        state_v_first: States, given and returned, are [N, HV, V, K].
        cu_seqlens: [N + 1] offsets from 0 to T, which cut the one row into sequences.
        return_intermediate_states: Also return the state before each chunk, as [B, chunks, HV, K, V].
        kwargs: `chunk_size`; and `use_gate_in_kernel`, which makes the logarithm -exp(A_log) softplus(g + dt_bias),
            with `A_log` and `dt_bias` of shape [HV].

    Returns:
        The outputs [B, T, HV, V], and the last states [N, HV, K, V] if `output_final_state`, else None.
    """
    name = "chunk_gated_delta_rule"
    _refuse(name, "every rank must hold its whole sequence", cp_context=cp_context)
    _refuse(
        name, "it only steers FLA's GPU kernels, so leave it out",
        chunk_indices=chunk_indices, disable_recompute=disable_recompute, use_graph=use_graph,
        max_num_seqs=max_num_seqs,
    )  # fmt: skip
    gate = {option: kwargs.pop(option) for option in ("use_gate_in_kernel", "A_log", "dt_bias") if option in kwargs}
    state_v_first = _layout(name, state_v_first, kwargs)
    chunk_size = _chunk_size(name, kwargs)
    _refuse_unknown(name, kwargs)
    output, *states = _run(
        name, q, k, v, g=g, beta=beta, scale=scale, initial_state=initial_state, output_final_state=output_final_state,
        l2norm=use_qk_l2norm_in_kernel, beta_sigmoid=use_beta_sigmoid_in_kernel, allow_neg_eigval=allow_neg_eigval,
        state_v_first=state_v_first, cu_seqlens=cu_seqlens, cu_seqlens_cpu=cu_seqlens_cpu,
        states_every=chunk_size if return_intermediate_states else None, **gate,
    )  # fmt: skip
    return output.to(q.dtype), *states


def fused_recurrent_gated_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor | None = None,
    gk: Tensor | None = None,
    gv: Tensor | None = None,
    beta: Tensor | None = None,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    use_gate_in_kernel: bool = False,
    A_log: Tensor | None = None,
    dt_bias: Tensor | None = None,
    use_beta_sigmoid_in_kernel: bool = False,
    allow_neg_eigval: bool = False,
    state_v_first: bool = False,
    cu_seqlens: Tensor | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """As `chunk_gated_delta_rule`. An absent g is no decay, and an absent beta is 1.

    Args:
        gk: [B, T, HV, K], the logarithm of a further decay for each row of the state.
    """
    name = "fused_recurrent_gated_delta_rule"
    _refuse(name, "no operator here decays the columns of a state apart; use g or gk", gv=gv)
    state_v_first = _layout(name, state_v_first, kwargs)
    _refuse_unknown(name, kwargs)
    return _run(
        name, q, k, v, g=g, gk=gk, beta=beta, scale=scale, initial_state=initial_state,
        output_final_state=output_final_state, l2norm=use_qk_l2norm_in_kernel, use_gate_in_kernel=use_gate_in_kernel,
        A_log=A_log, dt_bias=dt_bias, beta_sigmoid=use_beta_sigmoid_in_kernel, allow_neg_eigval=allow_neg_eigval,
        state_v_first=state_v_first, cu_seqlens=cu_seqlens,
    )  # fmt: skip


def chunk_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    beta: Tensor,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    cu_seqlens: Tensor | None = None,
    cu_seqlens_cpu: Tensor | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """As `chunk_gated_delta_rule`, without a decay."""
    name = "chunk_delta_rule"
    _chunk_size(name, kwargs)
    _refuse_unknown(name, kwargs)
    return _run(
        name, q, k, v, beta=beta, scale=scale, initial_state=initial_state, output_final_state=output_final_state,
        l2norm=use_qk_l2norm_in_kernel, cu_seqlens=cu_seqlens, cu_seqlens_cpu=cu_seqlens_cpu,
    )  # fmt: skip


def fused_recurrent_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    beta: Tensor | None = None,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    cu_seqlens: Tensor | None = None,
) -> tuple[Any, ...]:
    """As `chunk_gated_delta_rule`, without a decay. An absent beta is 1."""
    return _run(
        "fused_recurrent_delta_rule", q, k, v, beta=beta, scale=scale, initial_state=initial_state,
        output_final_state=output_final_state, l2norm=use_qk_l2norm_in_kernel, cu_seqlens=cu_seqlens,
    )  # fmt: skip


def _refuse(name: str, reason: str, **options: Any) -> None:
    for option, value in options.items():
        if value is not None and value is not False:
            raise NotImplementedError(f"{name}: {option} is not supported: {reason}")


def _refuse_unknown(name: str, kwargs: dict[str, Any]) -> None:
    if "head_first" in kwargs:
        raise TypeError(f"{name}: FLA has removed head_first; leave it out, and give tensors as [B, T, H, ...]")
    if kwargs:
        raise TypeError(f"{name}: unknown keyword arguments: {', '.join(kwargs)}; leave them out")


def _layout(name: str, state_v_first: bool, kwargs: dict[str, Any]) -> bool:
    """Takes the older name of `state_v_first` out of `kwargs`."""
    if "transpose_state_layout" not in kwargs:
        return state_v_first
    if state_v_first:
        raise ValueError(f"{name}: transpose_state_layout is the old name of state_v_first; give only one")
    warnings.warn("FLA has renamed transpose_state_layout to state_v_first", DeprecationWarning, stacklevel=3)
    return kwargs.pop("transpose_state_layout")


def _chunk_size(name: str, kwargs: dict[str, Any]) -> int:
    """Takes `chunk_size` out of `kwargs`. Of the results, only the intermediate states depend on it."""
    size = kwargs.pop("chunk_size", 64)
    if size not in (16, 32, 64):
        raise ValueError(f"{name}: chunk_size must be 16, 32 or 64, as in FLA, not {size!r}")
    return size


def _run(
    name: str,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    beta: Tensor | None,
    scale: float | None,
    initial_state: Tensor | None,
    output_final_state: bool,
    l2norm: bool,
    cu_seqlens: Tensor | None,
    cu_seqlens_cpu: Tensor | None = None,
    g: Tensor | None = None,
    gk: Tensor | None = None,
    use_gate_in_kernel: bool = False,
    A_log: Tensor | None = None,
    dt_bias: Tensor | None = None,
    beta_sigmoid: bool = False,
    allow_neg_eigval: bool = False,
    state_v_first: bool = False,
    states_every: int | None = None,
) -> tuple[Any, ...]:
    if isinstance(beta, Tensor) and beta.ndim == 4:
        raise NotImplementedError(f"{name}: a beta for each entry of a value is not supported; give it as [B, T, HV]")
    n = check(
        name,
        [
            ("q", q, "B T H K"),
            ("k", k, "B T H K"),
            ("v", v, "B T HV V"),
            ("g?", g, "B T HV"),
            ("gk?", gk, "B T HV K"),
            ("beta?", beta, "B T HV"),
            ("A_log?", A_log, "HV"),
            ("dt_bias?", dt_bias, "HV"),
            ("initial_state?", initial_state, "N HV V K" if state_v_first else "N HV K V"),
        ],
    )
    if n["H"] != n["HV"] and (n["H"] == 0 or n["HV"] % n["H"]):
        raise ValueError(f"{name}: the {n['HV']} heads of v must be a multiple of the {n['H']} heads of q and k")
    lengths = _lengths(name, cu_seqlens, cu_seqlens_cpu, n["B"], n["T"])
    sequences = n["B"] if lengths is None else len(lengths)
    if n.get("N", sequences) != sequences:
        raise ValueError(f"{name}: initial_state must hold a state for each of {sequences} sequences, not {n['N']}")
    if allow_neg_eigval and not beta_sigmoid:
        raise ValueError(f"{name}: allow_neg_eigval needs use_beta_sigmoid_in_kernel=True; or double beta yourself")
    scale = check_scale(name, scale, n["K"])

    g = _log_decay(name, g, use_gate_in_kernel, A_log, dt_bias)
    beta = _wide(v.new_ones(v.shape[:3]) if beta is None else beta)
    if beta_sigmoid:
        beta = (2 if allow_neg_eigval else 1) * beta.sigmoid()
    if l2norm:
        q, k = (normalize(_wide(x), None, 1, 1e-6) for x in (q, k))
    if n["H"] != n["HV"]:
        q, k = (x.repeat_interleave(n["HV"] // n["H"], dim=2) for x in (q, k))
    inputs = {"q": q, "k": k, "v": v, "beta": beta}
    if gk is not None:  # (I - beta k k^T) Diag(decay) is diagonal plus rank one
        decay = (_wide(gk) + (0 if g is None else g[..., None])).exp()
        written = beta[..., None] * k
        inputs = {"q": q, "k": written, "v": v, "a": decay * k, "b": -written, "decay": decay}
    elif g is not None:
        inputs["decay"] = g.exp()

    def recurrence(inputs: _Inputs, state: Tensor | None) -> tuple[Tensor, Tensor]:
        operator: Any = ops.delta_rule if gk is None else ops.dplr
        return operator(**inputs, scale=scale, initial_state=state)

    def laid_out(state: Tensor) -> Tensor:
        return state.mT.contiguous() if state_v_first else state

    start = None if initial_state is None else laid_out(initial_state)
    output, final = recurrence(inputs, start) if lengths is None else _packed(recurrence, inputs, start, lengths)
    results = output, laid_out(final) if output_final_state else None
    if states_every is None:
        return results
    start = torch.zeros_like(final) if start is None else start.to(final.dtype)
    return *results, laid_out(_chunk_starts(recurrence, inputs, start, lengths, states_every)).to(v.dtype)


def _wide(x: Tensor) -> Tensor:
    """Half precision would round a decay near 1 to 1, and a reflection to something else."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _log_decay(name: str, g: Tensor | None, raw: bool, A_log: Tensor | None, dt_bias: Tensor | None) -> Tensor | None:
    if not raw:
        if A_log is not None or dt_bias is not None:
            raise ValueError(f"{name}: A_log and dt_bias are only used with use_gate_in_kernel=True")
        return None if g is None else _wide(g)
    if g is None or A_log is None:
        raise ValueError(f"{name}: use_gate_in_kernel=True needs both g and A_log")
    return -_wide(A_log).exp() * F.softplus(_wide(g) + (0 if dt_bias is None else dt_bias))


def _lengths(name: str, cu_seqlens: Tensor | None, copy: Tensor | None, B: int, T: int) -> list[int] | None:
    """The lengths of the packed sequences, or None if each row is one sequence."""
    if cu_seqlens is None and copy is None:
        return None
    if not isinstance(cu_seqlens, Tensor) or cu_seqlens.ndim != 1 or cu_seqlens.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"{name}: cu_seqlens must be a vector of int32 or int64 offsets, not {cu_seqlens!r}")
    if B != 1:
        raise ValueError(f"{name}: with cu_seqlens the sequences must be packed into one row, but B is {B}")
    if torch.jit.is_tracing():
        raise ValueError(f"{name}: torch.jit.trace would fix cu_seqlens at this call's values; call it without tracing")
    offsets = cu_seqlens.tolist()
    if copy is not None and torch.as_tensor(copy).tolist() != offsets:
        raise ValueError(f"{name}: cu_seqlens_cpu must be a copy of cu_seqlens, but they differ")
    lengths = [end - begin for begin, end in itertools.pairwise(offsets)]
    if not lengths or offsets[0] != 0 or offsets[-1] != T or min(lengths) < 0:
        raise ValueError(f"{name}: cu_seqlens must go from 0 to T = {T} and never fall, but it is {cu_seqlens}")
    return lengths


def _split(inputs: _Inputs, sizes: list[int] | int) -> list[_Inputs]:
    pieces = zip(*(x.split(sizes, dim=1) for x in inputs.values()), strict=True)
    return [dict(zip(inputs, piece, strict=True)) for piece in pieces]


def _packed(
    recurrence: _Recurrence, inputs: _Inputs, start: Tensor | None, lengths: list[int]
) -> tuple[Tensor, Tensor]:
    """Sequences of one length run as one batch, so nothing is padded and there are at most sqrt(2 T) + 1 calls."""
    sequences = _split(inputs, lengths)
    starts = None if start is None else start.split(1)
    batches = collections.defaultdict(list)
    for i, length in enumerate(lengths):
        batches[length].append(i)
    results: dict[int, tuple[Tensor, Tensor]] = {}
    for members in batches.values():
        batch = {name: torch.cat([sequences[i][name] for i in members]) for name in inputs}
        output, final = recurrence(batch, None if starts is None else torch.cat([starts[i] for i in members]))
        results.update(zip(members, zip(output.split(1), final.split(1), strict=True), strict=True))
    outputs, finals = zip(*(results[i] for i in range(len(lengths))), strict=True)
    return torch.cat(outputs, dim=1), torch.cat(finals)


def _chunk_starts(
    recurrence: _Recurrence, inputs: _Inputs, start: Tensor, lengths: list[int] | None, size: int
) -> Tensor:
    """The state before each chunk, [B, chunks, HV, K, V]. Packed sequences start chunks of their own."""
    sequences = [(inputs, start)] if lengths is None else zip(_split(inputs, lengths), start.split(1), strict=True)
    states = [start.new_empty(len(inputs["q"]), 0, *start.shape[1:])]
    for sequence, state in sequences:
        for chunk in _split(sequence, size) if sequence["q"].shape[1] else []:
            states.append(state[:, None])
            _, state = recurrence(chunk, state)
    return torch.cat(states, dim=1)
