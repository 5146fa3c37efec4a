"""A table of the demo's database as AL sees it: each field with its AL type, and its stored values converted."""

import base64
from datetime import date, datetime
from functools import lru_cache

from bcdesk.demo.tables.collation import order_of
from bcdesk.demo.tables.schema import SYSTEM_FIELDS, SYSTEM_ID, VERSION
from bcdesk.demo.tables.values import blank_value
from tests.al.compiler import types
from tests.al.compiler.types import Type
from tests.al.runtime import formats, values


@lru_cache(maxsize=4096)
def _date_value(text):
    return values.from_date(date.fromisoformat(text.removeprefix("C"))) + text.startswith("C") if text else 0


def _stored_date(value):
    return f"{'C' if value % 2 else ''}{values.to_date(value).isoformat()}" if value else None


def _as_sql_server_rounds(milliseconds):
    """To a three-hundredth of a second."""
    return ((milliseconds * 3 + 5) // 10 * 10 + 1) // 3


def _xml(kind):
    return lambda value: formats.written(kind, value, formats.XML) or None


# For each type: from the form in which the demo stores a value to AL's, and back. None is no change.
_CONVERSIONS = {
    **dict.fromkeys(("Text", "Code", "RecordId", "TableFilter"), (values.to_units, values.from_units)),
    **dict.fromkeys(("BigInteger", "Duration"), (int, str)),
    "Decimal": (values.DECIMALS.create_decimal, lambda value: format(value, "f")),
    "Date": (_date_value, _stored_date),
    "Time": (lambda text: formats.evaluated(types.TIME, text or "", formats.XML), _xml(types.TIME)),
    "DateTime": (lambda text: values.from_moment(datetime.fromisoformat(text)) if text else 0, _xml(types.DATE_TIME)),
    "Blob": (lambda text: base64.b64decode(text or ""), lambda value: base64.b64encode(value).decode() or None),
}
_SYSTEM_NAMES = {VERSION: "timestamp", SYSTEM_ID: "$systemId"}
_FIELD_TYPES = {name.lower(): number for number, name in types.SIMPLE["fieldtype"].members}


class Column:
    def __init__(self, field, declared=None):
        self.field, self.no, self.name = field, field.no, _SYSTEM_NAMES.get(field.no, field.name)
        self.type = declared or Type(field.type, field.length, members=field.members)
        self.blank, self.order = blank_value(field), order_of(field)
        self.to_al, self._to_stored = _CONVERSIONS.get(field.type, (None, None))
        self.field_type = _FIELD_TYPES.get(field.type.lower(), -1)
        self.field_class = types.ordinal(types.SIMPLE["fieldclass"], field.kind)
        self.is_read_with_row = field.kind == "Normal" and field.type != "Blob"
        # The demo's own rows hold any millisecond, so only the tables of an app are rounded.
        self._is_rounded = bool(declared) and field.type in ("Time", "DateTime")

    def stored(self, value):
        if self._is_rounded and value:
            midnight = 1 if self.type.kind == "Time" else 0
            value = _as_sql_server_rounds(value - midnight) + midnight
        return self._to_stored(value) if self._to_stored else value


class TableType:
    def __init__(self, definition, declared=None, keys=None, initial=None, counted=None, owner=None):
        """The arguments after `definition` are for a table that is declared in AL."""
        self.definition, self.id, self.name = definition, definition.id, definition.name
        fields = {**definition.fields, **SYSTEM_FIELDS}
        self.columns = {no: Column(field, (declared or {}).get(no)) for no, field in fields.items()}
        self.named = {column.field.name.lower(): column for column in self.columns.values()}
        self.keys = keys or ([definition.key, (0,)] if definition.version_key else [definition.key])
        self.key_columns = [self.columns[no] for no in definition.key]
        self.initial = initial or {}
        self.counted = counted
        """The number of the AutoIncrement field."""
        self.object = owner
