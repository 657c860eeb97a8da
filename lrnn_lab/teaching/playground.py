"""The shipped checkpoints, packed for the JavaScript that runs them in a page."""

import base64
from typing import Any

import lrnn_core
from lrnn_core import Run

MODELS = {"parity": "diagonal", "S5-swaps": "deltanet", "arithmetic": "deltanet"}
_NAMES = {"diagonal": "diagonal", "deltanet": "DeltaNet"}


def export(run: Run) -> dict[str, Any]:
    """What `openNetwork` in widgets/lib/network.js reads."""
    settings = run.record["settings"]
    model = run.record["model"]
    if model not in _NAMES or run.record["custom_model"] or "block" in settings or settings["layer"]["saturating"]:
        raise ValueError(f"a page can run only diagonal and deltanet layers with the plain gate, not this {model}")
    weights = {
        name: base64.b64encode(x.cpu().numpy().astype("<f4").tobytes()).decode()
        for name, x in run.model.state_dict().items()
    }
    about = {"model": model, "range": run.eigenvalues, "signed": run.eigenvalues == "[-1,1]", "weights": weights}
    return settings["layer"] | {key: settings[key] for key in ("width", "layers")} | about


def options(*tasks: str) -> dict[str, Any]:
    """For `widget("playground", **options("parity"))`."""
    return {"tasks": {name: _task(name) for name in tasks or MODELS}}


def _task(name: str) -> dict[str, Any]:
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
