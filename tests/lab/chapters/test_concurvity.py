import numpy as np
import pytest
import torch

from lrnn_lab.chapters.concurvity.additive import Additive, TrendAndSeason, concurvity
from lrnn_lab.chapters.exercises import check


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


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("concurvity.penalty", lambda parts: parts.T.corrcoef().abs().mean(), "with itself"),
        ("concurvity.penalty", lambda parts: parts.T.corrcoef().triu(1).sum() / 3, "Take its size"),
    ],
)
def test_wrong_answers(name, answer, hint):
    feedback = check(name, answer)
    assert not feedback
    assert hint in feedback.message
