"""Named recipes. None depends on the eigenvalue range, so the two ranges always get the same budget.

`laptop` is ours and takes seconds or minutes on a CPU. `paper` holds the settings of Grazzi et al. (2025),
Appendix E, and needs a GPU; the manual lists where it still departs from them. `standard` is the paper's problem, that
is its labels, longest training word and test, with an optimiser, curriculum and sizes that suit one core.
"""

from typing import Any

from .names import choose
from .tasks import Task, make_task

PRESETS = ("laptop", "paper", "standard")

# With a label on every prefix, long words teach everything that short ones do, and push eigenvalues nearer to -1.
# Label smoothing keeps the loss from reaching zero while the state is still sloppy. Weight decay pulls gates off their
# ends, so there is none.
_SMALL_LAYERS: dict[str, Any] = {"heads": 4, "head_size": 8, "states": 4, "convolution": 0}
_LAPTOP_PARITY = {
    **_SMALL_LAYERS,
    "steps": 600,
    "min_length": 40,
    "max_length": 40,
    "label_smoothing": 0.3,
    "adam_beta2": 0.95,
}
_LAPTOP_GROUP = {
    **_SMALL_LAYERS,
    "steps": 1000,
    "heads": 8,
    "min_length": 32,
    "max_length": 64,
    "test_min_length": 64,
}
_LAPTOP_SWAPS = {
    **_SMALL_LAYERS,
    "steps": 1000,
    "width": 64,
    "head_size": 16,
    "learning_rate": 5e-3,
    "min_length": 32,
    "max_length": 32,
    "test_min_length": 32,
    "test_max_length": 500,
}
# All of S5 stalls with few heads. Given many, and short words, some head finds the group.
_LAPTOP_S5 = {
    **_SMALL_LAYERS,
    "steps": 2500,
    "width": 128,
    "mlp_ratio": 1,
    "heads": 12,
    "factors": 4,
    "batch_size": 192,
    "learning_rate": 4e-3,
    "warmup": 0.03,
    "min_length": 3,
    "max_length": 8,
    "test_min_length": 8,
    "test_max_length": 32,
}
_LAPTOP_ARITHMETIC = {
    **_SMALL_LAYERS,
    "steps": 4000,
    "width": 48,
    "layers": 3,
    "mlp_ratio": 1,
    "convolution": 4,
    "batch_size": 48,
    "learning_rate": 6e-3,
    "warmup": 0.03,
    "weight_decay": 0.1,
    "adam_beta2": 0.98,
    "ramp": 0.3,
    "draw": "longest",
    "min_length": 8,
    "max_length": 38,
    "test_min_length": 38,
    "test_max_length": 254,
    "test_words": 8192,
}

# The paper's lengths for parity and arithmetic count the answer, and for brackets a padding token too. Ours do not.
_PAPER: dict[str, Any] = {
    "width": 128,
    "mlp_ratio": 4,
    "heads": 4,
    "head_size": 32,
    "label_smoothing": 0.0,
    "adam_beta2": 0.999,
    "validate_every": 1000,
}
_PAPER_PARITY = {
    **_PAPER,
    "layers": 2,
    "convolution": 4,
    "steps": 100_000,
    "batch_size": 1024,
    "learning_rate": 1e-3,
    "weight_decay": 0.1,
    "clip": 0.0,
    "labels": "last",
    "min_length": 2,
    "max_length": 39,
    "test_min_length": 39,
    "test_max_length": 255,
    "test_words": 8192,
}
_PAPER_ARITHMETIC = _PAPER_PARITY | {"layers": 3, "max_length": 38, "test_min_length": 38, "test_max_length": 254}
_PAPER_GROUP = {
    **_PAPER,
    "steps": 312_500,
    "batch_size": 512,
    "learning_rate": 1e-4,
    "weight_decay": 0.01,
    "min_length": 32,
    "max_length": 32,
    "test_min_length": 32,
    "test_max_length": 500,
    "test_words": 40_000,
}

# Accuracy on long words comes during the cooldown, so a run cannot be judged before it.
_STANDARD: dict[str, Any] = {
    "width": 64,
    "layers": 3,
    "mlp_ratio": 1,
    "heads": 4,
    "head_size": 16,
    "states": 4,
    "convolution": 4,
    "optimizer": "soap",
    "steps": 20_000,
    "batch_size": 512,
    "batch_tokens": 1024,
    "learning_rate": 3e-3,
    "warmup": 0.01,
    "cooldown": 0.6,
    "adam_beta2": 0.95,
    "weight_decay": 0.1,
    "label_smoothing": 0.1,
    "min_length": 2,
    "draw": "half-longest",
    "curriculum": 0.9,
    "ramp_start": 0.2,
    "ramp": 0.4,
    "test_words": 8192,
}
PROBLEM = ("labels", "max_length", "test_min_length", "test_max_length")
"""The settings that must be the paper's before a score may stand beside one of its own."""
_STANDARD_KINDS: dict[str, dict[str, Any]] = {
    "parity": {key: _PAPER_PARITY[key] for key in PROBLEM}
    | {"steps": 3000, "min_length": 1, "learning_rate": 1e-2, "weight_decay": 0.0, "label_smoothing": 0.3}
    | {"width": 32, "layers": 2, "head_size": 8},
    "arithmetic": {key: _PAPER_ARITHMETIC[key] for key in PROBLEM},
    # Each level of nesting takes long to learn, so the lengths grow sooner by merit and later by the clock.
    "brackets": {key: _PAPER_ARITHMETIC[key] for key in PROBLEM}
    | {"min_length": 3, "learning_rate": 2e-3, "curriculum": 0.85, "ramp_start": 0.4, "ramp": 0.55, "cooldown": 0.5},
    # Many small heads find a group that a few large ones miss: each is a separate try.
    "group": {key: _PAPER_GROUP[key] for key in (*PROBLEM[1:], "test_words")}
    | {"labels": "all", "steps": 10_000, "weight_decay": 0.01}
    | {"width": 72, "heads": 12, "head_size": 8, "convolution": 0},
    # The lengths of the field's usual benchmark (Deletang et al., 2023).
    "regular": {"labels": "last", "min_length": 1, "max_length": 40, "test_min_length": 40, "test_max_length": 256}
    | {"steps": 4000, "layers": 2, "weight_decay": 0.0},
    "recall": {"labels": "all", "min_length": 3, "max_length": 48, "test_min_length": 48, "test_max_length": 192}
    | {"steps": 4000, "layers": 2},
    "general": {"labels": "all", "max_length": 40, "test_min_length": 40, "test_max_length": 256, "steps": 4000},
}
KINDS = tuple(_STANDARD_KINDS)
# Given every shuffle at once, a model with fillers memorises pairs. Swaps teach it the group, and the rest can follow.
_EASIER_FIRST = {"easier_length": 20, "steps": 12_000, "ramp_start": 0.35, "ramp": 0.5}


def recipe(preset: str, task: str | Task, model: str | None = None) -> dict[str, Any]:
    """Settings and layer options for a task. A family takes the options that it has."""
    if (preset := choose("preset", preset, PRESETS)) == "standard":
        return _standard(make_task(task) if isinstance(task, str) else task)
    name = task if isinstance(task, str) else task.name  # stored runs depend on these two going by the name
    return _paper(name, model) if preset == "paper" else _laptop(name)


def _standard(task: Task) -> dict[str, Any]:
    kind = choose(f"kind of {task.name}:", task.kind, _STANDARD_KINDS)
    with_fillers: dict[str, Any] = {}
    if kind == "group" and task.spacing > 1:
        with_fillers = {"max_length": 64} | (_EASIER_FIRST if task.easier() else {})
    # The time to learn the products of pairs grows faster than the number of tokens, and the ramp must wait for it.
    for_many_tokens = {"steps": 40_000, "width": 144} if kind == "group" and len(task.tokens) > 200 else {}
    return _STANDARD | _STANDARD_KINDS[kind] | with_fillers | for_many_tokens


def _laptop(task: str) -> dict[str, Any]:
    if task == "parity":
        return dict(_LAPTOP_PARITY)
    if task.startswith("arithmetic"):
        return dict(_LAPTOP_ARITHMETIC)
    if task == "S5":
        return dict(_LAPTOP_S5)
    return dict(_LAPTOP_SWAPS if task.endswith("-swaps") else _LAPTOP_GROUP)


def _paper(task: str, model: str | None) -> dict[str, Any]:
    batch = {"batch_size": 512} if model == "mlstm" else {}
    if task == "parity":
        return _PAPER_PARITY | batch
    if not task.startswith("arithmetic"):
        return _PAPER_GROUP | ({"min_length": 64, "max_length": 64} if task.endswith("tokens") else {})
    shortest = {"min_length": 3} if "brackets" in task else {}
    if model in ("mlstm", "slstm"):
        return _PAPER_ARITHMETIC | shortest | batch | {"width": 64, "heads": 1, "head_size": 64}
    return _PAPER_ARITHMETIC | shortest | {"clip": 1.0}
