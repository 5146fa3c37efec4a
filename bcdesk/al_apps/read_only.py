"""The optional app whose one permission set reads a project's tables and nothing else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps.apps import READ_ONLY, refuse_other_app
from bcdesk.al_apps.folder import Update, al_files, earlier_id_base
from bcdesk.al_apps.generated import FIRST_SYSTEM_TABLE, dependency_note, is_quotable, plan_generated
from bcdesk.bc.connector import change_log
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import Project

DEFAULT_ID = 77_480

_FIRST_EXTENSION_TABLE = 50_000
_READ_TABLE = re.compile(r'tabledata "([^"\n]+)" = R')
_TEXTS = {
    "brief": "Lets bcdesk read the tables that it copies.",
    "description": "Adds a permission set with read permission on chosen tables. It holds no code and no data.",
}
_PERMISSION_SET = """\
// Reads the tables that bcdesk copies. Unlike D365 READ, it opens no other business data.
permissionset {id} "{name}"
{{
    Assignable = true;
    Caption = 'bcdesk read only';
    IncludedPermissionSets = LOGIN;
    Permissions =
{permissions};
}}
"""


@dataclass(frozen=True)
class ReadOnlyExport:
    directory: Path
    first_id: int
    last_id: int
    written: list[str]
    tables: dict[int, str]
    notes: list[str]


def plan_read_only(
    directory: Path, project: Project, names: Mapping[int, str], more: Sequence[int], id_base: int | None, force: bool
) -> tuple[ReadOnlyExport, Update]:
    """`names` holds the name of every table in BC, and `more` the tables to read besides the project's."""
    refuse_other_app(directory, READ_ONLY)
    if id_base is None:
        id_base = earlier_id_base(directory, READ_ONLY.id) or DEFAULT_ID
    ids = READ_ONLY.id_range(id_base, 1)
    tables = _tables(project, names, more)
    permissions = ",\n".join(f'        tabledata "{name}" = R' for name in tables.values())
    text = _PERMISSION_SET.format(id=ids.start, name=READ_ONLY.permission_set, permissions=permissions)
    update = plan_generated(directory, READ_ONLY, ids, _TEXTS, {"src/bcdeskReadOnly.PermissionSet.al": text}, {}, force)

    added = [table for table in tables if _FIRST_EXTENSION_TABLE <= table < FIRST_SYSTEM_TABLE]
    notes = [dependency_note(table, tables[table]) for table in added]
    for table in _earlier_tables(directory, names):
        if table not in tables:
            notes.append(
                f'The set no longer reads table {table} "{names[table]}". To keep it, add --also-read {table}.'
            )
    if any(each.endpoint for each in project.settings.tables):
        notes.append("The set does not cover the project's endpoints, which need their own permissions.")
    return ReadOnlyExport(directory, ids[0], ids[-1], list(update.changes), tables, notes), update


def _earlier_tables(directory: Path, names: Mapping[int, str]) -> list[int]:
    """Those that the folder's set reads now."""
    texts = [content.decode(errors="replace") for content in al_files(directory).values()]
    read = {name for text in texts for name in _READ_TABLE.findall(text)}
    return sorted(table for table, name in names.items() if name in read)


def _tables(project: Project, names: Mapping[int, str], more: Sequence[int]) -> dict[int, str]:
    wanted = {each.table for each in project.settings.tables if each.table} | set(more)
    if not wanted:
        raise _wrong("The project lists no tables by number.", "Add its tables first.")
    for table in sorted(wanted):
        if table not in names:
            raise _wrong(f"Business Central has no table {table}.", Remedy.LIST_TABLES)
        if not is_quotable(names[table]):
            what = f"The name of table {table}, {names[table]!r}, cannot be written in AL."
            raise _wrong(what, "Leave it out, and give read permission on it with another set.")
    # The Change Log's entries hold values from other tables, so only scripts that depend on them get them.
    log = {change_log.SETUP, change_log.TABLE_SETUP, change_log.FIELD_SETUP}
    if project.settings.bundle.style == "classic":
        log.add(change_log.ENTRIES)
    wanted |= {table for table in log if is_quotable(names.get(table, ""))}
    return {table: names[table] for table in sorted(wanted)}


def _wrong(what: str, next_step: Wording) -> InputError:
    return InputError("connector.read_only", what, next_step)
