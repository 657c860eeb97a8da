"""A transition table in JSON, with our keys or those of automata-lib and the like."""

import json
from typing import Any

from .automaton import checked_alphabet
from .marks import ACCEPT, ALPHABET, START, STATE, meaning_of
from .table import Moves, Table, unique

_FORM = '{"start": "p", "accept": ["p"], "transitions": {"p": {"a": "p", "b": "p"}}}'
_TRANSITIONS, _PARTIAL = "transitions", "allow_partial"


def from_json(text: str) -> Table:
    try:
        document = json.loads(text, object_pairs_hook=unique)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    if not isinstance(document, dict):
        raise ValueError(f"a table has the form {_FORM}")
    parts = unique((_part(key), value) for key, value in document.items())
    if missing := [part for part in (START, ACCEPT, _TRANSITIONS) if part not in parts]:
        raise ValueError(f'"{missing[0]}" is missing; a table has the form {_FORM}')

    moves = _moves(parts[_TRANSITIONS])
    alphabet = parts.get(ALPHABET, [letter for row in moves.values() for letter in row])
    if not isinstance(alphabet, str | list):
        raise ValueError('"alphabet" must be a list of letters, or one string of them')
    letters = list(dict.fromkeys(map(str, alphabet)))
    if parts.get(_PARTIAL) is True:
        moves = _completed(moves, letters)
    starts = _names(parts[START])
    if len(starts) != 1:
        raise ValueError(f"{len(starts)} states are marked as the start; mark exactly one")

    used = {START, ACCEPT, ALPHABET, _TRANSITIONS, _PARTIAL}
    if isinstance(parts.get(STATE), list) and all(str(state) in moves for state in parts[STATE]):
        used.add(STATE)
    left_out = [f"the key {key!r}" for key in document if _part(key) not in used]
    return Table(letters, moves, starts[0], _names(parts[ACCEPT]), left_out=left_out)


def _part(key: str) -> str:
    plain = key.strip().lower()
    return plain if plain in (_TRANSITIONS, _PARTIAL) else meaning_of(key) or key


def _name(value: Any) -> str:
    if type(value) not in (str, int):
        raise ValueError(f"a state's name must be text or a whole number, not {str(value)[:40]}")
    return str(value).strip()


def _names(value: Any) -> list[str]:
    return [_name(state) for state in value] if isinstance(value, list) else [_name(value)]


def _moves(rows: Any) -> Moves:
    if not isinstance(rows, dict) or not rows or not all(isinstance(row, dict) for row in rows.values()):
        raise ValueError(f'"transitions" must give each state\'s move on each letter, as in {_FORM}')
    return unique((_name(state), {w: _name(after) for w, after in row.items()}) for state, row in rows.items())


def _completed(moves: Moves, letters: list[str]) -> Moves:
    """In automata-lib's partial automata, a missing move rejects the word."""
    if all(letter in row for row in moves.values() for letter in letters):
        return moves
    dead = "(dead)"
    while dead in moves:
        dead += "'"
    to_dead = dict.fromkeys(checked_alphabet(letters), dead)
    return {state: to_dead | row for state, row in moves.items()} | {dead: to_dead}
