"""A view as it was typed, and mistakes that point into it."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeAlias

from bcdesk.filters.tree import Expression, Value
from bcdesk.model.errors import InputError
from bcdesk.model.names import printable
from bcdesk.model.remedies import Wording

_EXCERPT_LENGTH = 30


class FilterError(InputError):
    """`position` and `end` enclose the mistake, counting from 0. `reason` suits an editor that marks the place."""

    def __init__(self, view: str, position: int, reason: str, next_step: Wording, end: int | None = None) -> None:
        rest = view[position : position + _EXCERPT_LENGTH + 1]
        shown = printable(rest[:_EXCERPT_LENGTH])
        if len(rest) > _EXCERPT_LENGTH:
            shown += "..."
        place = f'at character {position + 1}, where it reads "{shown}"' if rest else "at its end"
        super().__init__("filter.invalid", f"The filter has a mistake {place}. {reason}", next_step)
        self.position = position
        self.end = min(position + 1, len(view)) if end is None else end
        self.reason = reason


@dataclass(frozen=True)
class Today:
    """`{today}`, moved by months or by days."""

    months: int = 0
    days: int = 0


@dataclass(frozen=True)
class Now:
    """`{minutes(...)}`: the present moment, moved by elapsed time."""

    shift: timedelta


Operand: TypeAlias = Value | Today | Now
"""A value of a field, or a date expression that has not been resolved."""


@dataclass(frozen=True)
class Word:
    """A field's name or a value, without its quotes."""

    text: str
    quote: str
    position: int
    end: int
    view: str = field(repr=False, compare=False)
    relative: Today | Now | None = None

    def error(self, reason: str, next_step: Wording) -> FilterError:
        return FilterError(self.view, self.position, reason, next_step, self.end)


@dataclass(frozen=True)
class Condition:
    field: Word
    expression: Expression[Word]
    constant: bool
    """It was written with CONST, and not with FILTER."""
    numbered: bool
    """It was written with `0(` or `1(`, the form in which BC gives options as ordinals."""
    text: str


@dataclass(frozen=True)
class View:
    """Sorting is accepted and forgotten, since the order of reading is not the user's to choose."""

    text: str = ""
    conditions: tuple[Condition, ...] = ()
