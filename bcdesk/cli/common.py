"""What all commands share: options, output, and the way an error ends a command."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from bcdesk.model.errors import BcdeskError

_JSON = "bcdesk.json"


def _note_json(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    context.meta[_JSON] = wanted
    return wanted


project_option = click.option(
    "--project",
    "folder",
    type=click.Path(path_type=Path),
    default=".",
    metavar="DIR",
    help="The project's folder, if it is not the current one.",
)
json_option = click.option("--json", "as_json", is_flag=True, callback=_note_json, is_eager=True, help="Print JSON.")
chore_option = click.option("--schedule", default="", hidden=True)
table_option = click.option(
    "--table", "tables", multiple=True, metavar="TABLE", help="Only this table, by number or output name. Repeatable."
)
company_option = click.option(
    "--company", "companies", multiple=True, metavar="NAME", help="Only this company. Repeatable."
)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def plain(text: object) -> str:
    """Text from BC must not be able to steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in str(text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([plain(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(len(line[position]) for line in lines) for position in range(len(headings))]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {plain(str(warning))}", err=True)


def print_error(context: click.Context, error: BcdeskError) -> None:
    if context.meta.get(_JSON):
        print_json({"problem": error.problem})
    click.echo(f"Error: {plain(error)}", err=True)


def use_utf8() -> None:
    """Redirected output on Windows gets a legacy code page, in which a company such as Łódź cannot be written."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
