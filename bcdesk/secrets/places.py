"""Every secret that a project can have, and keeping them out of text."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from bcdesk.destinations.connection import Server
from bcdesk.destinations.servers import server_of
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.redaction import redact
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.secrets.passwords import destination_secret
from bcdesk.secrets.project_id import ProjectSecret
from bcdesk.secrets.store import DEMO_SECRET, Secret

ADDRESSES = ("teams", "slack", "webhook", "heartbeat")
KINDS = ("source", "destination", "mail", *ADDRESSES, "fleet")
_LOOKS_SECRET = re.compile(
    r"""(?ix)
    ( (?:password|pwd|secret|token|api[_-]?key|\bsig) "?\s*=\s*  |  \b(?:Bearer|Negotiate)\ (?=[\w+/=.-]{16}) )
    ( \{(?:[^}]|\}\})*\} | "[^"\n]*" | '[^'\n]*' | [^\s;&"]+ )
    | (://[^/\s:@]*:) \S+ (?=@)"""
)


def fleet_server(folder: Path, place: str) -> Server | None:
    """None for a folder."""
    return server_of(place, folder) if re.search("(?i)://|(^|;) *(server|data source) *=", place) else None


def fleet_secret(server: Server) -> Secret:
    return Secret("fleet", server.user or "the database", server.host)


def place_of(project: Project, kind: Any) -> Secret:
    settings = project.settings
    if kind == "source":
        return Secret.of_source(settings.source)
    if kind == "destination":
        return destination_secret(project)
    if kind in ADDRESSES:
        return ProjectSecret(kind, f"the {kind} address", str(project.folder))
    if kind == "mail":
        return _mail_secret(project)
    if (
        kind == "fleet"
        and (server := fleet_server(project.folder, settings.monitor.fleet))
        and server.password_use != "none"
    ):
        return fleet_secret(server)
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


def places_in_use(project: Project) -> list[Secret]:
    """The source's comes first."""
    alerts, places = project.settings.alerts, []
    for kind in ("source", "destination", "mail", *alerts.webhooks, *["heartbeat"] * alerts.heartbeat, "fleet"):
        with suppress(InputError):
            places.append(place_of(project, kind))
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
    place.store(require_address(value) if place.kind in ADDRESSES else value)


def _tokens_in(text: str) -> set[str]:
    """What may be a key in a command or a statement. Plain names stay, since an error is of no use without them."""
    words = re.findall(r"[\w+%~-]{12,}", text) + re.findall(r"[A-Za-z0-9+/]{20,}=+", text)
    found = {word for word in words if re.search(r"\d", word) or re.search("[A-Za-z]{24}", word)}
    for rest in re.findall(r"""(?i)https?://[^/?\s"']+([^\s"']*)""", text):
        found |= {*re.findall("[^/?&=]{16,}", rest), *re.findall("=([^&]{12,})", rest)}
    found |= set(re.findall(r"""(?i)(?:key|token|secret|password|code)["']?[ :=]+N?["']?([\w.+/~=-]{12,})""", text))
    return found | set(map(unquote, found))


class Scrubber:
    """Takes out the secrets that this account can read, the tokens in [after], and whatever is written like one."""

    def __init__(self, project: Project | None) -> None:
        self._secrets: set[str] = set()
        for kind in KINDS if project else ():
            with suppress(BcdeskError):
                assert project
                value = place_of(project, kind).find() or ""
                self._secrets |= {value, *(re.findall("[^/?&=]{12,}", value)[1:] if kind in ADDRESSES else ())}
        with suppress(BcdeskError):
            self._secrets |= {
                server_of(project.settings.destination.connect, project.folder).password if project else ""
            }
        if project:
            self._secrets |= _tokens_in(f"{project.settings.after.command}\n{project.settings.after.sql}")
        self._secrets -= {"", DEMO_SECRET}
        self._secrets |= {each.replace("\\", "\\\\").replace('"', '\\"') for each in self._secrets}

    def __call__(self, text: str) -> str:
        return _LOOKS_SECRET.sub(lambda found: f"{found[1] or found[3]}***", redact(text, self._secrets))
