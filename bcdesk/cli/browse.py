"""bcdesk tables, fields and mapping."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import json_option, print_json, print_table, print_warnings, project_option, sanitize

if TYPE_CHECKING:
    from bcdesk.model.tables import Table
    from bcdesk.project import Project

_company_option = click.option("--company", metavar="NAME", help="The company to ask, if not the project's first.")


def _table(project: "Project", name: str, company: str | None) -> "Table":
    from bcdesk.planning.browsing import browsing_company, find_table
    from bcdesk.planning.connect import open_source

    name = next(
        (e.endpoint for e in project.settings.tables if e.endpoint and e.output.casefold() == name.casefold()), name
    )
    with open_source(project) as source:
        return find_table(source, browsing_company(project, source.companies(), company), name)


@click.command()
@click.argument("search", nargs=-1)
@click.option("--endpoints", is_flag=True, help="List APIs and published pages, as happens with no connector.")
@_company_option
@project_option
@json_option
def tables(search: tuple[str, ...], endpoints: bool, company: str | None, folder: Path, as_json: bool) -> None:
    """List Business Central's tables or endpoints, or those that match words or numbers.

    It lists endpoints with --endpoints, for a project that has only endpoints, and for an empty project when the
    connector is not installed.
    """
    from bcdesk.model.endpoints import PUBLISHED, REMOVED_IN_30
    from bcdesk.planning.browsing import browse
    from bcdesk.project import Project

    project = Project.open(folder)
    found, warnings = browse(project, " ".join(search), company, endpoints)
    print_warnings(warnings)
    listed = {each.number for each in project.settings.tables}
    shared = {True: "each", False: "shared"}
    if as_json:
        print_json({"tables": [vars(table) | {"in_project": table.id in listed} for table in found]})
    elif not found:
        click.echo("No table matches.", err=True)
    elif found[0].endpoint:
        cells = ([t.endpoint, shared[t.per_company], "yes" * (t.id in listed)] for t in found)
        print_table(["Endpoint", "Companies", "In project"], cells)
        if any(table.endpoint.startswith(PUBLISHED) for table in found):
            print_warnings([f"Under {PUBLISHED} lie published pages and queries. {REMOVED_IN_30}"])
    else:
        print_table(
            ["No.", "Name", "Caption", "Companies", "In project"],
            ([t.id, t.name, t.caption, shared[t.per_company], "yes" * (t.id in listed)] for t in found),
        )


@click.command()
@click.argument("table")
@_company_option
@project_option
@json_option
def fields(table: str, company: str | None, folder: Path, as_json: bool) -> None:
    """List the fields of a table, given by number or name, or of an endpoint.

    It shows the column that each field gets, and the reason for any field that is left out.
    """
    from bcdesk.mapping import default_names
    from bcdesk.project import Project

    found = _table(Project.open(folder), table, company)
    names = default_names(found)
    if as_json:
        listed = [
            vars(field) | {"key": field.no in found.key, "column": names[field.no], "left_out": field.left_out}
            for field in found.fields
        ]
        print_json({"id": found.id, "name": found.name, "readable": found.readable, "key": found.key, "fields": listed})
        return
    if found.endpoint:
        cells = ([f.name, f.type_name, "key" * (f.no in found.key), f.left_out] for f in found.fields)
        print_table([sanitize(found.endpoint), "Type", "Key", "Left out because it is"], cells)
        return
    click.echo(sanitize(f"Table {found.id}: {found.name}" + " (this account may not read it)" * (not found.readable)))
    print_table(
        ["No.", "Name", "Type", "Key", "Column", "Left out because it is"],
        ([f.no, f.name, f.type_name, "key" * (f.no in found.key), names[f.no], f.left_out] for f in found.fields),
    )


@click.command()
@click.argument("table")
@click.option(
    "--field", "extra", multiple=True, type=int, metavar="N", help="Also map a field that is left out. Repeatable."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The file to write. By default, under mapping/.",
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@_company_option
@project_option
@json_option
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
    from bcdesk.project import FILE_NAME, Project
    from bcdesk.setup.saving import write_mapping

    project = Project.open(folder)
    written = write_mapping(project, _table(project, table, company), extra, output, force)
    if as_json:
        print_json(vars(written) | {"path": str(written.path)})
        return
    print_warnings(written.warnings)
    use = "The project uses it." if written.in_use else f"To use it, name it as the table's mapping in {FILE_NAME}."
    click.echo(f"Wrote {written.fields} fields to {written.path}. {use}")
