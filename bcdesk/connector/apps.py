"""bcdesk's AL apps, and the source of those that ship with it."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from bcdesk.connector.folder import Update, plan_update, read_manifest, read_record
from bcdesk.model.errors import InputError

CONNECTOR_ID = "e2ef1c45-e217-42f8-a776-a42b01ec4c76"
KEYS_ID = "6b1d0f7a-93c4-4e52-b8a6-2f5c7d41e908"
TASKS_ID = "aeac0a7c-f02f-421a-93e5-c73bee9d8531"
CUSTOMER_IDS = range(50_000, 100_000)

_NAMES = {CONNECTOR_ID: "connector", KEYS_ID: "version keys", TASKS_ID: "service tasks"}
# Objects refer to each other by name, so only their declarations, the web service and the manifest hold ids.
_OBJECT_ID = re.compile(r'(^[a-z]+ |<ObjectID>|"from": |"to": )(\d+)', re.MULTILINE)


@dataclass(frozen=True)
class ShippedApp:
    id: str
    resource: str
    default_ids: range

    def sources(self, id_base: int | None = None) -> dict[str, str]:
        """The app's files by relative path, with its objects numbered from `id_base`."""
        shift = self.ids(id_base).start - self.default_ids.start
        root = files("bcdesk_resources") / self.resource
        found = {"app.json": root / "app.json"} | {f"src/{file.name}": file for file in (root / "src").iterdir()}

        def renumber(match: re.Match[str]) -> str:
            return f"{match[1]}{int(match[2]) + shift}"

        return {name: _OBJECT_ID.sub(renumber, found[name].read_text(encoding="utf-8")) for name in sorted(found)}

    def ids(self, id_base: int | None) -> range:
        if id_base is None:
            return self.default_ids
        count = len(self.default_ids)
        highest = CUSTOMER_IDS.stop - count
        if not CUSTOMER_IDS.start <= id_base <= highest:
            raise InputError(
                "connector.id_base",
                f"The app bcdesk {_NAMES[self.id]} needs {count} object ids between 50000 and 99999, "
                f"so they cannot start at {id_base}.",
                f"Choose an --id-base from {CUSTOMER_IDS.start} to {highest} that no other extension uses.",
            )
        return range(id_base, id_base + count)

    def plan(self, directory: Path, id_base: int | None, force: bool) -> tuple[range, Update]:
        """Without an id base an earlier export keeps its ids."""
        refuse_other_app(directory, self.id)
        ids = self.ids(read_record(directory).get("idBase") if id_base is None else id_base)
        return ids, plan_update(directory, self.sources(ids.start), {"idBase": ids.start}, force)


CONNECTOR = ShippedApp(CONNECTOR_ID, "al", range(77_400, 77_410))
SERVICE_TASKS = ShippedApp(TASKS_ID, "al_tasks", range(77_450, 77_480))


def refuse_other_app(directory: Path, app_id: str) -> None:
    """Even when forced: the other app's files would pass for an older release's, and be deleted."""
    present = str(read_manifest(directory).get("id"))
    if present != app_id and present in _NAMES:
        raise InputError(
            "connector.other_app",
            f"{directory} holds the app bcdesk {_NAMES[present]}.",
            f"Export bcdesk {_NAMES[app_id]} to a folder of its own.",
        )
