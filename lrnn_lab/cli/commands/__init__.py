"""The subcommands of `lrnn`, a module each: its docstring is the help, `add_arguments` and `run` do the rest.

Heavy imports wait inside `run`, so that --help is instant.
"""

import argparse
from pathlib import Path
from typing import Any

INTERRUPTED, TERMINATED = 130, 143


def sequence_accuracy_line(length: int, value: float, settings: dict[str, Any]) -> str:
    """A model that was taught only last answers may well be wrong on the way there."""
    note = " (it counts earlier answers too, which were not trained)" if settings.get("labels") == "last" else ""
    return f"Sequence accuracy at length {length}: {value:.3f}{note}"


def refuse_language_model(folder: Path) -> None:
    """For the commands that need a run on a task."""
    from lrnn_core import storage
    from lrnn_lab.lm.trained import TASK, latest

    if (latest(folder) / storage.RECORD).is_file() and storage.read_record(latest(folder))["task"] == TASK:
        raise ValueError(f'{folder} holds a language model; to write with it, run: lrnn lm generate {folder} "PROMPT"')


def name_and_value(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, such as steps=200, not {text!r}")
    for convert in (int, float, lambda word: {"true": True, "false": False}[word.lower()]):
        try:
            return name.replace("-", "_"), convert(value)
        except (ValueError, KeyError):
            continue
    return name.replace("-", "_"), value
