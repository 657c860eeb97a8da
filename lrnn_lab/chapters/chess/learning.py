"""Learning to track the small board, from moves that do or do not name their piece."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from lrnn_core.evaluation import stream
from lrnn_core.models import LAYERS, Network
from lrnn_core.settings import Settings
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import fit
from lrnn_lab.runs.trials import grid

from .small import PIECES, SQUARES, START, random_games, token_count

TRAIN_LENGTH = 16
TEST_LENGTH = 8 * TRAIN_LENGTH
RECIPE = SOAP | {"steps": 3500, "width": 64, "mlp_ratio": 2, "cooldown": 0.5, "ramp": 0.3, "batch_tokens": 768}
MODELS: dict[str, tuple[str, int, dict[str, Any]]] = {  # the family, the layers, and the layer's options
    "DeltaNet [-1,1]": ("deltanet", 1, {"eigenvalues": "[-1,1]"}),
    "DeltaNet [0,1]": ("deltanet", 1, {"eigenvalues": "[0,1]"}),
    "Transformer": ("transformer", 3, {}),
}


def _logits(network: Network, moves: Tensor) -> Tensor:
    """[games, time, squares, kinds of piece]"""
    return network(moves).unflatten(-1, (len(SQUARES), len(PIECES)))


def tracker(model: str, named: bool, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    """`positions` has, for each number of moves, the share of games in which all nine squares are right."""
    family, layers, options = MODELS[model]
    settings, rng = Settings(**recipe), stream("train", seed)
    torch.manual_seed(seed)
    network = Network(
        lambda width: LAYERS[family](width, **options),
        tokens=token_count(named),
        classes=len(SQUARES) * len(PIECES),
        width=settings.width,
        layers=layers,
        mlp_ratio=settings.mlp_ratio,
    )

    def loss(step: int) -> Tensor:
        length = round(2 + (TRAIN_LENGTH - 2) * min(1, step / (settings.ramp * settings.steps)))
        moves, boards = random_games(settings.batch_tokens // length, length, rng, named)
        logits = _logits(network, moves).flatten(0, 2)
        return F.cross_entropy(logits, boards.flatten(), label_smoothing=settings.label_smoothing)

    fit(network, loss, settings)
    moves, boards = random_games(512, TEST_LENGTH, stream("test"), named)
    with torch.no_grad():
        positions = (_logits(network, moves).argmax(-1) == boards).all(-1).float().mean(0)
    return {
        "fit": positions[TRAIN_LENGTH - 1].item(),
        "score": positions[4 * TRAIN_LENGTH - 1].item(),
        "positions": positions.tolist(),
        "unmoved": (boards[:, 4 * TRAIN_LENGTH - 1] == torch.tensor(START)).all(-1).float().mean().item(),
        "parameters": sum(weights.numel() for weights in network.parameters()),
    }


TRIALS = grid(tracker, named=[False, True], model=list(MODELS), seed=[0, 1, 2], recipe=RECIPE)
