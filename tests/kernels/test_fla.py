"""`lrnn_kernels.fla` against the signatures and the naive loops of fla-core."""

import inspect
import itertools
import random
import warnings

import pytest
import torch
import torch.nn.functional as F

from lrnn_kernels import fla
from lrnn_kernels.bench.peers import fla_reference
from lrnn_kernels.samples import differentiate, relative_error
from support import needs_torchscript

GATED = [fla.chunk_gated_delta_rule, fla.fused_recurrent_gated_delta_rule]
PLAIN = [fla.chunk_delta_rule, fla.fused_recurrent_delta_rule]
every_function = pytest.mark.parametrize("function", GATED + PLAIN)


def inputs(B=2, T=9, H=2, HV=2, K=5, V=7, N=None, gated=True, seed=0):
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape):
        return torch.randn(shape, generator=generator)

    return {
        "q": normal(B, T, H, K),
        "k": F.normalize(normal(B, T, H, K), dim=-1),
        "v": normal(B, T, HV, V),
        "beta": 2 * normal(B, T, HV).sigmoid(),
        "initial_state": normal(N or B, HV, K, V),
        "output_final_state": True,
    } | ({"g": F.logsigmoid(normal(B, T, HV) + 2)} if gated else {})


def naive(q, k, v, beta, g=None, use_qk_l2norm_in_kernel=False, cu_seqlens=None, initial_state=None, **options):
    """FLA's loop, on one packed sequence at a time. Value head h reads key head h // (HV / H), as in FLA's kernels."""
    loop = fla_reference("gated_delta_rule")["naive_recurrent_gated_delta_rule"]
    if use_qk_l2norm_in_kernel:
        q, k = (x / (x.square().sum(-1, keepdim=True) + 1e-6).sqrt() for x in (q, k))
    heads = torch.arange(v.shape[2]) // (v.shape[2] // q.shape[2])
    tensors = q[:, :, heads], k[:, :, heads], v, beta, torch.zeros_like(beta) if g is None else g
    if cu_seqlens is None:
        return loop(*tensors, initial_state=initial_state, **options)
    results = [
        loop(
            *(x[:, a:b] for x in tensors),
            initial_state=None if initial_state is None else initial_state[[i]],
            **options,
        )
        for i, (a, b) in enumerate(itertools.pairwise(cu_seqlens))
    ]
    return torch.cat([output for output, _ in results], 1), torch.cat([state for _, state in results])


def agree(ours, theirs, case, **options):
    got, wanted = differentiate(ours, case, **options), differentiate(theirs, case, **options)
    assert {name: x.shape for name, x in got.items()} == {name: x.shape for name, x in wanted.items()}
    assert relative_error(got, wanted) < 1e-5


@every_function
def test_the_signature_is_flas(function):
    def parameters(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    with warnings.catch_warnings(action="ignore"):  # it remarks that there is no GPU
        pytest.importorskip("triton")
        theirs = getattr(pytest.importorskip("fla.ops"), function.__name__)
    assert parameters(function) == parameters(theirs)


@every_function
def test_random_shapes_and_options(function):
    rng = random.Random(0)
    for seed in range(20):
        H, lengths = rng.randint(1, 3), [rng.choice([0, 1, 3, 3, 8]) for _ in range(rng.randint(0, 5))] + [2]
        rng.shuffle(lengths)
        packed = seed % 2
        case = inputs(
            1 if packed else rng.randint(1, 3), sum(lengths), H, H * rng.randint(1, 3), rng.randint(2, 7),
            rng.randint(1, 15), len(lengths) if packed else None, function in GATED, seed,
        )  # fmt: skip
        choices = {"initial_state": None, "scale": 0.7, "use_qk_l2norm_in_kernel": True}
        case |= {name: value for name, value in choices.items() if rng.random() < 0.5}
        if case.get("use_qk_l2norm_in_kernel"):
            case["k"] = 3 * case["k"]
        offsets = torch.tensor([0, *itertools.accumulate(lengths)], dtype=rng.choice([torch.int32, torch.int64]))
        agree(function, naive, case, cu_seqlens=offsets if packed else None)


@pytest.mark.parametrize("function", PLAIN)
def test_against_flas_loop_without_a_decay(function):
    def theirs(q, k, v, beta, **options):
        loop = fla_reference("delta_rule")["delta_rule_recurrence"]
        output, state = loop(*(x.transpose(1, 2) for x in (q, k, v, beta)), **options)
        return output.transpose(1, 2), state

    agree(function, theirs, inputs(gated=False))


@every_function
def test_empty_sequences_keep_their_states(function):
    case = inputs(B=1, T=4, N=4, gated=function in GATED)
    _, states = function(**case, cu_seqlens=torch.tensor([0, 0, 4, 4, 4]))
    assert [torch.equal(a, b) for a, b in zip(states, case["initial_state"], strict=True)] == [True, False, True, True]
    case = inputs(B=1, T=0, N=2, gated=function in GATED)
    output, states = function(**case, cu_seqlens=torch.tensor([0, 0, 0]))
    assert output.shape == case["v"].shape
    assert torch.equal(states, case["initial_state"])


@every_function
def test_the_state_is_returned_only_if_asked_for(function):
    assert function(**inputs(gated=function in GATED) | {"output_final_state": False})[1] is None


@pytest.mark.parametrize("function", [fla.fused_recurrent_gated_delta_rule, fla.fused_recurrent_delta_rule])
def test_an_absent_beta_is_one_and_an_absent_g_is_zero(function):
    agree(function, lambda beta, **case: naive(beta=torch.ones(2, 9, 2), **case), inputs(gated=False) | {"beta": None})


@pytest.mark.parametrize("function", GATED)
@pytest.mark.parametrize("negative", [False, True])
def test_gates_from_raw_inputs(function, negative):
    def theirs(g, beta, A_log, dt_bias, use_gate_in_kernel, use_beta_sigmoid_in_kernel, allow_neg_eigval, **case):
        g = -A_log.exp() * F.softplus(g if dt_bias is None else g + dt_bias)
        return naive(g=g, beta=(1 + negative) * beta.sigmoid(), **case)

    case = inputs() | {"A_log": torch.tensor([-1.0, 0.5]), "dt_bias": torch.tensor([0.3, -2.0]) if negative else None}
    agree(function, theirs, case, use_gate_in_kernel=True, use_beta_sigmoid_in_kernel=True, allow_neg_eigval=negative)


@pytest.mark.parametrize("function", GATED)
def test_states_with_values_first(function):
    case = inputs()
    output, state = naive(**case)
    case["initial_state"] = case["initial_state"].mT
    torch.testing.assert_close(function(**case, state_v_first=True), (output, state.mT))
    with pytest.warns(DeprecationWarning, match="state_v_first"):
        torch.testing.assert_close(function(**case, transpose_state_layout=True), (output, state.mT))


@pytest.mark.parametrize("gated", [False, True])
def test_a_decay_for_each_row_of_the_state(gated):
    def theirs(gk, g=None, **case):
        return fla_reference("kda")["naive_recurrent_kda"](g=gk if g is None else gk + g[..., None], **case)

    gk = -torch.rand(2, 9, 2, 5, generator=torch.Generator().manual_seed(0))
    agree(fla.fused_recurrent_gated_delta_rule, theirs, inputs(gated=gated) | {"gk": gk})


def test_a_decay_of_zero_forgets_and_has_finite_gradients():
    case = inputs()
    case["g"][:, 4] = -torch.inf
    agree(fla.chunk_gated_delta_rule, naive, case)


@pytest.mark.parametrize("offsets", [None, [0, 16, 16, 40]], ids=["rows", "packed"])
def test_the_state_before_each_chunk(offsets):
    def after(sequence, begin, end):
        part = {name: case[name][:, begin:end] for name in ("q", "k", "v", "g", "beta")}
        return naive(**part, initial_state=case["initial_state"][sequence], output_final_state=True)[1]

    case = inputs(B=1, T=40, N=3) if offsets else inputs(T=40)
    spans = [([0], 0, 0), ([2], 16, 16), ([2], 16, 32)] if offsets else [([0, 1], 0, end) for end in (0, 16, 32)]
    packing = dict.fromkeys(["cu_seqlens", "cu_seqlens_cpu"], torch.tensor(offsets)) if offsets else {}
    *_, states = fla.chunk_gated_delta_rule(**case, **packing, return_intermediate_states=True, chunk_size=16)
    torch.testing.assert_close(states, torch.stack([after(*span) for span in spans], 1))


@every_function
def test_half_precision_rounds_only_the_output(function):
    case = inputs(T=50, gated=function in GATED) | {"use_qk_l2norm_in_kernel": True}
    case |= {name: case[name].bfloat16() for name in ("q", "k", "v", "beta", "g") if name in case}
    output, state = function(**case)
    wanted, wanted_state = naive(**{name: x.float() if torch.is_tensor(x) else x for name, x in case.items()})
    torch.testing.assert_close(output, wanted.bfloat16())
    torch.testing.assert_close(state, wanted_state)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"cp_context": object()}, NotImplementedError, "cp_context is not supported"),
        ({"chunk_indices": torch.zeros(1, 2)}, NotImplementedError, "chunk_indices .* leave it out"),
        ({"use_graph": True}, NotImplementedError, "use_graph"),
        ({"max_num_seqs": 0}, NotImplementedError, "max_num_seqs"),
        ({"disable_recompute": True}, NotImplementedError, "disable_recompute"),
        ({"gv": torch.zeros(1, 9, 2, 7)}, NotImplementedError, "gv is not supported"),
        ({"beta": torch.ones(1, 9, 2, 7)}, NotImplementedError, "a beta for each entry"),
        ({"head_first": False}, TypeError, "removed head_first"),
        ({"cu_seqlen": None}, TypeError, "unknown keyword arguments: cu_seqlen"),
        ({"chunk_size": 48}, ValueError, "16, 32 or 64"),
        ({"allow_neg_eigval": True}, ValueError, "needs use_beta_sigmoid_in_kernel"),
        ({"A_log": torch.zeros(2)}, ValueError, "only used with use_gate_in_kernel"),
        ({"use_gate_in_kernel": True}, ValueError, "needs both g and A_log"),
        ({"state_v_first": True, "transpose_state_layout": True}, ValueError, "give only one"),
        ({"state_v_first": True}, ValueError, r"initial_state must have shape \[N, HV, V, K\]"),
        ({"g": torch.zeros(1, 2, 9)}, ValueError, r"g must have shape \[B, T, HV\]"),
        (inputs(B=1, HV=3), ValueError, "3 heads of v must be a multiple of the 2"),
        ({"cu_seqlens": [0, 9]}, TypeError, "vector of int32 or int64"),
        ({"cu_seqlens_cpu": torch.tensor([0, 9])}, TypeError, "cu_seqlens must be"),
        ({"cu_seqlens": torch.tensor([0, 9]), "cu_seqlens_cpu": torch.tensor([0, 8])}, ValueError, "they differ"),
        ({"cu_seqlens": torch.tensor([0, 8])}, ValueError, "from 0 to T = 9"),
        ({"cu_seqlens": torch.tensor([1, 9])}, ValueError, "from 0 to T = 9"),
        ({"cu_seqlens": torch.tensor([0, 5, 3, 9])}, ValueError, "never fall"),
        ({"cu_seqlens": torch.tensor([0, 4, 9])}, ValueError, "each of 2 sequences, not 1"),
        (inputs(B=2) | {"cu_seqlens": torch.tensor([0, 9])}, ValueError, "one row"),
    ],
)
def test_what_cannot_be_done_is_refused(changes, error, message):
    function = fla.fused_recurrent_gated_delta_rule if "gv" in changes else fla.chunk_gated_delta_rule
    with pytest.raises(error, match=f"{function.__name__}: .*{message}"):
        function(**inputs(B=1) | changes)


@every_function
def test_no_function_swallows_an_unknown_option(function):
    with pytest.raises(TypeError, match="decay"):
        function(**inputs(gated=function in GATED), decay=None)


@pytest.mark.filterwarnings("ignore")
@needs_torchscript
def test_a_trace_cannot_bake_in_the_offsets_of_packed_words():
    def packed(x, offsets):
        return fla.fused_recurrent_delta_rule(x, x, x, cu_seqlens=offsets)[0]

    with pytest.raises(ValueError, match="would fix cu_seqlens"):
        torch.jit.trace(packed, (torch.rand(1, 4, 1, 2), torch.tensor([0, 1, 4])))
