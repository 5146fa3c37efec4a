"""Checks a view against its table, and fixes its dates."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from typing import cast

from bcdesk.filters.binding import Binding
from bcdesk.filters.dates import FilterClock
from bcdesk.filters.fields import find_field
from bcdesk.filters.odata import Inexpressible, odata_filter
from bcdesk.filters.parser import parse_view
from bcdesk.filters.sending import MAX_FILTERS, filters_needed
from bcdesk.filters.spelling import bc_spelling, readable_spelling, spell
from bcdesk.filters.syntax import Now, Operand, Today, View
from bcdesk.filters.tree import AllOf, Expression, Value, join_parts, leaves
from bcdesk.model.tables import Field, Table

_LONGEST_ODATA = 2000


@dataclass(frozen=True)
class ResolvedCondition:
    field: Field
    expression: Expression[Value]


@dataclass(frozen=True)
class ResolvedView:
    conditions: tuple[ResolvedCondition, ...] = ()
    """There is one for each field, in the order of their numbers."""
    unresolved: str = ""
    """This is `text` with its date expressions left in and its parts sorted, so it changes only with the meaning."""
    moving: bool = False
    """The view has a date expression, so what it selects changes with time."""
    odata: str = ""

    @property
    def text(self) -> str:
        """The numbered view, from which `sending` makes filters, or the `$filter` for an endpoint."""
        filters = {condition.field.no: spell(condition.expression, bc_spelling) for condition in self.conditions}
        return self.odata or _where(filters)

    @property
    def on_flow_field(self) -> bool:
        return any(condition.field.kind != "Normal" for condition in self.conditions)

    @property
    def has_ordinal_like_a_name(self) -> bool:
        """Whether it selects an option whose ordinal is another option's name, as where the options are 1 to 8."""
        for condition in self.conditions:
            for ordinal, name in condition.field.members:
                if any(str(value) == name.strip() and value != ordinal for value in leaves(condition.expression)):
                    return True
        return False

    @property
    def description(self) -> str:
        return "; ".join(
            f"{condition.field.name}: {spell(condition.expression, partial(readable_spelling, condition.field))}"
            for condition in self.conditions
        )


def resolve_view(view: View | str, table: Table, now: datetime, zone: tzinfo | None = None) -> ResolvedView:
    """`zone` says when days begin, and what a time without a zone means. The default is the machine's own."""
    if now.utcoffset() is None:
        raise ValueError("now must have a time zone")
    clock = FilterClock(now, zone)
    resolved: dict[int, list[Expression[Operand]]] = {}
    unresolved: dict[int, list[Expression[Operand]]] = {}
    for_endpoint: list[str] = []
    for condition in (parse_view(view) if isinstance(view, str) else view).conditions:
        field = find_field(condition.field, table)
        for parts, keep in ((resolved, False), (unresolved, True)):
            parts.setdefault(field.no, []).append(Binding(condition, field, clock, keep).bind(condition.expression))
        if table.endpoint:
            try:
                for_endpoint.append(odata_filter(field, cast("Expression[Value]", resolved[field.no][-1])))
            except Inexpressible as refusal:
                raise condition.field.error(*refusal.args) from None
            if len(" and ".join(for_endpoint)) > _LONGEST_ODATA:
                reason = f"As OData this filter has over {_LONGEST_ODATA:,} characters, too many for a web address."
                raise condition.field.error(reason, "Write ranges in place of lists.")
        elif _filters_needed(table, resolved) > MAX_FILTERS:
            reason = "This filter lists more dates, times, decimals or options than Business Central can be sent."
            raise condition.field.error(reason, "Write ranges in place of lists.")
    combined = {no: join_parts(AllOf, unresolved[no]) for no in sorted(unresolved)}
    fixed = {no: cast("Expression[Value]", join_parts(AllOf, resolved[no])) for no in combined}
    return ResolvedView(
        tuple(ResolvedCondition(table.by_number[no], expression) for no, expression in fixed.items()),
        _where({no: spell(expression, bc_spelling, in_order=True) for no, expression in combined.items()}),
        any(isinstance(value, Today | Now) for expression in combined.values() for value in leaves(expression)),
        " and ".join(for_endpoint),
    )


def _filters_needed(table: Table, resolved: dict[int, list[Expression[Operand]]]) -> int:
    return sum(
        filters_needed(table.by_number[no], len({value for part in parts for value in leaves(part)}))
        for no, parts in resolved.items()
    )


def _where(filters: dict[int, str]) -> str:
    clauses = ",".join(f"Field{no}=1({text})" for no, text in filters.items())
    return f"WHERE({clauses})" if clauses else ""
