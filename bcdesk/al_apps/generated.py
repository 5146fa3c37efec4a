"""What the apps share whose source is made for one customer: the version keys and the read-only set."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bcdesk.al_apps.apps import CONNECTOR, AlApp, Version, app_in
from bcdesk.al_apps.folder import FolderUpdate, json_text, plan_update, read_manifest
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source
from bcdesk.project import Project

MAX_TABLE_NAME = 30

FIRST_VERSION = Version(1, 0, 0, 0)


@dataclass(frozen=True)
class GeneratedExport:
    """What `connector export` reports of a generated app. The field names are its JSON keys."""

    directory: Path
    first_id: int
    last_id: int
    written: list[str]
    tables: dict[int, str]
    notes: list[str]


def plan_generated(
    directory: Path,
    app: AlApp,
    ids: range,
    descriptions: Mapping[str, str],
    sources: Mapping[str, str],
    record: Mapping[str, Any],
    force: bool,
) -> FolderUpdate:
    """Plans the export of a generated app. Its version rises if the source differs from an earlier export's."""

    def plan(version: Version) -> FolderUpdate:
        id_range = {"from": ids[0], "to": ids[-1]}
        identity = {"id": app.id, "name": app.name, "version": str(version), "idRanges": [id_range]}
        # The connector's manifest gives the platform, so that both apps install on the same versions of BC.
        manifest = json_text(CONNECTOR.manifest | identity | dict(descriptions))
        return plan_update(directory, {"app.json": manifest, **sources}, {"idBase": ids.start, **record}, force)

    earlier_version = Version.parse(read_manifest(directory).get("version")) if app_in(directory) else None
    update = plan(earlier_version or FIRST_VERSION)
    if earlier_version and update.changes_source:
        return plan(earlier_version._replace(patch=earlier_version.patch + 1, build=0))
    return update


def dependency_note(table: int, name: str) -> str:
    """AL names a table, and the compiler finds the name only in the symbols of an app that is listed."""
    return (
        f'If table {table} "{name}" belongs to an app other than the Base Application, '
        'add that app to "dependencies" in app.json.'
    )


def is_quotable(name: str) -> bool:
    """Only a quotation mark or a line break could end a quoted name, and so turn the rest into code."""
    return bool(name.strip()) and len(name) <= MAX_TABLE_NAME and '"' not in name and name.isprintable()


def read_table_names(project: Project, secret: str | None = None) -> dict[int, str]:
    with open_source(project, secret=secret) as source:
        return {table.id: table.name for table in source.tables(browsing_company(project, source.companies()))}
