"""The .app format, and the packages that the demo makes for someone who has no compiler.

A package is a 40-byte header, then a ZIP file with the manifest and the source.
"""

import io
import re
import struct
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from urllib.parse import parse_qs
from xml.etree import ElementTree

import msgspec

from bcdesk.demo.errors import BcError, DialogError
from bcdesk.demo.storage.apps import APPLICATION_VERSION
from bcdesk.demo.web.transport import HttpReply

# The header holds the mark, its own length, the format, the package's id, the ZIP's length and the mark again.
_HEADER = struct.Struct("<4sII16sq4s")
_MARK = b"NAVX"
_FORMAT = 2
_MANIFEST = "NavxManifest.xml"
_MAX_UNPACKED = 200_000_000
_VERSION = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){3}")

_BINARY = "application/octet-stream"


class _AppIdentity(msgspec.Struct, frozen=True):
    id: str
    name: str
    publisher: str
    version: str


class UploadedPackage(_AppIdentity, frozen=True):
    sources: dict[str, str]
    """The AL files, by their path in the package."""
    content: bytes


def read_package(content: bytes) -> UploadedPackage:
    try:
        mark, length, kind, _, zipped, closing_mark = _HEADER.unpack_from(content)
        if (mark, length, kind, closing_mark) != (_MARK, _HEADER.size, _FORMAT, _MARK):
            raise ValueError("It does not start with a NAVX header.")
        # A signature may follow the ZIP file.
        with zipfile.ZipFile(io.BytesIO(content[length : length + zipped])) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED:
                raise ValueError("It is too large when unpacked.")
            (app,) = ElementTree.fromstring(archive.read(_MANIFEST)).iterfind("{*}App")
            names = [name for name in archive.namelist() if name.endswith(".al")]
            sources = {name: archive.read(name).decode("utf-8-sig") for name in names}
        app_id, name, publisher, version = (app.attrib[key] for key in ("Id", "Name", "Publisher", "Version"))
        package = UploadedPackage(str(uuid.UUID(app_id)), name, publisher, version, sources, content)
    except (struct.error, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, ValueError) as error:
        raise DialogError(f"The file is not a valid extension package. {error}") from None
    if not _VERSION.fullmatch(package.version):
        raise DialogError("The version of the extension package is not valid.")
    return package


def pack(files: Mapping[str, str]) -> bytes:
    """Puts an AL project into a package as the compiler would, but compiles nothing. Only the demo installs it."""
    try:
        app = msgspec.json.decode(files["app.json"], type=_AppIdentity)
    except (KeyError, msgspec.DecodeError) as error:
        raise BcError(400, "BadRequest", f"The project has no valid app.json: {error}.") from None
    manifest = ElementTree.Element("Package", xmlns="http://schemas.microsoft.com/navx/2015/manifest")
    ElementTree.SubElement(manifest, "App", Id=app.id, Name=app.name, Publisher=app.publisher, Version=app.version)
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, ElementTree.tostring(manifest))
        for path, text in files.items():
            if path.endswith(".al"):
                archive.writestr(f"src/{path}", text)
            elif path.endswith("WebServices.xml"):
                archive.writestr("serv/file0_WebServices.xml", text)
    body = zipped.getvalue()
    return _HEADER.pack(_MARK, _HEADER.size, _FORMAT, uuid.uuid4().bytes_le, len(body), _MARK) + body


def symbols_reply(query: str) -> HttpReply:
    """Sends a package with the right name and no symbols in it, which only a stand-in compiler can build against."""
    parameters = parse_qs(query)
    name, publisher = (parameters.get(member, [""])[0] for member in ("appName", "publisher"))
    app = {
        "id": uuid.uuid5(uuid.NAMESPACE_OID, name),
        "name": name,
        "publisher": publisher,
        "version": APPLICATION_VERSION,
    }
    return HttpReply(200, pack({"app.json": msgspec.json.encode(app).decode()}), {"Content-Type": _BINARY})


def package_reply(body: bytes) -> HttpReply:
    """`body` is a JSON object with the text of each file of an AL project, by its path."""
    try:
        return HttpReply(200, pack(msgspec.json.decode(body, type=dict[str, str])), {"Content-Type": _BINARY})
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BcError(400, "BadRequest", str(error)) from None
