"""Finite automata: from a regular expression or a table, minimised, and compared exactly."""

from .automaton import ACCEPT, MAX_STATES, REJECT, UNASKED, Automaton
from .regex import TOMITA, from_regex
from .tables import open_table, read_table

__all__ = ["ACCEPT", "MAX_STATES", "REJECT", "TOMITA", "UNASKED", "Automaton", "from_regex", "open_table", "read_table"]
