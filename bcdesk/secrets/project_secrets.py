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
from bcdesk.secrets.passwords import database_secret, destination_secret
from bcdesk.secrets.store import Secret

URL_KINDS = ("teams", "slack", "webhook", "heartbeat")
KINDS = ("source", "destination", "mail", *URL_KINDS, "fleet")

FILE_NAME = "bcdesk-id.json"


def fleet_server(folder: Path, place: str) -> Server | None:
    """None for a folder."""
    return server_of(place, folder) if re.search("(?i)://|(^|;) *(server|data source) *=", place) else None


def secret_for(project: Project, kind: Any) -> Secret:
    settings = project.settings
    if kind == "source":
        return Secret.of_source(settings.source)
    if kind == "destination":
        return destination_secret(project)
    if kind in URL_KINDS:
        return ProjectSecret(kind, f"the {kind} address", str(project.folder))
    if kind == "mail":
        return _mail_secret(project)
    if (
        kind == "fleet"
        and (server := fleet_server(project.folder, settings.monitor.fleet))
        and server.password_use != "none"
    ):
        return database_secret(server, "fleet")
    step = "Name a database with a user as fleet in [monitor]."
    raise InputError("secret.not_needed", f"The project needs no {kind} password.", step)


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
    """The source's comes first."""
    alerts, places = project.settings.alerts, []
    for kind in ("source", "destination", "mail", *alerts.webhooks, *["heartbeat"] * alerts.heartbeat, "fleet"):
        with suppress(InputError):
            places.append(secret_for(project, kind))
    return places


def require_address(text: str, subject: str = "That") -> str:
    """No error quotes it."""
    text = text.strip()
    with suppress(ValueError):
        parts = urlsplit(text)
        is_local = parts.scheme == "http" and Address.parse(f"http://{parts.hostname}").is_loopback
        is_whole = parts.hostname and parts.port != 0 and text.isprintable() and " " not in text
        if is_whole and (parts.scheme == "https" or is_local):
            return text
    raise InputError("secret.address", f"{subject} is not a web address that starts with https://.", "Paste all of it.")


def store_secret(place: Secret, value: str) -> None:
    place.store(require_address(value) if place.kind in URL_KINDS else value)


class _Identity(msgspec.Struct, frozen=True):
    version: int
    id: str
    folder: str
    """Where it was last seen. If it is still there as well, this folder is a copy."""


@dataclass(frozen=True)
class ProjectSecret(Secret):
    """One that belongs to a project and to no server. `server` is the project's folder."""

    @property
    def service(self) -> str:
        return Secret(self.kind, self.account, _id_of(Path(self.server)) or self.server).service

    def store(self, value: str) -> None:
        if not _id_of(folder := Path(self.server)):
            _write(folder, uuid.uuid4().hex)
        super().store(value)


def _id_of(folder: Path) -> str:
    """Empty for a copy of another project's folder, which is how the next customer's often starts."""
    if not (found := _read(folder)):
        return ""
    earlier = Path(found.folder)
    with suppress(OSError, ValueError):
        if earlier.samefile(folder):
            return found.id
    if (original := _read(earlier)) and original.id == found.id:
        return ""
    with suppress(BcdeskError):  # A task's account may only be allowed to read.
        _write(folder, found.id)
    return found.id


def _read(folder: Path) -> _Identity | None:
    return read_versioned(folder / FILE_NAME, _Identity)


def _write(folder: Path, identity: str) -> None:
    write_bytes(folder / FILE_NAME, msgspec.json.encode(_Identity(FORMAT_VERSION, identity, str(folder))))
