"""Writes the source of a shipped app as a project that opens in Visual Studio Code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps.apps import CONNECTOR, ShippedApp
from bcdesk.al_apps.version_keys import KeysExport, keys_folder, plan_version_keys


@dataclass(frozen=True)
class Export:
    directory: Path
    first_id: int
    last_id: int
    written: list[str]
    version_keys: KeysExport | None = None


def export(
    directory: Path,
    id_base: int | None = None,
    *,
    app: ShippedApp = CONNECTOR,
    force: bool = False,
    version_keys: Mapping[int, str] | None = None,
    keys_id_base: int | None = None,
) -> Export:
    """Writes the project, or brings an earlier export up to date. `version_keys` holds what `name_tables` returns.

    Without an id base an earlier export keeps its ids. If a file of either app has been edited, nothing is written
    unless `force` is set.
    """
    ids, update = app.plan(directory, id_base, force)
    keys, keys_update = None, None
    if version_keys:
        keys, keys_update = plan_version_keys(keys_folder(directory), ids, version_keys, keys_id_base, force)
    update.write()
    if keys_update:
        keys_update.write()
    return Export(directory, ids[0], ids[-1], list(update.changes), keys)
