"""JSON as people save it: with comments, trailing commas and pasted spaces. Lines and digits are kept.

The json5 package does not serve here. It does not give the line of a member, which every message about a mapping names.
It is also twenty times slower: 60 mappings of 60 fields take it 1.6 seconds, and this reader 0.08.
"""

import json
import re
from dataclasses import dataclass
from typing import TypeAlias

from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Wording

MAX_CHARACTERS = 4_000_000
MAX_DEPTH = 50


class MappingError(InputError):
    """A mapping file is wrong. `line` is 0 where the fault has no single place."""

    def __init__(self, code: str, source: str, line: int, what: str, next_step: Wording) -> None:
        super().__init__(code, f"{file_position(source, line)}: {what}", next_step)
        self.line = line


def file_position(source: str, line: int) -> str:
    return f"{source}, line {line}" if line else source


@dataclass(frozen=True)
class Number:
    """A number as it was written, since a float would lose digits."""

    text: str


Value: TypeAlias = "str | bool | Number | list[Value] | dict[str, Value] | None"


class Members(dict[str, Value]):
    """An object that knows the line it starts on, and the line of each member."""

    def __init__(self, line: int) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int] = {}


_GAP = r"(?:[\s\ufeff\u200b\x1a]+|//[^\n]*|/\*.*?\*/)*+"
_TOKEN = re.compile(rf'(?P<gap>{_GAP})(?P<token>"(?:[^"\\\n]++|\\.)*+"|[\w.+-]+|.|)', re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None}
_STRAIGHT_QUOTES = 'Put names and texts between straight double quotes (").'


def loads(text: str, source: str) -> Value:
    if len(text) > MAX_CHARACTERS:
        raise MappingError(
            "mapping.too_large",
            source,
            0,
            f"It is longer than the {MAX_CHARACTERS:,} characters that a mapping may have.",
            "Check that it is the right file.",
        )
    reader = _Reader(text.replace("\r\n", "\n").replace("\r", "\n"), source)
    if not reader.token:
        raise MappingError("mapping.syntax", source, 1, "The file is empty.", "Write it with `bcdesk mapping`.")
    value = reader.read_value(0)
    if reader.token:
        raise reader.unexpected_token("the end of the file", "Remove what follows the mapping's closing brace.")
    return value


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self._text = text
        self._source = source
        self._end = 0
        self._line = 1
        self.token = ""
        self._advance()

    def read_value(self, depth: int) -> Value:
        if self.token in ("{", "["):
            if depth == MAX_DEPTH:
                what = f"Brackets are nested more than {MAX_DEPTH} deep."
                raise self._error(what, "Check that it is the right file.")
            return self._read_object(depth + 1) if self.token == "{" else self._read_list(depth + 1)
        if self.token.startswith('"'):
            return self._read_string()
        if self.token.lower() in _WORDS:
            return _WORDS[self._advance().lower()]
        if _NUMBER.fullmatch(self.token):
            return Number(self._advance())
        raise self.unexpected_token("a value", _STRAIGHT_QUOTES if len(self.token) > 1 else "Add the value.")

    def _read_object(self, depth: int) -> Members:
        members = Members(self._line)
        self._advance()
        while self.token != "}":
            if not self.token.startswith('"'):
                raise self.unexpected_token('a name or "}"', _STRAIGHT_QUOTES)
            line, name = self._line, self._read_string()
            if name in members:
                what = f'"{name[:80]}" was already given on line {members.lines[name]}.'
                raise MappingError("mapping.syntax", self._source, line, what, "Remove one of the two.")
            if self.token != ":":
                raise self.unexpected_token("a colon", "Put a colon between the name and its value.")
            self._advance()
            members[name], members.lines[name] = self.read_value(depth), line
            self._skip_separator("}")
        self._advance()
        return members

    def _read_list(self, depth: int) -> list[Value]:
        items = []
        self._advance()
        while self.token != "]":
            items.append(self.read_value(depth))
            self._skip_separator("]")
        self._advance()
        return items

    def _skip_separator(self, closing: str) -> None:
        if self.token == ",":
            self._advance()
        elif self.token != closing:
            raise self.unexpected_token(f'a comma or "{closing}"', "Add the missing one before it.")

    def _read_string(self) -> str:
        if self.token == '"':
            raise self._error("A text has no closing quote.", 'Add the " at its end.')
        try:
            text: str = json.loads(self.token, strict=False)
            # Half of a surrogate pair could be neither saved nor used as a name.
            text.encode()
        except ValueError:
            raise self._error("A text holds an escape that is not valid.", r"Write a backslash as \\.") from None
        self._advance()
        return text

    def _advance(self) -> str:
        """Moves to the next token, and returns the one that it leaves."""
        left = self.token
        match = _TOKEN.match(self._text, self._end)
        assert match is not None
        self._line += match["gap"].count("\n")
        self.token, self._end = match["token"], match.end()
        return left

    def unexpected_token(self, wanted: str, fix: str) -> MappingError:
        if not self.token:
            return self._error(f"The file ends where {wanted} should follow.", "Check that it was saved whole.")
        if self.token.startswith(("..", "…")):
            fix = "Remove this line: dots that stand for more fields are not part of the format."
        elif self.token in "'‘’“”„«»":
            fix = _STRAIGHT_QUOTES
        elif self.token == "`":
            fix = "Remove the lines of backticks that were pasted with the mapping."
        elif self.token in "/#":
            fix = "Start a comment with //, or put it between /* and */."
        return self._error(f"Found {self.token[:40]} where {wanted} should be.", fix)

    def _error(self, what: str, fix: str) -> MappingError:
        return MappingError("mapping.syntax", self._source, self._line, what, fix)


def dumps(value: Value, indent: str = "") -> str:
    """Strict JSON, a member to a line."""
    inner = indent + "  "
    if isinstance(value, Number):
        return value.text
    if isinstance(value, dict) and value:
        lines = (f"{inner}{dumps(name)}: {dumps(member, inner)}" for name, member in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(inner + dumps(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
