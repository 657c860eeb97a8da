"""Language modelling: a folder of text files in; a model, its validation loss and its perplexity by context out."""

from .config import PRESETS, Config
from .evaluation import generate, loss_by_position
from .model import LanguageModel, count_parameters
from .trained import Trained, load
from .training import train

__all__ = [
    "PRESETS", "Config", "LanguageModel", "Trained", "count_parameters", "generate", "load", "loss_by_position",
    "train",
]  # fmt: skip
