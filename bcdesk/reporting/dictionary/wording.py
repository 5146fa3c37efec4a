"""The dictionary's entries as the texts of comments."""

import re
from collections.abc import Mapping

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.schema.comments import Comments
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.tables import FieldType
from bcdesk.project import Project
from bcdesk.reporting import catalog
from bcdesk.reporting.dictionary.entries import ColumnEntry, TableEntry

VIEW_TYPES = {
    catalog.Kind.KEY: "text",
    catalog.Kind.TEXT: "text",
    catalog.Kind.INTEGER: "integer",
    catalog.Kind.FLAG: "0 or 1",
    catalog.Kind.DATE: "date",
    catalog.Kind.AMOUNT: "amount",
    catalog.Kind.QUANTITY: "floating point",
}


def table_comments(entry: TableEntry) -> list[Comments]:
    """The comments of the table, and those of its view."""
    rows = [f"Key: {', '.join(entry.key)}."]
    if entry.filter:
        rows.append(f"It has only the rows within the filter {entry.filter}, so its sums can differ from the source's.")
    if entry.keeps_deleted:
        rows.append("It keeps deleted records, flagged in _deleted.")
    if entry.history:
        rows.append(f"{entry.history.name} has each version that a sync saw, from _valid_from until _valid_to.")
    origin = f"A copy of {entry.origin} in Business Central."
    for_table = [origin, *rows, f"{entry.view.name} shows it with the names of options."]
    for_view = [f"{entry.location.name}, with the names of options.", origin, *rows]
    return [
        Comments(
            location,
            is_view,
            {"": " ".join(about)} | {column.name: _column_comment(column, is_view) for column in entry.columns},
        )
        for location, is_view, about in ((entry.location, False, for_table), (entry.view, True, for_view))
    ]


def _column_comment(column: ColumnEntry, in_view: bool) -> str:
    """The options come last, because a comment that is too long is cut off."""
    parts = []
    if field := column.field:
        kind = "Property" if column.number is None else f"Field {column.number}"
        caption = f', with the caption "{column.caption}"' if column.caption else ""
        parts.append(f'{kind} "{field.name}"{caption}, {field.type_name}.')
    parts += [*column.notes, *map(str, column.relations)]
    if column.options:
        has_ordinals = not in_view and column.field and column.field.type == FieldType.OPTION
        parts.append(
            f"Options: {'; '.join(f'{no} = {name}' if has_ordinals else name for no, name in column.options)}."
        )
    return " ".join(parts)


def report_views(project: Project, dialect: Dialect) -> list[tuple[TableSchema, catalog.View]]:
    schema_name = project.settings.destination.schema_name
    views = catalog.VIEWS if project.settings.reports.enabled else ()
    return [(location_of(dialect, schema_name, "", view.name), view) for view in views]


def view_join(
    dialect: Dialect, locations: Mapping[str, TableSchema], view: catalog.View, column: catalog.Column
) -> str:
    """The join for a column of an rpt_ view. A key includes its company, so one condition is enough."""
    other, here, there = catalog.BY_NAME[column.refers_to], locations[view.name], locations[column.refers_to]

    def name(text: str) -> str:
        return text if re.fullmatch(r"[a-z_][a-z0-9_]*", text) else dialect.quote(text)

    joined = ".".join(map(name, filter(None, (there.schema_name, there.name))))
    return f"LEFT JOIN {joined} ON {name(there.name)}.{other.key} = {name(here.name)}.{column.name}"


def report_comments(project: Project, dialect: Dialect) -> list[Comments]:
    views = report_views(project, dialect)
    locations = {view.name: location for location, view in views}

    def comment(view: catalog.View, column: catalog.Column) -> str:
        currency = f" Its currency is in {column.currency}." if column.currency else ""
        join = f" {view_join(dialect, locations, view, column)}." if column.refers_to else ""
        return column.meaning + currency + join

    return [
        Comments(location, True, {"": view.description} | {each.name: comment(view, each) for each in view.columns})
        for location, view in views
    ]
