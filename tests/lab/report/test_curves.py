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


def test_a_curve_starts_at_the_training_length():
    cell = book_cells("arithmetic-standard")[0]
    line = by_length([cell]).axes[0].lines[0]
    assert (line.get_xdata()[0], line.get_ydata()[0]) == (38, cell.runs[0]["fit"]["scaled_accuracy"])
    assert list(line.get_xdata()[1:]) == cell.runs[0]["by_length"]["length"]


def test_each_model_has_one_colour_of_its_own_in_every_panel():
    cell = book_cells("arithmetic-standard")[0]
    cells = [
        dataclasses.replace(cell, runs=[cell.runs[0] | {"task": task, "model": model}])
        for task, models in [("Z3", "abcdefgh"), ("Z4", "hgfedcba")]
        for model in models
    ]
    first, second = ([line.get_color() for line in axes.lines] for axes in by_length(cells).axes)
    assert len(set(first)) == 8
    assert first == second[::-1]
