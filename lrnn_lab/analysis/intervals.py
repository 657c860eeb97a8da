"""How far a mean over seeds can be trusted."""

import math
import statistics

# By the number of values: the point of Student's t distribution that has 2.5% above it.
_STUDENTS_T = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776, 6: 2.571, 7: 2.447, 8: 2.365, 9: 2.306, 10: 2.262}


def mean_and_margin(*values: float) -> tuple[float, float]:
    """The mean of two to ten seeds' values, and the margin of its 95% interval."""
    if len(values) not in _STUDENTS_T:
        raise ValueError(f"an interval takes the values of 2 to 10 seeds, not of {len(values)}")
    return statistics.mean(values), _STUDENTS_T[len(values)] * statistics.stdev(values) / math.sqrt(len(values))
