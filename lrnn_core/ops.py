"""The recurrences that every layer and construction runs on. They are implemented in `lrnn_kernels`."""

from lrnn_kernels.checks import RANGES, eigenvalue_range
from lrnn_kernels.dispatch import BACKENDS, BackendUnavailable
from lrnn_kernels.ops import block_scan, delta_rule, dplr, scan, selective_scan

__all__ = [
    "BACKENDS",
    "RANGES",
    "BackendUnavailable",
    "block_scan",
    "delta_rule",
    "dplr",
    "eigenvalue_range",
    "scan",
    "selective_scan",
]
