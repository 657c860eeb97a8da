"""State tracking in linear RNNs. Every model is H_t = A(x_t) H_{t-1} + B(x_t); the families differ in their A."""

from . import analysis, automata, constructions, ops
from .checkpoints import CheckpointError, load, pretrained
from .compiler import compile_language
from .evaluation import Scores, evaluate
from .layer_check import BadLayer, check_layer
from .run import Run
from .tasks import make_task
from .training import Diverged, StopTraining, train

__all__ = [
    "BadLayer", "CheckpointError", "Diverged", "Run", "Scores", "StopTraining", "analysis", "automata",
    "check_layer", "compile_language", "constructions", "evaluate", "load", "make_task", "ops", "pretrained", "train",
]  # fmt: skip
