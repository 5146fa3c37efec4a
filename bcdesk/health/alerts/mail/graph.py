"""Mail through Microsoft Graph's sendMail."""

from urllib.parse import quote

import httpx
import msgspec

from bcdesk.bc.failures import excerpt
from bcdesk.health.alerts.mail.application import access_token, client_id
from bcdesk.health.alerts.outbound import client_for, untrusted
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import Project
from bcdesk.project.address import Address

_NO_MAILBOX = ("ErrorInvalidUser", "ErrorNonExistentMailbox", "MailboxNotEnabledForRESTAPI", "ResourceNotFound")


class _Detail(msgspec.Struct):
    code: str = ""
    message: str = ""


class _Refusal(msgspec.Struct):
    error: _Detail


def send(project: Project, subject: str, text: str) -> None:
    alerts = project.settings.alerts
    server = Address.parse(alerts.graph_url)
    token = access_token(project, alerts.graph_url)
    message = {
        # Exchange writes the header. An invisible word joiner keeps it and any reader from seeing an encoded word.
        "subject": subject.replace("=?", "=\N{WORD JOINER}?"),
        "body": {"contentType": "Text", "content": text},
        "toRecipients": [{"emailAddress": {"address": address}} for address in alerts.mail_to],
    }
    url = f"{alerts.graph_url}/v1.0/users/{quote(alerts.sender, safe='@')}/sendMail"
    try:
        with client_for(project, server) as client:
            response = client.post(url, json={"message": message}, headers={"Authorization": f"Bearer {token}"})
    except httpx.HTTPError as error:
        said = excerpt(redact(str(error), [token]) or type(error).__name__)
        raise untrusted(error, server.host) or BcdeskError(
            "alert.failed",
            f"Microsoft Graph cannot be reached at {server.host}: {said}",
            "Have the firewall or proxy allow that host.",
        ) from None
    # Not any success: a proxy's sign-in page comes with 200.
    if response.status_code != httpx.codes.ACCEPTED:
        raise _explained(project, response, token)


def _explained(project: Project, response: httpx.Response, token: str) -> BcdeskError:
    sender, status = project.settings.alerts.sender, response.status_code
    try:
        detail = msgspec.json.decode(response.text, type=_Refusal).error
    except msgspec.DecodeError:
        detail = _Detail()
    step: Wording
    if detail.code in _NO_MAILBOX:
        what = f"Microsoft 365 has no mailbox {sender}."
        step = Remedy.SET_GRAPH_SENDER
    elif status in (401, 403):
        what = f"Application {client_id(project)} may not send mail as {sender}."
        step = (
            "In Entra, give it Microsoft Graph's application permission Mail.Send, and choose Grant admin consent. "
            "If Exchange limits the application to some mailboxes, add this one. Check that the tenant has "
            "Exchange Online."
        )
    elif detail.code == "ErrorInvalidRecipients":
        what, step = "Microsoft 365 refused a recipient.", Remedy.CORRECT_RECIPIENTS
    elif status == 429 or status >= 500:
        what, step = "Microsoft Graph is busy or down.", "Try again later."
    elif detail.code:
        what, step = "Microsoft Graph refused the mail.", "Show this to the tenant's administrator."
    else:
        what = f"{response.url.host} did not answer as Microsoft Graph does."
        step = "Check that no proxy or firewall answers in its place."
    said = f"HTTP {status} {detail.code}: {detail.message}" if detail.code else f"HTTP {status}"
    return BcdeskError("alert.failed", f"{what} {excerpt(redact(said, [token]))}", step)
