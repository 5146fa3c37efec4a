"""The structure of a script: its commands, blocks, IF and FOR. The lines come with their %variables% expanded."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bcdesk.bccl.batch_words import PIECE
from bcdesk.model.errors import InputError

_MAX_NESTING = 20
_WORD = r'(?:"[^"]*"|[^\s"=])++'
_IF = re.compile(
    rf"(?i)if\s+(?P<any_case>/i\s+)?(?P<negated>not\s+)?(?:(?P<test>exist|defined|errorlevel|cmdextversion)\s+"
    rf"|(?P<left>{_WORD})(?P<operator>\s*==\s*|\s+(?:equ|neq|lss|leq|gtr|geq)\s+))(?P<right>{_WORD})\s"
)
_FOR = re.compile(r'(?i)for\s+(?P<options>/(?:"[^"]*"|[^%"])*+)?%(?P<variable>\S)\s+in\s*\(')
_LIST_PIECE = re.compile(r'"[^"]*"|\^.|[^\s,;=")]|(?P<end>\)\s*do\b)|(?P<gap>[\s,;=]+)|.', re.IGNORECASE)
_ELSE = re.compile(r"(?i)\s*else(?=[\s(])")
_BEFORE_COMMAND = re.compile(r"[\s@]*")


@dataclass(frozen=True)
class ScriptLine:
    script: Path
    number: int

    def __str__(self) -> str:
        return f"{self.script.name}, line {self.number}"


@dataclass(frozen=True)
class Command:
    place: ScriptLine
    text: str
    """It is without its redirections and carets."""


@dataclass(frozen=True)
class Condition:
    operator: str
    """In lower case: `==`, a comparison such as `neq`, or a test such as `exist`, which has no left side."""
    left: str
    right: str
    is_negated: bool
    ignores_case: bool


@dataclass(frozen=True)
class If:
    place: ScriptLine
    condition: Condition | None
    """It is None for what follows `||`, which depends on how the command before it ends."""
    then: "list[Statement]"
    otherwise: "list[Statement]"


@dataclass(frozen=True)
class For:
    place: ScriptLine
    options: str
    variable: str
    items: list[str]
    body: "list[Statement]"


Statement = Command | If | For
NextLine = Callable[[], tuple[ScriptLine, str] | None]


def commands_in(statements: list[Statement]) -> Iterator[Command]:
    for statement in statements:
        if isinstance(statement, Command):
            yield statement
        else:
            yield from commands_in(
                statement.then + statement.otherwise if isinstance(statement, If) else statement.body
            )


def parse_statements(place: ScriptLine, line: str, next_line: NextLine) -> list[Statement]:
    """Reads one line and, as cmd.exe does before it runs any of it, the further lines of every block that it opens."""
    return _Parser(place, line, next_line).rest_of_line(0)


class _Parser:
    def __init__(self, place: ScriptLine, line: str, next_line: NextLine) -> None:
        self._place, self._line, self._at, self._next_line = place, line, 0, next_line
        self._open_blocks = 0

    def rest_of_line(self, depth: int) -> list[Statement]:
        """It stops before the parenthesis that closes a block, and before an ELSE."""
        if depth > _MAX_NESTING:
            what = f"{self._place}: blocks, conditions and loops go more than {_MAX_NESTING} deep."
            raise InputError("import.too_large", what, "Import a script with only the BCCL lines.")
        statements: list[Statement] = []
        while True:
            self._take(_BEFORE_COMMAND)
            place = self._place
            if found := self._take(_IF):
                then = self.rest_of_line(depth + 1)
                otherwise = self.rest_of_line(depth + 1) if self._take(_ELSE) else []
                return [*statements, If(place, _condition(found), then, otherwise)]
            if found := self._take(_FOR):
                items, options = self._list(), found["options"] or ""
                return [*statements, For(place, options, found["variable"], items, self.rest_of_line(depth + 1))]
            if self._line.startswith("(", self._at):
                statements += self._block(depth + 1)
                if _ELSE.match(self._line, self._at):
                    return statements
                _, operator = self._command()  # Only redirections can follow a block.
            else:
                text, operator = self._command()
                statements.append(Command(place, text))
            if not operator:
                return statements
            if operator == "||":
                return [*statements, If(place, None, self.rest_of_line(depth + 1), [])]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._line, self._at):
            self._at = found.end()
        return found

    def _go_to_next_line(self) -> bool:
        following = self._next_line()
        (self._place, self._line), self._at = following or (self._place, ""), 0
        return following is not None

    def _block(self, depth: int) -> list[Statement]:
        statements: list[Statement] = []
        self._at += 1
        self._open_blocks += 1
        while True:
            statements += self.rest_of_line(depth)
            if self._line.startswith(")", self._at):
                self._at += 1
                break
            if not self._go_to_next_line():
                break
        self._open_blocks -= 1
        return statements

    def _command(self) -> tuple[str, str]:
        """Returns a command and the operator after it.

        In a block, cmd.exe would cut an unquoted WHERE(...) at its first closing parenthesis. There is no doubt what
        it means, so parentheses that the command itself has opened are kept.
        """
        pieces: list[str] = []
        opened = 0
        while found := PIECE.match(self._line, self._at):
            piece = found[0]
            if self._open_blocks and not opened and piece == ")":
                break
            self._at = found.end()
            if found["end"]:
                return "".join(pieces), piece
            if not found["redirection"]:
                opened += (piece == "(") - (piece == ")" and opened > 0)
                pieces.append(piece.removeprefix("^"))
        return "".join(pieces), ""

    def _list(self) -> list[str]:
        """The items of a FOR, which may stand on several lines. They keep their quotes."""
        items = [""]
        while (found := self._take(_LIST_PIECE)) or self._go_to_next_line():
            if found and found["end"]:
                break
            if not found or found["gap"]:
                items.append("")
            else:
                items[-1] += found[0].removeprefix("^")
        return list(filter(None, items))


def _condition(found: re.Match[str]) -> Condition:
    operator = (found["test"] or found["operator"]).strip().lower()
    return Condition(operator, found["left"] or "", found["right"], bool(found["negated"]), bool(found["any_case"]))
