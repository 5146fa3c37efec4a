"""Steps that insert, modify, rename and delete rows, with what BC does besides: stamps, cascades and the Change Log."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from bcdesk.demo import steps
from bcdesk.demo.errors import StepError
from bcdesk.demo.reading.selection import RowSelection
from bcdesk.demo.reading.views import parse_view
from bcdesk.demo.relations import REFERRING_FIELDS
from bcdesk.demo.seed.system_ids import USER_ID
from bcdesk.demo.storage.state import BcCompany, DatabaseState, Transaction, store_id_of
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables import changelog, schema
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, BcField, BcTable, Key, Row
from bcdesk.demo.tables.values import from_step, key_values

# Each of these fields refers to the table that the option beside it names.
_TYPE_OPTIONS = {
    "No.": "Type",
    "Source No.": "Source Type",
    "Account No.": "Account Type",
    "Bal. Account No.": "Bal. Account Type",
    "Asset No.": "Asset Type",
}


class _Reference(NamedTuple):
    """A field that refers to a renamed table. `condition` is an option field, and the ordinal that it must hold."""

    table: BcTable
    field: BcField
    condition: tuple[int, int] | None = None

    def row_test(self, code: str) -> Callable[[Row], bool]:
        no, condition = self.field.no, self.condition
        return lambda row: row.get(no) == code and (condition is None or row.get(condition[0], 0) == condition[1])


def _references(target: BcTable, tables: Iterable[BcTable]) -> list[_Reference]:
    if target.id not in REFERRING_FIELDS:
        return []
    company_tables = (table for table in tables if table.per_company and not table.removed)
    candidates = (found for table in company_tables for found in _candidates(target, table))
    return [found for found in candidates if found.field.stored and found.field.type == "Code"]


def _candidates(target: BcTable, table: BcTable) -> Iterator[_Reference]:
    for name in REFERRING_FIELDS[target.id]:
        if name in table.by_name:
            yield _Reference(table, table.by_name[name])
    for name, option_name in _TYPE_OPTIONS.items():
        if (field := table.by_name.get(name)) and (option := table.by_name.get(option_name)):
            for ordinal, member in option.members:
                if member == target.name:
                    yield _Reference(table, field, (option.no, ordinal))
    # These fields have names of their own: in Item Unit of Measure, Default Dimension and VAT Entry.
    match target.id, table.id:
        case (204, 5404):
            yield _Reference(table, table.fields[2])
        case (_, 352):
            yield _Reference(table, table.fields[2], (1, target.id))
        case (18, 254) | (23, 254) if 12 in table.fields:
            yield _Reference(table, table.fields[12], (7, 2 if target.id == 18 else 1))


@dataclass
class TransactionWriter:
    """Makes a user's writes to one company, inside one transaction."""

    state: DatabaseState
    company: BcCompany
    transaction: Transaction
    moment: str
    logged: bool
    new_id: Callable[[], str]

    def get(self, table: BcTable, key: Row) -> Row | None:
        """The row with these key values, as this transaction sees it."""
        position, pending = key_of(table, key), self._pending(table)
        return pending[position] if position in pending else self._store(table).get(position)

    def visible_rows(self, table: BcTable, committed: Iterable[Row], wanted: Callable[[Row], bool]) -> list[Row]:
        """The wanted rows among `committed`, once this transaction's writes are laid over them."""
        pending = self._pending(table)
        untouched = (row for row in committed if wanted(row) and key_of(table, row) not in pending)
        return [*untouched, *(row for row in pending.values() if row and wanted(row))]

    def insert(self, table: BcTable, values: Row, system_id: str = "", stamp: bool = True) -> None:
        row = {**values, SYSTEM_ID: system_id or self.new_id()}
        first = table.key_fields[0]
        if len(table.key) == 1 and first.type in ("Integer", "BigInteger") and first.no not in row:
            row[first.no] = from_step(first, self._next_number(table))
        self._require_free_key(table, row)
        if system_id:
            self._require_free_id(table, system_id)
        if stamp:
            row |= {schema.CREATED_AT: self.moment, schema.CREATED_BY: USER_ID}
        self._save(table, row, stamp)
        self._log(table, None, row)

    def modify(self, table: BcTable, old: Row, values: Row, stamp: bool) -> None:
        new = old | values
        if key_of(table, new) != key_of(table, old):
            raise StepError("A modify cannot change the primary key. Use a rename.")
        self._save(table, new, stamp)
        self._log(table, old, new)

    def rename(self, table: BcTable, old: Row, key: Row, stamp: bool, stamp_referring: bool) -> None:
        self._move(table, old, old | key, stamp)
        self._log(table, old, old | key)
        before, after = old.get(table.key[0]), key[table.key[0]]
        if before and before != after:
            self._cascade(table, before, after, stamp_referring)
        if table.id == 349:
            # A dimension value's code also stands in each set that has the value.
            entries = self.state.tables[480]
            is_its = _Reference(entries, entries.fields[3]).row_test(old[2])
            for row in self.visible_rows(entries, self._store(entries).written.values(), is_its):
                if row[2] == old[1]:
                    self._move(entries, row, row | {2: key[1], 3: key[2]}, stamp_referring)

    def delete(self, table: BcTable, old: Row) -> None:
        self._write(table, key_of(table, old), None)
        self._log(table, old, None)

    def _cascade(self, target: BcTable, before: str, after: str, stamp: bool) -> None:
        for reference in _references(target, self.state.tables.values()):
            table, field = reference.table, reference.field
            store = self._store(table)
            computed = store.entries(store.ledger.entries_with(field.no) if store.ledger else ())
            candidates = chain(computed, store.written.values())
            for row in self.visible_rows(table, candidates, reference.row_test(before)):
                self._move(table, row, row | {field.no: from_step(field, after)}, stamp)

    def _store(self, table: BcTable) -> RowStore:
        return self.state.store(store_id_of(self.company, table))

    def _pending(self, table: BcTable) -> dict[Key, Row | None]:
        return self.transaction.writes.get(store_id_of(self.company, table), {})

    def _other_writes(self, table: BcTable) -> Iterator[tuple[str, dict[Key, Row | None]]]:
        """What other open transactions have written to the table."""
        for name, transaction in self.state.transactions.items():
            if transaction is not self.transaction:
                yield name, transaction.writes.get(store_id_of(self.company, table), {})

    def _require_free_key(self, table: BcTable, row: Row) -> None:
        if self.get(table, row):
            raise StepError(f"{table.name} already has a row with the key {key_values(table, row)}.")

    def _require_free_id(self, table: BcTable, system_id: str) -> None:
        committed = self._store(table).find(system_id)
        uncommitted = (row for _, writes in self._other_writes(table) for row in writes.values() if row)
        own = self.visible_rows(table, [committed] if committed else [], lambda row: row[SYSTEM_ID] == system_id)
        if own or any(row[SYSTEM_ID] == system_id for row in uncommitted):
            raise StepError(f"{table.name} already has a row with the SystemId {system_id}.")

    def _next_number(self, table: BcTable) -> int:
        """Like an identity column, it is taken before the commit and not given back by a rollback."""
        store_id = store_id_of(self.company, table)
        last = next(self._store(table).scan(descending=True), None)
        number = max(self.state.counters.get(store_id, 0), key_of(table, last)[0] if last else 0) + 1
        while (number,) in self._pending(table) or any((number,) in writes for _, writes in self._other_writes(table)):
            number += 1
        self.state.counters[store_id] = number
        return int(number)

    def _move(self, table: BcTable, old: Row, new: Row, stamp: bool) -> None:
        if key_of(table, new) != key_of(table, old):
            self._require_free_key(table, new)
            self._write(table, key_of(table, old), None)
        self._save(table, new, stamp)

    def _save(self, table: BcTable, row: Row, stamp: bool) -> None:
        version = self.state.next_version()
        if self.transaction.first_version is None:
            self.transaction.first_version = version
        audit = {schema.MODIFIED_AT: self.moment, schema.MODIFIED_BY: USER_ID} if stamp else {}
        self._write(table, key_of(table, row), {**row, **audit, VERSION: str(version)})

    def _write(self, table: BcTable, key: Key, row: Row | None) -> None:
        for name, writes in self._other_writes(table):
            if key in writes:
                raise StepError(f"That row of {table.name} is locked by the transaction {name!r}.")
        self.transaction.writes.setdefault(store_id_of(self.company, table), {})[key] = row

    def _log(self, table: BcTable, old: Row | None, new: Row | None) -> None:
        tables = self.state.tables
        if not self.logged or changelog.ENTRIES not in tables:
            return

        def setup(number: int, key: Row) -> Row | None:
            return self.get(tables[number], key) if number in tables else None

        if fields := changelog.logged_fields(table, changelog.change_type(old, new), setup):
            for entry in changelog.entries(table, fields, old, new, self.moment):
                self.insert(tables[changelog.ENTRIES], entry)


def apply_row_step(writer: TransactionWriter, table: BcTable, step: steps.RowStep) -> None:
    match step:
        case steps.Insert():
            writer.insert(table, _parse_values(table, step.fields), (step.system_id or "").lower(), step.stamp)
        case steps.Modify():
            values = _parse_values(table, step.fields)
            for row in _target_rows(writer, table, step.key, step.view):
                writer.modify(table, row, values, step.stamp)
        case steps.Rename():
            [row] = _target_rows(writer, table, step.key, None)
            writer.rename(table, row, _parse_key(table, step.to), step.stamp, step.stamp_referring)
        case steps.Delete():
            for row in _target_rows(writer, table, step.key, step.view):
                writer.delete(table, row)


def _parse_values(table: BcTable, fields: dict[str, Any]) -> Row:
    values = {}
    for number, value in fields.items():
        field = table.fields.get(int(number)) if number.isdecimal() else None
        if field is None:
            raise StepError(f"{table.name} has no field {number!r}. Fields go by number.")
        if not field.stored:
            raise StepError(f"The field {field.name} stores nothing: it is calculated, removed or disabled.")
        values[field.no] = from_step(field, value)
    return values


def _parse_key(table: BcTable, values: list[Any]) -> Row:
    if len(values) != len(table.key):
        raise StepError(f"The key of {table.name} is {[field.name for field in table.key_fields]}.")
    return {field.no: from_step(field, value) for field, value in zip(table.key_fields, values, strict=True)}


def _target_rows(writer: TransactionWriter, table: BcTable, key: list[Any] | None, view: str | None) -> list[Row]:
    if key is None and view is not None:
        selection = RowSelection(writer.state, writer.company, table, parse_view(table, view))
        return writer.visible_rows(table, selection.rows(), selection.matches)
    if key is None or view is not None:
        raise StepError('Give either a "key" or a "view".')
    row = writer.get(table, _parse_key(table, key))
    if row is None:
        raise StepError(f"{table.name} has no row with the key {key}.")
    return [row]
