"""Every exercise. `check("parity.signs", answer)` judges by the function `signs` in parity/exercises.py."""

import importlib
from typing import Any

from lrnn_core.names import choose
from lrnn_lab._moved import exercise_today
from lrnn_lab.teaching.exercises import Feedback, judge

EXERCISES = {
    "primer": ["merge"],
    "parity": ["signs", "stretch", "reflection", "lifetime", "rounding"],
    "counting": ["turn", "can_count", "keys", "first_error", "mod_four"],
    "spectra": ["gated", "symmetric", "projections", "aim"],
    "permutations": ["ball", "swap_key", "fewest_swaps", "two_keys"],
    "kernels": ["running_sign", "wy", "triton_scan"],
    "regular": ["no_bb", "reset", "rule_out"],
    "how_long": ["needed_distance", "snap_pair", "common_point"],
    "proofs": ["rounded", "longest_search"],
    "reproduction": ["constant_score", "fair_score"],
    "your_layer": ["running_centre"],
    "code": ["swap_step", "copy_matrix"],
    "hidden_actions": ["maybe_beta", "filter_step"],
    "chess": ["move_matrix"],
    "language": ["perplexity", "break_even"],
    "phases": ["angles"],
    "memory": ["corrected"],
    "transport": ["transported"],
    "concurvity": ["penalty"],
    "lab": ["after_ones", "by_hand", "one_line", "swap_key", "shell_game"],
}


def check(name: str, answer: Any, *, quiet: bool = False) -> Feedback:
    """Judge an answer and print the verdict, unless it is right and `quiet`. No answer ever stops "Run all"."""
    chapter, _, exercise = exercise_today(name, EXERCISES).partition(".")
    chapter = choose("chapter", chapter, EXERCISES)
    exercise = choose("exercise", exercise, EXERCISES[chapter])
    checkers = importlib.import_module(f"lrnn_lab.chapters.{chapter}.exercises")
    return judge(getattr(checkers, exercise), answer, quiet=quiet)
