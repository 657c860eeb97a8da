"""What every chapter uses: its opening, its claims, and live training that cannot strand a reader."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from IPython.display import Markdown, display

import lrnn_core
from lrnn_core import Run
from lrnn_core.environment import hardware, pick_device
from lrnn_core.names import choose
from lrnn_core.presets import PRESETS
from lrnn_kernels import cores
from lrnn_lab.runs.recorded import read_record

from . import figures
from .markdown import markdown_table

_defaults: dict[str, Any] = {"progress": True}
_HYPHEN_AS_MINUS = re.compile(r"(?P<verbatim>(`+|\$+).*?\2)|(?<![\w-])-(?=\d)", re.DOTALL)


def begin(seed: int, device: str, preset: str, *, uses_device: bool = True) -> None:
    """Check and print a chapter's parameters, make them the defaults of `train_live`, and set the figure style.

    From here on, torch's threads also give way to other programs on a busy machine.

    A chapter that computes only on the CPU passes `uses_device=False`. For scripts, which should not have to run it to
    find out, it also has `"lrnn_device": false` in its notebook's metadata.
    """
    asked = pick_device(device)
    target = asked if uses_device else torch.device("cpu")
    _defaults.update(seed=seed, device=target, preset=choose("preset", preset, PRESETS))
    torch.manual_seed(seed)
    figures.use_style()
    cores.share()
    if "google.colab" in sys.modules:
        sys.modules["google.colab"].output.enable_custom_widget_manager()
    where = f"device {target}" if uses_device else "on the CPU, which is all that this chapter uses"
    say(f"<small>This run: seed {seed}, preset {preset}, {where} ({hardware(target)['name']}).</small>")


def strict() -> bool:
    """CI sets LRNN_STRICT=1, which turns a missed claim from a note into an error."""
    return os.environ.get("LRNN_STRICT") == "1"


def say(text: str) -> None:
    """Prose with computed figures in it. A negative number gets a true minus sign, except in code and formulas."""
    display(Markdown(_HYPHEN_AS_MINUS.sub(lambda found: found["verbatim"] or "\N{MINUS SIGN}", text)))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    say(markdown_table(header, rows))


def seeds(values: Iterable[float], digits: int = 2) -> str:
    """One figure for each seed, for a cell of a table."""
    return ", ".join(f"{value:z.{digits}f}" for value in values)


def caption(text: str, record: str | None = None) -> None:
    """What to notice in the figure above and, if it shows a recorded experiment, how to repeat that."""
    if record:
        say(f"*{text}* *Recorded by* `{read_record(record)['command']}`.")
    else:
        say(f"*{text}*")


def confirm(holds: Any, statement: str) -> None:
    """Check something that the prose says. The reader sees the statement only if it does not hold."""
    if holds:
        return
    if strict():
        raise AssertionError(f"the text claims this, and it does not hold: {statement}")
    say(f"**This run differs from the text**, which expects: {statement} Other settings can do that.")


def claim(holds: Any, statement: str) -> None:
    """`confirm`, and show the statement if it holds."""
    confirm(holds, statement)
    if holds:
        say(f"✓ *Checked:* {statement}")


def train_live(task: str, model: str, *, expect: Callable[[Run], bool] | None = None, **options: Any) -> Run:
    """`lrnn_core.train` with the chapter's parameters and a progress bar.

    If `expect(run)` is false, or training diverges, say so and return the shipped checkpoint instead.
    """
    options = _defaults | {"on_interrupt": "raise"} | options  # Ctrl-C stops "Run all" too
    try:
        run = lrnn_core.train(task, model, **options)
    except lrnn_core.Diverged as error:
        if expect is None:
            raise
        miss = str(error)
    else:
        if "test_error" in run.record:
            raise RuntimeError(f"the test failed: {run.record['test_error']}")
        if expect is None or expect(run):
            return run
        miss = f"`{run}` missed what the text expects."
    if strict():
        raise AssertionError(miss)
    say(f"**An unlucky run:** {miss} Some seeds do. The chapter goes on with the checkpoint that ships with it.")
    return lrnn_core.pretrained(task, model, options.get("eigenvalues"), device=options.get("device", "auto"))
