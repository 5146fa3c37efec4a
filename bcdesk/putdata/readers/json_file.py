"""JSON: a list of records, bare or under the table's name.

Streaming parsers refuse the trailing commas and comments that BCCL accepts. So the file is only cut into records here,
and each goes to the lenient reader that mappings have, which also keeps a number's digits.
"""

import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from itertools import count
from typing import TextIO

from bcdesk.mapping import lenient_json
from bcdesk.model.errors import InputError
from bcdesk.putdata.readers.records import MOST_ROW_CHARACTERS, InputFile, Number, RawValue, Record, Unreadable
from bcdesk.putdata.readers.text import open_text

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_GAP = re.compile(rf"(?:[\s\ufeff\x1a]++|{_COMMENT})*+", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[\w.+-]++|.|", re.DOTALL)
_UP_TO_BRACE = re.compile(rf'(?:[^"/{{}}]++|{_STRING}|{_COMMENT}|/(?!\*))*+([{{}}])', re.DOTALL)
_FORM = 'The file must look like {"Customer": [{"No.": "10000"}]}, or be just the list.'


def read_json(file: InputFile) -> Iterator[Record]:
    with open_text(file) as text:
        scanner = _Scanner(file, text)
        if scanner.peek() == "[":
            yield from _records(scanner)
        else:
            yield from _framed_records(file, scanner)
        scanner.expect("")


def _framed_records(file: InputFile, scanner: "_Scanner") -> Iterator[Record]:
    """Plain members may stand beside the list, as they do in a reply of OData."""
    scanner.expect("{")
    has_list = False
    while scanner.peek() != "}":
        name = scanner.take().strip('"')
        scanner.expect(":")
        if scanner.peek() == "[" and not has_list:
            has_list = True
            file.warn_of_other_table(name)
            yield from _records(scanner)
        elif scanner.peek() in ("[", "{", ""):
            raise scanner.unexpected("the file's only list of records")
        else:
            scanner.take()
        if scanner.peek() != "}":
            scanner.expect(",")
    scanner.take()
    if not has_list:
        raise file.error("It has no list of records.", _FORM)


def _records(scanner: "_Scanner") -> Iterator[Record]:
    scanner.expect("[")
    for row in count(1):
        if scanner.peek() == "]":
            break
        if members := scanner.take_object():
            yield Record(row, {name: _raw_value(value) for name, value in members.items()})
        if scanner.peek() != "]":
            scanner.expect(",")
    scanner.take()


def _raw_value(value: lenient_json.Value) -> RawValue:
    if isinstance(value, lenient_json.Number):
        try:
            return Number(Decimal(value.text), value.text)
        except InvalidOperation:
            return Unreadable("The number is too large.")
    return Unreadable("It is a list or an object, not a single value.") if isinstance(value, list | dict) else value


class _Scanner:
    """It keeps a whole row's length of text ahead of it, so that no record is cut by the end of what has been read."""

    def __init__(self, file: InputFile, text: TextIO) -> None:
        self._file, self._text = file, text
        self._buffer, self._at, self._line, self._has_more = "", 0, 1, True

    def peek(self) -> str:
        while True:
            if self._has_more and len(self._buffer) - self._at <= MOST_ROW_CHARACTERS:
                more = self._text.read(2 * MOST_ROW_CHARACTERS)
                self._buffer, self._at, self._has_more = self._buffer[self._at :] + more, 0, bool(more)
            if not self._advance(self._end_of(_GAP)):
                return self._buffer[self._at : self._end_of(_TOKEN)]

    def take(self) -> str:
        token = self.peek()
        return self._advance(self._at + len(token))

    def expect(self, token: str) -> None:
        if self.peek() != token:
            raise self.unexpected(f'"{token}"' if token else "the end of the file")
        self.take()

    def take_object(self) -> dict[str, lenient_json.Value]:
        if self.peek() != "{":
            raise self.unexpected("a record")
        line, end, depth = self._line, self._at + 1, 1
        while depth and (brace := _UP_TO_BRACE.match(self._buffer, end, self._at + MOST_ROW_CHARACTERS)):
            end, depth = brace.end(), depth + (1 if brace[1] == "{" else -1)
        if depth:
            what = f"The record in line {line} does not end, or not within {MOST_ROW_CHARACTERS:,} characters."
            raise self._file.error(what, "Check that the file was saved whole, and that its quotes are closed.")
        try:
            members = lenient_json.loads(self._advance(end), "")
        except lenient_json.MappingError as error:
            what = f"Line {line + error.line - 1}: {error.what.partition(': ')[2]}"
            raise self._file.error(what, error.next_step) from None
        assert isinstance(members, dict)
        return members

    def unexpected(self, wanted: str) -> InputError:
        if token := self.peek():
            return self._file.error(f"Line {self._line} has {token[:40]} where {wanted} should be.", _FORM)
        return self._file.error(f"It ends where {wanted} should follow.", "Check that it was saved whole.")

    def _end_of(self, pattern: re.Pattern[str]) -> int:
        match = pattern.match(self._buffer, self._at)
        assert match is not None
        return match.end()

    def _advance(self, end: int) -> str:
        passed, self._at = self._buffer[self._at : end], end
        self._line += passed.count("\n")
        return passed
