"""Small byte-level language models in both ranges, on prose, code and mathematics."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

from lrnn_lab import lm
from lrnn_lab.analysis.intervals import mean_and_margin
from lrnn_lab.runs.recorded import recorded
from lrnn_lab.runs.trials import grid

RECIPE = {"steps": 1200, "states": 8, "validate_every": 100, "validation_words": 32}


def modelling(
    model: str, eigenvalues: str, seed: int, recipe: dict[str, Any], data: Path, keep: Path
) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as out:
        run = lm.train(data / "text", out, model=model, eigenvalues=eigenvalues, seed=seed, device="cpu", **recipe)
        record = run.record
        if (model, eigenvalues, seed) == ("deltanet", "[-1,1]", 0):
            shutil.copytree(out, keep, ignore=shutil.ignore_patterns("checkpoint", "tokens", ".*"))
    kept = {key: record[key] for key in ("metrics", "history", "validation", "settings", "cost")}
    return kept | {"score": record["validation"]["loss"][-1]}


def difference(model: str, kind: str, far: bool) -> tuple[float, float]:
    """The recorded loss with [-1,1] less that with [0,1]: its mean over the three seeds, and the 95% margin of that.

    Within the training context or, if `far`, in the last band beyond it.
    """

    def losses(eigenvalues: str) -> list[float]:
        by_seed = [run["metrics"][kind] for run in recorded("language", model=model, eigenvalues=eigenvalues)]
        if not by_seed:
            raise ValueError(f"the record language has no runs of {model!r}")
        return [math.log(scores["perplexity"][-1]) if far else scores["loss"] for scores in by_seed]

    gaps = [signed - positive for signed, positive in zip(losses("[-1,1]"), losses("[0,1]"), strict=True)]
    return mean_and_margin(*gaps)


TRIALS = grid(modelling, model=["deltanet", "mamba"], eigenvalues=["[0,1]", "[-1,1]"], seed=[0, 1, 2], recipe=RECIPE)
