"""What must change before a table can hold a layout. Nothing is ever dropped or made narrower."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller

import msgspec

from bcdesk.destinations.dialect import Ddl, Dialect
from bcdesk.destinations.metadata.records import StoredField, TableRecord, fields_of
from bcdesk.destinations.schema.existing import ExistingColumn, Sample, examine_column
from bcdesk.destinations.schema.target import DELETION_COLUMNS, TargetTable, target_of, wanted_columns
from bcdesk.destinations.schema.views import view_query
from bcdesk.destinations.tables import INTEGER_KINDS, Index, SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.model.errors import InputError
from bcdesk.model.filling import identifying_fields
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_AT_COLUMN, OWN_COLUMNS, Layout
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, FieldType
from bcdesk.model.values import digest

_ANOTHER_OUTPUT = "Choose another output name in the project, or rename the existing table."


@dataclass
class SchemaChanges:
    target: TargetTable
    record: TableRecord
    """The record as it will be afterwards."""
    steps: list[Ddl] = field(default_factory=list)
    widenings: list[Ddl] = field(default_factory=list)
    """Those of the steps that change a column's type."""
    descriptions: list[str] = field(default_factory=list)
    """A line for each change, for a person."""
    warnings: list[str] = field(default_factory=list)
    fields_to_fill: set[int] = field(default_factory=set)
    """The fields whose columns do not yet hold their values, in any company."""
    needs_load: bool = False
    """Filling those columns would not make the table right, or would mix two fields' values in one column."""
    replaced: list[StoredField] = field(default_factory=list)
    """The fields that now have another name or type, as they were."""
    renames: dict[str, str] = field(default_factory=dict)
    """The new names of columns, by their old ones."""
    table: TableSchema = field(init=False)
    """The whole table as it will be afterwards, with any columns that others have added."""
    view_is_stale: bool = False
    adopts: bool = False
    """This run takes over a table that bcdesk did not make."""

    @property
    def voids_bookmarks(self) -> bool:
        return self.needs_load or bool(self.fields_to_fill)

    def view(self, dialect: Dialect, existing_view: TableSchema | None = None) -> list[str]:
        """The view's columns keep their places, and new ones come last, as PostgreSQL demands when it replaces one."""
        shown = existing_view.column_names if existing_view else ()
        places = {self.renames.get(name, name): at for at, name in enumerate(shown)}
        names = sorted((column.name for column in self.target.written_columns), key=lambda n: places.get(n, len(shown)))
        return dialect.replace_view(self.target.view, view_query(dialect, self.table, names, self.record))

    def add(self, description: str, step: Ddl) -> None:
        self.descriptions.append(description)
        self.steps.append(step)

    def statements(self, dialect: Dialect) -> list[str]:
        return [statement for step in self.steps for statement in step(dialect)]


def plan_new_table(dialect: Dialect, layout: Layout, location: TableSchema) -> SchemaChanges:
    target = target_of(dialect, layout, location)
    dialect.check(target.live)
    record = TableRecord(layout.table.id, layout.table.key, tuple(fields_of(layout)))
    changes = SchemaChanges(target, record, needs_load=True)
    changes.add(f"create {target.live}", lambda dialect: dialect.create_table(target.live))
    return _plan_view(dialect, changes, target.live, "")


def plan_changes(
    dialect: Dialect,
    layout: Layout,
    location: TableSchema,
    existing: TableSchema | None,
    record: TableRecord | None,
    sample: Sample,
) -> SchemaChanges:
    """`existing` is the table as the database has it, and `record` is what bcdesk stored when it last changed it."""
    if existing is None:
        return plan_new_table(dialect, layout, location)

    adopts = not record and layout.adoption is not None
    if adopts:
        _require_key_columns(layout, existing)
    else:
        _require_own_table(layout, existing, record)
    fields, earlier = fields_of(layout), record.fields if record else ()
    table, renames = apply_renames(existing, fields, earlier)

    # Existing columns keep the case of their names. In an adopted table they also keep their types.
    columns = wanted_columns(layout, flags_deleted=layout.keep_deleted or bool(table.find(DELETED_AT_COLUMN)))
    columns = [replace(column, name=(table.find(column.name) or column).name) for column in columns]
    is_adopted = adopts or bool(record and record.is_adopted)
    adopted = _adopted_columns(dialect, layout, table, earlier, sample) if is_adopted else {}
    for at, found in adopted.items():
        columns[1 + at] = replace(columns[1 + at], sql_type=table.column(columns[1 + at].name).sql_type)
        fields[at] = msgspec.structs.replace(fields[at], kept=True, spellings=found.spellings)
    conversions = {at: found.conversion for at, found in adopted.items()}
    target = replace(target_of(dialect, layout, existing, columns), conversions=conversions)

    exact = {old.no for old in earlier if old.exact_in_view}
    fields = [msgspec.structs.replace(new, exact_in_view=new.no in exact) for new in fields]
    retired = [
        msgspec.structs.replace(old, retired=True, may_be_emptied=old.may_be_emptied or not old.retired)
        for old in earlier
        if old.no not in layout.table.key and table.find(old.name) and not target.live.find(old.name)
    ]
    # A field that has moved to another column is listed twice, and look-ups by number take the last.
    changes = SchemaChanges(target, TableRecord(layout.table.id, layout.table.key, (*retired, *fields)), adopts=adopts)
    changes.warnings += [warning for found in adopted.values() for warning in found.warnings]
    changes.renames = renames
    for old_name, new_name in renames.items():
        changes.add(f"rename {old_name} to {new_name}", partial(_rename, target, old_name, new_name))

    # A column that last held another field, or none, holds wrong values until each company has read it again.
    held = {old.name.casefold(): old.no for old in earlier}
    held |= {new.name.casefold(): new.no for new in fields if new.name in renames.values()}
    changes.fields_to_fill = {new.no for new in fields if held.get(new.name.casefold()) != new.no}
    changes.needs_load = any(held.get(new.name.casefold(), new.no) != new.no for new in fields)
    _note_replaced_fields(changes, earlier, fields)

    # A copy that SELECT INTO made has no keys. It has no defaults either, and `_deleted` cannot do without its own.
    if record and not (is_adopted or table.primary_key or target.flags_deleted):
        changes.add("add the primary key", lambda dialect: dialect.add_keys(target.live))
    elif not is_adopted:
        _require_key(target, table)
    table = _plan_columns(dialect, changes, table)
    changes.needs_load |= not changes.fields_to_fill.isdisjoint(identifying_fields(layout.table))
    if is_adopted:
        _plan_adopted_keys(dialect, changes, table)
    dialect.check(table)
    return _plan_view(dialect, changes, table, record.view_digest if record and not renames else "")


def _note_replaced_fields(changes: SchemaChanges, earlier: Sequence[StoredField], fields: list[StoredField]) -> None:
    """BC may have deleted a field and added another under its number, which gives no row a new version."""
    by_number, target = {old.no: old for old in earlier}, changes.target
    for new in fields:
        old = by_number.get(new.no)
        if old and (old.field_name, old.type) != (new.field_name, new.type):
            changes.fields_to_fill.add(new.no)
            changes.replaced.append(old)
            changes.warnings.append(
                f'Field {new.no} of {target.layout.table} was the {old.type} "{old.field_name}" and is now the '
                f'{new.type} "{new.field_name}", so {target.live}.{new.name} is read again for every row.'
            )


def _require_own_table(layout: Layout, existing: TableSchema, record: TableRecord | None) -> None:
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
    required = [COMPANY_COLUMN, *(layout.columns[layout.positions[no]].name for no in (SYSTEM_ID, ROW_VERSION))]
    if not record and not all(map(existing.find, required)):
        raise InputError(
            "sql.table_taken",
            f"{existing} already exists, and bcdesk did not make it.",
            f"To take it over, set adopt = true for the table. Or: {_ANOTHER_OUTPUT}",
        )


def apply_renames(
    existing: TableSchema, fields: list[StoredField], earlier: tuple[StoredField, ...]
) -> tuple[TableSchema, dict[str, str]]:
    """A field that a mapping renames takes its column along. Returns the table afterwards, and the new names by old.

    If BC has also given the field another type, it gets a new column, since the old one may not hold its values.
    """
    names = {old.no: column.name for old in earlier if (column := existing.find(old.name))}
    types = {old.no: old.type for old in earlier}
    wanted = {new.name.casefold() for new in fields}
    renames = {
        names[new.no]: new.name
        for new in fields
        if new.no in names and not existing.find(new.name) and names[new.no].casefold() not in wanted
        if types[new.no] == new.type
    }
    columns = tuple(replace(column, name=renames.get(column.name, column.name)) for column in existing.columns)
    key = tuple(renames.get(name, name) for name in existing.primary_key)
    return replace(existing, columns=columns, primary_key=key), renames


def _rename(target: TargetTable, old: str, new: str, dialect: Dialect) -> list[str]:
    return [*dialect.before_renaming(target.view, old, new), *dialect.rename_column(target.live, old, new)]


def _require_key(target: TargetTable, existing: TableSchema) -> None:
    if not (existing.has_key(target.key) or existing.has_key(target.identity)):
        raise InputError(
            "sql.key_changed",
            f"The primary key of {existing} is ({', '.join(existing.primary_key)}), not ({', '.join(target.key)}).",
            _ANOTHER_OUTPUT,
        )


def _plan_columns(dialect: Dialect, changes: SchemaChanges, existing: TableSchema) -> TableSchema:
    """Plans to add and widen columns, and returns the whole table as it will then be."""
    target, adoption = changes.target, changes.target.layout.adoption
    columns = {column.name: column for column in existing.columns}
    widenings: list[Ddl] = []
    key_widens = False
    for wanted in target.live.columns:
        column = existing.find(wanted.name)
        if column is None:
            default = adoption.company if adoption and wanted.name == COMPANY_COLUMN else wanted.default
            columns[wanted.name] = added = replace(wanted, nullable=default is None, default=default)
            changes.add(f"add {wanted.name}", methodcaller("add_column", existing, added))
            _note_added_column(changes, wanted)
        elif column.sql_type != wanted.sql_type and not dialect.holds(column.sql_type, wanted.sql_type):
            _refuse_number_for_dimension(target, existing, column)
            _require_widening(dialect, existing, column, wanted.sql_type)
            columns[column.name] = replace(column, sql_type=wanted.sql_type)
            changes.descriptions.append(f"widen {column.name} to {dialect.type_sql(wanted.sql_type)}")
            widenings.append(partial(_widen, target, column, wanted.sql_type))
            key_widens = key_widens or column.name in target.key
    changes.widenings = widenings
    if key_widens:
        widenings = [lambda d: d.drop_keys(existing), *widenings, lambda d: d.add_keys(target.live)]
    changes.steps += widenings
    return replace(existing, columns=tuple(columns.values()))


def _note_added_column(changes: SchemaChanges, column: SqlColumn) -> None:
    target = changes.target
    fields = [mapped.field for mapped in target.layout.columns]
    if column.name == COMPANY_COLUMN:
        changes.needs_load = True
    elif column.name == CLOSING_COLUMN:
        changes.fields_to_fill.update(mapped.no for mapped in fields if mapped.type == FieldType.DATE)
    elif column not in DELETION_COLUMNS:
        changes.fields_to_fill.add(fields[target.live.position(column.name) - 1].no)


def _widen(target: TargetTable, column: SqlColumn, wanted: SqlType, dialect: Dialect) -> list[str]:
    return [*dialect.before_widening(target.view), *dialect.widen(target.live, column, wanted)]


def can_widen(present: SqlType, wanted: SqlType) -> bool:
    kinds = {present.kind, wanted.kind}
    return kinds == {TypeKind.TEXT} or kinds.issubset(INTEGER_KINDS)


def _refuse_number_for_dimension(target: TargetTable, table: TableSchema, column: SqlColumn) -> None:
    """The first release passed over a mapping's Function, and so made a column for the set's id."""
    codes = {mapped.name.casefold(): mapped.field.dimension for mapped in target.layout.columns}
    if (code := codes.get(column.name.casefold())) and column.sql_type.kind in INTEGER_KINDS:
        raise InputError(
            "sql.column_type",
            f"{table}.{column.name} holds numbers, such as the ids of sets, and the dimension {code} needs text.",
            f"Drop the view {target.view} and that column, and the next run makes both again. "
            "Or give the dimension a new column in the mapping.",
        )


def _require_widening(dialect: Dialect, table: TableSchema, column: SqlColumn, wanted: SqlType) -> None:
    old = column.sql_type
    if can_widen(old, wanted) and not old.padded:
        return
    raise InputError(
        "sql.column_type",
        f"{table}.{column.name} is {old.declared or 'untyped'}, which cannot hold every value of its field exactly.",
        f"Change it to {dialect.type_sql(wanted)}, or give the field a new column in the mapping.",
    )


def _plan_view(dialect: Dialect, changes: SchemaChanges, table: TableSchema, present_digest: str) -> SchemaChanges:
    record = changes.record
    written = {*OWN_COLUMNS, *(stored.name.casefold() for stored in record.fields)}
    names = [name for name in table.column_names if name.casefold() in written]
    changes.target = replace(changes.target, written_columns=tuple(map(table.column, names)))
    changes.record = replace(record, view_digest=digest(view_query(dialect, table, names, record)))
    changes.view_is_stale = bool(changes.steps) or changes.record.view_digest != present_digest
    changes.table = table
    return changes


def _adopted_columns(
    dialect: Dialect, layout: Layout, existing: TableSchema, earlier: Sequence[StoredField], sample: Sample
) -> dict[int, ExistingColumn]:
    """The columns that the table had when it was adopted, by their position in a row."""
    by_number = {old.no: old for old in earlier}
    adopted = {}
    for position, column in enumerate(layout.columns):
        no = column.field.no
        found, old = existing.find(column.name), by_number.get(no)
        if found and no not in (SYSTEM_ID, ROW_VERSION) and (old is None or old.kept):
            in_key, spellings = no in layout.table.key, old.spellings if old else None
            adopted[position] = examine_column(
                column.field, in_key, existing, found, dialect.loose_types, sample, spellings
            )
    return adopted


def _require_key_columns(layout: Layout, existing: TableSchema) -> None:
    for no in layout.table.key:
        column = layout.columns[layout.positions[no]]
        if not existing.find(column.name):
            raise InputError(
                "sql.table_taken",
                f"{existing} has no column {column.name} for the key field {column.field.name}.",
                "Name the column that holds it in the mapping, or choose another output.",
            )


def _plan_adopted_keys(dialect: Dialect, changes: SchemaChanges, existing: TableSchema) -> None:
    """The table's own primary key stays, since others may refer to it, unless it would stop a second company."""
    target, adoption = changes.target, changes.target.layout.adoption

    def add_index(index: Index) -> None:
        changes.add(f"index ({', '.join(index.columns)})", lambda dialect: [dialect.create_index(existing, index)])

    key_lacks_company = existing.has_key(target.key[1:])
    if key_lacks_company and adoption and adoption.several_companies:
        if not dialect.can_change_primary_key:
            raise InputError(
                "sql.key_changed",
                f"The primary key of {existing} has no room for a company, and {dialect.title} cannot change it.",
                "Copy one company to it, or choose another output.",
            )
        changes.add(
            f"add {COMPANY_COLUMN} to the primary key",
            lambda d: [d.drop_primary_key(existing), *d.add_primary_key(replace(target.live, primary_key=target.key))],
        )
    if changes.adopts:
        add_index(Index("id", target.identity))
        if not (key_lacks_company or existing.has_key(target.key)):
            # The target has an index of this role only if the whole key is too wide for one.
            add_index(next((index for index in target.live.indexes if index.role == "key"), Index("key", target.key)))
