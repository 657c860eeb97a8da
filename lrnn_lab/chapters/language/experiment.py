"""Small byte-level language models in both ranges, on prose, code, mathematics and chains of signs."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from lrnn_core.evaluation import stream
from lrnn_lab import lm
from lrnn_lab.analysis.intervals import mean_and_margin
from lrnn_lab.lm.evaluation import loss_by_position, perplexity_by_context, spread_windows, token_losses
from lrnn_lab.lm.model import LanguageModel
from lrnn_lab.lm.texts import split
from lrnn_lab.runs.recorded import recorded
from lrnn_lab.runs.trials import grid

from .signs import TESTED, relations_right
from .text import bytes_of, lay_out, needing_state, pair_losses

MODELS = {"deltanet": "DeltaNet", "mamba": "Mamba"}
RANGES = ["[0,1]", "[-1,1]"]
KINDS = ["prose", "code", "mathematics"]
RECIPE = {"steps": 2000, "states": 8, "optimizer": "soap", "validate_every": 250, "validation_words": 32}
RATES = [0.01, 0.02]
RATE = 0.02
"""For each family, the better of `RATES` by the mean of the two ranges. As in the paper, both ranges share it."""
SEEDS = {"deltanet": list(range(10, 20)), "mamba": list(range(10, 15))}
"""Five first, and five more where that left a margin over 0.02 nats."""
_SHOWN = ("mamba", "[-1,1]", 10)  # the model that ships
_SHORT_WINDOWS = 2048  # of each kind of text, as long as those in training
_LONG_WINDOWS = 128  # eight times as long


def _train(data: Path, keep: Path | None, **options: Any) -> tuple[lm.Trained, dict[str, np.ndarray]]:
    """A trained model, which is also saved to `keep`, and the bytes of each kind's test files."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        text, out = Path(scratch, "text"), Path(scratch, "run")
        tests = lay_out(data / "text", text)
        run = lm.train(text, out, device="cpu", **options)
        if keep:
            shutil.copytree(out, keep, ignore=shutil.ignore_patterns("checkpoint", "tokens", ".*"))
    return run, tests


def _scores(model: LanguageModel, ids: np.ndarray, context: int) -> dict[str, Any]:
    """On one kind of text: the loss within the training context, that of some bytes apart, and perplexity beyond."""
    sequences = spread_windows(ids, context, _SHORT_WINDOWS)
    by_byte = token_losses(model, sequences)
    apart = {
        name: {"loss": by_byte[chosen].mean().item(), "share": chosen.double().mean().item()}
        for name, chosen in needing_state(sequences).items()
        if chosen.any()
    }
    far = perplexity_by_context(loss_by_position(model, ids, 8 * context, _LONG_WINDOWS))
    return {"loss": by_byte.mean().item(), "apart": apart, **far}


def tuning(model: str, eigenvalues: str, rate: float, seed: int, recipe: dict[str, Any], data: Path) -> dict[str, Any]:
    """`score` is the validation loss. The test files are not scored."""
    run, _ = _train(data, None, model=model, eigenvalues=eigenvalues, seed=seed, learning_rate=rate, **recipe)
    return {"score": run.record["validation"]["loss"][-1]}


def modelling(
    model: str, eigenvalues: str, seed: int, recipe: dict[str, Any], data: Path, keep: Path
) -> dict[str, Any]:
    """`score` is the validation loss. `metrics` are on the test files, and `signs` is for each of `TESTED`."""
    is_shown = (model, eigenvalues, seed) == _SHOWN
    run, tests = _train(data, keep if is_shown else None, model=model, eigenvalues=eigenvalues, seed=seed, **recipe)
    record = run.record
    context = record["settings"]["config"]["context"]
    return {key: record[key] for key in ("history", "validation", "settings", "cost")} | {
        "metrics": {kind: _scores(run.model, ids, context) for kind, ids in tests.items()},
        "signs": [relations_right(run.model, signs, stream("test")) for signs in TESTED],
        "score": record["validation"]["loss"][-1],
    }


def counting(data: Path) -> dict[str, Any]:
    """The test loss of a baseline that only counts which byte follows which, in each kind's own training files."""
    parts = split(data / "text", leave_out=data)
    by_kind = {}
    for kind, files in parts.validation.items():
        test = spread_windows(bytes_of(list(files.values())), lm.Config.context, _SHORT_WINDOWS).numpy()
        by_kind[kind] = pair_losses(bytes_of(list(parts.train[kind].values())), test).mean().item()
    return {"loss": by_kind}


def runs(model: str, eigenvalues: str) -> list[dict[str, Any]]:
    """The recorded results of `modelling`, one for each seed."""
    found = recorded("language", trial="modelling", model=model, eigenvalues=eigenvalues)
    if not found:
        raise ValueError(f"the record language has no runs of {model!r}")
    return found


def losses(model: str, eigenvalues: str, kind: str, far: bool = False, apart: str = "") -> list[float]:
    """Each recorded seed's test loss within the training context, or if `far` in the last band beyond it.

    `apart` names bytes that are scored apart, within the training context.
    """
    by_seed = [run["metrics"][kind] for run in runs(model, eigenvalues)]
    if apart:
        return [scores["apart"][apart]["loss"] for scores in by_seed]
    return [math.log(scores["perplexity"][-1]) if far else scores["loss"] for scores in by_seed]


def difference(model: str, kind: str, far: bool, apart: str = "") -> tuple[float, float]:
    """Of `losses`, that with [-1,1] less that with [0,1]: its mean over the seeds, and the 95% margin of that."""
    positive, signed = (losses(model, eigenvalues, kind, far, apart) for eigenvalues in RANGES)
    return mean_and_margin(*np.subtract(signed, positive).tolist())


_TUNED = RECIPE | {"learning_rate": RATE}
TRIALS = [
    *grid(counting),
    *grid(tuning, model=list(MODELS), eigenvalues=RANGES, rate=RATES, seed=100, recipe=RECIPE),
    *grid(modelling, model="deltanet", eigenvalues=RANGES, seed=SEEDS["deltanet"], recipe=_TUNED),
    *grid(modelling, model="mamba", eigenvalues=RANGES, seed=SEEDS["mamba"], recipe=_TUNED),
]
