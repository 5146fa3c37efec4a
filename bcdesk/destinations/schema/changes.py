"""What must change before a table can hold a layout. Nothing is ever dropped or made narrower."""

from dataclasses import dataclass, field, replace
from functools import partial

import msgspec

from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.metadata.records import StoredField, TableRecord, fields_of
from bcdesk.destinations.schema.existing import ExistingColumn, Sample, examine_column
from bcdesk.destinations.schema.target import DELETION_COLUMNS, TargetTable, target_of, wanted_columns
from bcdesk.destinations.schema.views import view_query
from bcdesk.destinations.tables import INTEGER_KINDS, Index, SqlColumn, SqlType, TableSchema, TypeKind, digest
from bcdesk.model.errors import InputError
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN, OWN_COLUMNS, Layout
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID

_ANOTHER_OUTPUT = "Choose another output name in the project, or rename the existing table."

Step = tuple[str, partial[list[str]]]


@dataclass
class SchemaChanges:
    target: TargetTable
    record: TableRecord
    """The record as it will be afterwards."""
    steps: list[Ddl] = field(default_factory=list)
    descriptions: list[str] = field(default_factory=list)
    """A line for each change, for a person."""
    warnings: list[str] = field(default_factory=list)
    voids_bookmarks: bool = False
    """A column does not yet hold its field's values, in any company."""
    replaced: list[StoredField] = field(default_factory=list)
    """The fields that now have another name or type, as they were."""
    view: Ddl = field(init=False)
    view_is_stale: bool = False
    adopts: bool = False

    def add(self, description: str, step: Ddl) -> None:
        self.descriptions.append(description)
        self.steps.append(step)


def plan_changes(
    dialect: Dialect,
    layout: Layout,
    location: TableSchema,
    existing: TableSchema | None,
    record: TableRecord | None,
    sample: Sample,
) -> SchemaChanges:
    fields = fields_of(layout)
    if existing is None:
        target = target_of(dialect, layout, location)
        dialect.check(target.live)
        changes = SchemaChanges(
            target, TableRecord(layout.table.id, layout.table.key, tuple(fields)), voids_bookmarks=True
        )
        changes.add(f"create {target.live}", lambda dialect: dialect.create_table(target.live))
        return _with_view(dialect, changes, target.live, "")

    adopts = not record and layout.adoption is not None
    if adopts:
        _require_key_columns(layout, existing)
    else:
        _require_ours(layout, existing, record)
    earlier = record.fields if record else ()
    after, renames = apply_renames(existing, fields, earlier)
    columns = wanted_columns(layout) + [*DELETION_COLUMNS] * (
        not layout.keep_deleted and bool(after.find(DELETED_AT_COLUMN))
    )
    columns = [replace(sql_column, name=(after.find(sql_column.name) or sql_column).name) for sql_column in columns]
    is_adopted = adopts or bool(record and record.is_adopted)
    kept = _adopted_columns(dialect, layout, after, record, sample) if is_adopted else {}
    for at, column in kept.items():
        columns[1 + at] = replace(columns[1 + at], sql_type=after.column(columns[1 + at].name).sql_type)
        fields[at] = msgspec.structs.replace(fields[at], kept=True, spellings=column.spellings)
    exact = {old.no for old in earlier if old.exact_in_view}
    fields = [msgspec.structs.replace(each, exact_in_view=each.no in exact) for each in fields]
    target = replace(
        target_of(dialect, layout, existing, columns), conversions={at: each.conversion for at, each in kept.items()}
    )
    retired = [
        msgspec.structs.replace(old, retired=True, may_be_emptied=old.may_be_emptied or not old.retired)
        for old in earlier
        if old.no not in layout.table.key and after.find(old.name) and not target.live.find(old.name)
    ]
    # A field that has moved to another column is listed twice, and look-ups by number take the last.
    changes = SchemaChanges(target, TableRecord(layout.table.id, layout.table.key, (*retired, *fields)), adopts=adopts)
    changes.warnings += [warning for column in kept.values() for warning in column.warnings]
    for old, new in renames:
        changes.add(f"rename {old} to {new}", partial(_rename, target, old, new))
    # A column that last held another field, or none, holds wrong values until each company is loaded again.
    held = {old.name.casefold(): old.no for old in earlier} | {
        new.casefold(): next(each.no for each in fields if each.name == new) for _, new in renames
    }
    changes.voids_bookmarks = any(held.get(each.name.casefold()) != each.no for each in fields)
    for was, now in _replaced_fields(earlier, fields):
        changes.voids_bookmarks = True
        changes.replaced.append(was)
        changes.warnings.append(
            f'Field {now.no} of {layout.table} was the {was.type} "{was.field_name}" and is now the {now.type} '
            f'"{now.field_name}", so {existing}.{now.name} is read again for every row.'
        )
    # A copy that SELECT INTO made has no keys. It has no defaults either, and `_deleted` cannot do without its own.
    if record and not (is_adopted or after.primary_key or target.flags_deleted):
        changes.add("add the primary key", lambda dialect: dialect.add_keys(target.live))
    elif not is_adopted:
        _require_key(target, after)
    after = _fit_columns(dialect, changes, after)
    for description, step in _adoption_key_steps(dialect, target, after, adopts) if is_adopted else ():
        changes.add(description, step)
    dialect.check(after)
    return _with_view(dialect, changes, after, record.view_digest if record and not renames else "")


def _replaced_fields(
    earlier: tuple[StoredField, ...], fields: list[StoredField]
) -> list[tuple[StoredField, StoredField]]:
    """BC may have deleted such a field and added another under its number, which gives no row a new version."""
    by_number = {old.no: old for old in earlier}
    return [
        (old, new)
        for new in fields
        if (old := by_number.get(new.no)) and (old.field_name, old.type) != (new.field_name, new.type)
    ]


def _require_ours(layout: Layout, existing: TableSchema, record: TableRecord | None) -> None:
    if record and record.table != layout.table.id:
        raise InputError(
            "sql.table_taken",
            f"{existing} holds {record.origin}, and the project now sends {layout.table} there.",
            _ANOTHER_OUTPUT,
        )
    if record and record.key != layout.table.key:
        raise InputError(
            "sql.key_changed", f"The primary key of {layout.table} is not the one that {existing} has.", _ANOTHER_OUTPUT
        )
    ours = [COMPANY_COLUMN, *(layout.columns[layout.positions[no]].name for no in (SYSTEM_ID, ROW_VERSION))]
    if not record and not all(map(existing.find, ours)):
        raise InputError(
            "sql.table_taken",
            f"{existing} already exists, and bcdesk did not make it.",
            f"To take it over, set adopt = true for the table. Or: {_ANOTHER_OUTPUT}",
        )


def apply_renames(
    existing: TableSchema, fields: list[StoredField], earlier: tuple[StoredField, ...]
) -> tuple[TableSchema, list[tuple[str, str]]]:
    """A field that a mapping gives a new name takes its column along."""
    names = {old.no: column.name for old in earlier if (column := existing.find(old.name))}
    wanted = {each.name.casefold() for each in fields}
    renames = {
        names[each.no]: each.name
        for each in fields
        if each.no in names and not existing.find(each.name) and names[each.no].casefold() not in wanted
    }
    columns = tuple(replace(column, name=renames.get(column.name, column.name)) for column in existing.columns)
    key = tuple(renames.get(name, name) for name in existing.primary_key)
    return replace(existing, columns=columns, primary_key=key), list(renames.items())


def _rename(target: TargetTable, old: str, new: str, dialect: Dialect) -> list[str]:
    return [*dialect.before_renaming(target.view, old, new), *dialect.rename_column(target.live, old, new)]


def _require_key(target: TargetTable, existing: TableSchema) -> None:
    if not (existing.has_key(target.key) or existing.has_key(target.identity)):
        raise InputError(
            "sql.key_changed",
            f"The primary key of {existing} is ({', '.join(existing.primary_key)}), not ({', '.join(target.key)}).",
            _ANOTHER_OUTPUT,
        )


def _fit_columns(dialect: Dialect, changes: SchemaChanges, existing: TableSchema) -> TableSchema:
    """Adds and widens columns, and returns the whole table as it will then be."""
    target, adoption = changes.target, changes.target.layout.adoption
    columns = {column.name: column for column in existing.columns}
    widenings: list[Ddl] = []
    key_widens = False
    for wanted in target.live.columns:
        column = existing.find(wanted.name)
        if column is None:
            default = adoption.company if adoption and wanted.name == COMPANY_COLUMN else wanted.default
            columns[wanted.name] = added = replace(wanted, nullable=default is None, default=default)
            changes.add(f"add {wanted.name}", partial(_add, existing, added))
            changes.voids_bookmarks |= wanted not in DELETION_COLUMNS
        elif column.sql_type != wanted.sql_type and not dialect.holds(column.sql_type, wanted.sql_type):
            _require_widening(dialect, existing, column, wanted.sql_type)
            columns[column.name] = replace(column, sql_type=wanted.sql_type)
            changes.descriptions.append(f"widen {column.name} to {dialect.type_sql(wanted.sql_type)}")
            widenings.append(partial(_widen, target, column, wanted.sql_type))
            key_widens |= column.name in target.key
    if key_widens:
        widenings = [lambda d: d.drop_keys(existing), *widenings, lambda d: d.add_keys(target.live)]
    changes.steps += widenings
    return replace(existing, columns=tuple(columns.values()))


def _add(schema: TableSchema, column: SqlColumn, dialect: Dialect) -> list[str]:
    return dialect.add_column(schema, column)


def _widen(target: TargetTable, column: SqlColumn, wanted: SqlType, dialect: Dialect) -> list[str]:
    return [*dialect.before_widening(target.view), *dialect.widen(target.live, column, wanted)]


def _require_widening(dialect: Dialect, table: TableSchema, column: SqlColumn, wanted: SqlType) -> None:
    had = column.sql_type
    if (had.kind == wanted.kind == TypeKind.TEXT and not had.padded) or (
        had.kind in INTEGER_KINDS and wanted.kind in INTEGER_KINDS
    ):
        return
    raise InputError(
        "sql.column_type",
        f"{table}.{column.name} is {had.declared or 'untyped'}, which cannot hold every value of its field exactly.",
        f"Change it to {dialect.type_sql(wanted)}, or give the field a new column in the mapping.",
    )


def _with_view(dialect: Dialect, changes: SchemaChanges, table: TableSchema, present_digest: str) -> SchemaChanges:
    record = changes.record
    ours = {*OWN_COLUMNS, *(each.name.casefold() for each in record.fields)}
    names = [column.name for column in table.columns if column.name.casefold() in ours]
    changes.target = replace(changes.target, written_columns=tuple(map(table.column, names)))
    changes.record = replace(record, view_digest=digest(view_query(dialect, table, names, record)))
    changes.view_is_stale = bool(changes.steps) or changes.record.view_digest != present_digest
    changes.view = lambda d: d.replace_view(changes.target.view, view_query(d, table, names, record))
    return changes


def _adopted_columns(
    dialect: Dialect, layout: Layout, existing: TableSchema, record: TableRecord | None, sample: Sample
) -> dict[int, ExistingColumn]:
    """By position in a row: the columns that the table had when it was adopted."""
    earlier = {field.no: field for field in record.fields} if record else {}
    kept = {}
    for position, column in enumerate(layout.columns):
        no, sql_column = column.field.no, existing.find(column.name)
        if sql_column and no not in (SYSTEM_ID, ROW_VERSION) and (no not in earlier or earlier[no].kept):
            spellings = earlier[no].spellings if no in earlier else None
            in_key = no in layout.table.key
            kept[position] = examine_column(
                column.field, in_key, existing, sql_column, dialect.loose_types, sample, spellings
            )
    return kept


def _require_key_columns(layout: Layout, existing: TableSchema) -> None:
    for no in layout.table.key:
        column = layout.columns[layout.positions[no]]
        if not existing.find(column.name):
            raise InputError(
                "sql.table_taken",
                f"{existing} has no column {column.name} for the key field {column.field.name}.",
                "Name the column that holds it in the mapping, or choose another output.",
            )


def _adoption_key_steps(dialect: Dialect, target: TargetTable, existing: TableSchema, first_time: bool) -> list[Step]:
    """The table's own primary key stays, since others may refer to it, unless it would stop a second company."""
    layout, steps = target.layout, []
    by_bcs_key = existing.has_key(target.key[1:])
    if by_bcs_key and layout.adoption and layout.adoption.several_companies:
        if not dialect.has_schemas:
            raise InputError(
                "sql.key_changed",
                f"The primary key of {existing} has no room for a company, and SQLite cannot change it.",
                "Copy one company to it, or choose another output.",
            )
        steps.append((f"add {COMPANY_COLUMN} to the primary key", partial(_replace_key, target, existing)))
    if first_time:
        indexes = [Index("id", target.identity)]
        key = next((index.columns for index in target.live.indexes if index.role == "key"), target.key)
        indexes += [Index("key", key)] * (not by_bcs_key and not existing.has_key(target.key))
        steps += [(f"index ({', '.join(each.columns)})", partial(_create_index, existing, each)) for each in indexes]
    return steps


def _replace_key(target: TargetTable, existing: TableSchema, dialect: Dialect) -> list[str]:
    return [dialect.drop_primary_key(existing), *dialect.add_primary_key(replace(target.live, primary_key=target.key))]


def _create_index(existing: TableSchema, index: Index, dialect: Dialect) -> list[str]:
    return [dialect.create_index(existing, index)]
