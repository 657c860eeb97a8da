import pytest
import torch
import torch.nn.functional as F
from typed import typed_words

from lrnn_core import check_layer, ops, train
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.transport import distil, order
from lrnn_lab.chapters.transport.layer import Transported, two_sided
from lrnn_lab.chapters.transport.tasks import RecallOrFacts
from support import TINY


def test_a_right_factor_is_the_delta_rule_in_a_moving_frame():
    q, k, v = F.normalize(torch.randn(3, 2, 7, 2, 4, dtype=torch.float64), dim=-1)
    beta, R = 2 * torch.rand(2, 7, 2).double(), torch.linalg.qr(torch.randn(2, 7, 2, 4, 4).double())[0]
    frames = [R[:, 0]]
    for R_t in R.unbind(1)[1:]:
        frames.append(frames[-1] @ R_t)
    frame = torch.stack(frames, dim=1)
    o, _ = ops.delta_rule(q, k, (frame @ v[..., None])[..., 0], beta, scale=1.0, backend="reference")
    torch.testing.assert_close(two_sided(q, k, v, beta, R), (frame.mT @ o[..., None])[..., 0])


def test_a_student_keeps_all_but_attention_and_a_perfect_one_has_no_loss():
    teacher, ids = train("parity", "transformer", layers=2, **TINY).model, torch.randint(2, (3, 9))
    student = distil.student_of(teacher)
    assert all(torch.equal(x, student.state_dict()[n]) for n, x in teacher.state_dict().items() if ".layer." not in n)
    for loss in (distil.alignment_loss, distil.distillation_loss):
        assert abs(loss(teacher, teacher, ids)) < 1e-7 < loss(student, teacher, ids)


@pytest.mark.parametrize("right", ["householder", "diagonal", "none"])
def test_the_layer_is_causal_with_finite_gradients(right):
    assert check_layer(Transported, right=right) is None


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("transport.transported", lambda H, Rs: H @ Rs[1] @ Rs[0], "reversed"),
        ("transport.transported", lambda H, Rs: Rs[1] @ Rs[0] @ H, "mixes the keys"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message


@pytest.mark.parametrize("right", order.RIGHTS)
def test_only_a_right_factor_that_does_not_commute_lets_the_order_meet_the_value(right):
    torch.manual_seed(0)
    model, v = order.OrderMemory(right, rank=8), torch.randn(5, order.SIZE)
    ab, ba = (model(v, word.expand(5, -1)) for word in order.ORDERS)
    assert ((ab - ba).std(dim=0).max() > 1e-4) == (right == "householder")


def test_the_two_changes_on_an_example():
    v = torch.tensor([[1.0, 2, 3, 4]] * 2)
    assert order.changed(v, order.ORDERS).tolist() == [[-2, -3, 1, 4], [3, 1, 2, 4]]


def test_facts_keep_their_answers_and_the_withheld_ones_are_never_shown():
    def facts(which):
        words = typed_words(RecallOrFacts(1, which), 127)
        return {
            (s, r, a)
            for tokens, answers in words
            for s, r, a in zip(tokens[::2], tokens[1::2], answers[1::2], strict=False)
        }

    shown, withheld = facts("shown"), facts("withheld")
    assert not shown & withheld
    assert len({fact[:2] for fact in shown | withheld | facts("all")}) == len(shown | withheld | facts("all")) > 500
