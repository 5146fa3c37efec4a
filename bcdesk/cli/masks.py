"""Listing, suggesting, setting and taking off the masks of fields."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import exit_with, open_project, project_options, table_option
from bcdesk.cli.mask_key import mask_key
from bcdesk.cli.output import echo, print_json, print_table, print_warnings

if TYPE_CHECKING:
    from bcdesk.project import Project
    from bcdesk.setup.masks import FieldMask, MaskChanges

_dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and save nothing.")
_fields_argument = click.argument("fields", nargs=-1, required=True, metavar="FIELD...")


@click.group()
def mask() -> None:
    """Keep personal data out of the copy, by hashing or blanking fields."""


mask.add_command(mask_key)


def _print_masks(masks: "Sequence[FieldMask]") -> None:
    cells = ([each.output, each.no or "", each.field, each.kind or "none"] for each in masks)
    print_table(["Table", "No.", "Field", "Mask"], cells)


def _finish(project: "Project", changes: "MaskChanges", dry_run: bool, as_json: bool) -> None:
    from bcdesk.setup.masks import mask_warnings, save_masks

    effects = mask_warnings(project.settings.tables, changes.tables)
    is_saved = bool(changes.fields) and not dry_run
    if is_saved and save_masks(project, changes):
        effects.append("A key for the hashes was made, and stored in the keyring.")
    if as_json:
        print_json({"masks": changes.fields, "saved": is_saved, "effects": effects, "warnings": changes.warnings})
    else:
        print_warnings(changes.warnings)
        if changes.fields:
            _print_masks(changes.fields)
        for line in (*effects, "Saved." if is_saved else "Nothing was changed."):
            echo(line)
    exit_with(1 if changes.warnings else 0)


@mask.command("list")
@table_option
@project_options
def list_masks(tables: tuple[str, ...], folder: Path, as_json: bool) -> None:
    """List the masked fields of the project's tables."""
    from bcdesk.setup.masks import present_masks

    masks, warnings = present_masks(open_project(folder), tables)
    if as_json:
        print_json({"masks": masks, "warnings": warnings})
    else:
        print_warnings(warnings)
        if masks:
            _print_masks(masks)
        elif not warnings:
            echo("No field is masked. `bcdesk mask suggest` lists those that are likely to be personal.")
    exit_with(1 if warnings else 0)


@mask.command()
@table_option
@click.option("--apply", is_flag=True, help="Mask all the suggested fields.")
@project_options
def suggest(tables: tuple[str, ...], apply: bool, folder: Path, as_json: bool) -> None:
    """List the likely personal fields that are copied in the clear, each with a mask that suits it.

    It goes by names only, so also look through the fields yourself.
    """
    from bcdesk.setup.masks import mask_suggested

    project = open_project(folder)
    changes = mask_suggested(project, tables)
    if apply or as_json:
        _finish(project, changes, not apply, as_json)
    print_warnings(changes.warnings)
    if changes.fields:
        _print_masks(changes.fields)
        echo("Add --apply to mask them all, or choose with `bcdesk mask set`.")
    elif not changes.warnings:
        echo("No field that is copied in the clear looks personal by its name.")
    exit_with(1 if changes.warnings else 0)


@mask.command("set")
@click.argument("table")
@click.argument("kind", type=click.Choice(["hash", "blank"], case_sensitive=False))
@_fields_argument
@_dry_run_option
@project_options
def set_masks(table: str, kind: str, fields: tuple[str, ...], dry_run: bool, folder: Path, as_json: bool) -> None:
    """Hash or blank fields, given by number or name, as in `bcdesk mask set Customer hash E-Mail 2`.

    The next sync rewrites what is already copied.
    """
    from bcdesk.setup.masks import mask_fields

    project = open_project(folder)
    _finish(project, mask_fields(project, table, fields, "hash" if kind == "hash" else "blank"), dry_run, as_json)


@mask.command()
@click.argument("table")
@_fields_argument
@_dry_run_option
@project_options
def remove(table: str, fields: tuple[str, ...], dry_run: bool, folder: Path, as_json: bool) -> None:
    """Take the masks off fields, so that the next sync copies them in the clear."""
    from bcdesk.setup.masks import mask_fields

    project = open_project(folder)
    _finish(project, mask_fields(project, table, fields, None), dry_run, as_json)
