"""What the two APIs share: the caller's rights, the uploads and their deployments, and the users."""

import re
import threading
import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from bcdesk.demo.database import DemoDatabase
from bcdesk.demo.errors import DialogError, decode_control_body
from bcdesk.demo.management.packages import UploadedPackage, read_package
from bcdesk.demo.storage.apps import BcApp

_VERSION_KEY = re.compile(r'^tableextension \d+ "bcdesk Version Key (\d+)".*SystemRowVersion', re.MULTILINE | re.DOTALL)
_STORED_OBJECT = re.compile(r'^table(?:extension)? \d+ "[^"]+"', re.MULTILINE)
_PERMISSION_SET = re.compile(r'^permissionset \d+ "([^"]+)"', re.MULTILINE)


class ManagementOptions(Struct, forbid_unknown_fields=True, rename="camel"):
    environment_type: Literal["Production", "Sandbox"] = "Production"
    admin_center: Literal["allowed", "denied", "too_old"] = "allowed"
    automation: Literal["allowed", "no_api_permission", "no_permission_sets"] = "allowed"
    may_assign: bool = True
    needs_permission_set: bool = False
    """Whether the connector refuses its caller until the set is assigned."""
    refuse_upload: str | None = None
    fail_deployment: str | None = None
    leftover_upload: bool = False
    polls: Annotated[int, Meta(ge=0)] = 2
    """How many times a deployment is seen to be running before it ends."""


@dataclass
class PackageDeployment:
    package: UploadedPackage
    api: Literal["admin_center", "automation"]
    started: datetime
    earlier_version: str
    polls_left: int
    failure: str | None
    state: Literal["running", "succeeded", "failed"] = "running"
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass
class BcUser:
    id: str
    name: str
    email: str
    permission_sets: list[tuple[str, str]] = field(default_factory=list)
    """Each set comes with its company, which is empty if the set holds in all companies."""


class Tenant:
    """A caller holds `lock` for the whole of a request."""

    def __init__(self, database: DemoDatabase) -> None:
        self.lock = threading.Lock()
        self.database = database
        self.options = ManagementOptions()
        self.deployments: list[PackageDeployment] = []
        self.upload_records: dict[str, bytes] = {}
        """The automation API's records, with the content that each has been given."""
        self.caller = BcUser("00000000-0000-0000-0000-0000000000d0", "DEMO", "demo@cronus.example", [("D365 READ", "")])
        self.users = [BcUser("00000000-0000-0000-0000-0000000000a0", "BCDESK APP", ""), self.caller]

    def configure(self, body: bytes) -> None:
        options = decode_control_body(body, ManagementOptions, "management options")
        with self.lock:
            self.options = options
            self.upload_records = {str(uuid.uuid4()): b"left over"} if options.leftover_upload else {}

    def apps(self) -> dict[str, BcApp]:
        return self.database.read(lambda state: state.apps.copy())

    def installed_package(self, app_id: str) -> UploadedPackage | None:
        installed = self.apps().get(app_id)
        return self._uploads(app_id).get(installed.version) if installed else None

    def _uploads(self, app_id: str) -> dict[str, UploadedPackage]:
        """Returns the app's packages by version. No version is accepted twice."""
        packages = (deployment.package for deployment in self.deployments)
        return {package.version: package for package in packages if package.id == app_id}

    def deploy(self, content: bytes, api: Literal["admin_center", "automation"]) -> PackageDeployment:
        package = read_package(content)
        if self.options.refuse_upload:
            raise DialogError(self.options.refuse_upload)
        installed = self.apps().get(package.id)
        if package.version in self._uploads(package.id) or (installed and installed.version == package.version):
            what = "An extension with same App ID and version has already been uploaded. Resolve and deploy again."
            raise DialogError(what)
        if installed and _version_numbers(installed.version) > _version_numbers(package.version):
            raise DialogError(f"A newer version of the extension, {installed.version}, is already installed.")
        earlier_version = installed.version if installed else ""
        failure = self.options.fail_deployment or self._schema_failure(package)
        deployment = PackageDeployment(package, api, self.database.now(), earlier_version, self.options.polls, failure)
        self.deployments.append(deployment)
        return deployment

    def poll(self) -> None:
        """Deployments move on when they are looked at, so that no test has to wait for a clock."""
        for deployment in self.deployments:
            if deployment.state != "running":
                continue
            if deployment.polls_left:
                deployment.polls_left -= 1
            elif deployment.failure:
                deployment.state = "failed"
            else:
                self._install(deployment.package)
                deployment.state = "succeeded"

    def permission_sets(self) -> set[str]:
        """Returns the names of the permission sets that the uploaded apps have brought."""
        installed = [deployment.package for deployment in self.deployments if deployment.state == "succeeded"]
        texts = [text for package in installed for text in package.sources.values()]
        return {name.upper() for text in texts for name in _PERMISSION_SET.findall(text)}

    def caller_lacks(self, permission_set: str) -> bool:
        assigned = [name for name, _ in self.caller.permission_sets]
        return self.options.needs_permission_set and permission_set not in assigned

    def _schema_failure(self, package: UploadedPackage) -> str | None:
        """In the mode Add, an upgrade may not take away a table or a table extension, or change its id."""
        earlier = self.installed_package(package.id)
        if earlier and (removed := _stored_objects(earlier) - _stored_objects(package)):
            return f"The schema cannot be synchronized: {min(removed)} was removed."
        return None

    def _install(self, package: UploadedPackage) -> None:
        app = {"id": package.id, "name": package.name, "publisher": package.publisher, "version": package.version}
        tables = self.database.read(lambda state: {no for no, table in state.tables.items() if not table.removed})
        earlier = self.installed_package(package.id)
        keyed = _keyed_tables(package) & tables
        dropped = (_keyed_tables(earlier) & tables) - keyed if earlier else set()
        keys = [{"do": "add_version_key", "table": number} for number in sorted(keyed)]
        keys += [{"do": "drop_version_key", "table": number} for number in sorted(dropped)]
        self.database.run_steps(msgspec.json.encode([{"do": "install_app", **app}, *keys]))


def _keyed_tables(package: UploadedPackage) -> set[int]:
    return {int(number) for text in package.sources.values() for number in _VERSION_KEY.findall(text)}


def _stored_objects(package: UploadedPackage) -> set[str]:
    return {declared for text in package.sources.values() for declared in _STORED_OBJECT.findall(text)}


def _version_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
