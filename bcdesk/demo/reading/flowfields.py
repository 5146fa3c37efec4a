"""The FlowFields that the demo calculates. Any other is blank."""

from collections.abc import Callable
from decimal import Context, Decimal
from typing import NamedTuple

from bcdesk.demo.storage.state import BcCompany, DatabaseState
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import BcField, BcTable, Row, Value
from bcdesk.demo.tables.values import blank_value, cut_text

# The default context would round a sum of decimal(38,20) values.
_EXACT = Context(prec=60)
_Group = tuple[Value, ...]


class _Sum(NamedTuple):
    """Sums `amount` over the rows of `table` whose `detail_fields` equal this row's `own_fields`."""

    table: int
    amount: int
    detail_fields: tuple[int, ...]
    own_fields: tuple[int, ...]
    negated: bool = False


_SUMS = {
    (15, "Balance"): _Sum(17, 17, (3,), (1,)),
    (15, "Net Change"): _Sum(17, 17, (3,), (1,)),
    (18, "Balance"): _Sum(379, 7, (9,), (1,)),
    (18, "Balance (LCY)"): _Sum(379, 8, (9,), (1,)),
    (21, "Remaining Amount"): _Sum(379, 7, (2,), (1,)),
    (21, "Remaining Amt. (LCY)"): _Sum(379, 8, (2,), (1,)),
    (21, "Amount"): _Sum(379, 7, (2, 6), (1, 6)),
    (21, "Amount (LCY)"): _Sum(379, 8, (2, 6), (1, 6)),
    (23, "Balance"): _Sum(380, 7, (9,), (1,), negated=True),
    (23, "Balance (LCY)"): _Sum(380, 8, (9,), (1,), negated=True),
    (25, "Remaining Amount"): _Sum(380, 7, (2,), (1,)),
    (25, "Remaining Amt. (LCY)"): _Sum(380, 8, (2,), (1,)),
    (25, "Amount"): _Sum(380, 7, (2, 6), (1, 6)),
    (25, "Amount (LCY)"): _Sum(380, 8, (2, 6), (1, 6)),
    (27, "Inventory"): _Sum(32, 12, (2,), (1,)),
    (50102, "Item Inventory"): _Sum(32, 12, (2,), (42,)),
    **{
        (header, name): _Sum(header + 1, amount, key_fields, key_fields)
        for header, key_fields in ((36, (1, 3)), (38, (1, 3)), (112, (3,)), (114, (3,)), (122, (3,)), (124, (3,)))
        for name, amount in (("Amount", 29), ("Amount Including VAT", 30))
    },
}
# The Change Log's captions go by table and field. Each names the fields that hold the numbers which it looks up.
_TABLE_CAPTIONS = {(403, 2): 1, (404, 9): 1, (405, 6): 5}
_FIELD_CAPTIONS = {(404, 3): (1, 2), (405, 8): (5, 7), (405, 14): (5, 13), (405, 17): (5, 16), (405, 20): (5, 19)}


def value_getter(state: DatabaseState, company: BcCompany, table: BcTable, field: BcField) -> Callable[[Row], Value]:
    """Returns a function that reads the field from a row, or calculates it from the committed data."""
    no, blank = field.no, blank_value(field)
    if field.kind != "FlowField":
        return lambda row: row.get(no, blank)
    if (formula := _SUMS.get((table.id, field.name))) and formula.table in state.tables:
        return _sum_getter(state, company, table, formula)
    # A G/L entry looks up the name of its account.
    if (table.id, no) == (17, 76) and 15 in state.tables:
        accounts, chart = state.store((company.id, 15)), state.tables[15]
        return lambda row: (accounts.get(key_of(chart, {1: row.get(3, "")})) or {}).get(2, "")
    if table_no := _TABLE_CAPTIONS.get((table.id, no)):
        return lambda row: cut_text(_caption(state, row.get(table_no, 0), None), field.length)
    if numbers := _FIELD_CAPTIONS.get((table.id, no)):
        return lambda row: cut_text(_caption(state, row.get(numbers[0], 0), row.get(numbers[1], 0)), field.length)
    return lambda row: blank


def _caption(state: DatabaseState, table_no: int, field_no: int | None) -> str:
    table = state.tables.get(table_no)
    named = table if table is None or field_no is None else table.fields.get(field_no)
    return named.name if named else ""


def _group_getter(table: BcTable, numbers: tuple[int, ...]) -> Callable[[Row], _Group]:
    blanks = [blank_value(table.fields[no]) if no in table.fields else None for no in numbers]
    return lambda row: tuple(map(row.get, numbers, blanks))


def _sum_getter(state: DatabaseState, company: BcCompany, table: BcTable, formula: _Sum) -> Callable[[Row], Value]:
    detail_group = _group_getter(state.tables[formula.table], formula.detail_fields)
    totals = _totals(state.store((company.id, formula.table)), detail_group, formula.amount)
    own_group, sign = _group_getter(table, formula.own_fields), _EXACT.minus if formula.negated else _EXACT.plus
    return lambda row: format(sign(totals.get(own_group(row), Decimal(0))), "f")


def _totals(store: RowStore, group: Callable[[Row], _Group], amount: int) -> dict[_Group, Decimal]:
    totals: dict[_Group, Decimal] = {}
    if store.ledger:
        # The only sum over computed entries is by account. The ledger keeps it, so a change costs no second pass.
        totals = {(account,): total for account, total in store.ledger.balances.items()}
        for entry in map(store.ledger.entry, store.superseded):
            totals[group(entry)] = _EXACT.subtract(totals[group(entry)], Decimal(entry[amount]))
    for row in store.written.values():
        totals[group(row)] = _EXACT.add(totals.get(group(row), Decimal(0)), Decimal(row.get(amount, 0)))
    return totals
