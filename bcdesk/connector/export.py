"""Writes the connector's source as a project that opens in Visual Studio Code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from bcdesk.connector.folder import plan_update, read_record
from bcdesk.connector.keys import KeysExport, plan_keys
from bcdesk.model.errors import InputError

DEFAULT_ID_BASE = 77400
ID_COUNT = 10
LOWEST_ID_BASE = 50_000
HIGHEST_ID_BASE = 100_000 - ID_COUNT

_OBJECT_ID = re.compile(r'(^(?:codeunit|table|permissionset) |<ObjectID>|"from": |"to": )(\d+)', re.MULTILINE)


@dataclass(frozen=True)
class Export:
    directory: Path
    first_id: int
    last_id: int
    written: list[str]
    version_keys: KeysExport | None = None


def sources(id_base: int = DEFAULT_ID_BASE) -> dict[str, str]:
    """The app's files by relative path, with its objects numbered from `id_base`."""
    if not LOWEST_ID_BASE <= id_base <= HIGHEST_ID_BASE:
        raise InputError(
            "connector.id_base",
            f"The connector needs {ID_COUNT} object ids between 50000 and 99999, so they cannot start at {id_base}.",
            f"Choose an --id-base from {LOWEST_ID_BASE} to {HIGHEST_ID_BASE} that no other extension uses.",
        )
    root = files("bcdesk_resources") / "al"
    found = {"app.json": root / "app.json"} | {f"src/{file.name}": file for file in (root / "src").iterdir()}

    def renumber(match: re.Match[str]) -> str:
        return f"{match[1]}{int(match[2]) - DEFAULT_ID_BASE + id_base}"

    return {name: _OBJECT_ID.sub(renumber, found[name].read_text(encoding="utf-8")) for name in sorted(found)}


def export(
    directory: Path,
    id_base: int | None = None,
    *,
    force: bool = False,
    version_keys: Mapping[int, str] | None = None,
    keys_id_base: int | None = None,
) -> Export:
    """Writes the project, or brings an earlier export up to date. `version_keys` holds what `name_tables` returns.

    Without an id base an earlier export keeps its ids. If a file of either app has been edited, nothing is written
    unless `force` is set.
    """
    if id_base is None:
        id_base = read_record(directory).get("idBase", DEFAULT_ID_BASE)
    ids = range(id_base, id_base + ID_COUNT)
    update = plan_update(directory, sources(id_base), {"idBase": id_base}, force)
    keys, keys_update = plan_keys(directory, ids, version_keys, keys_id_base, force) if version_keys else (None, None)
    update.write()
    if keys_update:
        keys_update.write()
    return Export(directory, ids[0], ids[-1], list(update.changes), keys)
