"""Cut training short, for tests of the code around it."""

import contextlib
import functools

import lrnn_core
from lrnn_lab import lm
from lrnn_lab.analysis import repair
from lrnn_lab.chapters.concurvity import additive


def overriding(function, **options):
    return functools.wraps(function)(lambda *args, **given: function(*args, **given | options))


def as_if_it_had_learned(train):
    """Give a run the shipped weights and scores, if some fit it: cells about the runs that learned need one."""

    def trained(task, model, **options):
        run = train(task, model, **options)
        with contextlib.suppress(ValueError):  # none ships
            shipped = lrnn_core.pretrained(run.record["task"], run.record["model"], run.eigenvalues)
            if all(
                shipped.record["settings"][key] == run.record["settings"][key] for key in ("width", "layers", "layer")
            ):
                run.model.load_state_dict(shipped.model.state_dict())
                run.record["metrics"] = shipped.metrics
        return run

    return trained


def hurry(monkeypatch):
    """Training takes two steps, and scoring two words. So a chapter's claims may miss, which becomes no error."""
    brief = {"steps": 2, "batch_size": 4, "validation_words": 1, "progress": False}
    monkeypatch.setattr(lrnn_core, "train", as_if_it_had_learned(overriding(lrnn_core.train, **brief, test_words=2)))
    evaluate = lrnn_core.Run.evaluate
    monkeypatch.setattr(
        lrnn_core.Run, "evaluate", lambda run, length=256, words=2, **more: evaluate(run, length, min(words, 2), **more)
    )
    monkeypatch.setattr(lm, "train", overriding(lm.train, **brief))
    monkeypatch.setattr(repair, "repair", overriding(repair.repair, steps=2))
    monkeypatch.setattr(additive, "fit_parts", overriding(additive.fit_parts, steps=2))
    monkeypatch.delenv("LRNN_STRICT", raising=False)
