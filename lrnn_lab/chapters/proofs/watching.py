"""Keeping a stochastic layer's matrices as training goes, to see them sharpen."""

import torch
from torch import Tensor

from lrnn_core import analysis, rounding
from lrnn_core.curriculum import training_words
from lrnn_core.evaluation import stream
from lrnn_core.models import Network
from lrnn_core.settings import Settings
from lrnn_core.tasks import Task

_EVERY = 100  # steps
_EXAMPLES = 4096


class Snapshots:
    """An `on_step` for `train`. It keeps the soft matrices [tokens, H, n, n] by step, while all heads are in use."""

    def __init__(self) -> None:
        self.by_step: dict[int, Tensor] = {}

    def __call__(self, step: int, loss: float, model: Network) -> None:
        layer = model.layers[0]
        if (step == 1 or step % _EVERY == 0) and layer.heads_in_use == layer.heads:
            hard, layer.hard = layer.hard, False
            self.by_step[step] = analysis.token_transitions(model).cpu()
            layer.hard = hard

    def of_best_head(self, task: Task, after: int = 0, count: int = 5) -> dict[int, Tensor]:
        """[tokens, n, n] at a few of the steps beyond `after`, for the head that in the end tells most of the label."""
        steps = [step for step in self.by_step if step > after] or list(self.by_step)
        moves = self.by_step[steps[-1]].argmax(-2).numpy()
        words = training_words(task, Settings(min_length=32, max_length=32), stream("train"))
        examples = rounding.collect(moves, words, _EXAMPLES)
        _, H, n = moves.shape
        best = max(range(H), key=lambda head: rounding.table_accuracy(examples, examples, [head], n))
        shown = torch.linspace(0, len(steps) - 1, count).round().int().tolist()
        return {steps[i]: self.by_step[steps[i]][:, best] for i in shown}
