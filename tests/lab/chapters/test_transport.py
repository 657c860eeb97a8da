import pytest
import torch
import torch.nn.functional as F

from lrnn_core import check_layer, ops, train
from lrnn_lab.chapters.exercises import check
from lrnn_lab.chapters.transport import distil
from lrnn_lab.chapters.transport.layer import Transported, two_sided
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
