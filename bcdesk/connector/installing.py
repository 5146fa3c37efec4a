"""Hands the connector to whoever installs it: compiled if this build has the app, and otherwise as source."""

from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from bcdesk.connector.build import APP_FILE
from bcdesk.connector.export import export
from bcdesk.model.files import write_bytes

SOURCE_FOLDER = "bcdesk-connector"

_NAME = '-ServerInstance BC -Name "bcdesk connector"'
_PERMISSIONS = "the permission set bcdesk Connector, and read permission on the tables, such as D365 READ."


@dataclass(frozen=True)
class Saved:
    path: Path
    compiled: bool
    """Whether `path` is the .app file. Otherwise it is the folder of the source."""


def shipped_app() -> Traversable:
    """Only a release has this file, since compiling takes Microsoft's compiler and symbols."""
    return files("bcdesk_resources") / "app" / APP_FILE


def save(directory: Path) -> Saved:
    directory = directory.absolute()
    if (app := shipped_app()).is_file():
        write_bytes(directory / APP_FILE, app.read_bytes())
        return Saved(directory / APP_FILE, compiled=True)
    return Saved(export(directory / SOURCE_FOLDER).directory, compiled=False)


def steps(saved: Saved | None = None) -> dict[str, str]:
    """What is left to do, by heading. Before anything is saved, the files go by their bare names."""
    if saved is None:
        compiled = shipped_app().is_file()
        saved = Saved(Path(APP_FILE if compiled else SOURCE_FOLDER), compiled)
    app = saved.path if saved.compiled else saved.path / APP_FILE
    compiling = {} if saved.compiled else {"Compile": _compiling(saved.path)}
    return compiling | {"Install online": _online(app), "Install on premises": _on_premises(app)}


def _compiling(source: Path) -> str:
    return _numbered(
        "Install Visual Studio Code with Microsoft's extension AL Language, which holds the compiler.",
        "In the folder of a saved bcdesk project that can sign in to Business Central, run:\n"
        f'   bcdesk connector build "{source}"\n'
        f"   It fetches the symbols and writes {APP_FILE} beside the source.",
        "If Business Central refuses the symbols, open the source in Visual Studio Code, put the environment into "
        ".vscode/launch.json, and run AL: Download Symbols. Then build again with --offline.",
    )


def _online(app: Path) -> str:
    return _numbered(
        "In Business Central, open the page Extension Management, and choose Manage, then Upload Extension. "
        "Begin with a sandbox.",
        f"Select {app}, accept the terms, and choose Deploy. Wait until bcdesk connector is listed as installed.",
        f"On the page Microsoft Entra Applications, give the application {_PERMISSIONS} "
        "If a person signs in, give them to that user.",
    )


def _on_premises(app: Path) -> str:
    # In single quotes PowerShell expands nothing, so the path may hold a $.
    path = str(app).replace("'", "''")
    return _numbered(
        "Start the Business Central Administration Shell as an administrator, and run these with your server "
        "instance in place of BC:\n"
        f"   Publish-NAVApp -ServerInstance BC -SkipVerification -Path '{path}'\n"
        f"   Sync-NAVApp {_NAME}\n"
        f"   Install-NAVApp {_NAME}\n"
        "   On a server with several tenants, add -Tenant to the last two.",
        "See that OData services are enabled for the instance, and that the page Web Services lists bcdesk.",
        f"On the page Users, give the user who signs in {_PERMISSIONS}",
    )


def _numbered(*texts: str) -> str:
    return "\n\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))
