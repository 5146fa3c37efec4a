"""The DDL and grants for a DBA to run, where bcdesk may not create or alter tables itself."""

from collections.abc import Callable, Sequence

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.schema.changes import plan_new_table
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.tables import TableSchema
from bcdesk.destinations.writing.deleted_rows import deleted_rows_schema, deleted_rows_steps
from bcdesk.destinations.writing.history import history_schema
from bcdesk.destinations.writing.history_changes import history_steps
from bcdesk.destinations.writing.table import staging_fits
from bcdesk.model.layout import Layout


def schema_statements(
    dialect: Dialect,
    schema_name: str,
    tables: Sequence[tuple[Layout, str]],
    user: str,
    destination: SqlDestination | None = None,
) -> list[str]:
    """`tables` are layouts, each with a company's schema or none. With `destination`, only what it lacks is made."""
    metadata = MetadataTables(location_of(dialect, schema_name, "", "").schema_name)
    inspect: Callable[[TableSchema], TableSchema | None] = destination.inspect if destination else lambda _: None
    locations = [location_of(dialect, schema_name, company_schema, layout.output) for layout, company_schema in tables]
    statements = []
    for name in dict.fromkeys([metadata.schema_name, *(location.schema_name for location in locations)]):
        exists = destination.has_schema(name) if destination else name == dialect.default_schema
        if not exists:
            statements += dialect.create_schema(name)
    for schema in metadata.schemas:
        if not inspect(schema):
            statements += dialect.create_table(schema)
    if found_results := inspect(metadata.results.schema):
        metadata.results.fit_to(found_results)
        statements += metadata.results.add_missing(dialect)
    statements += metadata.status_view(dialect)
    schemas = list(metadata.schemas)
    for_deleted_rows: list[str] = []
    for (layout, _), location in zip(tables, locations, strict=True):
        changes = (
            destination.plan_changes(layout, location) if destination else plan_new_table(dialect, layout, location)
        )
        target = changes.target
        statements += changes.statements(dialect) + changes.view(dialect, inspect(target.view))
        index = target.version_index
        if index and not (destination and destination.has_index(target.live, index)):
            statements.append(dialect.create_index(target.live, index))
        staging = inspect(target.staging)
        if not staging_fits(dialect, staging, target.staging):
            if staging:
                statements += dialect.drop_table(staging)
            statements += dialect.create_table(target.staging)
        elif destination and target.id_index and not destination.has_index(target.staging, target.id_index):
            statements.append(dialect.create_index(target.staging, target.id_index))  # Another account began a load.
        schemas += [target.live, target.staging]
        history = destination.inspect_history(target) if destination else None
        if history or layout.history:
            record = destination.table_record(location) if destination else None
            statements += [
                line for _, step in history_steps(dialect, target, history, record) for line in step(dialect)
            ]
            schemas.append(history_schema(dialect, target))
        if target.flags_deleted:
            deleted_rows = deleted_rows_schema(target)
            record = destination.table_record(location) if destination else None
            for _, step in deleted_rows_steps(dialect, target, inspect(deleted_rows), record):
                for_deleted_rows += step(dialect)
            for_deleted_rows += dialect.grants(user, [deleted_rows])
    return statements + dialect.grants(user, schemas) + for_deleted_rows


def new_table_statements(dialect: Dialect, schema_name: str, layout: Layout) -> list[str]:
    """Creates one table with its view, and the tables for its deleted rows and its history if it keeps them."""
    changes = plan_new_table(dialect, layout, location_of(dialect, schema_name, "", layout.output))
    statements = changes.statements(dialect) + changes.view(dialect)
    if layout.keep_deleted:
        statements += dialect.create_table(deleted_rows_schema(changes.target))
    return statements + [line for _, step in history_steps(dialect, changes.target, None) for line in step(dialect)]
