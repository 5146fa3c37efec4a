"""Puts or deletes the rows of one batch."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from bcdesk.demo.connector import Json
from bcdesk.demo.errors import ConnectorError, DialogError
from bcdesk.demo.tables.collation import key_of, order_of
from bcdesk.demo.tables.schema import BcField, Key, Row, Value
from bcdesk.demo.tables.values import blank_value, from_wire, key_values
from bcdesk.demo.writing.base_application import DIMENSION, DIMENSION_VALUE, BaseApplication
from bcdesk.demo.writing.targets import writable_field, writable_table

_DIMENSION_CODE = BcField(0, "Dimension Value Code", "Code", 20)
_SET_FIELD = "Dimension Set ID"
_BLOCKED = 6
# Only a standard value or the beginning of a total can be posted to.
_POSTING_TYPES = (0, 3)


class Column(Struct):
    field: int
    validate: bool | None = None
    dimension: Annotated[str, Meta(max_length=20)] | None = None


class BatchRequest(Struct, rename="camel"):
    table: int
    action: Literal["put", "delete"]
    columns: list[Column]
    rows: Annotated[list[list[Any]], Meta(max_length=1000)]
    validate_on_insert: bool = False
    validate_on_modify: bool = False
    validate_on_delete: bool = False


@dataclass
class RowFailed(Exception):
    row: int
    column: int | None
    message: str

    def as_json(self) -> Json:
        return {"row": self.row, "message": self.message} | ({} if self.column is None else {"column": self.column})


class BatchRows:
    def __init__(self, application: BaseApplication, request: BatchRequest, is_preview: bool) -> None:
        """Refuses a batch that is wrong as a whole."""
        self._application, self._request, self._is_preview = application, request, is_preview
        self._table = table = writable_table(application.writer.state, application.writer.company, request.table)
        self._fields = [writable_field(table, column.field) for column in request.columns]
        self._dimensions = [str(from_wire(_DIMENSION_CODE, column.dimension or "")) for column in request.columns]
        named = list(zip(self._fields, self._dimensions, strict=True))
        if len(set(named)) < len(named):
            raise ConnectorError("request", "Two columns are for the same field or dimension.")
        for field, dimension in named:
            if dimension and (field.type != "Integer" or field.no in table.key):
                raise ConnectorError("no_field", f"Field {field.no} of table {table.id} cannot hold a dimension set.")
        if any(len(cells) != len(named) for cells in request.rows):
            raise ConnectorError("request", "Each row must have one cell for each column.")
        self._column: int | None = None
        self._blank_keys: set[Key] = set()

    def apply(self, index: int) -> Json:
        """Returns the row's result, or raises RowFailed."""
        self._column = None
        try:
            return self._apply({at: cell for at, cell in enumerate(self._request.rows[index]) if cell != {}})
        except (DialogError, ValueError) as error:
            raise RowFailed(index, self._column, str(error)) from None

    def _apply(self, cells: dict[int, Any]) -> Json:
        table, is_deletion = self._table, self._request.action == "delete"
        keys = [at for no in table.key for at in cells if self._fields[at].no == no]
        others = [] if is_deletion else [at for at in cells if at not in keys]
        values = {at: self._parse(at, cells[at]) for at in sorted(keys + others)}
        self._column = None
        key = {self._fields[at].no: values[at] for at in keys}
        found = self._application.writer.get(table, key)
        if is_deletion:
            if found and not self._is_preview:
                self._application.delete(table, found, self._request.validate_on_delete)
            return {"outcome": "deleted" if found else "absent", "key": key_values(table, found or key)}
        changed: list[int] = []
        fields = {at: values[at] for at in others if not self._dimensions[at]}
        row = found or self._insert({at: values[at] for at in keys}, fields)
        self._require_own_record(row)
        row = self._set_fields(row, fields, changed)
        for set_field in dict.fromkeys(f for f, code in zip(self._fields, self._dimensions, strict=True) if code):
            codes = {at: str(values[at]) for at in others if self._dimensions[at] and self._fields[at] == set_field}
            row = self._set_dimensions(row, set_field, codes, changed)
        self._column = None
        if changed and not self._is_preview:
            runs_trigger = self._request.validate_on_modify or (self._request.validate_on_insert and not found)
            self._application.modify(table, row, runs_trigger)
        if found and changed:
            return {"outcome": "modified", "key": key_values(table, row), "changed": changed}
        return {"outcome": "unchanged" if found else "inserted", "key": key_values(table, row)}

    def _parse(self, at: int, cell: object) -> Value:
        self._column = at
        field = _DIMENSION_CODE if self._dimensions[at] else self._fields[at]
        value = from_wire(field, cell)
        if field.type == "Option" and value and value not in dict(field.members):
            raise DialogError(f"{value} is not one of the options of {field.name}.")
        return value

    def _insert(self, key: dict[int, Value], fields: dict[int, Value]) -> Row:
        row = self._set_fields({}, key, [])
        has_counter = [field.type for field in self._table.key_fields] == ["Integer"]
        if has_counter and self._request.validate_on_insert and not self._is_preview:
            row = self._set_fields(row, fields, [])
        self._column = None
        if self._is_preview:
            return row
        if inserted := self._application.insert(self._table, row, self._request.validate_on_insert):
            return inserted
        raise DialogError(f"{self._table.name} already has a record with the key that this row was given.")

    def _require_own_record(self, row: Row) -> None:
        """Rows that expect a number and get none would overwrite each other."""
        last = self._table.key_fields[-1]
        if self._is_preview or not _is_same(last, row, blank_value(last)):
            return
        if key_of(self._table, row) in self._blank_keys:
            raise DialogError(f"{last.name} is blank and got no number, so this row would overwrite an earlier one.")
        self._blank_keys.add(key_of(self._table, row))

    def _set_fields(self, row: Row, values: dict[int, Value], changed: list[int]) -> Row:
        for at, value in values.items():
            self._column = at
            if not _is_same(self._fields[at], row, value):
                row = self._enter(row, self._fields[at], value, bool(self._request.columns[at].validate))
                changed.append(at)
        return row

    def _enter(self, row: Row, field: BcField, value: Value, validate: bool) -> Row:
        row = row | {field.no: value}
        return self._application.validate(self._table, row, field) if validate and not self._is_preview else row

    def _set_dimensions(self, row: Row, set_field: BcField, codes: dict[int, str], changed: list[int]) -> Row:
        values = self._application.dimension_set(row.get(set_field.no, 0))
        different = [at for at, code in codes.items() if values.get(self._dimensions[at], "") != code]
        for at in different:
            self._column = at
            values.pop(self._dimensions[at], None)
            if codes[at]:
                self._require_value(self._dimensions[at], codes[at])
                values[self._dimensions[at]] = codes[at]
        changed += different
        if self._is_preview or not different:
            return row
        self._column = None
        set_id = self._application.dimension_set_id(values)
        row = self._enter(row, set_field, set_id, any(self._request.columns[at].validate for at in different))
        if set_field.name.endswith(_SET_FIELD):
            prefix = set_field.name.removesuffix(_SET_FIELD)
            for number, code in enumerate(self._application.global_dimension_values(set_id), 1):
                for kind in ("Shortcut", "Global"):
                    field = self._table.by_name.get(f"{prefix}{kind} Dimension {number} Code")
                    if field and field.stored and field.no not in self._table.key:
                        row = row | {field.no: code}
        return row

    def _require_value(self, dimension: str, code: str) -> None:
        if not (found := self._application.get(DIMENSION, dimension)):
            raise DialogError(f"There is no dimension {dimension}.")
        if found.get(_BLOCKED):
            raise DialogError(f"The dimension {dimension} is blocked.")
        if not (value := self._application.get(DIMENSION_VALUE, dimension, code)):
            raise DialogError(f"The dimension {dimension} has no value {code}.")
        if value.get(_BLOCKED):
            raise DialogError(f"The value {code} of the dimension {dimension} is blocked.")
        if value.get(4, 0) not in _POSTING_TYPES:
            raise DialogError(f"The value {code} of the dimension {dimension} is a heading or a total.")


def _is_same(field: BcField, row: Row, value: Value) -> bool:
    stored = row.get(field.no, blank_value(field))
    return bool(order_of(field)(stored) == order_of(field)(value) if field.type == "Decimal" else stored == value)
