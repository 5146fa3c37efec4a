"""Tables that BCCL or a DBA made: which column holds which field, and in what form."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from bcdesk.destinations.cells import convert_columns, reader_of
from bcdesk.destinations.schema.fitting import Fit, Spellings, fit, spellings_in
from bcdesk.destinations.schema.tables import SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.destinations.session import Session
from bcdesk.mapping import default_names
from bcdesk.model.errors import InputError
from bcdesk.model.layout import Row
from bcdesk.model.tables import Field, FieldType, Table

Sample = Callable[[SqlColumn], list[str]]
_SAMPLE_ROWS = 20_000
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d\.\d{3}"
_KEY_FORMS: dict[str, str] = {
    FieldType.GUID: r"[0-9a-f-]{36}",
    FieldType.DATE: rf"{_DAY}( 23:59:59[.\d]*)?",
    FieldType.TIME: rf"{_DAY} {_TIME}",
    FieldType.DATE_TIME: rf"{_DAY} {_TIME}",
    FieldType.DECIMAL: r"-?\d+(\.\d*[1-9])?",
}
"""How such values are written to a text column."""
_UNMATCHABLE = "It is part of the key, so rows could not be matched. Empty the table, or use another one."


def sampler(session: Session, table: TableSchema | None) -> Sample:
    """Gives the distinct values among a column's first rows. Used within a transaction."""

    def sample(slot: SqlColumn) -> list[str]:
        assert table
        column = session.column(table, slot.name)
        query = sa.select(column).where(column.is_not(None)).limit(_SAMPLE_ROWS)
        return sorted({str(value) for (value,) in session.query(query)})

    return sample


def names_in(existing: TableSchema, table: Table) -> dict[int, str]:
    """The column that each field seems to have, where no mapping says. BCCL's rule for names is not known."""

    def letters(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    defaults = default_names(table)
    names: dict[int, str] = {}
    fields = [field for field in table.fields if not field.left_out]
    for simplified in (str.casefold, letters):
        for spelling in (lambda field: defaults[field.no], lambda field: field.name):
            for slot in existing.slots:
                matches = [field for field in fields if simplified(spelling(field)) == simplified(slot.name)]
                if len(matches) == 1 and matches[0].no not in names and slot.name not in names.values():
                    names[matches[0].no] = slot.name
    return names


@dataclass(frozen=True)
class Kept:
    """A column that keeps the type that it has."""

    fit: Fit
    spellings: Spellings
    warnings: list[str]


def keep_column(
    field: Field,
    in_key: bool,
    table: TableSchema,
    slot: SqlColumn,
    loose: bool,
    sample: Sample,
    earlier: Spellings | None = None,
) -> Kept:
    """`earlier` is what an earlier look found, which spares another."""
    spellings: Spellings = ()
    warnings = []
    if slot.storage.kind is TypeKind.TEXT and field.type in (FieldType.OPTION, FieldType.BOOLEAN):
        spellings, unknown = spellings_in(field, sample(slot) if earlier is None else [], earlier or ())
        if unknown and earlier is None:
            what = f'{table}.{slot.name} holds "{unknown[0]}", which is not one of the names of {field.name} in BC.'
            if in_key:
                raise InputError("sql.column_type", what, _UNMATCHABLE)
            warnings.append(f"{what} Rows that are written get BC's names, not captions.")
    if slot.storage.kind is TypeKind.TEXT and in_key and field.type in _KEY_FORMS and earlier is None:
        for text in sample(slot):
            if not re.fullmatch(_KEY_FORMS[field.type], text.rstrip()):
                what = f'{table}.{slot.name} holds "{text[:60]}", and bcdesk writes a {field.type} in another form.'
                raise InputError("sql.column_type", what, _UNMATCHABLE)
    found = fit(field, in_key, slot, str(table), spellings, loose)
    return Kept(found, spellings, warnings + [found.warning] * bool(found.warning))


def fitted(rows: Sequence[Row], fits: Mapping[int, Fit]) -> Sequence[Row]:
    """Rows as their columns take them. `fits` goes by position."""
    if not (fits and rows):
        return rows
    positions = range(len(rows[0]))
    writers = [fits[at].write if at in fits else None for at in positions]
    return convert_columns(rows, writers, {at: each.blank for at, each in fits.items()})


def read_back(storage: SqlType, kept: Fit) -> Callable[[object], object]:
    first = reader_of(storage) or (lambda value: value)
    return lambda value: kept.read(first(value))
