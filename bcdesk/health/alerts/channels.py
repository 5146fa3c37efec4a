"""Sending one message: by mail, or to a webhook. No error quotes an address, which is a secret."""

import socket
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

import httpx

from bcdesk.bc.failures import excerpt
from bcdesk.bc.reply_limits import ReplyTooLong
from bcdesk.health.alerts.mail import send_mail
from bcdesk.health.alerts.outbound import client_for, untrusted
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.secrets.project_secrets import require_address, secret_for

FORMAT_VERSION = 1
_MOST_LINES = 30
_LONGEST_LINE = 700


@dataclass(frozen=True)
class Alert:
    kind: Literal["problem", "reminder", "recovery", "log", "test", "repair"]
    title: str
    lines: tuple[str, ...]

    @property
    def shown(self) -> list[str]:
        shown = [excerpt(line, _LONGEST_LINE) for line in self.lines[:_MOST_LINES]]
        if more := len(self.lines) - len(shown):
            shown.append(f"And {more:,} more.")
        return shown


def send(project: Project, channel: str, notice: Alert) -> None:
    subject = excerpt(f"bcdesk, {project.name}: {notice.title}", 200).removesuffix(".")
    if channel == "mail":
        send_mail(project, subject, "\n\n".join([*notice.shown, f"Sent from {socket.gethostname()}."]))
    else:
        call(project, channel, _body(channel, project.name, subject, notice))


def call(project: Project, kind: str, body: dict[str, Any] | None = None) -> None:
    address = require_address(secret_for(project, kind).read())
    parts = urlsplit(address)
    step = Remedy.STORE_ADDRESS.of(kind)
    server = Address(parts.scheme, parts.hostname or "", parts.port, ())
    try:
        with client_for(project, server) as client:
            status = client.request("POST" if body else "GET", address, json=body).status_code
    except ReplyTooLong as error:
        raise BcdeskError("alert.failed", f"The reply of the {kind} address {error}.", step) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise untrusted(error, f"the {kind} address", server.host) or BcdeskError(
            "alert.failed", f"The {kind} address cannot be reached: {type(error).__name__}.", step
        ) from None
    if not 200 <= status < 300:
        raise BcdeskError("alert.failed", f"The {kind} address answered HTTP {status}.", step)


def _body(channel: str, name: str, subject: str, notice: Alert) -> dict[str, Any]:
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
