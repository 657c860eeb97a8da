"""The paper's scaled accuracies on lengths 40 to 256: Grazzi et al. (2025), in the revision with 1.3B models."""

from lrnn_core import presets

from .cells import Cell

_TASKS = ("parity", "arithmetic", "arithmetic-brackets", "arithmetic-brackets-no-mul")
_TABLES = {  # Table 3, the best of three seeds, and Table 5, their median
    ("transformer", None): ((0.022, 0.031, 0.067, None), (0.003, 0.018, 0.064, 0.025)),
    ("mlstm", "[0,1]"): ((0.087, 0.040, 0.114, None), (0.018, 0.027, 0.114, 0.034)),
    ("slstm", None): ((1.000, 0.787, 0.178, None), (1.000, 0.124, 0.163, 0.153)),
    ("mamba", "[0,1]"): ((0.000, 0.095, 0.123, None), (0.000, 0.066, 0.116, 0.072)),
    ("mamba", "[-1,1]"): ((1.000, 0.241, 0.116, None), (1.000, 0.214, 0.098, 0.126)),
    ("deltanet", "[0,1]"): ((0.017, 0.314, 0.194, None), (0.010, 0.214, 0.162, 0.113)),
    ("deltanet", "[-1,1]"): ((1.000, 0.971, 0.260, None), (0.999, 0.826, 0.227, 0.129)),
}


def published(task: str, model: str, eigenvalues: str | None) -> tuple[float | None, float | None]:
    """(best, median), with None where the paper has no figure."""
    if task not in _TASKS or (model, eigenvalues) not in _TABLES:
        return None, None
    best, median = _TABLES[model, eigenvalues]
    return best[_TASKS.index(task)], median[_TASKS.index(task)]


def comparable(cell: Cell) -> tuple[float | None, float | None]:
    """`published`, if the cell has the paper's labels, longest training word and test lengths; otherwise no figures."""
    theirs = presets.recipe("paper", cell["task"])
    if any(cell["settings"].get(name) != theirs[name] for name in presets.PROBLEM if name in theirs):
        return None, None
    return published(cell["task"], cell["model"], cell["eigenvalues"])
