"""Writes an expression in BC's filter language."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

from bcdesk.filters.dates import expression_text
from bcdesk.filters.syntax import Now, Operand, Today
from bcdesk.filters.tree import AllOf, Between, ClosingDate, Compare, Expression, Pattern, T
from bcdesk.model.tables import Field, FieldType
from bcdesk.model.values import decimal_text

# `?` is only known to be a wildcard outside quotes, so whatever is safe without them goes without.
_NEEDS_NO_QUOTES = re.compile(r"@?[\w*?-]+(?:[ ./][\w*?-]+)*")


def spell(node: Expression[T], spell_value: Callable[[T], str], *, in_order: bool = False) -> str:
    """Mixed `&` and `|` always get parentheses, so nothing rests on which of them BC takes first."""

    def text(node: Expression[T], parent: str) -> str:
        if isinstance(node, Between):
            return f"{spell_value(node.low)}..{spell_value(node.high)}"
        if isinstance(node, Compare):
            value = spell_value(node.value)
            forms = {"=": value} if parent == "&" else {"=": value, ">=": f"{value}..", "<=": f"..{value}"}
            return forms.get(node.operator, node.operator + value)
        symbol = "&" if isinstance(node, AllOf) else "|"
        parts = [text(part, symbol) for part in node.parts]
        whole = symbol.join(sorted(parts) if in_order else parts)
        return f"({whole})" if parent else whole

    return text(node, "")


def bc_spelling(value: Operand) -> str:
    """The spelling of BC's numbered views. Bookmarks and their fingerprints hold it, so it must never change."""
    match value:
        case None:
            return "''"
        case str():
            return _quote_if_needed(value)
        case Pattern():
            return _quote_if_needed(f"@{value.text}" if value.ignore_case else value.text)
        case int():
            return str(int(value))
        case Decimal():
            return decimal_text(value)
        case datetime():
            return f"{value.date().isoformat()}T{bc_spelling(value.time())}Z"
        case date():
            return value.isoformat()
        case ClosingDate():
            return f"C{value.day.isoformat()}"
        case time():
            return value.isoformat("milliseconds" if value.microsecond else "seconds")
        case UUID():
            return f"{{{str(value).upper()}}}"
        case Today() | Now():
            return expression_text(value)


def readable_spelling(field: Field, value: Operand) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return f"{value.date().isoformat()} {bc_spelling(value.time())} UTC"
    if field.type in (FieldType.OPTION, FieldType.ENUM):
        return next((_quote_if_needed(name.strip()) for ordinal, name in field.members if ordinal == value), str(value))
    return bc_spelling(value)


def _quote_if_needed(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else in_quotes(text)


def in_quotes(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
