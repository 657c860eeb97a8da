import numpy as np
import pytest
import torch
import torch.nn.functional as F

from lrnn_core import check_layer, ops, train
from lrnn_core.tasks import IGNORE
from lrnn_lab.chapters.concurvity.additive import Additive, TrendAndSeason, concurvity
from lrnn_lab.chapters.memory import tasks
from lrnn_lab.chapters.memory.deltaformer import DeltaFormer, corrected, earlier_softmax
from lrnn_lab.chapters.memory.hybrid import ContentAttention, Pair, eigenvalues
from lrnn_lab.chapters.phases.positions import PositionStack
from lrnn_lab.chapters.transport import distil
from lrnn_lab.chapters.transport.layer import Transported, two_sided
from support import TINY


def words(task, length):
    """Each word as typed tokens, with its printed answers."""
    for ids, labels in zip(*task.sample(30, length, np.random.default_rng(0)), strict=True):
        yield [task.tokens[i] for i in ids], [None if i == IGNORE else task.answers[i] for i in labels]


def test_counting_brackets_and_addition():
    for tokens, answers in words(tasks.OnesMod3(), 20):
        assert answers == [str(tokens[: t + 1].count("1") % 3) for t in range(20)]
    for tokens, answers in words(tasks.Balanced(), 20):
        for t, answer in enumerate(answers, start=1):
            rest = "".join(tokens[:t])
            while "()" in rest:
                rest = rest.replace("()", "")
            assert (answer, ")" in rest) == ("no" if rest else "yes", False)
    for tokens, answers in words(tasks.Addition(), 14):
        a, b = "".join(tokens[:9])[::-1].split("+")
        assert int("".join(filter(None, answers))[::-1]) == int(a) + int(b)
        assert tokens[10:] == answers[9:-1]


@pytest.mark.parametrize(
    "task", [tasks.Recall(), tasks.Recall(swaps=True), tasks.Transformed(), tasks.RecallOrParity()]
)
def test_recall_against_a_dictionary(task):
    for tokens, answers in words(task, 41):
        stored, cups, odd = {}, "12345", False
        for token, answer in zip(tokens, answers, strict=True):
            wanted = None
            if "=" in token:
                stored[token.split("=")[0]] = token[-1]
            elif "<>" in token:
                stored = {key: {token[0]: token[-1], token[-1]: token[0]}.get(x, x) for key, x in stored.items()}
            elif token.endswith("?"):
                wanted = stored.get(token[:-1])
                wanted = str(cups.index(wanted) + 1) if wanted and wanted in cups else wanted
            elif len(token) == 1:
                wanted = "odd" if (odd := odd ^ (token == "1")) else "even"
            else:
                wanted = cups = "".join(cups[int(place) - 1] for place in token)
            assert answer == wanted


@pytest.mark.parametrize(
    ("layer", "options"),
    [
        *((DeltaFormer, {"correction": name}) for name in ("softmax", "linear", "none")),
        *((Transported, {"right": name}) for name in ("householder", "diagonal", "none")),
        (PositionStack, {}),
        (Pair, {}),
        (Pair, {"first": "deltanet", "second": "rotary"}),
    ],
)
def test_each_layer_is_causal_with_finite_gradients(layer, options):
    assert check_layer(layer, **options) is None


@pytest.mark.slow
def test_deltaformer_equals_flash_linear_attentions():
    import importlib.metadata
    import runpy

    file = next(f for f in importlib.metadata.files("fla-core") if f.as_posix().endswith("deltaformer/naive.py"))
    q, k, v = torch.randn(3, 2, 4, 9, 8)
    beta = torch.rand(2, 4, 9)
    ours = F.scaled_dot_product_attention(q, k, corrected(earlier_softmax(q, k), v, beta), is_causal=True)
    theirs = runpy.run_path(str(file.locate()))["naive_deltaformer_attn"](*(x.transpose(1, 2) for x in (q, k, v, beta)))
    torch.testing.assert_close(ours, theirs.transpose(1, 2))


def test_a_right_factor_is_the_delta_rule_in_a_moving_frame():
    q, k, v = F.normalize(torch.randn(3, 2, 7, 2, 4, dtype=torch.float64), dim=-1)
    beta, R = 2 * torch.rand(2, 7, 2).double(), torch.linalg.qr(torch.randn(2, 7, 2, 4, 4).double())[0]
    frames = [R[:, 0]]
    for R_t in R.unbind(1)[1:]:
        frames.append(frames[-1] @ R_t)
    frame = torch.stack(frames, dim=1)
    o, _ = ops.delta_rule(q, k, (frame @ v[..., None])[..., 0], beta, scale=1.0, backend="reference")
    torch.testing.assert_close(two_sided(q, k, v, beta, R), (frame.mT @ o[..., None])[..., 0])


def test_contextual_positions_start_as_rotary_ones_and_stay_relative():
    layer, plain, x = (
        PositionStack(16).double(),
        PositionStack(16, contextual=False).double(),
        torch.randn(2, 9, 16).double(),
    )
    plain.load_state_dict(layer.state_dict(), strict=False)
    torch.testing.assert_close(layer(x), plain(x))
    torch.nn.init.normal_(layer.stages[0].to_gate.weight)
    assert (layer(x) - plain(x)).abs().max() > 0.01
    torch.testing.assert_close(layer(x, first=37), layer(x))


def test_attention_that_weighs_all_tokens_alike_is_a_running_mean():
    layer = ContentAttention(8, heads=1)
    torch.nn.init.zeros_(layer.to_qkv.weight)
    t = torch.arange(1.0, 6)
    torch.testing.assert_close(eigenvalues(layer, torch.randn(1, 6, 8)).flatten(), t / (t + 1))


def test_a_student_keeps_all_but_attention_and_a_perfect_one_has_no_loss():
    teacher, ids = train("parity", "transformer", layers=2, **TINY).model, torch.randint(2, (3, 9))
    student = distil.student_of(teacher)
    assert all(torch.equal(x, student.state_dict()[n]) for n, x in teacher.state_dict().items() if ".layer." not in n)
    for loss in (distil.alignment_loss, distil.distillation_loss):
        assert abs(loss(teacher, teacher, ids)) < 1e-7 < loss(student, teacher, ids)


@pytest.mark.parametrize("p", [2, 3, 8])
def test_concurvity_against_numpy(p):
    parts = torch.randn(50, p, dtype=torch.float64) @ torch.randn(p, p).double() + 5
    assert concurvity(parts).item() == pytest.approx(np.abs(np.corrcoef(parts.T)[np.triu_indices(p, 1)]).mean())


@pytest.mark.parametrize(("rows", "constant"), [(7, 0.0), (7, 0.1), (7, 12345.678), (1, 1.0)])
def test_constant_features_count_as_uncorrelated(rows, constant):
    parts = torch.cat([torch.randn(rows, 1), torch.full((rows, 2), constant)], dim=1).requires_grad_()
    (penalty := concurvity(parts)).backward()
    assert penalty == 0
    assert parts.grad.isfinite().all()


def test_each_part_sees_only_its_feature():
    jacobian = torch.autograd.functional.jacobian(Additive(3), torch.randn(1, 3))[0, :, 0]
    assert torch.equal(jacobian != 0, torch.eye(3).bool())
    model, years = TrendAndSeason(0, 4, knots=9), torch.linspace(0, 4, 41)
    trend, season = model(years).detach().T
    np.testing.assert_allclose(trend, np.interp(years, np.linspace(0, 4, 9), model.heights.detach()), atol=1e-5)
    torch.testing.assert_close(season[:-10], season[10:], atol=1e-4, rtol=0)
