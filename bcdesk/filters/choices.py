"""The values that a filter pane offers for a field, and the examples that it shows."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime

from bcdesk.filters.look_back import refuse_look_back
from bcdesk.filters.parser import parse_view
from bcdesk.filters.resolve import resolve_view
from bcdesk.filters.rows import FilterRow, shown_value, view_of
from bcdesk.filters.syntax import FilterError
from bcdesk.filters.tree import AllOf, AnyOf, Between, Compare, Expression, Value
from bcdesk.model.tables import Field, FieldType, Table

DATE_TYPES = (FieldType.DATE, FieldType.DATE_TIME)
_HINTS: dict[str, str] = {
    FieldType.CODE: "Such as 10000..30000 or A*|B*",
    FieldType.TEXT: "Such as A*|B* or <>''",
    FieldType.INTEGER: "Such as 1..500 or <>0",
    FieldType.BIG_INTEGER: "Such as 1..500 or <>0",
    FieldType.DECIMAL: "Such as >1500.25 or <>0",
    FieldType.BOOLEAN: "Yes or No",
    FieldType.DATE: "Choose, or type YYYY-MM-DD..",
    FieldType.DATE_TIME: "Choose, or type YYYY-MM-DD..",
    FieldType.TIME: "Such as 08:00..16:30",
}


def value_hint(field: Field) -> str:
    return "Choose one or several" if field.members else _HINTS.get(field.type, "Value")


def date_choices(name: str, table: Table, today: date, *, allow_look_back: bool) -> dict[str, str]:
    """The usual periods for the field of this name, by their labels."""
    year = today.year
    periods = {
        f"From the start of {year}": f"{year}-01-01..",
        f"From the start of {year - 1}": f"{year - 1}-01-01..",
        f"The year {year - 1}": f"{year - 1}-01-01..{year - 1}-12-31",
        "From 7 days ago": "{today(-7D)}..",
        "From a month ago": "{today(-1M)}..",
        "From a year ago": "{today(-1Y)}..",
        "From two years ago": "{today(-2Y)}..",
        "Up to today": "..{today}",
        "No date": "''",
    }
    allowed = {}
    for label, value in periods.items():
        with suppress(FilterError):
            if not allow_look_back:
                refuse_look_back(parse_view(view_of([FilterRow(name, value)])), table)
            allowed[label] = value
    return allowed


def date_range(first: date | None, last: date | None) -> str:
    return f"{first or ''}..{last or ''}" if first or last else ""


def range_ends(value: str) -> tuple[date | None, date | None]:
    """The fixed dates of a value that is one day or one range."""

    def day(text: str) -> date | None:
        with suppress(ValueError):
            return date.fromisoformat(text.strip())
        return None

    first, dots, last = value.partition("..")
    return day(first), day(last if dots else first)


def options_value(field: Field, ordinals: Collection[int]) -> str:
    return "|".join(shown_value(field, ordinal) for ordinal, _ in field.members if ordinal in ordinals)


def chosen_options(row: FilterRow, table: Table) -> set[int]:
    """The options that the row selects, also through a range or <>. A row with a mistake selects none."""
    with suppress(FilterError):
        for condition in resolve_view(view_of([row]), table, datetime.now(UTC)).conditions:
            return {ordinal for ordinal, _ in condition.field.members if _selects(condition.expression, ordinal)}
    return set()


def _selects(node: Expression[Value], ordinal: int) -> bool:
    if isinstance(node, AllOf | AnyOf):
        return (all if isinstance(node, AllOf) else any)(_selects(part, ordinal) for part in node.parts)
    if isinstance(node, Between):
        return _selects(Compare(">=", node.low), ordinal) and _selects(Compare("<=", node.high), ordinal)
    assert isinstance(node.value, int)
    return ("<" if ordinal < node.value else ">" if ordinal > node.value else "=") in node.operator
