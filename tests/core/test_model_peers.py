"""Each family against an outside implementation that is given the same weights."""

import math

import pytest
import torch
import torch.nn.functional as F

from lrnn_core.models import GLA, KDA, LSTM, MLSTM, PDSSM, RWKV7, SLSTM, Attention, FullMatrix, GatedDeltaNet

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def scrambled(layer):
    for parameter in layer.requires_grad_(False).parameters():
        parameter.normal_(std=0.4)
    return layer


@pytest.fixture
def x():
    return torch.randn(2, 11, 12)


def agree(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-3)


def test_attention_is_llamas(x):
    from transformers.models.llama import modeling_llama as llama

    config = llama.LlamaConfig(hidden_size=12, num_attention_heads=2, head_dim=6, attn_implementation="sdpa")
    ours, theirs = scrambled(Attention(12, heads=2, head_size=6)), llama.LlamaAttention(config, 0)
    weights = [*ours.to_qkv.weight.chunk(3), ours.out.weight]
    theirs.load_state_dict({f"{name}_proj.weight": w for name, w in zip("qkvo", weights, strict=True)})
    agree(ours(x), theirs(x, llama.LlamaRotaryEmbedding(config)(x, torch.arange(11)[None]), None)[0])


def test_gated_deltanet_is_qwens(x):
    from transformers.models.qwen3_5 import modeling_qwen3_5 as qwen

    sizes = {"linear_num_value_heads": 2, "linear_num_key_heads": 2, "linear_key_head_dim": 4}
    theirs = qwen.Qwen3_5GatedDeltaNet(qwen.Qwen3_5TextConfig(hidden_size=12, linear_value_head_dim=4, **sizes), 0)
    ours = scrambled(GatedDeltaNet(12, eigenvalues="[0,1]", heads=2, head_size=4))
    ours.to_beta.bias.zero_()
    theirs.load_state_dict({
        "in_proj_qkv.weight": torch.cat([part.weight for part in ours.to_qkv]), "in_proj_z.weight": ours.to_gate.weight,
        "conv1d.weight": torch.cat([part.weight for part in ours.convolutions], dim=1).T[:, None],
        "in_proj_b.weight": ours.to_beta.weight, "in_proj_a.weight": ours.to_step.weight, "dt_bias": ours.to_step.bias,
        "A_log": ours.log_rate, "norm.weight": ours.norm.weight, "out_proj.weight": ours.out.weight,
    })  # fmt: skip
    agree(ours(x), theirs(x))


def test_kda_is_kimis(x):
    from transformers.models.kimi_linear import modeling_kimi_linear as kimi

    config = kimi.KimiLinearConfig(hidden_size=12, linear_num_heads=2, linear_head_dim=4, rms_norm_eps=1e-6)
    theirs = kimi.KimiLinearDeltaAttention(config, 0)
    ours = scrambled(KDA(12, eigenvalues="[0,1]", heads=2, head_size=4))
    theirs.load_state_dict({
        **{f"{name}_proj.weight": w for name, w in zip("qkv", ours.to_qkv.weight.chunk(3), strict=True)},
        "conv1d.weight": ours.convolution.weight.T[:, None], "b_proj.weight": ours.to_beta.weight,
        "forget_gate.f_a_proj.weight": ours.to_decay[0].weight, "forget_gate.f_b_proj.weight": ours.to_decay[1].weight,
        "forget_gate.dt_bias": ours.to_decay[1].bias, "forget_gate.A_log": ours.log_rate.view(1, 1, 2, 1),
        "g_a_proj.weight": ours.to_gate[0].weight, "g_b_proj.weight": ours.to_gate[1].weight,
        "o_norm.weight": ours.norm.weight, "o_proj.weight": ours.out.weight,
    })  # fmt: skip
    agree(ours(x), theirs(x))


def test_signed_kda_is_flas_with_the_signs_moved_into_queries_and_keys(x):
    from fla.ops.kda.naive import naive_recurrent_kda

    ours = scrambled(KDA(12, heads=2, head_size=4, convolution=0))
    q, k, v = ours.to_qkv(x).view(2, 11, 3, 2, 4).unbind(2)
    a = (ours.to_decay(x) / 2).tanh().view(2, 11, 2, 4)
    size = math.exp(-5) + (1 - math.exp(-5)) * a.abs()
    q, k = (F.normalize(z, dim=-1) * a.sign().cumprod(1) for z in (q, k))
    o = naive_recurrent_kda(q, k, v, size.log(), 2 * ours.to_beta(x).sigmoid())[0]
    assert (a < 0).any()
    agree(ours(x), ours.out(F.rms_norm(o, (4,), ours.norm.weight, 1e-6).flatten(2) * ours.to_gate(x).sigmoid()))


def test_pd_ssm_scales_each_complex_number_and_sends_it_to_one_place(x):
    """Its authors' code is not a package, so this is the paper's recurrence in a plain loop."""
    ours, h = scrambled(PDSSM(12, size=5)), torch.eye(5, dtype=torch.complex64)[0]
    for token, output in zip(x[0], ours(x)[0], strict=True):
        targets = (ours.to_mixture(token).softmax(0) @ ours.dictionary).view(5, 5).argmax(0)
        d = torch.polar(ours.to_radius(token).sigmoid(), 2 * math.pi * ours.to_angle(token).sigmoid())
        h = torch.complex(*ours.to_b(token).chunk(2)).index_add(0, targets, d * h)
        agree(output, ours.norm(ours.out(torch.cat([h.real, h.imag])) + ours.skip * token))


def test_glas_recurrence_is_flas(x):
    from fla.ops.gla.naive import naive_recurrent_gla

    ours = scrambled(GLA(12, eigenvalues="[0,1]", heads=2, head_size=4))
    q, k, v = ours.to_qkv(x).view(2, 11, 3, 2, 4).unbind(2)
    o = naive_recurrent_gla(q, k, v, F.logsigmoid(ours.to_decay(x)).view(2, 11, 2, 4) / 16)[0]
    agree(ours(x), ours.out(F.rms_norm(o, (4,), ours.norm.weight, 1e-6).flatten(2) * F.silu(ours.to_gate(x))))


@pytest.mark.parametrize("input_gate", [0, 200])  # exp(200) overflows float32
def test_mlstm_is_xlstms(x, input_gate):
    from xlstm.xlstm_large.model import mLSTMBackendConfig, mLSTMLayer, mLSTMLayerConfig

    native = {"chunkwise_kernel": "chunkwise--native_autograd", "sequence_kernel": "native_sequence__native"}
    backend = mLSTMBackendConfig(**native, step_kernel="native", mode="inference", inference_state_dtype="float32")
    theirs = mLSTMLayer(mLSTMLayerConfig(12, 2, qk_dim_factor=1.0, gate_soft_cap=None, mlstm_backend=backend))
    ours = scrambled(MLSTM(12, eigenvalues="[0,1]", heads=2, head_size=6, convolution=0))
    ours.to_i.bias += input_gate
    names = {
        "to_q": "q", "to_k": "k", "to_v": "v", "to_gate": "ogate_preact", "to_i": "igate_preact",
        "to_f": "fgate_preact", "norm": "multihead_norm", "out": "out_proj",
    }  # fmt: skip
    theirs.load_state_dict({f"{names[k.split('.')[0]]}.{k.split('.')[1]}": w for k, w in ours.state_dict().items()})
    agree(ours(x), theirs(x)[0])


@pytest.mark.parametrize(("ours", "theirs"), [("small", "small_init"), ("powerlaw", "powerlaw_blockdependent")])
def test_slstms_forget_gates_start_as_xlstms(ours, theirs):
    from xlstm.blocks.slstm.cell import sLSTMCell_vanilla, sLSTMCellConfig

    config = sLSTMCellConfig(hidden_size=12, num_heads=2, backend="vanilla", bias_init=theirs, dtype="float32")
    bias = sLSTMCell_vanilla(config).bias[:]  # [heads, gates, size]
    torch.testing.assert_close(SLSTM(12, heads=2, forget_bias=ours).bias.view(2, 4, 6), bias)


def test_slstms_cell_is_xlstms(x):
    from xlstm.blocks.slstm.src.vanilla import slstm_forward, slstm_pointwise_function_registry

    ours = scrambled(SLSTM(12, heads=2, convolution=0))
    inputs = torch.einsum("bthd,hdge->tbghe", x.view(2, 11, 2, 6), ours.from_input.view(2, 6, 4, 6)).flatten(2)
    bias, cell = ours.bias.view(2, 4, 6).transpose(0, 1).flatten(), slstm_pointwise_function_registry["slstm"]
    h = slstm_forward(inputs, torch.zeros(4, 2, 12), ours.from_state.mT, bias, cell)[0][0, 1:]
    agree(ours(x), F.group_norm(h.flatten(0, 1), 2, ours.norm.weight, eps=1e-6).view(11, 2, 12).transpose(0, 1))


def test_rwkv7_is_its_authors(x, monkeypatch):
    monkeypatch.setenv("RWKV_V7_ON", "1")
    monkeypatch.setenv("RWKV_JIT_ON", "0")
    tf32, benchmark = torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.benchmark
    from rwkv.model import RWKV_x070_TMix_one

    torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.benchmark = tf32, benchmark  # the import sets them

    ours = scrambled(RWKV7(12, heads=2, head_size=4))
    w, a, g = ours.to_w, ours.to_a, ours.to_gate
    weights = [
        *ours.shift.chunk(6), w[2].bias, w[0].weight.T, w[2].weight.T, a[2].bias, a[0].weight.T, a[2].weight.T,
        None, None, None, g[0].weight.T, g[2].weight.T, ours.kappa_scale, ours.k_mix, ours.bonus,
        *(part.weight.T for part in (ours.to_r, ours.to_k, ours.to_v, ours.out)), ours.norm.weight, ours.norm.bias,
    ]  # fmt: skip
    before, state = torch.zeros(12), torch.zeros(2, 4, 4)
    for token, output in zip(x[0], ours(x)[0], strict=True):
        theirs, before, state, _ = RWKV_x070_TMix_one(0, 2, 4, token, before, None, state, *weights)
        agree(output, theirs)


def test_the_lstm_is_the_textbooks(x):
    ours, (h, c) = scrambled(LSTM(12)), torch.zeros(2, 2, 12)
    W, U, b, d = ours.cell.all_weights[0]
    for t in range(11):
        i, f, z, o = (x[:, t] @ W.T + h @ U.T + b + d).chunk(4, dim=1)
        c = f.sigmoid() * c + i.sigmoid() * z.tanh()
        h = o.sigmoid() * c.tanh()
    agree(ours(x)[:, -1], ours.out(h))


def test_the_full_matrix_layer_reads_the_product_of_its_matrices(x):
    ours = scrambled(FullMatrix(12, size=5))
    product = torch.linalg.multi_dot([torch.eye(5) + ours.to_A(token).view(5, 5) / 5 for token in x[0].flip(0)])
    agree(ours(x)[0, -1], ours.out(product.flatten() / max(1, product.norm())))
