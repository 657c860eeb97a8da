"""From a regular language to a run, with no training."""

import os
from collections.abc import Iterable

import torch

from .automata import Automaton, from_regex, read_table
from .cascade import CompiledNetwork
from .environment import pick_device
from .run import COMPILED, Run, new_run_record
from .sizing import count_weights
from .tasks import Language


def compile_language(
    regex: str | None = None,
    alphabet: Iterable[str] | None = None,
    *,
    automaton: Automaton | str | os.PathLike[str] | None = None,
    device: str | torch.device = "cpu",
) -> Run[CompiledNetwork]:
    """A model that recognises a language exactly, at any length. It saves, loads and predicts like a trained one.

    Args:
        regex, alphabet: An expression in Python's syntax, which the whole word must match, and the possible letters.
        automaton: In their place, an `Automaton`, or the path of a JSON or CSV table.

    >>> run = compile_language("(ab|ba)*", "ab")
    >>> run.predict("abba"), run.predict("abb"), run.predict("")
    ('accept', 'reject', 'accept')
    """
    if regex is not None and alphabet is not None and automaton is None:
        automaton = from_regex(regex, alphabet)
    elif automaton is None or regex is not None or alphabet is not None:
        raise ValueError("give either a regex and its alphabet, or an automaton, which has its own alphabet")
    task = Language(automaton if isinstance(automaton, Automaton) else read_table(automaton))
    target = pick_device(device)
    model = CompiledNetwork(task)
    settings = {"layers": model.depth, "layer": {"eigenvalues": "[-1,1]"}}
    record = new_run_record(task, model=COMPILED, settings=settings, device=target, status="finished")
    record["regex"] = regex
    record["cost"]["parameters"] = count_weights(model)
    return Run(model.to(target).eval(), task, record)
