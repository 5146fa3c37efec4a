"""Sending one message: by mail, or to a webhook. No error quotes an address, which is a secret."""

import re
import smtplib
import socket
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any, Literal
from urllib.parse import urlsplit

import httpx

from bcdesk.bc.clients import new_client, tls_context
from bcdesk.bc.failures import excerpt, hide
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.runs.secret_places import place_of, require_address

FORMAT_VERSION = 1
_SECONDS = 20
_MOST_LINES = 30
_LONGEST_LINE = 700


@dataclass(frozen=True)
class Notice:
    kind: Literal["problem", "reminder", "recovery", "log", "test"]
    title: str
    lines: tuple[str, ...]

    @property
    def shown(self) -> list[str]:
        more = len(self.lines) - _MOST_LINES
        return [excerpt(line, _LONGEST_LINE) for line in self.lines[:_MOST_LINES]] + [f"And {more:,} more."] * (
            more > 0
        )


def send(project: Project, channel: str, notice: Notice) -> None:
    subject = excerpt(f"bcdesk, {project.name}: {notice.title}", 200).removesuffix(".")
    if channel == "mail":
        _mail(project, subject, [*notice.shown, f"Sent from {socket.gethostname()}."])
    else:
        call(project, channel, _body(channel, project.name, subject, notice))


def call(project: Project, kind: str, body: dict[str, Any] | None = None) -> None:
    address = require_address(place_of(project, kind).read())
    parts, source = urlsplit(address), project.settings.source
    step = f"Check the network, and the address: store it again with `bcdesk secret {kind}`."
    server = Address(parts.scheme, parts.hostname or "", parts.port, ())
    try:
        with new_client(server, _tls(project), _SECONDS, "none" if server.is_loopback else source.proxy) as client:
            status = client.request("POST" if body else "GET", address, json=body).status_code
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        why = "its certificate is not trusted" if "CERTIFICATE" in str(error) else type(error).__name__
        raise BcdeskError("alert.failed", f"The {kind} address cannot be reached: {why}.", step) from None
    if not 200 <= status < 300:
        raise BcdeskError("alert.failed", f"The {kind} address answered HTTP {status}.", step)


def _tls(project: Project) -> Any:
    ca_file = project.settings.source.ca_file
    return tls_context(project.existing_path(ca_file) if ca_file else None)


def _body(channel: str, name: str, subject: str, notice: Notice) -> dict[str, Any]:
    if channel == "slack":
        text = "\n".join([subject, *notice.shown]).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return {"text": text, "mrkdwn": False}
    if channel == "teams":
        # A text run, unlike a text block, is not read as Markdown.
        runs = [{"type": "TextRun", "text": text} for text in (subject, *notice.shown)]
        runs[0]["weight"] = "Bolder"
        blocks = [{"type": "RichTextBlock", "inlines": [run]} for run in runs]
        card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
        return {
            "type": "message",
            "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
        }
    members = {"project": name, "host": socket.gethostname(), "title": notice.title, "lines": notice.shown}
    return {"version": FORMAT_VERSION, "event": notice.kind} | members


def _mail(project: Project, subject: str, lines: list[str]) -> None:
    alerts, message = project.settings.alerts, EmailMessage()
    password = place_of(project, "mail").read() if alerts.smtp_user else ""
    message["From"], message["To"], message["Subject"] = alerts.sender, ", ".join(alerts.mail_to), subject
    message["Date"], message["Auto-Submitted"] = formatdate(localtime=True), "auto-generated"
    message["Message-ID"] = make_msgid(domain=alerts.sender.partition("@")[2])
    message.set_content("\n\n".join(lines), cte="quoted-printable")
    # Left to itself, smtplib looks this machine's name up, which can take long.
    where: dict[str, Any] = {"host": alerts.smtp_host, "port": alerts.port, "timeout": _SECONDS}
    where["local_hostname"] = re.sub("[^A-Za-z0-9.-]", "-", socket.gethostname())
    try:
        is_tls = alerts.smtp_security == "tls"
        with smtplib.SMTP_SSL(**where, context=_tls(project)) if is_tls else smtplib.SMTP(**where) as server:
            if alerts.smtp_security == "starttls":
                server.starttls(context=_tls(project))
            if alerts.smtp_user:
                server.login(alerts.smtp_user, password)
            refused = server.send_message(message)
    except smtplib.SMTPAuthenticationError as error:
        what = f"{alerts.smtp_host} refused the sign-in of {alerts.smtp_user} (SMTP {error.smtp_code})."
        raise BcdeskError("alert.failed", what, "Store the password with `bcdesk secret mail`.") from None
    except UnicodeError:
        raise BcdeskError("alert.failed", "The mail user and password must be ASCII.", "Choose others.") from None
    except OSError as error:
        what = (
            f"The mail was not sent through {alerts.smtp_host}:{alerts.port}: {excerpt(hide(str(error), [password]))}"
        )
        raise BcdeskError("alert.failed", what, "Check smtp_host, smtp_port and smtp_security in [alerts].") from None
    if refused:
        raise BcdeskError(
            "alert.partly", f"The mail server refused {', '.join(refused)}.", "Correct mail_to in [alerts]."
        )
