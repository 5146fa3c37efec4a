"""A server on premises takes no uploads, so its administrator gets the app with a script that installs it."""

import codecs
import re
from pathlib import Path

from bcdesk.al_apps.package import Package
from bcdesk.files.templates import render
from bcdesk.files.writing import write_bytes
from bcdesk.project.address import Address

FOLDER = "install"

# PowerShell ends a single-quoted text at the typographic quotation marks too.
_QUOTES = re.compile("['\u2018\u2019\u201a\u201b]")


def quoted(text: object) -> str:
    """In single quotes PowerShell expands nothing."""
    return "'" + _QUOTES.sub(r"\g<0>\g<0>", str(text)) + "'"


def write_script(folder: Path, package: Package, address: Address) -> Path:
    """Writes the app, and beside it the script, whose path is returned. `address` gives the script's defaults."""
    instance = address.path[-1] if address.path else "BC"
    tenant = address.server_tenant or "default"
    text = render("Install-App.ps1", {"quoted": quoted}, package=package, instance=instance, tenant=tenant)
    script = (folder / package.app.file_name).with_suffix(".ps1")
    write_bytes(folder / package.app.file_name, package.content)
    # Windows PowerShell reads a file without this mark in the machine's code page, where other bytes are quotes.
    write_bytes(script, codecs.BOM_UTF8 + text.encode())
    return script
