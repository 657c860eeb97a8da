import dataclasses

import pytest

from lrnn_lab.report.book import book_cells
from lrnn_lab.report.curves import by_length


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        ("S5-swaps", "sequence accuracy"),
        ("Z60", "sequence accuracy"),
        ("parity", "scaled accuracy"),
        ("arithmetic", "scaled accuracy"),
        ("S3-bucket names", "scaled accuracy"),  # a user's own, which only looks like a group
        ("A1.csv", "scaled accuracy"),
    ],
)
def test_the_metric_follows_the_kind_of_task(task, metric):
    cell = book_cells("s5")[0]
    renamed = dataclasses.replace(cell, runs=[row | {"task": task} for row in cell.runs])
    assert by_length([renamed]).axes[0].get_ylabel() == metric
