"""Turns a resolved view into the filters that the connector gives to `FieldRef.SetFilter`.

SetFilter reads its expression in the session's language and regional format. So only text, whole numbers, Booleans and
GUIDs stand in it. Every other value is sent in the protocol's form, and BC puts it in place of %1, %2 and so on.
"""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import groupby
from operator import eq, ge, gt, le, lt, ne
from typing import Any, TypedDict

from bcdesk.filters.fields import field_number, fits_field
from bcdesk.filters.parser import parse_resolved_view
from bcdesk.filters.spelling import bc_spelling, spell
from bcdesk.filters.tree import AllOf, AnyOf, Between, Compare, Expression, join_parts, leaves
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.tables import Field, FieldType, Table

MAX_FILTERS = 190
"""The protocol allows 200, which leaves some for key ranges."""

_MAX_VALUES = 9
"""The most values in one filter. The protocol allows 10, but no test on a real BC shows a two-digit placeholder."""

_LARGEST_DECIMAL = Decimal("999999999999999.99")
_OPERATORS = {"=": eq, "<>": ne, "<": lt, "<=": le, ">": gt, ">=": ge}
_SORT_KEYS: dict[str, Callable[[str], Any]] = {
    FieldType.OPTION: int,
    FieldType.DURATION: int,
    FieldType.DECIMAL: Decimal,
    # A closing date lies between its day and the next.
    FieldType.DATE: lambda text: text[1:] + "C" if text.startswith("C") else text,
    FieldType.TIME: str,
    FieldType.DATE_TIME: lambda text: text.removesuffix("Z"),
}
"""The types whose values are always sent apart, and how their spellings sort."""


class FieldFilter(TypedDict):
    field: int
    expression: str
    values: list[str | int | None]


def field_filters(view: str, table: Table) -> list[FieldFilter]:
    """`view` is the text of a `ResolvedView`, which is also the form in which a bookmark holds one."""
    filters: list[FieldFilter] = []
    for no, expression in _conditions(view):
        if no not in table.by_number:
            raise BcdeskError(
                "connector.no_field", f"{table} no longer has field {no}.", "Remove it from the table's view."
            )
        filters += _filters(table.by_number[no], expression)
    return filters


def filters_needed(field: Field, values: int) -> int:
    """How many filters a condition with that many different values takes."""
    return len(_slice_starts(values)) if field.type in _SORT_KEYS else 1


@lru_cache(maxsize=256)
def _conditions(view: str) -> list[tuple[int | None, Expression[str]]]:
    def texts(node: Expression[Any]) -> Expression[str]:
        if isinstance(node, Compare):
            return Compare(node.operator, node.value.text)
        if isinstance(node, Between):
            return Between(node.low.text, node.high.text)
        return type(node)(tuple(map(texts, node.parts)))

    conditions = parse_resolved_view(view).conditions
    return [(field_number(condition.field.text), texts(condition.expression)) for condition in conditions]


def _filters(field: Field, expression: Expression[str]) -> list[FieldFilter]:
    texts = list(dict.fromkeys(leaves(expression)))
    if field.type == FieldType.DECIMAL and any(abs(Decimal(text)) > _LARGEST_DECIMAL for text in texts):
        raise InputError(
            "connector.request",
            f"The view compares {field.name} with a number above {_LARGEST_DECIMAL:,}, which BC cannot read.",
            "Write a smaller number in the table's view, or leave that end of the range open.",
        )
    if field.type not in _SORT_KEYS:
        # % and # start a placeholder. Without any values none can be filled, so a long list can stay between quotes.
        like_placeholders = [text for text in texts if "%" in text or "#" in text]
        # BC refuses a value that is longer than its field, as a pattern or the end of a range can be.
        if len(like_placeholders) > _MAX_VALUES or not all(fits_field(field, text) for text in like_placeholders):
            return [_filter(field, expression, [])]
        return [_filter(field, expression, like_placeholders)]
    if len(texts) <= _MAX_VALUES:
        return [_filter(field, expression, texts)]
    slices = _slices(expression, sorted(texts, key=_SORT_KEYS[field.type]))
    return [_filter(field, part, list(dict.fromkeys(leaves(part)))) for part in slices]


def _filter(field: Field, expression: Expression[str], sent_apart: Sequence[str]) -> FieldFilter:
    def spell_value(text: str) -> str:
        if text in sent_apart:
            return f"%{sent_apart.index(text) + 1}"
        return text if field.type == FieldType.GUID else bc_spelling(text)

    values = [int(text) if field.type == FieldType.OPTION else text or None for text in sent_apart]
    return FieldFilter(field=field.no, expression=spell(expression, spell_value), values=values)


def _slice_starts(values: int) -> range:
    """Neighbouring slices share a value, so that the gap between any two values lies within one of them."""
    return range(0, max(1, values - 1), _MAX_VALUES - 1)


def _slices(expression: Expression[str], ordered: Sequence[str]) -> Iterator[Expression[str]]:
    """Expressions of a few values each, which together select what `expression` does.

    The values cut the field's range into places: the odd places are the values, and the even ones the gaps around them.
    Each expression judges the places from its first value to its last, and lets all the others pass.
    """
    places = {text: 2 * index + 1 for index, text in enumerate(ordered)}
    for start in _slice_starts(len(ordered)):
        values = ordered[start : start + _MAX_VALUES]
        passes = [_holds(expression, 2 * start + place, places) for place in range(2 * len(values) + 1)]
        if values[0] != ordered[0]:
            passes[0] = True
        if values[-1] != ordered[-1]:
            passes[-1] = True
        if not all(passes):
            runs = [list(run) for is_passed, run in groupby(range(len(passes)), passes.__getitem__) if is_passed]
            yield join_parts(AnyOf, [_interval(values, run[0], run[-1]) for run in runs])


def _holds(node: Expression[str], place: int, places: dict[str, int]) -> bool:
    if isinstance(node, Compare):
        return bool(_OPERATORS[node.operator](place, places[node.value]))
    if isinstance(node, Between):
        return places[node.low] <= place <= places[node.high]
    combine = all if isinstance(node, AllOf) else any
    return combine(_holds(part, place, places) for part in node.parts)


def _interval(values: Sequence[str], first: int, last: int) -> Expression[str]:
    """The expression that selects everything from one place to another, both included."""
    if first == last and first % 2:
        return Compare("=", values[first // 2])
    ends: list[Expression[str]] = []
    if first > 0:
        ends.append(Compare(">=" if first % 2 else ">", values[(first - 1) // 2]))
    if last < 2 * len(values):
        ends.append(Compare("<=" if last % 2 else "<", values[last // 2]))
    return join_parts(AllOf, ends)
