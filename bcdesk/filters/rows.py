"""A view as the rows of BC's filter pane, each with a field and a value, and back."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from bcdesk.filters.fields import can_filter, field_number, find_field
from bcdesk.filters.parser import parse_view
from bcdesk.filters.resolve import resolve_view
from bcdesk.filters.spelling import in_quotes, readable_spelling, spell
from bcdesk.filters.syntax import Condition, FilterError, Operand, View
from bcdesk.filters.tree import Compare
from bcdesk.model.tables import Field, FieldType, Table

_CLAUSE = re.compile(r"\s*(?:where|sorting|version|order)\s*\(", re.IGNORECASE)
_NAME = r'"[^"]+"|[^=<>",|&\'\n]+'
_SHORT_CONDITION = re.compile(rf"\s*({_NAME})\s*(?:=|(?=[<>]))(.*)", re.DOTALL)
# A quoted value is matched as a whole, so that no comma in it starts another condition.
_QUOTED_OR_SEPARATOR = re.compile(rf"(?<!\w)'(?:[^']|'')*'|([,\n])(?=\s*(?:{_NAME})\s*[=<>])")
_TEXT_WITH_PARENTHESIS = re.compile(r"""\s*(?![\s(<>='"&]|\.\.|@['"]).*[()].*""")


@dataclass(frozen=True)
class FilterRow:
    field: str = ""
    value: str = ""
    """It is in BC's filter syntax. As in BC, a row without a value selects everything."""


def field_choices(table: Table) -> dict[str, Field]:
    """The fields that can be filtered, by name. A field goes by its number where its name would not find it."""
    uses = Counter(" ".join(field.name.casefold().split()) for field in table.fields)
    choices = {}
    for field in table.fields:
        is_unique = table.endpoint or uses[" ".join(field.name.casefold().split())] == 1
        is_usable = is_unique and field.name.strip() and '"' not in field.name and field_number(field.name) is None
        if can_filter(field, table):
            choices[field.name if is_usable else f"Field{field.no}"] = field
    return choices


def view_of(rows: Sequence[FilterRow]) -> str:
    """A row with a mistake gives a view with a mistake, so that it is never dropped without a word."""
    filled = [(_name_text(row.field), _value_text(row.value)) for row in rows if row.value.strip()]
    view = where([f"{name}=FILTER({value})" for name, value in filled])
    if not all(_is_expression(value) for _, value in filled) and _parsed(view):
        # A value must never reach into another row, as it would if that row closed its quote.
        return where([f"{name}=FILTER({text if _is_expression(text) else in_quotes(text)})" for name, text in filled])
    return view


def where(conditions: Sequence[str]) -> str:
    return f"WHERE({','.join(conditions)})" if conditions else ""


def rows_of(view: str, table: Table) -> list[FilterRow] | None:
    """Returns None if rows cannot say what the text says."""
    if not (parsed := _parsed(view)):
        return None
    names = {field.no: name for name, field in field_choices(table).items()}
    rows = [_row_of(condition, table, names) for condition in parsed.conditions]
    return None if None in rows else [row for row in rows if row]


def typed_view(text: str) -> str:
    """Completes a short form such as `Document Type=Order, Amount>0`. Any other text is returned as it is."""
    if not text.strip() or _CLAUSE.match(text):
        return text
    cuts = [found.end() for found in _QUOTED_OR_SEPARATOR.finditer(text) if found[1]]
    conditions = []
    for start, end in zip([0, *cuts], [*cuts, len(text) + 1], strict=True):
        part = text[start : end - 1].strip().removesuffix(",")
        if not part:
            continue
        if not (found := _SHORT_CONDITION.fullmatch(part)) or not found[2].strip():
            return text
        if not re.match(r"\s*(?:const|filter|0|1)\s*\(", found[2], re.IGNORECASE):
            part = view_of([FilterRow(found[1].strip().strip('"'), found[2])])[len("WHERE(") : -1]
        conditions.append(part)
    return where(conditions) or text


def shown_value(field: Field, value: Operand) -> str:
    """An option by its name and a Boolean as Yes or No, in a spelling that reads back as the same value."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    text = readable_spelling(field, value)
    is_named = any(ordinal == value for ordinal, _ in field.members)
    return in_quotes(text) if is_named and re.fullmatch("-?[0-9]+", text) else text


def _row_of(condition: Condition, table: Table, names: dict[int, str]) -> FilterRow | None:
    written = condition.text[condition.text.index("(", condition.field.end - condition.field.position) + 1 : -1].strip()
    try:
        (meant,) = resolve_view(View("", (condition,)), table, datetime.now(UTC)).conditions
    except FilterError:
        # A row shows the same mistake only if its value is read by the same rules.
        if condition.constant or condition.numbered:
            return None
        with suppress(FilterError):
            return FilterRow(names[find_field(condition.field, table).no], written)
        return FilterRow(condition.field.text, written)

    def spellings() -> Iterator[str]:
        if meant.field.members or meant.field.type == FieldType.BOOLEAN:
            yield spell(meant.expression, lambda value: shown_value(meant.field, value))
        if not condition.constant or (written and not re.search("[()]", written)):
            yield written
        if isinstance(condition.expression, Compare):
            yield in_quotes(condition.expression.value.text)

    meaning = _meaning(View("", (condition,)), table)
    rows = (FilterRow(names[meant.field.no], value) for value in spellings())
    return next((row for row in rows if _meaning(view_of([row]), table) == meaning), None)


def _meaning(view: View | str, table: Table) -> str | None:
    with suppress(FilterError):
        return resolve_view(view, table, datetime.now(UTC)).unresolved
    return None


def _name_text(name: str) -> str:
    name = name.replace('"', "").strip()
    return name if re.fullmatch(r"[\w. ]*", name) else f'"{name}"'


def _value_text(value: str) -> str:
    """Puts quotes around a text such as Charge (Item), which would otherwise be no expression."""
    value = value.strip()
    if _is_expression(value):
        return value
    parts = [
        in_quotes(part.strip()) if _TEXT_WITH_PARENTHESIS.fullmatch(part) and not _is_expression(part) else part
        for part in value.split("|")
    ]
    return "|".join(parts) if _is_expression("|".join(parts)) else value


def _is_expression(value: str) -> bool:
    condition = f"Field1=FILTER({value})"
    parsed = _parsed(where([condition]))
    return bool(parsed and [each.text for each in parsed.conditions] == [condition])


def _parsed(view: str) -> View | None:
    with suppress(FilterError):
        return parse_view(view)
    return None
