"""How far a mean over seeds can be trusted."""

import math
import statistics


def mean_and_margin(first: float, second: float, third: float) -> tuple[float, float]:
    """The mean of three seeds' values, and the margin of its 95% interval."""
    values = [first, second, third]
    return statistics.mean(values), 4.303 * statistics.stdev(values) / math.sqrt(3)  # Student's t, 2 degrees of freedom
