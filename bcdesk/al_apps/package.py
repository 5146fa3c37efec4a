"""Reads a compiled app. The file is a short header and then a ZIP file, and zipfile steps over the header."""

import io
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from bcdesk.al_apps.apps import APPS, AlApp, Version
from bcdesk.al_apps.folder import declared_objects
from bcdesk.files.paths import reason, refuse_device
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Remedy, Wording

MAX_BYTES = 50 * 1024 * 1024
"""The admin center takes no larger file."""

_MAX_UNPACKED = 4 * MAX_BYTES
_READ_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ElementTree.ParseError,
    LookupError,
    ValueError,
)


@dataclass(frozen=True)
class AppPackage:
    app: AlApp
    name: str
    publisher: str
    version: Version
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


def read_package_file(path: Path) -> AppPackage:
    refuse_device(path)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise package_error(f"{path} cannot be read: {reason(error)}.", "Check the path.") from None
    if len(content) > MAX_BYTES:
        raise package_error(f"{path} is larger than the 50 MB that BC takes.", "Check that it is the right file.")
    return read_package(content, str(path))


def read_package(content: bytes, label: str) -> AppPackage:
    """Refuses what is not one of bcdesk's apps, or would install without its web service. `label` names the file."""
    try:
        if not content.startswith(b"NAVX"):
            raise ValueError("no header")
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED:
                raise ValueError("too large")
            (manifest,) = ElementTree.fromstring(archive.read("NavxManifest.xml")).iterfind("{*}App")
            app_id, name, publisher = (manifest.attrib[key] for key in ("Id", "Name", "Publisher"))
            app, version = APPS.get(app_id.lower()), Version.parse(manifest.attrib["Version"])
            if version is None:
                raise ValueError("no version")
            if app is None:
                next_step = "Install other apps in the admin center, or with PowerShell."
                raise package_error(f"{label} holds {name[:250]!r}, which is not one of bcdesk's apps.", next_step)
            _require_web_service(archive, app, label)
    except _READ_ERRORS:
        raise package_error(f"{label} is not a compiled app, or is damaged.", Remedy.NAME_BUILT_APP) from None
    return AppPackage(app, name, publisher, version, content)


def _require_web_service(archive: zipfile.ZipFile, app: AlApp, label: str) -> None:
    """The compiler only warns of a misspelt WebServices.xml, and does not look at the id in it."""
    if app.web_service is None:
        return
    service, codeunit = app.web_service
    names = archive.namelist()
    objects = [item for name in names if name.lower().endswith(".al") for item in declared_objects(archive.read(name))]
    ids = [str(item.id) for item in objects if (item.kind, item.name) == ("codeunit", codeunit.lower())]
    for name in names:
        if not (name.startswith("serv/") and name.lower().endswith(".xml")):
            continue
        for entry in ElementTree.fromstring(archive.read(name)).iter("TenantWebService"):
            kind, number, service_name, published = (
                entry.findtext(tag, "").strip() for tag in ("ObjectType", "ObjectID", "ServiceName", "Published")
            )
            if (kind, service_name, published) == ("CodeUnit", service, "true") and number in ids:
                return
    raise InputError(
        "connector.no_web_service",
        f'{label} does not publish the codeunit "{codeunit}" as the web service {service}.',
        "In src/WebServices.xml, ObjectType must be CodeUnit with a capital U, and ObjectID that codeunit's id. "
        "Correct it, or export again with --force, and build again.",
    )


def package_error(what: str, next_step: Wording) -> InputError:
    return InputError("connector.package", what, next_step)
