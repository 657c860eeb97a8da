import statistics

import mpmath
import pytest

from lrnn_lab.analysis.intervals import mean_and_margin


@pytest.mark.parametrize("count", range(2, 11))
def test_the_margin_leaves_five_percent_of_students_distribution_outside(count):
    values = [seed**2 for seed in range(count)]
    mean, margin = mean_and_margin(*values)
    t, freedom = margin / (statistics.stdev(values) / count**0.5), count - 1
    outside = mpmath.betainc(freedom / 2, 0.5, 0, freedom / (freedom + t**2), regularized=True)
    assert mean == pytest.approx(sum(values) / count)
    assert float(outside) == pytest.approx(0.05, abs=1e-4)


def test_one_seed_has_no_interval():
    with pytest.raises(ValueError, match="2 to 10 seeds"):
        mean_and_margin(1.0)
