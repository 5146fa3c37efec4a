"""The FlowFields that the demo calculates. Any other is blank."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Context, Decimal
from functools import cache, partial, reduce
from operator import eq
from typing import NamedTuple

from bcdesk.demo.reading.filters import Filter, invalid_filter, parse_filter
from bcdesk.demo.storage.state import BcCompany, DatabaseState
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.collation import key_of, order_of
from bcdesk.demo.tables.schema import BcField, BcTable, Row, Value
from bcdesk.demo.tables.values import blank_value, cut_text

# The default context would round a sum of decimal(38,20) values.
_EXACT = Context(prec=60)
_Group = tuple[Value, ...]
_Tests = list[tuple[int, Value, Callable[[Value], bool]]]
"""Each has a field's number, its blank value, and what its value must meet."""

_ACCOUNT, _TOTALING = 15, 34
_ENTRY_ACCOUNT, _POSTING_DATE = 3, 4


class _Sum(NamedTuple):
    """Sums `amount` over the rows of `table` whose `detail_fields` equal this row's `own_fields`."""

    table: int
    amount: int
    detail_fields: tuple[int, ...]
    own_fields: tuple[int, ...]
    filters: Mapping[int, int] = {}
    """The FlowFilters that count, each with the detail's field that it filters. Any other is ignored."""
    upper_limits: Mapping[int, int] = {}
    """The same, for the FlowFilters of which only the upper end counts."""
    constants: Mapping[int, Value] = {}
    negated: bool = False


def _account_sums() -> dict[str, _Sum]:
    dates, filters = {28: 4, 82: 79}, {29: 23, 30: 24, 42: 45, 400: 480}
    balance = _Sum(17, 17, (3,), (1,), filters)
    change = balance._replace(filters=filters | dates)
    return {
        "Balance": balance,
        "Balance at Date": balance._replace(upper_limits=dates),
        "Net Change": change,
        "Debit Amount": change._replace(amount=53),
        "Credit Amount": change._replace(amount=54),
        "Budgeted Amount": _Sum(96, 7, (3,), (1,), {28: 4, 29: 5, 30: 6, 35: 2, 42: 10}),
    }


def _party_sums(details: int, negated: bool) -> dict[str, _Sum]:
    filters = {56: 21, 57: 22, 111: 10}
    balance = _Sum(details, 7, (9,), (1,), filters, constants={7_000_004: False}, negated=negated)
    return _with_local_twins(
        {
            "Balance": balance,
            "Net Change": balance._replace(filters=filters | {55: 4}),
            "Balance Due": balance._replace(upper_limits={55: 20}),
        },
        8,
    )


def _entry_sums(details: int) -> dict[str, _Sum]:
    dated = _Sum(details, 7, (2,), (1,), {76: 4})
    return _with_local_twins(
        {
            "Amount": dated._replace(constants={43: True}),
            "Remaining Amount": dated._replace(constants={7_000_004: False}),
            "Original Amount": dated._replace(constants={3: 1}),
        },
        8,
    )


def _bank_sums() -> dict[str, _Sum]:
    filters = {56: 23, 57: 24}
    balance = _Sum(271, 13, (3,), (1,), filters)
    return _with_local_twins(
        {
            "Balance": balance,
            "Net Change": balance._replace(filters=filters | {55: 4}),
            "Balance at Date": balance._replace(upper_limits={55: 4}),
        },
        17,
    )


def _with_local_twins(sums: dict[str, _Sum], amount: int) -> dict[str, _Sum]:
    """Adds each sum's twin in the local currency. BC shortens `Remaining Amount` in that twin's name."""
    return sums | {f"{name.replace(' Amount', ' Amt.')} (LCY)": of._replace(amount=amount) for name, of in sums.items()}


_SUMS: dict[int, dict[str, _Sum]] = {
    15: _account_sums(),
    18: _party_sums(379, negated=False),
    21: _entry_sums(379),
    23: _party_sums(380, negated=True),
    25: _entry_sums(380),
    27: {"Inventory": _Sum(32, 12, (2,), (1,))},
    270: _bank_sums(),
    50102: {"Item Inventory": _Sum(32, 12, (2,), (42,))},
    **{
        header: {name: _Sum(header + 1, no, key, key) for name, no in (("Amount", 29), ("Amount Including VAT", 30))}
        for header, key in ((36, (1, 3)), (38, (1, 3)), (112, (3,)), (114, (3,)), (122, (3,)), (124, (3,)))
    },
}
# The Change Log's captions go by table and field. Each names the fields that hold the numbers which it looks up.
_TABLE_CAPTIONS = {(403, 2): 1, (404, 9): 1, (405, 6): 5}
_FIELD_CAPTIONS = {(404, 3): (1, 2), (405, 8): (5, 7), (405, 14): (5, 13), (405, 17): (5, 16), (405, 20): (5, 19)}


def value_getter(
    state: DatabaseState, company: BcCompany, table: BcTable, field: BcField, flow_filters: Sequence[Filter] = ()
) -> Callable[[Row], Value]:
    """Returns a function that reads the field from a row, or calculates it from the committed data.

    `flow_filters` are filters on the table's FlowFilter fields.
    """
    no, blank = field.no, blank_value(field)
    if field.kind != "FlowField":
        return lambda row: row.get(no, blank)
    if formula := sum_formula(state, table, field):
        return _sum_getter(state, company, table, formula, flow_filters)
    # A G/L entry looks up the name of its account.
    if (table.id, no) == (17, 76) and 15 in state.tables:
        accounts, chart = state.store((company.id, 15)), state.tables[15]
        return lambda row: (accounts.get(key_of(chart, {1: row.get(3, "")})) or {}).get(2, "")
    if table_no := _TABLE_CAPTIONS.get((table.id, no)):
        return lambda row: cut_text(_caption(state, row.get(table_no, 0), None), field.length)
    if numbers := _FIELD_CAPTIONS.get((table.id, no)):
        return lambda row: cut_text(_caption(state, row.get(numbers[0], 0), row.get(numbers[1], 0)), field.length)
    return lambda row: blank


def sum_formula(state: DatabaseState, table: BcTable, field: BcField) -> _Sum | None:
    formula = _SUMS.get(table.id, {}).get(field.name)
    return formula if formula and formula.table in state.tables else None


def totaling_filter(table: BcTable, details: BcTable, row: Row) -> Filter | None:
    """The filter on the entries' account, if the row is an account that adds up others."""
    if table.id != _ACCOUNT or not (totaling := row.get(_TOTALING)):
        return None
    account = details.fields[_ENTRY_ACCOUNT]
    try:
        return parse_filter(account, totaling)
    except ValueError as error:
        raise invalid_filter(details, account, totaling, error) from None


def _caption(state: DatabaseState, table_no: int, field_no: int | None) -> str:
    table = state.tables.get(table_no)
    named = table if table is None or field_no is None else table.fields.get(field_no)
    return named.name if named else ""


def _group_getter(table: BcTable, numbers: tuple[int, ...]) -> Callable[[Row], _Group]:
    blanks = [blank_value(table.fields[no]) if no in table.fields else None for no in numbers]
    return lambda row: tuple(map(row.get, numbers, blanks))


def _sum_getter(
    state: DatabaseState, company: BcCompany, table: BcTable, formula: _Sum, flow_filters: Sequence[Filter]
) -> Callable[[Row], Value]:
    details = state.tables[formula.table]
    totals = _Totals(state.store((company.id, details.id)), details, formula, _tests(details, formula, flow_filters))
    own_group, sign = _group_getter(table, formula.own_fields), _EXACT.minus if formula.negated else _EXACT.plus

    def calculate(row: Row) -> Value:
        groups = [own_group(row)]
        if accounts := totaling_filter(table, details, row):
            groups = [group for group in totals.groups if accounts.test(group[0])]
        return format(sign(_exact_sum(map(totals.of, groups))), "f")

    return calculate


def _tests(details: BcTable, formula: _Sum, flow_filters: Sequence[Filter]) -> _Tests:
    tests: list[tuple[int, Callable[[Value], bool]]] = [
        (no, partial(eq, value)) for no, value in formula.constants.items()
    ]
    for part in flow_filters:
        if no := formula.filters.get(part.field.no):
            tests.append((no, cache(part.test)))
        elif (no := formula.upper_limits.get(part.field.no)) and part.high is not None:
            tests.append((no, _up_to(part)))
    return [(no, blank_value(details.fields[no]), test) for no, test in tests if no in details.fields]


def _up_to(part: Filter) -> Callable[[Value], bool]:
    order = order_of(part.field)
    return lambda value: order(value) <= part.high


def _exact_sum(amounts: Iterable[Decimal]) -> Decimal:
    return reduce(_EXACT.add, amounts, Decimal(0))


class _Totals:
    """The sums of a table's rows that pass the tests, by group. Each is calculated when it is first asked for."""

    def __init__(self, store: RowStore, details: BcTable, formula: _Sum, tests: _Tests) -> None:
        self._amount, self._tests = formula.amount, tests
        self._totals: dict[_Group, Decimal] = {}
        self._summaries: dict[_Group, list[Row]] = {}
        added: Iterable[Row] = store.scan()
        removed: Iterable[Row] = ()
        if store.ledger and all(no == _POSTING_DATE for no, _, _ in tests):
            # The ledger keeps its sums by account and date, so only the changed entries are read.
            self._summaries = {(account,): rows for account, rows in store.ledger.sums.items()}
            added, removed = store.written.values(), map(store.ledger.entry, store.superseded)
        group = _group_getter(details, formula.detail_fields)
        self._changes: dict[_Group, Decimal] = defaultdict(Decimal)
        for rows, change in ((added, _EXACT.add), (removed, _EXACT.subtract)):
            for row in self._passing(rows):
                key = group(row)
                self._changes[key] = change(self._changes[key], Decimal(row.get(formula.amount, 0)))
        self.groups = self._summaries.keys() | self._changes.keys()

    def of(self, group: _Group) -> Decimal:
        if group not in self._totals:
            amounts = (Decimal(row.get(self._amount, 0)) for row in self._passing(self._summaries.get(group, ())))
            self._totals[group] = _EXACT.add(_exact_sum(amounts), self._changes[group])
        return self._totals[group]

    def _passing(self, rows: Iterable[Row]) -> Iterable[Row]:
        return (row for row in rows if all(test(row.get(no, blank)) for no, blank, test in self._tests))
