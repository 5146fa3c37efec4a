"""The optional second app, which gives chosen tables a key on the row version."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import msgspec

from bcdesk.connector.apps import CUSTOMER_IDS, KEYS_ID, refuse_other_app
from bcdesk.connector.folder import Update, json_text, plan_update, read_record
from bcdesk.connector.key_tables import STANDARD
from bcdesk.model.errors import InputError

ID_COUNT = 40

_EXTENSION = """\
// Lets SQL Server find the changed rows of table {table} without reading the others.
tableextension {id} "bcdesk Version Key {table}" extends "{name}"
{{
    keys
    {{
        key(bcdeskRowVersion; SystemRowVersion)
        {{
        }}
    }}
}}
"""
_DEPENDENCY = 'belongs to an app other than the Base Application, add that app to "dependencies" in app.json.'


@dataclass(frozen=True)
class KeysExport:
    directory: Path
    first_id: int
    last_id: int
    written: list[str]
    tables: dict[int, str]
    notes: list[str]


class _Earlier(msgspec.Struct):
    slots: dict[int, int] = {}
    """Each table's place in the id range, which it keeps when others come and go."""
    revision: int = 0


def plan_keys(
    connector: Path, taken: range, tables: Mapping[int, str], id_base: int | None, force: bool
) -> tuple[KeysExport, Update]:
    """The app goes beside the connector's folder, because the compiler takes in every .al file below a project."""
    if connector.name in ("", ".."):
        connector = Path(os.path.normpath(connector.absolute()))
    directory = connector.parent / f"{connector.name}-keys"
    refuse_other_app(directory, KEYS_ID)
    record = read_record(directory)
    ids = _ids(record.get("idBase") if id_base is None else id_base, taken)
    try:
        earlier = msgspec.convert(record, _Earlier, str_keys=True)
    except msgspec.ValidationError:
        earlier = _Earlier()
    slots = _slots(tables, earlier.slots)
    # BC refuses an app whose content has changed under the same version.
    revision = earlier.revision + bool(earlier.slots and (slots, ids.start) != (earlier.slots, record["idBase"]))

    sources = {"app.json": _manifest(ids, revision)}
    notes = {table: f'If table {table} "{tables[table]}" {_DEPENDENCY}' for table in slots if table not in STANDARD}
    for table, slot in slots.items():
        note = f"// {notes[table]}\n" if table in notes else ""
        text = _EXTENSION.format(table=table, id=ids[slot], name=tables[table])
        sources[f"src/VersionKey{table}.TableExt.al"] = note + text
    update = plan_update(directory, sources, {"idBase": ids.start, "slots": slots, "revision": revision}, force)
    return KeysExport(directory, ids[0], ids[-1], list(update.changes), dict(tables), list(notes.values())), update


def _ids(base: int | None, taken: range) -> range:
    if base is None:
        base = taken.stop if taken.stop + ID_COUNT <= CUSTOMER_IDS.stop else taken.start - ID_COUNT
    ids = range(base, base + ID_COUNT)
    if ids[0] not in CUSTOMER_IDS or ids[-1] not in CUSTOMER_IDS or set(ids) & set(taken):
        raise InputError(
            "connector.id_base",
            f"The version keys need {ID_COUNT} object ids between 50000 and 99999, apart from the connector's "
            f"{taken[0]} to {taken[-1]}, so they cannot start at {base}.",
            "Choose a --keys-id-base that no other extension uses.",
        )
    return ids


def _slots(tables: Mapping[int, str], earlier: Mapping[int, int]) -> dict[int, int]:
    if len(tables) > ID_COUNT:
        raise InputError(
            "connector.version_keys",
            f"The app has room for {ID_COUNT} tables, not {len(tables)}.",
            "Choose the largest ones: a small table gains nothing from the key.",
        )
    kept = {table: slot for table, slot in earlier.items() if table in tables and slot in range(ID_COUNT)}
    # A slot that has just been given up comes last, so that BC does not see one extension change its table.
    free = iter(sorted(set(range(ID_COUNT)) - set(kept.values()), key=lambda slot: (slot in earlier.values(), slot)))
    return {table: kept[table] if table in kept else next(free) for table in sorted(tables)}


def _manifest(ids: range, revision: int) -> str:
    """The connector's manifest gives the platform, so the two apps install on the same versions of BC."""
    manifest = json.loads((files("bcdesk_resources") / "al" / "app.json").read_text(encoding="utf-8"))
    own = {
        "id": KEYS_ID,
        "name": "bcdesk version keys",
        "version": f"1.0.{revision}.0",
        "brief": "Lets bcdesk find changed rows without reading whole tables.",
        "description": "Adds a key on SystemRowVersion to chosen tables. It holds no code and no data.",
        "dependencies": [],
        "idRanges": [{"from": ids[0], "to": ids[-1]}],
    }
    return json_text(manifest | own)
