import pytest
import torch
import torch.nn.functional as F

from lrnn_core import pretrained
from lrnn_core.tasks import Parity
from lrnn_lab.analysis.scores import late_accuracy, without_heads


def test_removing_heads_is_undone_afterwards():
    run = pretrained("S5-swaps", "deltanet")
    with without_heads(run.model.layers[0], range(4)):
        assert late_accuracy(run.model, run.task, 32, 32) < 0.1
    assert late_accuracy(run.model, run.task, 32, 32) == 1


def test_late_accuracy_counts_the_last_quarter_where_the_task_says():
    class AfterOnes(Parity):
        def scored(self, ids):
            return ids == 1

    def right_only_late_and_after_ones(ids):
        right = (ids == 1) & (torch.arange(16) >= 12)
        return F.one_hot((ids.cumsum(1) + ~right) % 2)

    assert late_accuracy(right_only_late_and_after_ones, AfterOnes(), 16) == 1
    assert late_accuracy(right_only_late_and_after_ones, Parity(), 16) == pytest.approx(0.5, abs=0.1)
