"""The words and signs with which people mark a table's start and its accepting states."""

import re

START, ACCEPT, STATE, ALPHABET = "start", "accept", "state", "alphabet"
_SYNONYMS = {
    START: ("start", "starting", "initial", "init"),
    ACCEPT: ("accept", "accepting", "accepted", "acceptance", "final", "finals"),
    STATE: ("", "current", "present"),  # as in "current state"
    ALPHABET: ("alphabet", "input alphabet", "input symbols", "symbols", "sigma"),
}
_MEANINGS = {word: meaning for meaning, words in _SYNONYMS.items() for word in words}
_FILLERS = {"is", "the", "and", "also", "state", "states"}
_NEITHER = {"none", "no", "normal", "regular", "ordinary", "intermediate", "reject", "rejecting", "dead", "trap"}
_DENIAL = re.compile(rf"\bno[nt]?[-_ ]?(?:{'|'.join(_SYNONYMS[START] + _SYNONYMS[ACCEPT])})\b", re.IGNORECASE)

_ARROW = r"[-=\N{EN DASH}\N{EM DASH}]{1,4}>|[→⇒⟶⟹➔➜➝➞➡↦▶►▷]\ufe0f?"
_STAR = r"[*∗★]"
_YES = re.compile(r"1|1[.,]0+|y|yes|t|true|x|\*|[✓✔☑✅]\ufe0f?", re.IGNORECASE)
_NO = re.compile(r"|0|0[.,]0+|n|no|false|[-\N{EN DASH}\N{EM DASH}☐]", re.IGNORECASE)


def _words(text: str) -> list[str]:
    """Those of "Is start?", "is_start" and "isStart" are the same."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower())


def meaning_of(label: str) -> str | None:
    """What a heading or a key stands for: START, ACCEPT, STATE, ALPHABET or None.

    >>> meaning_of("Is start?"), meaning_of("finalStates"), meaning_of("State"), meaning_of("Remarks")
    ('start', 'accept', 'state', None)
    """
    words = _words(label)
    meaning = _MEANINGS.get(" ".join(word for word in words if word not in _FILLERS))
    if meaning == STATE and not {"state", "states"} & set(words):
        return None
    return meaning


def roles_in(cell: str) -> set[str] | None:
    """START, ACCEPT, both or neither, for a cell such as "initial, final", "->" or "non-final". None for other text."""
    spelt = re.sub(f"{_ARROW}|>", " start ", re.sub(_STAR, " accept ", cell))
    if not _words(spelt):
        return None
    affirmed = _DENIAL.sub(" ", spelt)
    words = [word for word in _words(affirmed) if word not in _FILLERS | _NEITHER]
    if words == ["both"]:
        return {START, ACCEPT}
    roles = {_MEANINGS.get(word, word) for word in words}
    return roles if roles <= {START, ACCEPT} else None


def is_yes(cell: str) -> bool | None:
    """None if the cell is neither a yes nor a no."""
    if _YES.fullmatch(cell):
        return True
    return False if _NO.fullmatch(cell) else None


def speaks_of_start(text: str) -> bool:
    """Whether free text may be naming the start. "Words that start with a" does not."""
    spelt = " ".join(_words(text))
    return bool(re.search(r"\b(start|begin|ini[tcz]|entry|anfang|first state)(?!\w* with\b)", spelt))


def split_name(cell: str, stars: bool) -> tuple[str, set[str]]:
    """A state's name without its marks, and the roles that they give it.

    >>> split_name("-> q0", stars=True), split_name("q1 (final)", stars=True), split_name("a*", stars=False)
    (('q0', {'start'}), ('q1', {'accept'}), ('a*', set()))
    """
    sign = f"{_ARROW}|{_STAR}" if stars else _ARROW
    before = re.match(rf"(?:(?:{sign}|>(?!\s*\d))\s*)*", cell)  # ">2" is a count
    after = re.search(rf"(?:{sign}|\([^()]*\))$", cell)
    name = cell
    roles: set[str] = set()
    if after and (marked := roles_in(after[0])):
        name = name[: after.start()].rstrip()
        roles |= marked
    if before and (marked := roles_in(before[0])):
        name = name[before.end() :]
        roles |= marked
    return (name, roles) if name else (cell, set())
