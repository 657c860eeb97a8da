import contextlib
import signal

import pytest
import torch
from torch import nn

from lrnn_core import CheckpointError, train
from support import TINY

OPTIONS = TINY | {"steps": 210, "min_length": 2, "ramp": 0.5, "validate_every": 50, "validation_words": 2}


def dropping(width):
    return nn.Sequential(nn.Linear(width, width), nn.Dropout(0.5))


@pytest.mark.filterwarnings("ignore:interrupted")
@pytest.mark.parametrize(("model", "stop"), [("deltanet", "crash"), (dropping, "crash"), (dropping, "ctrl-c")])
def test_a_resumed_run_equals_an_unbroken_one(model, stop, tmp_path):
    steps = []

    def on_step(step, *_):
        steps.append(step)
        if len(steps) == 5:
            signal.raise_signal(signal.SIGINT) if stop == "ctrl-c" else 1 / 0

    with contextlib.suppress(ZeroDivisionError):
        train("Z3", model, checkpoint=tmp_path, checkpoint_seconds=0, on_step=on_step, **OPTIONS)
    resumed, whole = train("Z3", model, checkpoint=tmp_path, on_step=on_step, **OPTIONS), train("Z3", model, **OPTIONS)
    assert steps[5] == (6 if stop == "ctrl-c" else 5)
    assert all(map(torch.equal, resumed.model.parameters(), whole.model.parameters()))
    assert resumed.record | {"cost": 0} == whole.record | {"cost": 0}
    assert resumed.record["cost"]["tokens"] == whole.record["cost"]["tokens"]


def test_another_runs_folder_is_refused_and_kept(tmp_path):
    train("Z3", "diagonal", checkpoint=tmp_path / "a", **TINY).save(tmp_path / "b")
    with pytest.raises(CheckpointError, match="differs in its settings"):
        train("Z3", "diagonal", checkpoint=tmp_path / "a", **TINY | {"learning_rate": 0.5})
    with pytest.raises(CheckpointError, match="holds a saved run"):
        train("Z3", "diagonal", checkpoint=tmp_path / "b", **TINY)
