"""Writes an expression as an OData `$filter`, or says why Business Central could not take it."""

import operator
from datetime import date, time
from decimal import Decimal
from typing import Any

from bcdesk.filters.spelling import bc_spelling, in_quotes
from bcdesk.filters.tree import AllOf, AnyOf, Between, ClosingDate, Compare, Expression, Pattern, Value
from bcdesk.model.tables import Field, FieldType

_OPERATOR_NAMES = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_BLANKS = {FieldType.DATE: "0001-01-01", FieldType.DATE_TIME: "0001-01-01T00:00:00Z", FieldType.TIME: "00:00:00"}
_OR_THE_CONNECTOR = "or read the table through the connector."


class Inexpressible(Exception):
    """Its arguments are the reason why OData cannot express a filter, and the next step."""


def odata_filter(field: Field, node: Expression[Value]) -> str:
    """Anything with `or` gets parentheses, so the result can be joined to others with `and`."""
    if isinstance(node, AllOf):
        return " and ".join(odata_filter(field, part) for part in node.parts)
    if isinstance(node, AnyOf):
        return "(" + " or ".join(f"({odata_filter(field, part)})" for part in node.parts) + ")"
    if field.type == FieldType.ENUM:
        return _enum_filter(field, node)
    if isinstance(node, Between):
        return f"{field.name} ge {literal(field, node.low)} and {field.name} le {literal(field, node.high)}"
    if isinstance(node.value, Pattern):
        return _pattern_filter(field, node.operator, node.value)
    return f"{field.name} {_OPERATOR_NAMES[node.operator]} {literal(field, node.value)}"


def literal(field: Field, value: Any) -> str:
    match value:
        case None:
            return _BLANKS[FieldType(field.type)]
        case ClosingDate():
            raise Inexpressible("OData has no closing dates.", f"Write the day itself, {_OR_THE_CONNECTOR}")
        case bool():
            return str(value).lower()
        case str():
            return in_quotes(value)
        case int() if field.type == FieldType.DURATION:
            sign = "-" if value < 0 else ""
            return f"duration'{sign}PT{abs(value) // 1000}.{abs(value) % 1000:03}S'"
        case Decimal() | date() | time():
            return bc_spelling(value)  # This covers a datetime too. OData spells all of them as BC does.
    return str(value)


def _enum_filter(field: Field, node: Compare[Value] | Between[Value]) -> str:
    """A range of options goes by their numbers, which OData does not compare, so its members are listed."""
    names: dict[object, str] = {ordinal: name for (ordinal, _), name in zip(field.members, field.encoded, strict=True)}
    if isinstance(node, Compare) and node.operator == "<>" and node.value in names:
        return f"{field.name} ne {literal(field, names[node.value])}"
    tests = [(node.operator, node.value)] if isinstance(node, Compare) else [(">=", node.low), ("<=", node.high)]
    comparisons = [(getattr(operator, _OPERATOR_NAMES[symbol]), limit) for symbol, limit in tests]
    chosen = [name for ordinal, name in names.items() if all(compare(ordinal, limit) for compare, limit in comparisons)]
    if not chosen:
        raise Inexpressible(f'No option of "{field.name}" fits this.', "Name the options, with | between them.")
    listed = " or ".join(f"{field.name} eq {literal(field, name)}" for name in chosen)
    return f"({listed})" if len(chosen) > 1 else listed


def _pattern_filter(field: Field, symbol: str, pattern: Pattern) -> str:
    text = pattern.text
    middle = text.strip("*")
    if pattern.ignore_case:
        raise Inexpressible("OData cannot be told to ignore case.", f"Remove the @, {_OR_THE_CONNECTOR}")
    if symbol != "=":
        raise Inexpressible("OData cannot exclude a pattern.", f"Write ranges around it, {_OR_THE_CONNECTOR}")
    if "?" in text or "*" in middle or not middle:
        raise Inexpressible(
            "OData takes * only at the start or the end of some text, and no ?.",
            f"Write it as in A*, *A or *A*, {_OR_THE_CONNECTOR}",
        )
    function = "endswith"
    if text.endswith("*"):
        function = "contains" if text.startswith("*") else "startswith"
    return f"{function}({field.name},{literal(field, middle)})"
