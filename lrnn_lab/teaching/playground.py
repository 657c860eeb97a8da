"""The shipped checkpoints, packed for the JavaScript that runs them in a page."""

import base64
from typing import Any

import numpy as np
from torch import Tensor

import lrnn_core
from lrnn_core import Run
from lrnn_core.hardened import HardenedNetwork
from lrnn_lab.analysis.hardening import harden
from lrnn_lab.analysis.proof import certify

MODELS = {"parity": "diagonal", "S5-swaps": "deltanet", "arithmetic": "deltanet"}
"""The tasks on which the two ranges are compared, each with its layer."""
_NAMES = {"diagonal": "diagonal", "deltanet": "DeltaNet", "deltaproduct": "DeltaProduct"}


def export(run: Run[Any]) -> dict[str, Any]:
    """What `openNetwork` in widgets/lib/network.js reads."""
    if isinstance(run.model, HardenedNetwork):
        moves, table = run.model.A.argmax(-2).tolist(), run.model.table.tolist()
        return {"model": "hardened", "moves": moves, "table": table, "classes": run.model.classes}
    settings = run.record["settings"]
    model = run.record["model"]
    plain = not any(settings["layer"].get(option) for option in ("saturating", "gated"))
    if model not in _NAMES or run.record["custom_model"] or "block" in settings or not plain:
        raise ValueError(
            "a page can run only hardened models, and diagonal, deltanet and deltaproduct layers with the plain gate "
            f"and no decay, not this {model}"
        )
    weights = {name: _packed(x) for name, x in run.model.state_dict().items()}
    about = {"model": model, "range": run.eigenvalues, "signed": run.eigenvalues == "[-1,1]", "weights": weights}
    return settings["layer"] | {key: settings[key] for key in ("width", "layers")} | about


def _packed(weights: Tensor) -> str:
    """Each float32 rounded to its upper three bytes, in base 64.

    All four would make the playground too large a page. Rounding changes a weight by at most one part in 65,536.
    """
    bits = weights.cpu().numpy().astype("<f4").view("<u4").ravel()
    rounded = (bits + 0x80).astype("<u4").view(np.uint8).reshape(-1, 4)
    return base64.b64encode(rounded[:, 1:].tobytes()).decode()


def options(*tasks: str) -> dict[str, Any]:
    """For `widget("playground", **options("parity"))`.

    A task of `MODELS` compares the two ranges. "S5" compares a model that drifts with a hardened one.
    """
    return {
        "tasks": {name: _drifting_and_hardened() if name == "S5" else _both_ranges(name) for name in tasks or MODELS}
    }


def _both_ranges(name: str) -> dict[str, Any]:
    runs = [lrnn_core.pretrained(name, MODELS[name], eigenvalues) for eigenvalues in ("[0,1]", "[-1,1]")]
    task = runs[0].task
    settings = runs[0].record["settings"]
    noun = "layer" if settings["layers"] == 1 else "layers"
    depth = f"{settings['layers']} {_NAMES[MODELS[name]]} {noun}"
    return {
        "tokens": list(task.tokens),
        "answers": list(task.answers),
        "networks": [export(run) for run in runs],
        "about": f"Both models have {depth}, and were trained on words of up to {settings['max_length']} tokens.",
    }


def _drifting_and_hardened() -> dict[str, Any]:
    drifting, stochastic = (lrnn_core.pretrained("S5", model) for model in ("deltaproduct", "stochastic"))
    hardened = harden(stochastic)
    if mistake := certify(hardened):
        raise RuntimeError(f"the playground says that its hardened model is never wrong, but it is on {mistake.word}")
    longest = max(run.record["settings"]["max_length"] for run in (drifting, stochastic))
    return {
        "tokens": list(drifting.task.tokens),
        "answers": list(drifting.task.answers),
        "networks": [export(drifting) | {"name": "DeltaProduct"}, export(hardened) | {"name": "Hardened"}],
        "view": "confidence",
        "about": f"Both models were trained on words of up to {longest} tokens.",
    }
