"""Every secret that a project can have, by its kind."""

import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from bcdesk.destinations.connection import Server
from bcdesk.destinations.servers import server_of
from bcdesk.files.versioned import FORMAT_VERSION, read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.secrets.export_secrets import export_secret, export_secrets, only_login
from bcdesk.secrets.passwords import database_secret, destination_secret
from bcdesk.secrets.store import Secret

URL_KINDS = ("teams", "slack", "webhook", "heartbeat")
KINDS = ("source", "destination", "mail", *URL_KINDS, "fleet", "export", "mask")

_IDENTITY_FILE = "bcdesk-id.json"
_SHORTEST_MASK_KEY = 16


def fleet_server(folder: Path, fleet: str) -> Server | None:
    """The database that the setting `fleet` names, or None if it names a folder."""
    return server_of(fleet, folder) if re.search("(?i)://|(^|;) *(server|data source) *=", fleet) else None


def secret_for(project: Project, kind: Any) -> Secret:
    settings = project.settings
    if kind == "source":
        return Secret.of_source(settings.source)
    if kind == "destination":
        return destination_secret(project)
    if kind in URL_KINDS:
        return ProjectSecret(kind, f"the {kind} address", str(project.folder))
    if kind == "mask":
        return mask_secret(project.folder)
    if kind == "mail":
        return _mail_secret(project)
    if kind == "export":
        return export_secret(only_login(project))
    if kind == "fleet":
        server = fleet_server(project.folder, settings.monitor.fleet)
        if server and server.password_use != "none":
            return database_secret(server, "fleet")
    step = "Name a database with a user as fleet in [monitor]."
    raise InputError("secret.not_needed", f"The project needs no {kind} password.", step)


def mask_secret(folder: Path) -> Secret:
    return ProjectSecret("mask", "the key for hashes", str(folder))


def _mail_secret(project: Project) -> Secret:
    alerts = project.settings.alerts
    if alerts.uses_entra and alerts.mail_client_id:
        return Secret("mail", alerts.mail_client_id, project.settings.source.login_url)
    if alerts.uses_entra:
        what = "Mail is sent by the application that reads Business Central, with that application's secret."
        raise InputError("secret.not_needed", what, "To use another, set mail_client_id in [alerts] first.")
    if alerts.smtp_user:
        return Secret("mail", alerts.smtp_user, alerts.smtp_host)
    raise InputError("secret.not_needed", "The project needs no mail password.", "Set smtp_user in [alerts] first.")


def secrets_in_use(project: Project) -> list[Secret]:
    """The secrets that the project's settings call for. That of the source comes first."""
    alerts, secrets = project.settings.alerts, []
    heartbeat = ["heartbeat"] if alerts.heartbeat else []
    mask = ["mask"] if project.settings.has_hashes else []
    for kind in ("source", "destination", "mail", *alerts.webhooks, *heartbeat, "fleet", *mask):
        with suppress(InputError):
            secrets.append(secret_for(project, kind))
    return secrets + export_secrets(project)


def require_address(text: str, subject: str = "That") -> str:
    """Returns the web address without surrounding spaces. It is a secret, so the error does not quote it."""
    text = text.strip()
    with suppress(ValueError):
        parts = urlsplit(text)
        is_local = parts.scheme == "http" and Address.parse(f"http://{parts.hostname}").is_loopback
        is_valid = parts.hostname and parts.port != 0 and text.isprintable() and " " not in text
        if is_valid and (parts.scheme == "https" or is_local):
            return text
    raise InputError("secret.address", f"{subject} is not a web address that starts with https://.", "Paste all of it.")


def store_secret(secret: Secret, value: str) -> None:
    if secret.kind == "mask" and len(value) < _SHORTEST_MASK_KEY:
        what = f"A key of fewer than {_SHORTEST_MASK_KEY} characters could be guessed."
        raise InputError("secret.too_short", what, "Paste all of it, or let `bcdesk mask key` make one.")
    secret.store(require_address(value) if secret.kind in URL_KINDS else value)


class _Identity(msgspec.Struct, frozen=True):
    """Tells a project from the others on a machine, whatever its settings say and wherever its folder is moved."""

    version: int
    id: str
    folder: str
    """Where the project was last seen. If the same id is still there as well, this folder is a copy."""


@dataclass(frozen=True)
class ProjectSecret(Secret):
    """A secret that belongs to a project and to no server. `server` is the project's folder."""

    @property
    def service(self) -> str:
        return Secret(self.kind, self.account, _project_id(Path(self.server)) or self.server).service

    def store(self, value: str) -> None:
        folder = Path(self.server)
        if not _project_id(folder):
            _write_identity(folder, uuid.uuid4().hex)
        super().store(value)


def _project_id(folder: Path) -> str:
    """A copy of another project's folder has no id, so the next customer's project does not inherit its secrets."""
    if not (stored := _read_identity(folder)):
        return ""
    earlier = Path(stored.folder)
    with suppress(OSError, ValueError):
        if earlier.samefile(folder):
            return stored.id
    original = _read_identity(earlier)
    if original and original.id == stored.id:
        return ""
    with suppress(BcdeskError):  # A task's account may only be allowed to read.
        _write_identity(folder, stored.id)
    return stored.id


def _read_identity(folder: Path) -> _Identity | None:
    return read_versioned(folder / _IDENTITY_FILE, _Identity)


def _write_identity(folder: Path, project_id: str) -> None:
    write_bytes(folder / _IDENTITY_FILE, msgspec.json.encode(_Identity(FORMAT_VERSION, project_id, str(folder))))
