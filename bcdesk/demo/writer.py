"""A user's writes to one company, inside one transaction."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from bcdesk.demo import steps
from bcdesk.demo.errors import StepError
from bcdesk.demo.reading.selection import RowSelection
from bcdesk.demo.reading.views import parse_view
from bcdesk.demo.seed.system_ids import USER_ID
from bcdesk.demo.storage.state import BcCompany, DatabaseState, Transaction, store_id_of
from bcdesk.demo.tables import changelog
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import (
    CREATED_AT,
    CREATED_BY,
    MODIFIED_AT,
    MODIFIED_BY,
    SYSTEM_ID,
    VERSION,
    BcField,
    BcTable,
    Key,
    Row,
)
from bcdesk.demo.tables.values import blank_value, from_step

_FIELD_NAMES = {
    3: ("Payment Terms Code",),
    4: ("Currency Code",),
    9: ("Country/Region Code",),
    13: ("Salesperson Code", "Purchaser Code", "Salespers./Purch. Code"),
    14: ("Location Code",),
    15: ("G/L Account No.",),
    18: ("Customer No.", "Sell-to Customer No.", "Bill-to Customer No."),
    23: ("Vendor No.", "Buy-from Vendor No.", "Pay-to Vendor No."),
    27: ("Item No.",),
    204: ("Base Unit of Measure", "Unit of Measure Code"),
}
# Each of these fields refers to the table that the option beside it names.
_TYPED = {
    "No.": "Type",
    "Source No.": "Source Type",
    "Account No.": "Account Type",
    "Bal. Account No.": "Bal. Account Type",
    "Asset No.": "Asset Type",
}


class Reference(NamedTuple):
    table: BcTable
    field: BcField
    condition: tuple[int, int] | None = None

    def pointing_at(self, code: str) -> Callable[[Row], bool]:
        no, condition = self.field.no, self.condition
        return lambda row: row.get(no) == code and (condition is None or row.get(condition[0], 0) == condition[1])


def references(target: BcTable, tables: Iterable[BcTable]) -> Iterator[Reference]:
    if target.id not in _FIELD_NAMES:
        return
    for table in tables:
        if table.per_company and not table.removed:
            yield from (each for each in _candidates(target, table) if each.field.stored and each.field.type == "Code")


def _candidates(target: BcTable, table: BcTable) -> Iterator[Reference]:
    for name in _FIELD_NAMES[target.id]:
        if name in table.named:
            yield Reference(table, table.named[name])
    for name, option_name in _TYPED.items():
        if (field := table.named.get(name)) and (option := table.named.get(option_name)):
            for ordinal, member in option.members:
                if member == target.name:
                    yield Reference(table, field, (option.no, ordinal))
    match target.id, table.id:
        case (204, 5404):
            yield Reference(table, table.fields[2])
        case (_, 352):
            yield Reference(table, table.fields[2], (1, target.id))
        case (18, 254) | (23, 254) if 12 in table.fields:
            yield Reference(table, table.fields[12], (7, 2 if target.id == 18 else 1))


@dataclass
class TransactionWriter:
    state: DatabaseState
    company: BcCompany
    transaction: Transaction
    moment: str
    logged: bool
    new_id: Callable[[], str]

    def get(self, table: BcTable, key: Row) -> Row | None:
        """The row with these key values, as this transaction sees it."""
        position, pending = key_of(table, key), self._pending(table)
        return pending[position] if position in pending else self.state.store(self._place(table)).get(position)

    def visible(self, table: BcTable, committed: Iterable[Row], wanted: Callable[[Row], bool]) -> list[Row]:
        """The wanted rows among `committed`, once this transaction's writes are laid over them."""
        pending = self._pending(table)
        untouched = (row for row in committed if wanted(row) and key_of(table, row) not in pending)
        return [*untouched, *(row for row in pending.values() if row and wanted(row))]

    def insert(self, table: BcTable, values: Row, system_id: str | None = None, stamp: bool = True) -> None:
        row = {**values, SYSTEM_ID: system_id or self.new_id()}
        first = table.key_fields[0]
        if len(table.key) == 1 and first.type in ("Integer", "BigInteger") and first.no not in row:
            row[first.no] = from_step(first, self._next_number(table))
        self._require_free_key(table, row)
        if system_id:
            self._require_free_id(table, system_id)
        if stamp:
            row |= {CREATED_AT: self.moment, CREATED_BY: USER_ID}
        self._put(table, row, stamp)
        self._log(table, None, row)

    def modify(self, table: BcTable, old: Row, values: Row, stamp: bool) -> None:
        new = old | values
        if key_of(table, new) != key_of(table, old):
            raise StepError("A modify cannot change the primary key. Use a rename.")
        self._put(table, new, stamp)
        self._log(table, old, new)

    def rename(self, table: BcTable, old: Row, key: Row, stamp: bool, stamp_referring: bool) -> None:
        self._move(table, old, old | key, stamp)
        self._log(table, old, old | key)
        before, after = old.get(table.key[0]), key[table.key[0]]
        if before and before != after:
            self._cascade(table, before, after, stamp_referring)

    def delete(self, table: BcTable, old: Row) -> None:
        self._write(table, key_of(table, old), None)
        self._log(table, old, None)

    def _cascade(self, target: BcTable, before: str, after: str, stamp: bool) -> None:
        for reference in references(target, self.state.tables.values()):
            table, field = reference.table, reference.field
            store = self.state.store(self._place(table))
            computed = store.entries(store.ledger.filling(field.no) if store.ledger else ())
            candidates = chain(computed, store.written.values())
            for row in self.visible(table, candidates, reference.pointing_at(before)):
                self._move(table, row, row | {field.no: from_step(field, after)}, stamp)

    def _place(self, table: BcTable) -> tuple[str, int]:
        return store_id_of(self.company, table)

    def _pending(self, table: BcTable) -> dict[Key, Row | None]:
        return self.transaction.writes.get(self._place(table), {})

    def _foreign(self, table: BcTable) -> Iterator[tuple[str, dict[Key, Row | None]]]:
        """What other open transactions have written to the table."""
        for name, transaction in self.state.transactions.items():
            if transaction is not self.transaction:
                yield name, transaction.writes.get(self._place(table), {})

    def _require_free_key(self, table: BcTable, row: Row) -> None:
        if self.get(table, row):
            key = [row.get(field.no, blank_value(field)) for field in table.key_fields]
            raise StepError(f"{table.name} already has a row with the key {key}.")

    def _require_free_id(self, table: BcTable, system_id: str) -> None:
        committed = self.state.store(self._place(table)).find(system_id)
        uncommitted = (row for _, writes in self._foreign(table) for row in writes.values() if row)
        ours = self.visible(table, [committed] if committed else [], lambda row: row[SYSTEM_ID] == system_id)
        if ours or any(row[SYSTEM_ID] == system_id for row in uncommitted):
            raise StepError(f"{table.name} already has a row with the SystemId {system_id}.")

    def _next_number(self, table: BcTable) -> int:
        """Like an identity column, it is taken before the commit and not given back by a rollback."""
        place = self._place(table)
        last = next(self.state.store(place).scan(descending=True), None)
        number = max(self.state.counters.get(place, 0), key_of(table, last)[0] if last else 0) + 1
        while (number,) in self._pending(table) or any((number,) in writes for _, writes in self._foreign(table)):
            number += 1
        self.state.counters[place] = number
        return int(number)

    def _move(self, table: BcTable, old: Row, new: Row, stamp: bool) -> None:
        if key_of(table, new) != key_of(table, old):
            self._require_free_key(table, new)
            self._write(table, key_of(table, old), None)
        self._put(table, new, stamp)

    def _put(self, table: BcTable, row: Row, stamp: bool) -> None:
        version = self.state.next_version()
        if self.transaction.first_version is None:
            self.transaction.first_version = version
        audit = {MODIFIED_AT: self.moment, MODIFIED_BY: USER_ID} if stamp else {}
        self._write(table, key_of(table, row), {**row, **audit, VERSION: str(version)})

    def _write(self, table: BcTable, key: Key, row: Row | None) -> None:
        for name, writes in self._foreign(table):
            if key in writes:
                raise StepError(f"That row of {table.name} is locked by the transaction {name!r}.")
        self.transaction.writes.setdefault(self._place(table), {})[key] = row

    def _log(self, table: BcTable, old: Row | None, new: Row | None) -> None:
        tables = self.state.tables
        if not self.logged or changelog.ENTRIES not in tables:
            return

        def setup(number: int, key: Row) -> Row | None:
            return self.get(tables[number], key) if number in tables else None

        if fields := changelog.logged_fields(table, changelog.kind_of(old, new), setup):
            for entry in changelog.entries(table, fields, old, new, self.moment):
                self.insert(tables[changelog.ENTRIES], entry)


def apply_row_step(writer: TransactionWriter, table: BcTable, step: steps.RowStep) -> None:
    match step:
        case steps.Insert():
            writer.insert(table, _values(table, step.fields), step.system_id and step.system_id.lower(), step.stamp)
        case steps.Modify():
            values = _values(table, step.fields)
            for row in _targets(writer, table, step.key, step.view):
                writer.modify(table, row, values, step.stamp)
        case steps.Rename():
            [row] = _targets(writer, table, step.key, None)
            writer.rename(table, row, _key(table, step.to), step.stamp, step.stamp_referring)
        case steps.Delete():
            for row in _targets(writer, table, step.key, step.view):
                writer.delete(table, row)


def _values(table: BcTable, fields: dict[str, Any]) -> Row:
    values = {}
    for number, value in fields.items():
        field = table.fields.get(int(number)) if number.isdecimal() else None
        if field is None:
            raise StepError(f"{table.name} has no field {number!r}. Fields go by number.")
        if not field.stored:
            raise StepError(f"The field {field.name} stores nothing: it is calculated, removed or disabled.")
        values[field.no] = from_step(field, value)
    return values


def _key(table: BcTable, values: list[Any]) -> Row:
    if len(values) != len(table.key):
        raise StepError(f"The key of {table.name} is {[field.name for field in table.key_fields]}.")
    return {field.no: from_step(field, value) for field, value in zip(table.key_fields, values, strict=True)}


def _targets(writer: TransactionWriter, table: BcTable, key: list[Any] | None, view: str | None) -> list[Row]:
    if key is None and view is not None:
        selection = RowSelection(writer.state, writer.company, table, parse_view(table, view))
        return writer.visible(table, selection.rows(), selection.holds)
    if key is None or view is not None:
        raise StepError('Give either a "key" or a "view".')
    row = writer.get(table, _key(table, key))
    if row is None:
        raise StepError(f"{table.name} has no row with the key {key}.")
    return [row]
