"""Recognises the windows with which BCCL scripts fetch recent changes. Bookmarks do that job here."""

import re
from collections.abc import Iterator

from bcdesk.filters.fields import field_number, find_field, simplified_name
from bcdesk.filters.syntax import Condition, Now, Today, View, Word
from bcdesk.filters.tree import Between, Compare, Expression, leaves
from bcdesk.model.tables import SYSTEM_MODIFIED_AT, Table

_SYSTEM_CREATED_AT = 2000000001
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CHANGE_WORDS = frozenset(
    {"modified", "modification", "changed", "updated", "edited", "created", "creation"}
    | {"systemcreatedat", "lastmodifieddatetime", "lastdatemodified"}  # A filter may spell them in any case.
)


def refuse_look_back(view: View, table: Table) -> None:
    """Raises if a project's view has such a window, because its copy holds only what the view selects."""
    for condition in view.conditions:
        name = find_field(condition.field, table).name
        if _is_window(condition, name, any_field=_is_modified_at(name)):
            step = "Remove the condition: each sync finds recent changes by itself."
            if not _is_modified_at(name):
                step += " To leave out old rows, start at a fixed date, or at {today(-1Y)} or earlier."
            raise condition.field.error(
                f'This is a look-back window on "{name}". A project\'s table holds only the rows that its filter '
                "selects, so each sync would delete every row that is older than the window.",
                step,
            )


def is_change_date(name: str) -> bool:
    """Whether a date field of this name says when its row was made or last changed."""
    words = [simplified_name(name), *map(str.lower, _WORD.findall(name))]
    return _is_modified_at(name) or field_number(name) == _SYSTEM_CREATED_AT or not _CHANGE_WORDS.isdisjoint(words)


def without_look_back(view: View, any_field: bool = False) -> tuple[str, list[str]]:
    """The view's text without its windows, and a description of each. The other conditions keep their spelling.

    With `any_field`, every condition that starts at a date expression is a window.
    """
    windows = [
        condition
        for condition in view.conditions
        if is_on_modified_at(condition) or _is_window(condition, condition.field.text, any_field)
    ]
    if not windows:
        return view.text, []
    kept = ",".join(condition.text for condition in view.conditions if condition not in windows)
    return f"WHERE({kept})" if kept else "", list(map(describe_window, windows))


def describe_window(window: Condition) -> str:
    return f"the look-back window {window.text}"


def is_on_modified_at(condition: Condition) -> bool:
    """Whether it compares SystemModifiedAt with a date expression."""
    return _is_modified_at(condition.field.text) and any(word.relative for word in leaves(condition.expression))


def _is_window(condition: Condition, field_name: str, any_field: bool) -> bool:
    starts = list(_moving_starts(condition.expression))
    if any_field:
        return bool(starts)
    return is_change_date(field_name) and any(map(_is_within_a_year, starts))


def _moving_starts(expression: Expression[Word]) -> Iterator[Today | Now]:
    """The date expressions below which rows are left out. `..{today}` has none."""
    if isinstance(expression, Compare):
        if expression.operator in ("=", ">", ">=") and expression.value.relative:
            yield expression.value.relative
    elif isinstance(expression, Between):
        if expression.low.relative:
            yield expression.low.relative
    else:
        for part in expression.parts:
            yield from _moving_starts(part)


def _is_within_a_year(start: Today | Now) -> bool:
    """A longer window is taken as a choice of how much history to keep."""
    if isinstance(start, Now):
        return start.shift.total_seconds() > -365 * 24 * 3600
    return start.months > -12 and start.days > -365


def _is_modified_at(name: str) -> bool:
    return field_number(name) == SYSTEM_MODIFIED_AT or simplified_name(name) == "systemmodifiedat"
