"""What commands print: JSON, text, tables and warnings."""

import json
import os
import sys
from collections.abc import Iterable, Sequence

import click

from bcdesk.model.checks import CheckLine


def print_json(value: object) -> None:
    """A path is printed as text."""
    import msgspec

    click.echo(json.dumps(msgspec.to_builtins(value, enc_hook=os.fspath), indent=2))


def sanitize(text: object) -> str:
    """Replaces control characters, so that text from BC cannot send commands to the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in str(text))


def echo(text: object, err: bool = False) -> None:
    click.echo(sanitize(text), err=err)


def print_result(as_json: bool, data: object, text: str) -> None:
    if as_json:
        print_json(data)
    else:
        echo(text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([sanitize(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(len(line[position]) for line in lines) for position in range(len(headings))]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_warnings(warnings: Iterable[object]) -> None:
    for warning in warnings:
        echo(f"Warning: {warning!s}", err=True)


def use_utf8() -> None:
    """Redirected output on Windows gets a legacy code page, in which a company such as Łódź cannot be written."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")


def print_check(line: CheckLine, earlier: Sequence[CheckLine]) -> None:
    colour = {"ok": "green", "warning": "yellow", "failed": "red"}[line.status]
    click.echo(f"{click.style(line.status.ljust(8), fg=colour)}{sanitize(line.name):<19} {sanitize(line.detail)}")
    # Advice that comes with a passed check is shown once, since it often fits every company.
    if line.next_step and (line.status != "ok" or all(other.next_step != line.next_step for other in earlier)):
        click.echo(f"{'':28}{sanitize(line.next_step)}")
