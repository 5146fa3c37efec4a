"""Sending one message: by mail, or to a webhook. No error quotes an address, which is a secret."""

import html
import socket
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

import httpx

from bcdesk.bc.clients import ReplyTooLong
from bcdesk.bc.failures import excerpt
from bcdesk.health.alerts.mail import send_mail
from bcdesk.health.alerts.outbound import certificate_error, client_for
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.secrets.project_secrets import require_address, secret_for

_WEBHOOK_BODY_VERSION = 1
_MOST_LINES = 30
_LONGEST_LINE = 700


@dataclass(frozen=True)
class Alert:
    kind: Literal["problem", "reminder", "recovery", "log", "test", "repair"]
    title: str
    lines: tuple[str, ...]

    @property
    def shortened_lines(self) -> list[str]:
        lines = [excerpt(line, _LONGEST_LINE) for line in self.lines[:_MOST_LINES]]
        if more := len(self.lines) - len(lines):
            lines.append(f"And {more:,} more.")
        return lines


def send(project: Project, channel: str, alert: Alert) -> None:
    subject = excerpt(f"bcdesk, {project.name}: {alert.title}", 200).removesuffix(".")
    if channel == "mail":
        send_mail(project, subject, "\n\n".join([*alert.shortened_lines, f"Sent from {socket.gethostname()}."]))
    else:
        call_webhook(project, channel, _webhook_body(channel, project.name, subject, alert))


def call_webhook(project: Project, kind: str, body: dict[str, Any] | None = None) -> None:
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
        raise certificate_error(error, f"the {kind} address", server.host) or BcdeskError(
            "alert.failed", f"The {kind} address cannot be reached: {type(error).__name__}.", step
        ) from None
    if not 200 <= status < 300:
        raise BcdeskError("alert.failed", f"The {kind} address answered HTTP {status}.", step)


def _webhook_body(channel: str, name: str, subject: str, alert: Alert) -> dict[str, Any]:
    if channel == "slack":
        text = html.escape("\n".join([subject, *alert.shortened_lines]), quote=False)
        return {"text": text, "mrkdwn": False}
    if channel == "teams":
        # A text run, unlike a text block, is not read as Markdown.
        runs = [{"type": "TextRun", "text": text} for text in (subject, *alert.shortened_lines)]
        runs[0]["weight"] = "Bolder"
        blocks = [{"type": "RichTextBlock", "inlines": [run]} for run in runs]
        card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
        return {
            "type": "message",
            "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}],
        }
    content = {"project": name, "host": socket.gethostname(), "title": alert.title, "lines": alert.shortened_lines}
    return {"version": _WEBHOOK_BODY_VERSION, "event": alert.kind} | content
