"""Fetches from Business Central the symbol packages that the connector is compiled against."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

from bcdesk.al_apps.folder import read_manifest
from bcdesk.bc.http import BcHttp, open_http
from bcdesk.files.writing import write_bytes
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.secrets.store import source_secret

SYMBOLS_FOLDER = ".alpackages"

_ODATA_PORT = 7048
_DEVELOPER_PORT = 7049
_MAX_PACKAGES = 30


@dataclass(frozen=True)
class SymbolPackage:
    publisher: str
    name: str
    version: str
    """In a request, this is the lowest version that will do."""

    @property
    def file_name(self) -> str:
        # Visual Studio Code uses the same name, so a package that both have fetched is not stored twice.
        return re.sub(r"[^\w. -]", "_", f"{self.publisher}_{self.name}_{self.version}.app")


_BASE_PACKAGES = [SymbolPackage("Microsoft", name, "22.0.0.0") for name in ("System", "Application")]


def fetch_symbols(
    project: Project,
    directory: Path,
    port: int | None = None,
    control: RunControl | None = None,
    secret: str | None = None,
) -> list[SymbolPackage]:
    """Stores the packages in the AL project at `directory`.

    Application is an empty shell, and the apps behind it differ between versions, so they are taken from its manifest.
    """
    source = project.settings.source
    settings = project.settings.with_source(url=str(developer_address(source.address, port)))

    fetched: dict[tuple[str, str], SymbolPackage] = {}
    queue = [*_BASE_PACKAGES, *_dependencies(directory)]
    with open_http(BcHttp, replace(project, settings=settings), control, secret or source_secret(source)) as http:
        while queue:
            wanted = queue.pop(0)
            if (wanted.publisher, wanted.name) in fetched:
                continue
            if len(fetched) == _MAX_PACKAGES:
                raise _fetch_error(wanted, f"Application needs more than {_MAX_PACKAGES} packages.")
            content = _download(http, wanted)
            package, dependencies = _read_manifest(content, wanted)
            write_bytes(directory / SYMBOLS_FOLDER / package.file_name, content)
            fetched[wanted.publisher, wanted.name] = package
            queue += dependencies
    return list(fetched.values())


def developer_address(odata: Address, port: int | None) -> Address:
    """Only the port differs, so the secret reaches no other host than the one that it was stored for."""
    if not port and odata.port == _ODATA_PORT:
        port = _DEVELOPER_PORT
    return replace(odata, port=port or odata.port)


def _dependencies(directory: Path) -> list[SymbolPackage]:
    """A version key on another app's table needs that app's symbols."""
    try:
        listed = read_manifest(directory).get("dependencies", [])
        return [SymbolPackage(*(str(item[key]) for key in ("publisher", "name", "version"))) for item in listed]
    except (KeyError, TypeError):
        raise InputError(
            "connector.symbols",
            f"The dependencies in {directory / 'app.json'} are not complete.",
            'Give each one its "id", "name", "publisher" and "version", as the page Extension Management shows them.',
        ) from None


def _download(http: BcHttp, wanted: SymbolPackage) -> bytes:
    query = {"publisher": wanted.publisher, "appName": wanted.name, "versionText": wanted.version}
    try:
        return http.request("GET", "dev/packages", params=query, headers={"Accept": "*/*"})
    except BcdeskError as error:
        # The advice that comes with these errors is about OData, which is another service.
        if error.code == "bc.not_found":
            raise _fetch_error(wanted, f"{http.address.root}/dev/packages does not have them.") from error
        if error.code.startswith("bc.") and error.code not in ("bc.certificate", "bc.proxy"):
            raise _fetch_error(wanted, error.what) from error
        raise


def _read_manifest(content: bytes, wanted: SymbolPackage) -> tuple[SymbolPackage, list[SymbolPackage]]:
    """A package is a ZIP file behind a short header, which zipfile steps over."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            manifest = ElementTree.fromstring(archive.read("NavxManifest.xml"))
        (app,) = (element.attrib for element in manifest.iterfind("{*}App"))
        needed = [element.attrib for element in manifest.iterfind("{*}Dependencies/{*}Dependency")]
        return (
            SymbolPackage(app["Publisher"], app["Name"], app["Version"]),
            [SymbolPackage(item["Publisher"], item["Name"], item["MinVersion"]) for item in needed],
        )
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, ValueError):
        raise _fetch_error(wanted, "The answer is not a symbol package.") from None


def _fetch_error(wanted: SymbolPackage, cause: str) -> BcdeskError:
    what = f"The symbols of {wanted.name} could not be fetched. {cause}"
    return BcdeskError("connector.symbols", what, Remedy.ALLOW_SYMBOLS)
