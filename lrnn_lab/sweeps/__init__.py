"""Grids of runs from a small TOML file.

`config` lists the jobs, with `imports` and `digests` for the code that they name. `worker` does one job, and `runner`
does them all. `ledger` keeps the summary up to date, and `ship` the book's record.
"""

from .config import Job, read_config, shipped_configs
from .runner import sweep

__all__ = ["Job", "read_config", "shipped_configs", "sweep"]
