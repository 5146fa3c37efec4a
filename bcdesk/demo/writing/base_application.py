"""A small part of BC's base application: number series, table relations, a few triggers, and dimension sets."""

from collections.abc import Mapping
from dataclasses import dataclass

from bcdesk.demo.errors import DialogError
from bcdesk.demo.relations import REFERRING_FIELDS
from bcdesk.demo.storage.state import store_id_of
from bcdesk.demo.tables.schema import BcField, BcTable, Row
from bcdesk.demo.tables.values import blank_value, cut_text, to_upper
from bcdesk.demo.writer import TransactionWriter

DIMENSION = 348
DIMENSION_VALUE = 349
DIMENSION_SET_ENTRY = 480

_BUDGET_ENTRY = 96
_LEDGER_SETUP = 98
_SALES_HEADER = 36
_VALUE_ID = 12
_RELATIONS = {name: table for table, names in REFERRING_FIELDS.items() for name in names}
# Each series has the form of its numbers, its first number and its step.
_SERIES = {
    18: ("C{:05}", 10, 10),
    23: ("V{:05}", 10, 10),
    27: ("{}", 70001, 1),
    36: ("S{:05}", 1, 1),
    38: ("P{:05}", 1, 1),
}
# These are the ledger of each kind of card, and the field in which it holds the card's number.
_LEDGERS = {18: (21, 3), 23: (25, 3), 27: (32, 2)}
# These tables' rows go with a deleted record. Each has the fields that hold that record's key.
_DEPENDENTS = {36: (37, (1, 3)), 38: (39, (1, 3)), DIMENSION: (DIMENSION_VALUE, (1,))}


@dataclass(frozen=True)
class BaseApplication:
    """The methods that take a row and return one leave their argument as it is."""

    writer: TransactionWriter

    def get(self, table: int, *key: object) -> Row | None:
        definition = self.writer.state.tables[table]
        return self.writer.get(definition, dict(zip(definition.key, key, strict=True)))

    def validate(self, table: BcTable, row: Row, field: BcField) -> Row:
        """Does what follows the entry of the value that the row has in that field."""
        value, related = row.get(field.no), None
        if value and field.name in _RELATIONS and not (related := self.get(_RELATIONS[field.name], value)):
            target = self.writer.state.tables[_RELATIONS[field.name]].name
            raise DialogError(
                f"The field {field.name} of table {table.name} contains a value ({value}) "
                f"that cannot be found in the related table ({target})."
            )
        if field.name in ("Name", "Description") and (search := table.by_name.get(f"Search {field.name}")):
            return row | {search.no: cut_text(to_upper(str(value).strip()), search.length)}
        if related and (table.id, field.name) == (_SALES_HEADER, "Sell-to Customer No."):
            name = related.get(2, "")
            named = {"Bill-to Customer No.": value, "Sell-to Customer Name": name, "Bill-to Name": name}
            return row | _numbered(table, named)
        return row

    def insert(self, table: BcTable, row: Row, run_trigger: bool) -> Row | None:
        """Returns the row as it is stored, or None if its key is taken."""
        self._require_permission(table, "Insert")
        row = {field.no: blank_value(field) for field in table.key_fields} | row
        if run_trigger and table.id in _SERIES and not row[table.key[-1]]:
            row = self._with_next_number(table, row)
        if run_trigger and table.id == _BUDGET_ENTRY:
            row = self._as_budget_entry(table, row)
        if table.id == DIMENSION_VALUE and not row.get(_VALUE_ID):
            row |= {_VALUE_ID: 1 + max((other.get(_VALUE_ID, 0) for other in self._rows(table.id, {})), default=0)}
        if self.writer.get(table, row):
            return None
        self.writer.insert(table, row)
        return self.writer.get(table, row)

    def modify(self, table: BcTable, row: Row, run_trigger: bool) -> Row | None:
        """Returns the row as it is stored, or None if there is none with its key."""
        self._require_permission(table, "Modify")
        if run_trigger:
            row = row | _numbered(table, {"Last Date Modified": self.writer.moment[:10]})
        if old := self.writer.get(table, row):
            self.writer.modify(table, old, row, stamp=True)
        return self.writer.get(table, row)

    def delete(self, table: BcTable, row: Row, run_trigger: bool) -> None:
        self._require_permission(table, "Delete")
        if run_trigger and table.id in _LEDGERS:
            ledger, field = _LEDGERS[table.id]
            if self._rows(ledger, {field: row.get(1)}):
                raise DialogError(f"You cannot delete {table.name} {row.get(1)} because it has ledger entries.")
        if run_trigger and table.id in _DEPENDENTS:
            number, fields = _DEPENDENTS[table.id]
            key = (row.get(field.no, blank_value(field)) for field in table.key_fields)
            for dependent in self._rows(number, dict(zip(fields, key, strict=True))):
                self.writer.delete(self.writer.state.tables[number], dependent)
        self.writer.delete(table, row)

    def set_entries(self, set_id: int) -> list[Row]:
        return self._rows(DIMENSION_SET_ENTRY, {1: set_id})

    def dimension_set(self, set_id: int) -> dict[str, str]:
        """The set's value codes, by dimension."""
        return {entry[2]: entry[3] for entry in self.set_entries(set_id)}

    def dimension_set_id(self, values: Mapping[str, str]) -> int:
        """Finds the set with exactly these values, or makes it. The empty set is 0."""
        sets: dict[int, dict[str, str]] = {0: {}}
        for entry in self._rows(DIMENSION_SET_ENTRY, {}):
            sets.setdefault(entry[1], {})[entry[2]] = entry[3]
        for set_id, known in sets.items():
            if known == values:
                return set_id
        set_id = max(sets) + 1
        for dimension, code in sorted(values.items()):
            value = self.get(DIMENSION_VALUE, dimension, code) or {}
            entry = {1: set_id, 2: dimension, 3: code, 4: value.get(_VALUE_ID, 0), 8: value.get(9, 0)}
            self.writer.insert(self.writer.state.tables[DIMENSION_SET_ENTRY], entry)
        return set_id

    def global_dimension_values(self, set_id: int) -> tuple[str, str]:
        setup, values = self.get(_LEDGER_SETUP, "") or {}, self.dimension_set(set_id)
        return values.get(setup.get(79, ""), ""), values.get(setup.get(80, ""), "")

    def _require_permission(self, table: BcTable, right: str) -> None:
        if self.writer.state.access(self.writer.company, table.id) != "allow":
            raise DialogError(
                f"Sorry, the current permissions prevented the action. (TableData {table.id} {table.name} {right})"
            )

    def _as_budget_entry(self, table: BcTable, row: Row) -> Row:
        for name in ("Date", "G/L Account No.", "Budget Name"):
            if (field := table.by_name.get(name)) and not row.get(field.no):
                raise DialogError(f"{name} must have a value in {table.name}.")
        number = table.key[-1]
        last = max((other.get(number, 0) for other in self._rows(table.id, {})), default=0)
        return row | {number: row[number] or last + 1}

    def _with_next_number(self, table: BcTable, row: Row) -> Row:
        """Like a series that allows gaps, it does not get a number back after a rollback."""
        form, first, step = _SERIES[table.id]
        counters, place = self.writer.state.counters, store_id_of(self.writer.company, table)
        while True:
            counters[place] = counters.get(place, first - step) + step
            numbered = row | {table.key[-1]: form.format(counters[place])}
            if not self.writer.get(table, numbered):
                return numbered

    def _rows(self, number: int, wanted: Row) -> list[Row]:
        table = self.writer.state.tables[number]
        blanks = {no: blank_value(table.fields[no]) for no in wanted}
        committed = self.writer.state.store(store_id_of(self.writer.company, table)).scan()
        return self.writer.visible_rows(
            table, committed, lambda row: all(row.get(no, blanks[no]) == value for no, value in wanted.items())
        )


def _numbered(table: BcTable, named: Mapping[str, object]) -> Row:
    """The values by field number, without those for which the table has no field."""
    return {table.by_name[name].no: value for name, value in named.items() if name in table.by_name}
