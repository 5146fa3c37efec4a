"""Writes the source of a shipped app as a project that opens in Visual Studio Code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps.apps import CONNECTOR, ShippedApp
from bcdesk.al_apps.generated import GeneratedExport
from bcdesk.al_apps.version_keys import keys_folder, plan_version_keys


@dataclass(frozen=True)
class ExportResult:
    directory: Path
    first_id: int
    last_id: int
    written: list[str]
    version_keys: GeneratedExport | None = None


def export(
    directory: Path,
    id_base: int | None = None,
    *,
    app: ShippedApp = CONNECTOR,
    force: bool = False,
    version_keys: Mapping[int, str] | None = None,
    keys_id_base: int | None = None,
) -> ExportResult:
    """Writes the project, or brings an earlier export up to date. `version_keys` holds table names by number.

    Without an id base an earlier export keeps its ids. If a file of either app has been edited, nothing is written
    unless `force` is set.
    """
    ids, update = app.plan_export(directory, id_base, force)
    keys, keys_update = None, None
    if version_keys is not None:
        keys, keys_update = plan_version_keys(keys_folder(directory), ids, version_keys, keys_id_base, force)
    update.write()
    if keys_update:
        keys_update.write()
    return ExportResult(directory, ids[0], ids[-1], list(update.changes), keys)
