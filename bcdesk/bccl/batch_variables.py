"""A script's variables, and the conditions that depend on them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import eq, ge, gt, le, lt, ne
from pathlib import Path
from typing import Any

from bcdesk.bccl import batch_words
from bcdesk.bccl.batch_statements import Condition, ScriptLine
from bcdesk.model.errors import InputError

LoopValues = Mapping[str, str]
"""The present item of each open FOR, by the letter of its variable."""

_MAX_LINE = 32_000
UNKNOWN = re.compile("\ue000([^\ue001]*)\ue001")
"""It finds the mark of an unknown value, and captures the variable as the script writes it."""
_ASSIGNMENT = re.compile(r'(?is)set\s+(?:"([^=]+)=(.*)"[^"]*$|([^=/"][^=]*)=(.*))')
_ASSIGNED_NAME = re.compile(r'(?i)\bset\s+(?:/[ap]\s+)?"?([^\s="]+)=')
_DELAYED = re.compile(r"!(\w+)!")
_ERROR_LEVEL = re.compile("(?i)\ue000%errorlevel%\ue001|!errorlevel!")
_NUMBER = re.compile("-?(?:0|[1-9][0-9]{0,8})")
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": eq,
    "equ": eq,
    "neq": ne,
    "lss": lt,
    "leq": le,
    "gtr": gt,
    "geq": ge,
}


def _unknown_mark(name: str) -> str:
    """Stands in for a value that cannot be known. A parameter such as %1 has no closing percent sign."""
    closing = "" if name.isdecimal() else "%"
    return "\ue000%" + re.split(r"\W", name)[0] + closing + "\ue001"


def without_marks(text: str) -> str:
    return UNKNOWN.sub(r"\1", text)


class Variables:
    """Holds a script's variables, which start as the importer's own environment, as they would if it were run.

    A variable whose value cannot be known leaves a mark wherever it goes, so that it is never guessed.
    """

    def __init__(self) -> None:
        self._environment = {name.lower(): value for name, value in os.environ.items()}
        self._values = dict(self._environment)
        self.scopes: list[dict[str, str | None]] = []
        """Each open SETLOCAL keeps the earlier values of the variables that were set since, or None for a new one."""
        self._earlier_values: list[dict[str, str | None]] = []
        """Likewise for each open `uncertain_changes`, with the names as the script writes them."""

    def open_scope(self) -> None:
        self.scopes.append({})

    def close_scopes(self, down_to: int) -> None:
        while len(self.scopes) > down_to:
            for name, value in self.scopes.pop().items():
                if value is None:
                    del self._values[name]
                else:
                    self._values[name] = value

    def _set(self, name: str, value: str) -> None:
        if self.scopes:
            self.scopes[-1].setdefault(name.lower(), self._values.get(name.lower()))
        if self._earlier_values:
            self._earlier_values[-1].setdefault(name, self._values.get(name.lower()))
        self._values[name.lower()] = value

    def assign(self, command: str) -> bool:
        """Carries out a plain SET, and returns False for any other command."""
        if found := _ASSIGNMENT.match(command):
            name, value = (found[1], found[2]) if found[1] else (found[3], found[4])
            self._set(name, value)
        return bool(found)

    def judge(self, condition: Condition, gives_default: bool) -> bool | None:
        """Whether the condition holds if no command has failed. None means that only the real run can tell.

        `gives_default` says that the IF only sets a variable. If it tests for an empty one, unknown counts as empty.
        """
        test, sides = condition.operator, (condition.left, condition.right)
        if test == "defined":
            value = self._values.get(condition.right.lower())
            if gives_default and condition.is_negated:
                return not value
            return None if value is None or UNKNOWN.search(value) else bool(value) != condition.is_negated
        if test == "errorlevel":
            test, sides = "geq", ("0", condition.right)
        elif gives_default and (test, condition.right, condition.is_negated) == ("==", '""', False):
            sides = (UNKNOWN.sub("", condition.left), '""')
        left, right = (_ERROR_LEVEL.sub("0", side) for side in sides)
        if test not in _COMPARISONS or UNKNOWN.search(left + right) or _DELAYED.search(left + right):
            return None
        if test != "==" and _NUMBER.fullmatch(left) and _NUMBER.fullmatch(right):
            return _COMPARISONS[test](int(left), int(right)) != condition.is_negated
        if test not in ("==", "equ", "neq"):
            return None  # Texts sort by the rules of the server's language.
        if condition.ignores_case:
            left, right = left.lower(), right.lower()
        return _COMPARISONS[test](left, right) != condition.is_negated

    @contextmanager
    def uncertain_changes(self) -> Iterator[None]:
        """For commands that may not run. They see what they set, but afterwards it is unknown."""
        self._earlier_values.append({})
        yield
        for name, value in self._earlier_values.pop().items():
            if self._values.get(name.lower()) != value:
                if self._earlier_values:
                    self._earlier_values[-1].setdefault(name, value)
                self._set_unknown(name)

    def _set_unknown(self, name: str) -> None:
        self._set(name, self._environment.get(name.lower(), _unknown_mark(name)))

    def mark_unknown(self, text: str) -> None:
        """Notes that the text may or may not run. What it sets becomes unknown, unless the environment has a value."""
        for name in _ASSIGNED_NAME.findall(text):
            self._set_unknown(name)

    def expand(self, line: str, place: ScriptLine, folder: Path, parameters: Sequence[str] | None) -> str:
        """`parameters` are None for a script that no other calls."""
        script, count_length = place.script, _length_counter(place)

        def variable(name: str) -> str:
            return str(folder) if name.lower() == "cd" else self._values.get(name.lower(), _unknown_mark(name))

        def parameter(text: str) -> str:
            if text == "*":
                return " ".join(parameters or ())
            if text.endswith("0"):
                return f"{script.parent}\\" if "p" in text.lower() else str(script)
            if parameters is None:
                return _unknown_mark(text[-1])
            value = parameters[int(text[-1]) - 1] if int(text[-1]) <= len(parameters) else ""
            return value.strip('"') if "~" in text else value

        return batch_words.expand(
            batch_words.protect_addresses(line),
            lambda name: count_length(variable(name)),
            lambda text: count_length(parameter(text)),
        )

    def expand_late(self, text: str, place: ScriptLine, loops: LoopValues) -> str:
        """A loop's variable and a !name! get their values each time that a command runs."""
        count_length = _length_counter(place)

        def loop_value(found: re.Match[str]) -> str:
            modifiers, value = found[1], loops[found[2]]
            if modifiers not in (None, "~"):
                return f"\ue000%{found[0]}\ue001"  # Such a modifier asks for a part of a path on the server.
            return count_length(value.strip('"') if modifiers else value)

        if loops:
            text = re.sub(f"%(~[fdpnxsatz]*)?([{re.escape(''.join(loops))}])", loop_value, text)
        return _DELAYED.sub(lambda found: count_length(self._values.get(found[1].lower(), found[0])), text)


def _length_counter(place: ScriptLine) -> Callable[[str], str]:
    """It stops before a line is built: a short line can name a long value thousands of times."""
    inserted = 0

    def count_length(value: str) -> str:
        nonlocal inserted
        inserted += len(value)
        require_short(place, inserted)
        return value

    return count_length


def require_short(place: ScriptLine, length: int) -> None:
    if length > _MAX_LINE:
        raise too_large(place, f"a line has over {_MAX_LINE:,} characters")


def too_large(place: ScriptLine, cause: str) -> InputError:
    step = "Check that this is the right file, or import a script with only the BCCL lines."
    return InputError("import.too_large", f"{place}: {cause}.", step)
