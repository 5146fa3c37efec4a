"""The DDL and grants for a DBA to run, where bcdesk may not create or alter tables itself."""

from collections.abc import Callable, Sequence

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.schema.changes import plan
from bcdesk.destinations.schema.indexes import id_index
from bcdesk.destinations.schema.target import place
from bcdesk.destinations.tables import TableSchema
from bcdesk.destinations.writing.table import staging_fits
from bcdesk.model.layout import Layout


def schema_statements(
    dialect: Dialect,
    schema: str,
    tables: Sequence[tuple[Layout, str]],
    user: str,
    destination: SqlDestination | None = None,
) -> list[str]:
    """`tables` are layouts, each with a company's schema or none. With `destination`, only what it lacks."""
    books = MetadataTables(place(dialect, schema, "", "").schema)
    inspect: Callable[[TableSchema], TableSchema | None] = destination.inspect if destination else lambda _: None
    places = [place(dialect, schema, company_schema, layout.output) for layout, company_schema in tables]
    statements = []
    for name in dict.fromkeys([books.schema, *(where.schema for where in places)]):
        if not (destination.has_schema(name) if destination else name == dialect.default_schema):
            statements += dialect.create_schema(name)
    statements += [statement for shape in books.shapes if not inspect(shape) for statement in dialect.create(shape)]
    if found_results := inspect(books.results.shape):
        books.results.fit_to(found_results)
        statements += books.results.add_missing(dialect)
    statements += books.status_view(dialect)
    shapes = list(books.shapes)
    for (layout, _), where in zip(tables, places, strict=True):
        changes = (
            destination.changes(layout, where)
            if destination
            else plan(dialect, layout, where, None, None, lambda _: [])
        )
        target = changes.target
        statements += [statement for step in changes.steps for statement in step(dialect)]
        statements += changes.view(dialect)
        index = target.version_index
        if index and not (destination and destination.has_index(target.live, index)):
            statements.append(dialect.create_index(target.live, index))
        if not staging_fits(dialect, found := inspect(target.staging), target.staging):
            statements += (dialect.drop(found) if found else []) + dialect.create(target.staging)
        elif destination and (ids := id_index(target)) and not destination.has_index(target.staging, ids):
            statements.append(dialect.create_index(target.staging, ids))  # Another account began a load.
        shapes += [target.live, target.staging]
    return statements + dialect.grants(user, shapes)
