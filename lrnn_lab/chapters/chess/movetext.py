"""Cutting Portable Game Notation into games, each with its tags and the words of its main line.

The `chess` library's own reader skips what it does not understand, and ends a game only at an empty line. It would
read "Sf3" as a pawn's move, and join or cut games in silence. So we cut the text, and give the library one move at a
time.
"""

import dataclasses
import re
from collections.abc import Iterator
from typing import TextIO

MAX_LINE, MAX_MOVES = 1_000_000, 20_000
_AS_TYPESET = str.maketrans(
    "♔♕♖♗♘♚♛♜♝♞\N{EN DASH}\N{MINUS SIGN}\N{NON-BREAKING HYPHEN}\N{MULTIPLICATION SIGN}“”",
    'KQRBNKQRBN---x""',
    "♙♟\ufeff\x1a\N{ZERO WIDTH SPACE}",
)
_RESULT = r"(?: 1\ ?[-—:]\ ?0 | 0\ ?[-—:]\ ?1 | 1/2\ ?[-—]\ ?1/2 | ½\ ?[-—:]\ ?½ | 0\.5-0\.5 ) (?!\d) | \*"
_TOKEN = re.compile(
    r"""
      (?P<comment>   \{ [^}]* (?P<closed> \} )? )
    | (?P<skipped>   ;.* | ^%.* | \[%[^\]]*\] | \$\d+ | e\.p\. | [.…!?+\#] )
    | (?P<tag>       (?: ^ | (?= \[ \s* \w+ \s* " ) )  # among the moves, only a quoted value makes a tag
                     \[ \s* (?P<name> \w* ) \s* (?: "(?P<value> .*? )" \s* \] | (?P<unquoted> [^\]]* ) \]? ) )
    | (?P<result>    RESULT )
    | (?P<number>    (?P<count> \d{1,9} ) (?: (?P<dots> (?: \s* [.…] )+ ) | (?= \s | $ ) ) )
    | (?P<open>      \( )
    | (?P<close>     \) )
    | (?P<word>      (?: (?! e\.p\. ) [^\s{;$().…!?+\#*] )+ )
    """.replace("RESULT", _RESULT),
    re.VERBOSE,
)
_ENDS_IN_RESULT = re.compile(rf"(?: {_RESULT} ) $", re.VERBOSE)
_EVALUATION = re.compile(r"(?!--$)[-=/∞±∓⩲⩱]+")  # "--" is a null move
_FIRST_TAG = re.compile(r'\[(Event|Site|Date|Round|White|Black|Result|FEN) ".*"\]')


@dataclasses.dataclass
class GameText:
    line: int
    """Where it begins in the file."""
    tags: dict[str, str] = dataclasses.field(default_factory=dict)
    """With their names in lower case."""
    words: list[str] = dataclasses.field(default_factory=list)
    """The main line's moves, and anything else that stands where a move should."""
    first_number: int = 1
    is_numbered: bool = False
    problem: str = ""


def split_games(file: TextIO) -> Iterator[GameText]:
    """A game ends at its result. If it has none, it ends where the next one's tags or first move number begin.

    Bare moves, with neither tags nor numbers, end at an empty line.
    """
    splitter = _Splitter()
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), start=1):
        if len(line) > MAX_LINE or "\0" in line:
            raise ValueError(
                f"line {number} is not PGN: the file is binary, or has a line of over {MAX_LINE:,} characters"
            )
        yield from splitter.read(line.translate(_AS_TYPESET).strip(), number)
    yield from splitter.end_game()


class _Splitter:
    def __init__(self) -> None:
        self.game = GameText(line=1)
        self.in_comment = False
        self.depth = 0  # of the variations that are open
        self.previous = ""  # the kind of the last token
        self.after_result = False  # whether the last line with any text ended in one

    def read(self, line: str, number: int) -> Iterator[GameText]:
        """The games that this line ends."""
        if self._ends_game_before(line):
            yield from self.end_game()
        if line:
            self.after_result = bool(_ENDS_IN_RESULT.search(line))
        if self.in_comment:
            _, closed, line = line.partition("}")
            self.in_comment = not closed
            line = f" {line}"  # only at the start of a line is % an escape
        for token in _TOKEN.finditer(line):
            if self._begins_another_game(token):
                yield from self.end_game()
            if not (self.game.tags or self.game.words):
                self.game.line = number
            if token["result"] and self.depth == 0:
                yield from self.end_game()
            else:
                self._take(token)
            self.previous = token.lastgroup or ""

    def end_game(self) -> Iterator[GameText]:
        """The game so far, unless there is nothing in it."""
        game = self.game
        if self.in_comment:
            game.problem = "a comment is never closed; add its }"
        elif self.depth:
            game.problem = "a variation is never closed; add its )"
        self.game = GameText(game.line)
        self.in_comment = False
        self.depth = 0
        if game.tags or game.words or game.problem:
            yield game

    def _ends_game_before(self, line: str) -> bool:
        if self.in_comment:  # one that is never closed must not swallow the games after it
            return bool(_FIRST_TAG.match(line)) or (self.after_result and line.startswith("1."))
        return not (line or self.depth or self.game.tags or self.game.is_numbered)

    def _begins_another_game(self, token: re.Match[str]) -> bool:
        if token["tag"]:
            name = token["name"].lower()
            return bool(self.game.words) or (name == "event" and name in self.game.tags)  # a game may be tags alone
        is_first_move = token["count"] == "1" and (token["dots"] or ".").strip() == "."  # "1..." is Black's
        if self.depth:
            return is_first_move and self.previous == "result"
        return is_first_move and len(self.game.words) > 1

    def _take(self, token: re.Match[str]) -> None:
        game = self.game
        if token["comment"]:
            self.in_comment = not token["closed"]
        elif token["tag"]:
            value = token["value"] or (token["unquoted"] or "").strip("\"' ")
            game.tags[token["name"].lower()] = re.sub(r"\\(.)", r"\1", value)
        elif token["open"]:
            self.depth += 1
        elif token["close"] and self.depth:
            self.depth -= 1
        elif token["close"]:
            game.problem = "a ) closes no variation; add its (, or delete it"
        elif self.depth:
            return
        elif token["number"]:
            game.is_numbered = True
            if not game.words:
                game.first_number = int(token["count"])
        elif token["word"] and not _EVALUATION.fullmatch(token["word"]):
            if len(game.words) < MAX_MOVES:
                game.words.append(token["word"])
            else:
                game.problem = f"it has more than {MAX_MOVES:,} half-moves"
