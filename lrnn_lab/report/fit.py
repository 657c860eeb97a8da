"""A cell's score in the paper's metric, and whether its model fits the training length."""

from .cells import Cell
from .curves import papers_metric
from .verdicts import FITS


def median(cell: Cell) -> float:
    return cell.median(papers_metric(cell["task"]))


def fit(cell: Cell) -> float | None:
    """The score of `median`, at the longest training length."""
    return cell.fit(papers_metric(cell["task"]))


def fits(cell: Cell) -> bool:
    """Where the score at the training length was not recorded, the one on longer words must show it."""
    at_training_length = fit(cell)
    return (median(cell) if at_training_length is None else at_training_length) >= FITS
