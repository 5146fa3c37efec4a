"""Hands an app to the person who installs it: with written steps, or with a script for a server on premises."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps.apps import CONNECTOR, ShippedApp
from bcdesk.al_apps.export import export
from bcdesk.al_apps.package import AppPackage
from bcdesk.files.templates import render
from bcdesk.files.writing import write_bytes
from bcdesk.project.address import Address

SCRIPT_FOLDER = "install"

# PowerShell ends a single-quoted text at the typographic quotation marks too.
_QUOTES = re.compile("['\u2018\u2019\u201a\u201b]")


@dataclass(frozen=True)
class SavedPackage:
    path: Path
    compiled: bool
    """Whether `path` is the .app file. Otherwise it is the folder of the source."""


def save_app(directory: Path, app: ShippedApp = CONNECTOR) -> SavedPackage:
    """Saves the compiled app if this bcdesk has one, and otherwise its source."""
    directory = directory.absolute()
    if app.compiled.is_file():
        write_bytes(directory / app.file_name, app.compiled.read_bytes())
        return SavedPackage(directory / app.file_name, compiled=True)
    return SavedPackage(export(directory / _source_folder(app), app=app).directory, compiled=False)


def manual_steps(saved: SavedPackage | None = None, app: ShippedApp = CONNECTOR) -> dict[str, str]:
    """What is left to do, by heading. Before anything is saved, the files go by their bare names."""
    if saved is None:
        compiled = app.compiled.is_file()
        saved = SavedPackage(Path(app.file_name if compiled else _source_folder(app)), compiled)
    file = saved.path if saved.compiled else saved.path / app.file_name
    steps = {} if saved.compiled else {"Compile": _compile_steps(saved.path, app)}
    return steps | {"Install online": _online_steps(file, app), "Install on premises": _on_premises_steps(file, app)}


def _source_folder(app: ShippedApp) -> str:
    return f"bcdesk-{app.folder}"


def _compile_steps(source: Path, app: ShippedApp) -> str:
    return _numbered_list(
        "Install Visual Studio Code with Microsoft's extension AL Language, which holds the compiler.",
        "In the folder of a saved bcdesk project that can sign in to Business Central, run:\n"
        f'   bcdesk connector build "{source}"\n'
        f"   It fetches the symbols and writes {app.file_name} beside the source.",
        "If Business Central refuses the symbols, open the source in Visual Studio Code, put the environment into "
        ".vscode/launch.json, and run AL: Download Symbols. Then build again with --offline.",
    )


def _online_steps(file: Path, app: ShippedApp) -> str:
    return _numbered_list(
        "In the Business Central admin center, open the environment, and choose Manage Apps, then Install Extension. "
        "Begin with a sandbox.",
        f"Select {file}, choose to install it immediately, and accept the terms. "
        f"Wait until the page Operations shows that {app.name} is installed.",
        f"On BC's page Microsoft Entra Applications, give the application {_needed_permissions(app)} "
        "If a person signs in, give that user the same.",
    )


def _on_premises_steps(file: Path, app: ShippedApp) -> str:
    this_app = f'-ServerInstance BC -Name "{app.name}" -Version $version'
    service, _ = app.web_service or ("", "")
    return _numbered_list(
        "Start the Business Central Administration Shell as an administrator, and run these with your server "
        "instance in place of BC:\n"
        f"   $version = (Get-NAVAppInfo -Path {powershell_literal(file)}).Version\n"
        f"   Publish-NAVApp -ServerInstance BC -SkipVerification -Path {powershell_literal(file)}\n"
        f"   Sync-NAVApp {this_app}\n"
        f"   Install-NAVApp {this_app}\n"
        "   For an upgrade, the last is Start-NAVAppDataUpgrade with the same arguments. "
        "On a server with several tenants, add -Tenant to the last two.",
        f"See that OData services are enabled for the instance, and that the page Web Services lists {service}.",
        f"On the page Users, give the user who signs in {_needed_permissions(app)}",
    )


def _needed_permissions(app: ShippedApp) -> str:
    if app == CONNECTOR:
        return f"the permission set {app.permission_set}, and read permission on the tables, such as D365 READ."
    return f"the permission set {app.permission_set}."


def _numbered_list(*texts: str) -> str:
    return "\n\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))


def powershell_literal(text: object) -> str:
    """In single quotes PowerShell expands nothing."""
    return "'" + _QUOTES.sub(r"\g<0>\g<0>", str(text)) + "'"


def write_script(folder: Path, package: AppPackage, address: Address) -> Path:
    """Writes the app, and beside it the script, whose path is returned. `address` gives the script's defaults."""
    instance = address.path[-1] if address.path else "BC"
    tenant = address.server_tenant or "default"
    text = render("Install-App.ps1", {"quoted": powershell_literal}, package=package, instance=instance, tenant=tenant)
    script = (folder / package.app.file_name).with_suffix(".ps1")
    write_bytes(folder / package.app.file_name, package.content)
    # Without a byte order mark, Windows PowerShell uses the machine's code page, in which other bytes are quotes.
    write_bytes(script, codecs.BOM_UTF8 + text.encode())
    return script
