"""DeltaFormer's kernels; how much a state holds, and what a hybrid adds; and what eigenvalues say of a task.

The trials `pairs` and `deltaformer` belong to the released interface, and the book's record does not use them.
"""

from typing import Any

import numpy as np
import torch

from lrnn_core import Run, make_task
from lrnn_core.evaluation import stream
from lrnn_lab.analysis.scores import late_accuracy
from lrnn_lab.chapters.recipes import SOAP
from lrnn_lab.runs.fitting import trained
from lrnn_lab.runs.trials import grid

from .deltaformer import DeltaFormer
from .forgetting import HeldDiagonal, Marked
from .hybrid import Pair, eigenvalues
from .tasks import FirstCup, Loaded, Recall

LENGTHS = [32, 64, 128]
EDGES = np.linspace(-1, 2, 31)
"""Of the histograms of eigenvalues. The last bin also has everything above it."""
RECIPE = SOAP | {
    "steps": 1000,
    "width": 48,
    "mlp_ratio": 1,
    "batch_size": 48,
    "min_length": 6,
    "max_length": 32,
    "ramp": 0.4,
    "draw": "longest",
}
MODELS = {
    "DeltaNet": {"first": "deltanet", "second": "deltanet"},
    "attention": {"first": "content", "second": "rotary"},
    "hybrid": {"first": "content", "second": "deltanet"},
}
KERNELS = ["linear", "rounded", "relu", "softmax"]
TRANSFORMERS = {"Transformer, 1 layer": 1, "Transformer, 3 layers": 3}
LOADS = [1, 2, 4, 8, 16, 32]
LOADED = RECIPE | {"steps": 1200, "batch_size": 32, "max_length": 2 * LOADS[-1]}
BOTH = LOADED | {"steps": 5000, "cooldown": 0.4, "ramp": 0.6}
MEMORIES: dict[str, dict[str, Any]] = {
    **{
        f"DeltaNet, keys of {size}": MODELS["DeltaNet"] | {"deltanet": {"heads": 1, "head_size": size}}
        for size in (4, 6, 8, 16)
    },
    "hybrid, keys of 4": MODELS["hybrid"] | {"deltanet": {"heads": 1, "head_size": 4}},
    **MODELS,
    "hybrid [0,1]": MODELS["hybrid"] | {"deltanet": {"eigenvalues": "[0,1]"}},
    **{f"{name}, two heads": MODELS[name] | {"deltanet": {"heads": 2}} for name in ("DeltaNet", "hybrid")},
}
MARKS = {"keep": 0.0, "forget": 0.3}
HELD = {"free": (0.0, 1.0), "above 0.9": (0.9, 1.0), "below 0.5": (0.0, 0.5)}
BINS = [0.0, 0.1, 0.5, 0.9, 1.0]
"""The source's, for the size of an eigenvalue."""


def _scores(run: Run) -> dict[str, Any]:
    accuracy = [late_accuracy(run.model, run.task, length) for length in LENGTHS]
    return {"accuracy": accuracy, "score": accuracy[-1], "parameters": run.record["cost"]["parameters"]}


@torch.no_grad()
def _spectrum(run: Run) -> list[float]:
    """The share of both layers' eigenvalues in each bin."""
    seen = []

    def collect(layer: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        seen.append(eigenvalues(layer, *inputs).flatten())

    pair = run.model.layers[0]
    ids, _ = run.task.sample(64, LENGTHS[0], stream("test"))
    with pair.first.layer.register_forward_pre_hook(collect), pair.second.register_forward_pre_hook(collect):
        run.model(ids)
    values = torch.cat(seen).clamp(EDGES[0], EDGES[-1]).numpy()
    counts, _ = np.histogram(values, EDGES)
    return (counts / len(values)).tolist()


def pairs(task: str, model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    words = make_task(task) if task == "S5-swaps" else Recall(swaps=task == "recall-swaps")
    run = trained(words, Pair, seed, **recipe, **MODELS[model])
    return _scores(run) | {"spectrum": _spectrum(run)}


def deltaformer(correction: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    return _scores(trained("S5-swaps", DeltaFormer, seed, correction=correction, **recipe))


def kernels(task: str, model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    """One DeltaFormer layer with this kernel, or a Transformer. It is tested at the training length."""
    words = FirstCup() if task == "first cup" else Recall()
    if model in TRANSFORMERS:
        run = trained(words, "transformer", seed, layers=TRANSFORMERS[model], heads=4, head_size=16, **recipe)
    else:
        run = trained(words, DeltaFormer, seed, correction=model, softmax_beta=2.0, rotary=True, **recipe)
    return {"score": late_accuracy(run.model, words, recipe["max_length"], 512)}


def loaded(swaps: bool, model: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    """The accuracy at each of `LOADS`, all of which training has seen, on words of the training length."""
    run = trained(Loaded(swaps), Pair, seed, **recipe, **MEMORIES[model])
    accuracy = [late_accuracy(run.model, Loaded(swaps, load), recipe["max_length"]) for load in LOADS]
    return {"accuracy": accuracy, "score": accuracy[-1]}


@torch.no_grad()
def _shares(network: Any) -> dict[str, list[float]]:
    """The share of the channels in each of `BINS`, as a mean over the plain digits and over the marked ones."""
    tokens = torch.arange(len(Marked.tokens))[None]
    plain, marked = network.layers[0].a(network.layer_input(tokens))[0, 1:].chunk(2)
    return {
        name: (np.histogram(a, BINS)[0] / a.numel()).tolist() for name, a in {"plain": plain, "marked": marked}.items()
    }


def gates(task: str, held: str, seed: int, recipe: dict[str, Any]) -> dict[str, Any]:
    words, (lowest, highest) = Marked(MARKS[task]), HELD[held]

    def after(steps: int, **changes: float) -> Any:
        options = recipe | {"steps": steps} | changes
        return trained(words, HeldDiagonal, seed, lowest=lowest, highest=highest, **options).model

    network, untrained = after(recipe["steps"]), after(1, learning_rate=1e-12)
    score = late_accuracy(network, words, recipe["max_length"])
    return {"score": score, "before": _shares(untrained), "after": _shares(network)}


_SEEDS = [0, 1, 2]
_ALONE = [name for name in MEMORIES if "keys of" in name]
_WITH_SWAPS = [name for name in MEMORIES if name not in _ALONE]
TRIALS = [
    *grid(kernels, task="first cup", model=[*KERNELS, *TRANSFORMERS], seed=_SEEDS, recipe=RECIPE | {"max_length": 16}),
    *grid(kernels, task="recall", model=[*KERNELS, *TRANSFORMERS], seed=_SEEDS, recipe=RECIPE),
    *grid(loaded, swaps=False, model=_ALONE, seed=_SEEDS, recipe=LOADED),
    *grid(loaded, swaps=True, model=_WITH_SWAPS, seed=_SEEDS, recipe=BOTH),
    *grid(gates, task=list(MARKS), held=list(HELD), seed=_SEEDS, recipe=RECIPE | {"steps": 400, "width": 16}),
]
