"""bcdesk tables, fields and mapping."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import PATH, open_project, project_options
from bcdesk.cli.output import echo, print_json, print_table, print_warnings, sanitize

if TYPE_CHECKING:
    from bcdesk.model.tables import Table, TableSummary
    from bcdesk.project import Project

_company_option = click.option("--company", metavar="NAME", help="The company to ask, if not the project's first.")


def _find_table(project: "Project", name: str, company: str | None) -> "Table":
    """An endpoint can also be named by its output in the project."""
    from bcdesk.planning.browsing import browsing_company, find_table
    from bcdesk.planning.connect import open_source

    for entry in project.settings.tables:
        if entry.endpoint and entry.output.casefold() == name.casefold():
            name = entry.endpoint
            break
    with open_source(project) as source:
        return find_table(source, browsing_company(project, source.companies(), company), name)


@click.command()
@click.argument("search", nargs=-1)
@click.option("--endpoints", is_flag=True, help="List APIs and published pages, as happens with no connector.")
@_company_option
@project_options
def tables(search: tuple[str, ...], endpoints: bool, company: str | None, folder: Path, as_json: bool) -> None:
    """List Business Central's tables or endpoints, or those that match words or numbers.

    It lists endpoints with --endpoints, for a project that has only endpoints, and for an empty project when the
    connector is not installed.
    """
    from bcdesk.model.endpoints import PUBLISHED, REMOVED_IN_30
    from bcdesk.planning.browsing import browse

    project = open_project(folder)
    found, warnings = browse(project, " ".join(search), company, endpoints)
    print_warnings(warnings)
    listed = {entry.number for entry in project.settings.tables}

    def last_cells(table: "TableSummary") -> list[str]:
        return ["each" if table.per_company else "shared", "yes" if table.id in listed else ""]

    if as_json:
        print_json({"tables": [vars(table) | {"in_project": table.id in listed} for table in found]})
    elif not found:
        click.echo("No table matches.", err=True)
    elif found[0].endpoint:
        print_table(["Endpoint", "Companies", "In project"], ([table.endpoint, *last_cells(table)] for table in found))
        if any(table.endpoint.startswith(PUBLISHED) for table in found):
            print_warnings([f"Under {PUBLISHED} lie published pages and queries. {REMOVED_IN_30}"])
    else:
        cells = ([table.id, table.name, table.caption, *last_cells(table)] for table in found)
        print_table(["No.", "Name", "Caption", "Companies", "In project"], cells)


@click.command()
@click.argument("table")
@_company_option
@project_options
def fields(table: str, company: str | None, folder: Path, as_json: bool) -> None:
    """List the fields of a table, given by number or name, or of an endpoint.

    It shows the column that each field gets, and the reason for any field that is left out.
    """
    from bcdesk.mapping import default_names

    found = _find_table(open_project(folder), table, company)
    names = default_names(found)
    if as_json:
        listed = [
            vars(field) | {"key": field.no in found.key, "column": names[field.no], "left_out": field.why_left_out}
            for field in found.fields
        ]
        print_json({"id": found.id, "name": found.name, "readable": found.readable, "key": found.key, "fields": listed})
        return
    keys = dict.fromkeys(found.key, "key")
    if found.endpoint:
        cells = ([field.name, field.type_name, keys.get(field.no, ""), field.why_left_out] for field in found.fields)
        print_table([sanitize(found.endpoint), "Type", "Key", "Left out because it is"], cells)
        return
    echo(f"Table {found.id}: {found.name}" + ("" if found.readable else " (this account may not read it)"))
    rows = ([f.no, f.name, f.type_name, keys.get(f.no, ""), names[f.no], f.why_left_out] for f in found.fields)
    print_table(["No.", "Name", "Type", "Key", "Column", "Left out because it is"], rows)


@click.command()
@click.argument("table")
@click.option(
    "--field", "extra", multiple=True, type=int, metavar="N", help="Also map a field that is left out. Repeatable."
)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="The file to write. By default, under mapping/.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@_company_option
@project_options
def mapping(
    table: str,
    extra: tuple[int, ...],
    output: Path | None,
    force: bool,
    company: str | None,
    folder: Path,
    as_json: bool,
) -> None:
    """Write a table's mapping file, in which you choose and rename its fields.

    If the table's entry in the project has no mapping yet, it gets this one.
    """
    from bcdesk.project import FILE_NAME
    from bcdesk.setup.saving import write_mapping

    project = open_project(folder)
    written = write_mapping(project, _find_table(project, table, company), extra, output, force)
    if as_json:
        print_json(written)
        return
    print_warnings(written.warnings)
    use = "The project uses it." if written.in_use else f"To use it, name it as the table's mapping in {FILE_NAME}."
    click.echo(f"Wrote {written.fields} fields to {written.path}. {use}")
