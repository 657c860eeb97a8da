"""A transition table from a spreadsheet or a textbook: a row for each state, and a column for each letter.

The start and the accepting states may be marked in a column of their own, in a column of kinds, on a state's name, or
on a line such as "start: p". Every mark is used. Where the start is not marked, and something that is left out looks as
if it marked it, the table is refused.
"""

import collections
import csv
import dataclasses
import io
import re

from .marks import ACCEPT, ALPHABET, START, STATE, is_yes, meaning_of, roles_in, speaks_of_start, split_name
from .table import Names, Table, unique

_NAMED_LETTERS = {"space": " ", "tab": "\t"}
# Where a line would name the start without that word.
_PLACES_OF_A_START = (
    r"^(\w+)$",  # p, under a line of its own that says "start"
    r"^[^,;:=>→]*[,;:=>→\t]\s*\{?(\w+)\}?$",  # -> p
    r"[:：=]\s*(\w+)\s*(?:[,;]\s*\w+\s*[:：=]|$)",  # q0 = p, F = {r}
    r",\s*(\w+)\s*,\s*(?:\w+|\{[^{}]*\})\s*\)",  # M = (Q, Σ, δ, p, F)
)
_FORM = "a table starts with a line such as state,a,b,accept and then has a line for each state"


@dataclasses.dataclass
class _Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def text(self) -> str:
        return ", ".join(filter(None, self.cells))


def from_csv(text: str) -> Table:
    return _Sheet(*_split(text)).table()


def _split(text: str) -> tuple[list[_Row], _Row, list[_Row]]:
    """The lines above the header, the header, and the rows. The header is the first line with a column of states."""
    for heading in ("state", "states|(?:current|present)[ _]?state"):
        if found := re.search(rf'(?im)(?:^|([,;\t|]))[ "]*(?:{heading})[ "]*([,;\t|]|$)', text):
            break
    else:
        raise ValueError(_FORM)
    delimiter = found[2] or found[1] or ","
    above = text.count("\n", 0, found.start())
    *lines, rest = text.split("\n", above)
    notes = [_Row(number, [line.strip(f'{delimiter}" \t')]) for number, line in enumerate(lines, start=1)]
    reader = csv.reader(io.StringIO(rest), delimiter=delimiter, skipinitialspace=True)
    header, *rows = [_Row(above + reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]
    return _filled(notes), header, _filled(rows)


def _filled(rows: list[_Row]) -> list[_Row]:
    """Without empty lines, Markdown's fences and rules, and Excel's "sep=;"."""
    return [row for row in rows if not re.fullmatch(r"[-:, ]*|sep=.?|```\w*", row.text)]


class _Sheet:
    def __init__(self, notes: list[_Row], header: _Row, rows: list[_Row]) -> None:
        self.header = header
        self.columns = unique((_column_name(heading), i) for i, heading in enumerate(header.cells) if heading)
        self.rows = [row for row in rows if not self._is_note(row)]
        self.notes = notes + [row for row in rows if self._is_note(row)]
        if STATE not in self.columns or not self.rows:
            raise ValueError(_FORM)

        self.marked: dict[str, dict[str, int]] = {START: {}, ACCEPT: {}}  # role -> state -> the line that says so
        self.left_out: list[str] = []
        self.hints: list[tuple[str, str]] = []  # a state that may be meant as the start, and what suggests it
        self.states = self._read_names()  # one for each row
        self.names = Names(self.states)
        self.alphabet = [name for name in self.columns if self._is_letter(name)]

    def table(self) -> Table:
        for role in (START, ACCEPT):
            if role in self.columns:
                self._read_yes_or_no(role)
        known = {self.columns.get(name) for name in (STATE, START, ACCEPT, *self.alphabet)}
        for column in range(max(len(row.cells) for row in self.rows)):
            if column not in known:
                self._read_other_column(column)
        for note in self.notes:
            self._read_note(note)

        moves = unique((state, self._moves(row)) for state, row in zip(self.states, self.rows, strict=True))
        table = Table(self.alphabet, moves, self._start(), self._accepting(), bool(self.marked[START]), self.left_out)
        if not table.start_is_marked:
            self._refuse_hints(table)
        return table

    def _is_note(self, row: _Row) -> bool:
        """Whether it is a line such as "start: p" among the rows. A state that is named start has all its moves."""
        letters = [column for name, column in self.columns.items() if len(name) == 1]
        return _declaration(row.text)[0] is not None and not all(row[column] for column in letters)

    def _is_letter(self, name: str) -> bool:
        """A longer heading over states is a letter too, so that it is refused and its moves are not lost."""
        if name in (STATE, START, ACCEPT):
            return False
        return len(name) == 1 or any(self.names.find(row[self.columns[name]]) for row in self.rows)

    def _read_names(self) -> list[str]:
        column = self.columns[STATE]
        targets = {cell for row in self.rows for i, cell in enumerate(row.cells) if i != column}
        states = []
        for row in self.rows:
            if not row[column]:
                raise ValueError(f"line {row.line} has no state's name")
            # Beside a column for acceptance, a star that the moves repeat is part of a name such as "a*".
            state, roles = split_name(row[column], stars=ACCEPT not in self.columns or row[column] not in targets)
            self._mark(state, roles, row.line)
            states.append(state)
        return states

    def _moves(self, row: _Row) -> dict[str, str]:
        cells = {letter: row[self.columns[letter]] for letter in self.alphabet}
        return {w: self.names.find(cell) or split_name(cell, stars=True)[0] for w, cell in cells.items() if cell}

    def _mark(self, state: str, roles: set[str], line: int) -> None:
        for role in roles:
            self.marked[role].setdefault(state, line)

    def _read_yes_or_no(self, role: str) -> None:
        for state, row in zip(self.states, self.rows, strict=True):
            answer = self._answer(row, role)
            if answer is None:
                raise ValueError(f"line {row.line} has {row[self.columns[role]][:20]!r} under {role}; write yes or no")
            if answer:
                self._mark(state, {role}, row.line)

    def _answer(self, row: _Row, role: str) -> bool | None:
        cell = row[self.columns[role]]
        if is_yes(cell) is not None:
            return is_yes(cell)
        roles = roles_in(cell)  # as in "accept", "reject" and "not accepting"
        return bool(roles) if roles in ({role}, set()) else None

    def _read_other_column(self, column: int) -> None:
        """A column of kinds, such as "initial" and "final", or one of remarks."""
        heading = self.header[column]
        roles = [roles_in(row[column]) for row in self.rows]
        gives_marks = any(roles)
        gives_acceptance = ACCEPT not in self.columns and any(ACCEPT in found for found in roles if found)
        for state, row, found in zip(self.states, self.rows, roles, strict=True):
            cell = row[column]
            if found is not None:
                self._mark(state, found, row.line)
            elif cell and not heading:
                raise ValueError(f"line {row.line} has a cell under no heading, {cell[:20]!r}; add one, or delete it")
            elif gives_acceptance and is_yes(cell) is not False:
                raise ValueError(f"line {row.line} has {cell[:20]!r} under {heading}; write start, accept or nothing")
            elif cell:
                place = f"{cell[:40]!r} on line {row.line}"
                if gives_marks:
                    self.left_out.append(place)
                if speaks_of_start(cell):
                    self.hints.append((state, place))
        if heading and not gives_marks:
            self.left_out.append(f"the column {heading!r}")
            self._column_hints(column)

    def _column_hints(self, column: int) -> None:
        """The states that a short mark singles out, in whatever language, unless one singles out the first row."""
        cells = [row[column] for row in self.rows]
        counts = collections.Counter(cells)
        is_mark = {cell: len(cell) <= 3 or is_yes(cell) or speaks_of_start(self.header[column]) for cell in counts}
        singled_out = [
            state
            for state, cell in zip(self.states, cells, strict=True)
            if counts[cell] == 1 and is_mark[cell] and (is_yes(cell) is not False or (cell == "-" and "" in counts))
        ]
        if singled_out and self.states[0] not in singled_out:
            self.hints.append((singled_out[0], f"the column {self.header[column]!r}"))

    def _read_note(self, note: _Row) -> None:
        """A title, a comment, or a line such as "start: p"."""
        meaning, values = _declaration(note.text)
        states = [self.names.find(value) or self.names.find(value.strip("[]()'`*.")) for value in values]
        if meaning in (START, ACCEPT) and all(states):
            for state in filter(None, states):
                self._mark(state, {meaning}, note.line)
        elif (meaning == START and len(values) == 1) or (meaning == ACCEPT and ACCEPT not in self.columns):
            stranger = values[states.index(None)]
            raise ValueError(
                f"line {note.line} names {stranger!r} as a state, but no row does; mend or delete the line"
            )
        elif meaning == ALPHABET and (missing := [w for w in values if len(w) == 1 and w not in self.alphabet]):
            raise ValueError(f"line {note.line} names the letter {missing[0]!r}, which has no column; add one")
        else:
            self.left_out.append(f"line {note.line}, {note.text[:40]!r}")
            self._note_hints(note)

    def _note_hints(self, note: _Row) -> None:
        """The states that a sentence about the start names, or that stand where a start would."""
        if speaks_of_start(note.text):
            words = re.findall(r"[^\s,;:：=.(){}>→\"']+", note.text)
        else:
            words = [word for place in _PLACES_OF_A_START for word in re.findall(place, note.text)]
        for state in filter(None, map(self.names.find, words)):
            self.hints.append((state, f"line {note.line}, {note.text[:40]!r},"))

    def _start(self) -> str:
        starts = self.marked[START]
        if len(starts) > 1:
            places = " and ".join(f"{state!r} on line {line}" for state, line in list(starts.items())[:2])
            raise ValueError(f"{len(starts)} states are marked as the start, such as {places}; mark exactly one")
        if not starts and START in self.columns:
            raise ValueError("0 states are marked as the start; mark exactly one")
        return next(iter(starts), self.states[0])

    def _accepting(self) -> list[str]:
        marked = self.marked[ACCEPT]
        if ACCEPT not in self.columns and not marked:
            raise ValueError(f"no state is marked as accepting; {_FORM}, with yes or no under accept")
        for state, row in zip(self.states, self.rows, strict=True):
            if ACCEPT in self.columns and state in marked and not self._answer(row, ACCEPT):
                raise ValueError(f"line {marked[state]} marks {state!r} as accepting, but the column accept does not")
        return [state for state in self.states if state in marked]

    def _refuse_hints(self, table: Table) -> None:
        """The first row is the start only if nothing suggests another."""
        unreached = set(table.unreached())
        hints = list(self.hints)
        for state in self.states:
            if meaning_of(state) == START or (state in unreached and re.search(r"[^\w\s]", state)):
                hints.append((state, f"the name {state!r}"))
        for state, cause in hints:
            if state != table.start:
                raise ValueError(
                    f"no state is marked as the start, and {cause} suggests {state!r} in place of the first row's "
                    f"{table.start!r}; add a column headed start, with yes in the start's row"
                )


def _column_name(heading: str) -> str:
    meaning = meaning_of(heading)
    if meaning in (STATE, START, ACCEPT):
        return meaning
    return _NAMED_LETTERS.get(heading.lower(), heading)


def _declaration(text: str) -> tuple[str | None, list[str]]:
    """What a line such as "accepting states: {q, r}" declares, and its values. None if it declares nothing."""
    label, *rest = re.split(r"[:：=,;\t]|\sare\s", text, maxsplit=1)
    if not rest:
        label, *rest = text.rsplit(maxsplit=1)
    values = [value for value in re.findall(r"[^\s,;{}\"]+", "".join(rest)) if value != "and"]
    meaning = meaning_of(label)
    return (meaning, values) if meaning in (START, ACCEPT, ALPHABET) and values else (None, [])
