"""bcdesk's AL apps, their versions, and the source of those that ship with it."""

import json
import re
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, NamedTuple

from bcdesk.al_apps.folder import FolderUpdate, earlier_id_base, plan_update, read_manifest
from bcdesk.model.errors import InputError

CUSTOMER_IDS = range(50_000, 100_000)

# Objects refer to each other by name, so only their declarations, the web service and the manifest hold ids.
_OBJECT_ID = re.compile(r'(^[a-z]+ |<ObjectID>|"from": |"to": )(\d+)', re.MULTILINE)


class Version(NamedTuple):
    """An app's version. The first three numbers name the source, and the fourth tells its builds apart."""

    major: int
    minor: int
    patch: int
    build: int

    @classmethod
    def parse(cls, text: object) -> "Version | None":
        match = re.fullmatch(r"([0-9]{1,10})\.([0-9]{1,10})\.([0-9]{1,10})\.([0-9]{1,10})", str(text))
        return cls(*map(int, match.groups())) if match else None

    @property
    def source(self) -> tuple[int, int, int]:
        """The version of the source code, which all its builds share."""
        return self.major, self.minor, self.patch

    def __str__(self) -> str:
        return ".".join(map(str, self))


@dataclass(frozen=True, kw_only=True)
class AlApp:
    id: str
    name: str
    file_name: str
    folder: str
    """The folder of a project in which `connector install` keeps the app's source."""
    permission_set: str = ""
    """The app's permission set for the account that bcdesk signs in with, if it has one."""
    web_service: tuple[str, str] | None = None
    """The name of the app's web service, and that of the codeunit behind it."""

    def id_range(self, base: int, count: int) -> range:
        highest = CUSTOMER_IDS.stop - count
        if not CUSTOMER_IDS.start <= base <= highest:
            needed = "an object id" if count == 1 else f"{count} object ids"
            raise InputError(
                "connector.id_base",
                f"The app {self.name} needs {needed} between 50000 and 99999, so its ids cannot start at {base}.",
                f"Choose an --id-base from {CUSTOMER_IDS.start} to {highest} that no other extension uses.",
            )
        return range(base, base + count)


@dataclass(frozen=True, kw_only=True)
class ShippedApp(AlApp):
    """An app whose source comes with bcdesk. The source of the others is generated for each customer."""

    resource: str
    default_ids: range

    @property
    def manifest(self) -> dict[str, Any]:
        return dict(json.loads((files("bcdesk_resources") / self.resource / "app.json").read_bytes()))

    @property
    def version(self) -> Version:
        version = Version.parse(self.manifest["version"])
        assert version
        return version

    @property
    def compiled(self) -> Traversable:
        """Only a release has this file, since compiling takes Microsoft's compiler and symbols."""
        return release_folder() / self.file_name

    def sources(self, id_base: int | None = None) -> dict[str, str]:
        """The app's files by relative path, with its objects numbered from `id_base`."""
        shift = self.ids(id_base).start - self.default_ids.start
        root = files("bcdesk_resources") / self.resource
        paths = {"app.json": root / "app.json"} | {f"src/{file.name}": file for file in (root / "src").iterdir()}

        def renumber(match: re.Match[str]) -> str:
            return f"{match[1]}{int(match[2]) + shift}"

        return {name: _OBJECT_ID.sub(renumber, paths[name].read_text(encoding="utf-8")) for name in sorted(paths)}

    def ids(self, id_base: int | None) -> range:
        return self.default_ids if id_base is None else self.id_range(id_base, len(self.default_ids))

    def ids_in(self, directory: Path, id_base: int | None = None) -> range:
        """The object ids for an export to `directory`. Without an id base, an earlier export keeps its ids."""
        return self.ids(earlier_id_base(directory, self.id) if id_base is None else id_base)

    def plan_export(self, directory: Path, id_base: int | None, force: bool) -> tuple[range, FolderUpdate]:
        refuse_other_app(directory, self)
        ids = self.ids_in(directory, id_base)
        return ids, plan_update(directory, self.sources(ids.start), {"idBase": ids.start}, force)


CONNECTOR = ShippedApp(
    id="e2ef1c45-e217-42f8-a776-a42b01ec4c76",
    name="bcdesk connector",
    file_name="bcdesk_connector.app",
    folder="connector",
    permission_set="bcdesk Connector",
    web_service=("bcdesk", "bcdesk Service"),
    resource="al",
    default_ids=range(77_400, 77_410),
)
SERVICE_TASKS = ShippedApp(
    id="aeac0a7c-f02f-421a-93e5-c73bee9d8531",
    name="bcdesk service tasks",
    file_name="bcdesk_service_tasks.app",
    folder="service-tasks",
    permission_set="bcdesk Agent",
    web_service=("bcdeskAgent", "bcdesk Agent Service"),
    resource="al_tasks",
    default_ids=range(77_450, 77_480),
)
WRITER = ShippedApp(
    id="5d0b8e64-7c2f-4a91-b3e5-19a6c4f08d27",
    name="bcdesk writer",
    file_name="bcdesk_writer.app",
    folder="writer",
    permission_set="bcdesk Writer",
    web_service=("bcdeskWriter", "bcdesk Writer Service"),
    resource="al_write",
    default_ids=range(77_490, 77_500),
)
VERSION_KEYS = AlApp(
    id="6b1d0f7a-93c4-4e52-b8a6-2f5c7d41e908",
    name="bcdesk version keys",
    file_name="bcdesk_version_keys.app",
    folder="connector-keys",
)
READ_ONLY = AlApp(
    id="3c9a57d2-61e8-4b0f-a4d7-85f20b6e1c93",
    name="bcdesk read-only set",
    file_name="bcdesk_read_only.app",
    folder="read-only-set",
    permission_set="bcdesk Read Only",
)
APPS: dict[str, AlApp] = {app.id: app for app in (CONNECTOR, SERVICE_TASKS, WRITER, VERSION_KEYS, READ_ONLY)}


def release_folder() -> Traversable:
    return files("bcdesk_resources") / "app"


def app_in(directory: Path) -> AlApp | None:
    """The app that the folder's app.json names, if it is one of bcdesk's."""
    return APPS.get(str(read_manifest(directory).get("id")).lower())


def refuse_other_app(directory: Path, app: AlApp) -> None:
    """This holds even with --force, because the other app's files would be deleted as if they were obsolete."""
    existing_app = app_in(directory)
    if existing_app and existing_app != app:
        raise InputError(
            "connector.other_app",
            f"{directory} holds the app {existing_app.name}.",
            f"Export {app.name} to a folder of its own.",
        )
