"""The optional app whose one permission set reads a project's tables and nothing else."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from bcdesk.al_apps.apps import CUSTOMER_IDS, READ_ONLY, refuse_other_app
from bcdesk.al_apps.folder import FolderUpdate, al_files, earlier_id_base
from bcdesk.al_apps.generated import GeneratedExport, dependency_note, is_quotable, plan_generated
from bcdesk.bc.connector import change_log
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.planning.version_keys import FIRST_SYSTEM_TABLE
from bcdesk.project import Project

DEFAULT_ID = 77_480

_READ_TABLE = re.compile(r'tabledata "([^"\n]+)" = R')
_DESCRIPTIONS = {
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


def plan_read_only(
    directory: Path, project: Project, names: Mapping[int, str], extra: Sequence[int], id_base: int | None, force: bool
) -> tuple[GeneratedExport, FolderUpdate]:
    """`names` holds the name of every table in BC, and `extra` the tables to read besides the project's."""
    refuse_other_app(directory, READ_ONLY)
    if id_base is None:
        id_base = earlier_id_base(directory, READ_ONLY.id) or DEFAULT_ID
    ids = READ_ONLY.id_range(id_base, 1)
    tables = _tables_to_read(project, names, extra)
    permissions = ",\n".join(f'        tabledata "{name}" = R' for name in tables.values())
    text = _PERMISSION_SET.format(id=ids.start, name=READ_ONLY.permission_set, permissions=permissions)
    sources = {"src/bcdeskReadOnly.PermissionSet.al": text}
    update = plan_generated(directory, READ_ONLY, ids, _DESCRIPTIONS, sources, {}, force)

    extension_tables = [table for table in tables if CUSTOMER_IDS.start <= table < FIRST_SYSTEM_TABLE]
    notes = [dependency_note(table, tables[table]) for table in extension_tables]
    for table in _earlier_tables(directory, names):
        if table not in tables:
            notes.append(
                f'The set no longer reads table {table} "{names[table]}". To keep it, add --also-read {table}.'
            )
    if any(entry.endpoint for entry in project.settings.tables):
        notes.append("The set does not cover the project's endpoints, which need their own permissions.")
    return GeneratedExport(directory, ids[0], ids[-1], list(update.changes), tables, notes), update


def _earlier_tables(directory: Path, names: Mapping[int, str]) -> list[int]:
    """The tables that the permission set in the folder reads now."""
    texts = [content.decode(errors="replace") for content in al_files(directory).values()]
    read = {name for text in texts for name in _READ_TABLE.findall(text)}
    return sorted(table for table, name in names.items() if name in read)


def _tables_to_read(project: Project, names: Mapping[int, str], extra: Sequence[int]) -> dict[int, str]:
    wanted = {entry.table for entry in project.settings.tables if entry.table} | set(extra)
    wanted |= {export.table for export in project.settings.exports if export.table}
    if not wanted:
        raise _input_error("The project lists no tables by number.", "Add its tables first.")
    for table in sorted(wanted):
        if table not in names:
            raise _input_error(f"Business Central has no table {table}.", Remedy.LIST_TABLES)
        if not is_quotable(names[table]):
            what = f"The name of table {table}, {names[table]!r}, cannot be written in AL."
            raise _input_error(what, "Leave it out, and give read permission on it with another set.")
    # The Change Log's entries hold values from other tables, so only scripts that depend on them get them.
    log_tables = {change_log.SETUP, change_log.TABLE_SETUP, change_log.FIELD_SETUP}
    if project.settings.bundle.style == "classic":
        log_tables.add(change_log.ENTRIES)
    wanted |= {table for table in log_tables if is_quotable(names.get(table, ""))}
    return {table: names[table] for table in sorted(wanted)}


def _input_error(what: str, next_step: Wording) -> InputError:
    return InputError("connector.read_only", what, next_step)
