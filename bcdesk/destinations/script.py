"""The DDL and grants for a DBA to run, where bcdesk may not create or alter tables itself."""

from collections.abc import Callable, Sequence

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.schema.changes import plan_changes
from bcdesk.destinations.schema.indexes import id_index
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.tables import TableSchema
from bcdesk.destinations.writing.table import staging_fits
from bcdesk.model.layout import Layout


def schema_statements(
    dialect: Dialect,
    schema_name: str,
    tables: Sequence[tuple[Layout, str]],
    user: str,
    destination: SqlDestination | None = None,
) -> list[str]:
    """`tables` are layouts, each with a company's schema or none. With `destination`, only what it lacks."""
    metadata = MetadataTables(location_of(dialect, schema_name, "", "").schema_name)
    inspect: Callable[[TableSchema], TableSchema | None] = destination.inspect if destination else lambda _: None
    places = [location_of(dialect, schema_name, company_schema, layout.output) for layout, company_schema in tables]
    statements = []
    for name in dict.fromkeys([metadata.schema_name, *(location.schema_name for location in places)]):
        if not (destination.has_schema(name) if destination else name == dialect.default_schema):
            statements += dialect.create_schema(name)
    statements += [
        statement for schema in metadata.schemas if not inspect(schema) for statement in dialect.create_table(schema)
    ]
    if found_results := inspect(metadata.results.schema):
        metadata.results.fit_to(found_results)
        statements += metadata.results.add_missing(dialect)
    statements += metadata.status_view(dialect)
    schemas = list(metadata.schemas)
    for (layout, _), location in zip(tables, places, strict=True):
        changes = (
            destination.plan_changes(layout, location)
            if destination
            else plan_changes(dialect, layout, location, None, None, lambda _: [])
        )
        target = changes.target
        statements += [statement for step in changes.steps for statement in step(dialect)]
        statements += changes.view(dialect)
        index = target.version_index
        if index and not (destination and destination.has_index(target.live, index)):
            statements.append(dialect.create_index(target.live, index))
        if not staging_fits(dialect, found := inspect(target.staging), target.staging):
            statements += (dialect.drop_table(found) if found else []) + dialect.create_table(target.staging)
        elif destination and (ids := id_index(target)) and not destination.has_index(target.staging, ids):
            statements.append(dialect.create_index(target.staging, ids))  # Another account began a load.
        schemas += [target.live, target.staging]
    return statements + dialect.grants(user, schemas)
