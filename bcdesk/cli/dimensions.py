"""Listing the dimensions, and adding them as columns to the project's tables."""

from pathlib import Path

import click

from bcdesk.cli.common import open_project, project_options
from bcdesk.cli.output import echo, print_json, print_table, print_warnings


@click.group()
def dimensions() -> None:
    """Copy dimensions as columns."""


@dimensions.command("list")
@project_options
def list_dimensions(folder: Path, as_json: bool) -> None:
    """List the dimensions of the project's companies."""
    from bcdesk.planning.connect import open_source
    from bcdesk.planning.dimensions import project_dimensions

    project = open_project(folder)
    with open_source(project) as source:
        found = project_dimensions(project, source)
    if as_json:
        print_json({"dimensions": [{"code": code, "name": name} for code, name in found.items()]})
    else:
        print_table(["Code", "Name"], map(list, found.items()))


@dimensions.command()
@click.argument("codes", nargs=-1, metavar="[CODE]...")
@click.option("--all", "every", is_flag=True, help="Add every dimension that the project's companies have.")
@project_options
def add(codes: tuple[str, ...], every: bool, folder: Path, as_json: bool) -> None:
    """Give each table that has a dimension set a column for each of these dimensions.

    It changes the tables' mapping files, and writes one for a table that has none. The next syncs fill the columns.
    """
    from bcdesk.setup.dimensions import add_dimensions

    if every == bool(codes):
        raise click.UsageError("Give either the codes of dimensions or --all. `bcdesk dimensions list` shows them.")
    added = add_dimensions(open_project(folder), None if every else codes)
    if as_json:
        print_json({"tables": added.tables, "warnings": added.warnings})
        return
    print_warnings(added.warnings)
    cells = ([table.output, table.mapping, ", ".join(table.columns) or "none"] for table in added.tables)
    print_table(["Table", "Mapping", "New columns"], cells)
    echo("The next syncs fill the new columns." if added.edits else "Nothing was changed.")
