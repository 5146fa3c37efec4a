"""Writes a semantic model as TMDL, the text format that is indented with tabs."""

from collections.abc import Iterable, Iterator

from bcdesk.reporting.powerbi.model import Column, DataType, Measure, Model, Relationship, Table
from bcdesk.reporting.powerbi.queries import Source, parameter_query, table_query

_TYPES_AND_FORMATS: dict[DataType, tuple[str, str]] = {
    "text": ("string", ""),
    "integer": ("int64", "0"),
    "amount": ("decimal", "#,0.00"),
    "number": ("double", "#,0.00"),
    "date": ("dateTime", "yyyy-mm-dd"),
    "flag": ("boolean", ""),
}


def model_files(model: Model, source: Source) -> dict[str, str]:
    """The files of the model's `definition` folder."""
    files = {
        "database.tmdl": ["database", "\tcompatibilityLevel: 1600"],
        "model.tmdl": _model(model),
        "expressions.tmdl": _parameters(source),
        "relationships.tmdl": (line for each in model.relationships for line in _relationship(each)),
    }
    files |= {f"tables/{table.name}.tmdl": _table(table, model, source) for table in model.tables}
    return {name: "\n".join(lines).rstrip() + "\n" for name, lines in files.items()}


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


def _description(text: str) -> str:
    return "/// " + " ".join(text.split())


def _indented(lines: Iterable[str], tabs: int = 1) -> Iterator[str]:
    return ("\t" * tabs + line if line else "" for line in lines)


def _model(model: Model) -> Iterator[str]:
    yield "model Model"
    yield "\tculture: en-US"
    yield "\tdefaultPowerBIDataSourceVersion: powerBI_V3"
    # A column that is dragged onto a page would otherwise be summed, across currencies and across months of balances.
    yield "\tdiscourageImplicitMeasures"
    yield "\tsourceQueryCulture: en-US"
    yield ""
    # Without this, Desktop adds a hidden date table for each column of dates.
    yield "annotation __PBI_TimeIntelligenceEnabled = 0"
    yield ""
    yield from (f"ref table {_quoted(table.name)}" for table in model.tables)


def _parameters(source: Source) -> Iterator[str]:
    for parameter in source.parameters:
        yield _description(parameter.description)
        yield f"expression {parameter.name} = {parameter_query(parameter)}"
        yield ""


def _relationship(relationship: Relationship) -> Iterator[str]:
    yield f"relationship {_quoted(f'{relationship.many_table} by {relationship.many_column}')}"
    if not relationship.active:
        yield "\tisActive: false"
    yield f"\tfromColumn: {_quoted(relationship.many_table)}.{_quoted(relationship.many_column)}"
    yield f"\ttoColumn: {_quoted(relationship.one_table)}.{_quoted(relationship.one_column)}"
    yield ""


def _table(table: Table, model: Model, source: Source) -> Iterator[str]:
    yield _description(table.description)
    yield f"table {_quoted(table.name)}"
    if table.date_key:
        yield "\tdataCategory: Time"
    yield ""
    for measure in model.measures:
        if measure.table == table.name:
            yield from _indented(_measure(measure))
    for column in table.columns:
        yield from _indented(_column(column, is_key=column.name == table.date_key))
    yield f"\tpartition {_quoted(table.name)} = m"
    yield "\t\tmode: import"
    yield "\t\tsource ="
    yield from _indented(table_query(table, source).splitlines(), 4)


def _measure(measure: Measure) -> Iterator[str]:
    yield _description(measure.description)
    yield f"measure {_quoted(measure.name)} ="
    yield from _indented(measure.dax.splitlines(), 2)
    yield f"\tformatString: {measure.format}"
    yield ""


def _column(column: Column, is_key: bool) -> Iterator[str]:
    data_type, format_string = _TYPES_AND_FORMATS[column.data_type]
    yield _description(column.description)
    yield f"column {_quoted(column.name)}" + (f" = {column.dax}" if column.dax else "")
    yield f"\tdataType: {data_type}"
    if format_string:
        yield f"\tformatString: {format_string}"
    if is_key:
        yield "\tisKey"
    if column.hidden:
        yield "\tisHidden"
    yield "\tsummarizeBy: none"
    if column.source:
        yield f"\tsourceColumn: {column.source}"
    if column.sort_by:
        yield f"\tsortByColumn: {_quoted(column.sort_by)}"
    if column.data_type == "date":
        yield ""
        yield "\tannotation UnderlyingDateTimeDataType = Date"
    yield ""
