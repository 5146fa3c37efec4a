"""Sending a mail: through an SMTP server, or through Microsoft Graph."""

import base64
import re
import smtplib
import socket
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any
from urllib.parse import quote

import httpx
import msgspec

from bcdesk.bc import failures
from bcdesk.bc.auth.entra_errors import ENTRA_ERRORS, Explanations
from bcdesk.bc.auth.sign_in import EntraSignIn, certificate_credential
from bcdesk.bc.failures import excerpt
from bcdesk.health.alerts.outbound import TIMEOUT_SECONDS, certificate_error, client_for, tls_of
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import Project
from bcdesk.project.address import Address
from bcdesk.project.operations import AlertSettings
from bcdesk.secrets.project_secrets import secret_for
from bcdesk.secrets.store import source_secret


def send_mail(project: Project, subject: str, text: str) -> None:
    if project.settings.alerts.mail_via == "graph":
        _send_by_graph(project, subject, text)
    else:
        _send_by_smtp(project, subject, text)


# The Entra application that sends mail at Microsoft 365: the one that reads BC, or another


def _with_step(number: int, next_step: Wording) -> Explanations:
    code, what, _ = ENTRA_ERRORS[number]
    return {number: (code, what, next_step)}


_MAIL_ERRORS: Explanations = {
    **ENTRA_ERRORS,
    500011: ("refused", "The tenant {tenant} has no Exchange Online.", Remedy.CHECK_MAIL_TENANT),
    **_with_step(90002, Remedy.CHECK_MAIL_TENANT),
    **_with_step(900023, Remedy.CHECK_MAIL_TENANT),
    **_with_step(53003, "Ask the tenant's administrator for an exception."),
}
_SEPARATE_APPLICATION_ERRORS: Explanations = {
    **_MAIL_ERRORS,
    **_with_step(7000215, Remedy.STORE_MAIL_SECRET_VALUE),
    **_with_step(7000222, Remedy.STORE_NEW_MAIL_SECRET),
    **_with_step(700016, Remedy.CHECK_MAIL_APPLICATION),
}


def _client_id(project: Project) -> str:
    return project.settings.alerts.mail_client_id or project.settings.source.client_id


def _access_token(project: Project, resource: str) -> str:
    alerts, source = project.settings.alerts, project.settings.source
    identity = {"client_id": _client_id(project), "tenant": alerts.mail_tenant or source.entra_tenant}
    if alerts.mail_client_id:
        secret, explanations = secret_for(project, "mail").read(), _SEPARATE_APPLICATION_ERRORS
        identity["auth"] = "s2s"
    else:
        secret, explanations = source_secret(source), _MAIL_ERRORS
    application = source.model_copy(update=identity)
    try:
        credential = certificate_credential(application, secret, project.folder)
        with client_for(project, Address.parse(source.login_url)) as client:
            scope = f"{resource}/.default"
            return EntraSignIn(application, secret, client, credential, scope=scope, explanations=explanations).token()
    except BcdeskError as error:
        if error.code == failures.TIMEOUT:
            raise BcdeskError("alert.failed", "Entra took too long to answer.", "Check the network.") from None
        raise BcdeskError("alert.failed", f"The sign-in for mail failed. {error.what}", error.step) from None


# Microsoft Graph

_NO_MAILBOX = ("ErrorInvalidUser", "ErrorNonExistentMailbox", "MailboxNotEnabledForRESTAPI", "ResourceNotFound")


class _GraphErrorDetail(msgspec.Struct):
    code: str = ""
    message: str = ""


class _GraphRefusal(msgspec.Struct):
    error: _GraphErrorDetail


def _send_by_graph(project: Project, subject: str, text: str) -> None:
    alerts = project.settings.alerts
    server = Address.parse(alerts.graph_url)
    token = _access_token(project, alerts.graph_url)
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
        detail_text = excerpt(redact(str(error), [token]) or type(error).__name__)
        raise certificate_error(error, server.host) or BcdeskError(
            "alert.failed",
            f"Microsoft Graph cannot be reached at {server.host}: {detail_text}",
            "Have the firewall or proxy allow that host.",
        ) from None
    # Only 202 counts as success, because a proxy's sign-in page comes with 200.
    if response.status_code != httpx.codes.ACCEPTED:
        raise _graph_error(project, response, token)


def _graph_error(project: Project, response: httpx.Response, token: str) -> BcdeskError:
    sender, status = project.settings.alerts.sender, response.status_code
    try:
        detail = msgspec.json.decode(response.text, type=_GraphRefusal).error
    except msgspec.DecodeError:
        detail = _GraphErrorDetail()
    step: Wording
    if detail.code in _NO_MAILBOX:
        what = f"Microsoft 365 has no mailbox {sender}."
        step = Remedy.SET_GRAPH_SENDER
    elif status in (401, 403):
        what = f"Application {_client_id(project)} may not send mail as {sender}."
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
    detail_text = f"HTTP {status} {detail.code}: {detail.message}" if detail.code else f"HTTP {status}"
    return BcdeskError("alert.failed", f"{what} {excerpt(redact(detail_text, [token]))}", step)


# SMTP: without a sign-in, with a password, or with a token for Microsoft 365

_EXCHANGE_ONLINE = "https://outlook.office365.com"
# Microsoft 365 also answers a wrong password with 5.7.139, so there the reason decides.
_PASSWORDS_ARE_OFF = re.compile(
    r"\b5\.7\.30\b|\b5\.7\.139\b.*(is disabled|security defaults|did not meet the criteria)", re.IGNORECASE | re.DOTALL
)


def _send_by_smtp(project: Project, subject: str, text: str) -> None:
    alerts = project.settings.alerts
    secret = _smtp_secret(project)
    try:
        with _connect(project) as server:
            if alerts.smtp_security == "starttls":
                server.starttls(context=tls_of(project))
            _sign_in(server, alerts, secret)
            refused = server.send_message(_smtp_message(alerts, subject, text), alerts.sender, alerts.mail_to)
    except UnicodeError:
        raise BcdeskError("alert.failed", "The mail user and password must be ASCII.", "Choose others.") from None
    except OSError as error:
        raise certificate_error(error, alerts.host) or _smtp_error(project, error, secret) from None
    if refused:
        raise BcdeskError("alert.partly", f"The mail server refused {', '.join(refused)}.", Remedy.CORRECT_RECIPIENTS)


def _smtp_secret(project: Project) -> str:
    alerts = project.settings.alerts
    if alerts.mail_via == "smtp_oauth":
        return _access_token(project, _EXCHANGE_ONLINE)
    return secret_for(project, "mail").read() if alerts.smtp_user else ""


def _smtp_message(alerts: AlertSettings, subject: str, text: str) -> EmailMessage:
    # Users' text is set raw and never refolded. Otherwise the email package decodes whatever looks like an encoded
    # word (=?utf-8?q?...?=), and writes out the line breaks in it.
    message = EmailMessage(policy.SMTP.clone(refold_source="none"))
    charset = "us-ascii" if subject.isascii() and "=?" not in subject else "utf-8"
    message.set_raw("From", alerts.sender)
    message.set_raw("To", ",\n ".join(alerts.mail_to))
    message.set_raw("Subject", Header(subject, charset, header_name="Subject").encode())
    message["Date"], message["Auto-Submitted"] = formatdate(localtime=True), "auto-generated"
    message["Message-ID"] = make_msgid(domain=alerts.sender.partition("@")[2])
    message.set_content(text, cte="quoted-printable")
    return message


def _connect(project: Project) -> smtplib.SMTP:
    alerts = project.settings.alerts
    where: dict[str, Any] = {"host": alerts.host, "port": alerts.port, "timeout": TIMEOUT_SECONDS}
    # Left to itself, smtplib looks this machine's name up, which can take long.
    where["local_hostname"] = re.sub("[^A-Za-z0-9.-]", "-", socket.gethostname())
    if alerts.smtp_security == "tls":
        return smtplib.SMTP_SSL(**where, context=tls_of(project))
    return smtplib.SMTP(**where)


def _sign_in(server: smtplib.SMTP, alerts: AlertSettings, secret: str) -> None:
    server.ehlo_or_helo_if_needed()
    if alerts.mail_via == "smtp_oauth":
        # A token is too long for the line of the AUTH command, so it waits for the server's prompt.
        server.auth("XOAUTH2", lambda challenge=None: _xoauth2(alerts, secret), initial_response_ok=False)
    elif alerts.smtp_user:
        if server.esmtp_features.get("auth", "").upper().split() == ["XOAUTH2"]:
            raise BcdeskError("alert.failed", f"{alerts.host} takes no password, only OAuth.", Remedy.USE_GRAPH)
        server.login(alerts.smtp_user, secret)


def _xoauth2(alerts: AlertSettings, token: str) -> str:
    return f"user={alerts.sender}\x01auth=Bearer {token}\x01\x01"


def _secret_spellings(alerts: AlertSettings, secret: str) -> list[str]:
    """The secret as it is and as each mechanism sends it, since a server may echo what it refuses."""
    sent = (secret, f"\0{alerts.smtp_user}\0{secret}", _xoauth2(alerts, secret))
    return [secret, *(base64.b64encode(text.encode(errors="replace")).decode() for text in sent)]


def _server_reply(error: OSError) -> str:
    text: bytes | str
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, text = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPResponseException):
        code, text = error.smtp_code, error.smtp_error
    else:
        return str(error)
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _refuses_the_sender(error: OSError, reply: str) -> bool:
    """Exchange says SendAsDenied only once it has the whole mail. Other codes, such as 530, hold for any sender."""
    is_refused = isinstance(error, smtplib.SMTPSenderRefused) and error.smtp_code in (550, 553, 554)
    return is_refused or "SendAsDenied" in reply


def _smtp_error(project: Project, error: OSError, secret: str) -> BcdeskError:
    alerts, reply = project.settings.alerts, _server_reply(error)
    is_sign_in = isinstance(error, smtplib.SMTPAuthenticationError)
    step: Wording
    if alerts.mail_via == "smtp_oauth" and is_sign_in:
        what = f"{alerts.host} refused the sign-in of application {_client_id(project)} as {alerts.sender}"
        step = (
            "Check that the mailbox exists and allows SMTP AUTH. The application needs SMTP.SendAsApp with admin "
            "consent, and in Exchange New-ServicePrincipal and Add-MailboxPermission."
        )
    elif alerts.mail_via == "smtp" and _PASSWORDS_ARE_OFF.search(reply):
        what, step = f"Microsoft 365 does not take a password for mail at {alerts.host}", Remedy.USE_GRAPH
    elif is_sign_in:
        what = f"{alerts.host} refused the sign-in of {alerts.smtp_user}"
        step = Remedy.STORE_MAIL_PASSWORD
    elif isinstance(error, smtplib.SMTPRecipientsRefused):
        what, step = f"{alerts.host} refused {', '.join(error.recipients)}", Remedy.CORRECT_RECIPIENTS
    elif _refuses_the_sender(error, reply):
        what = f"{alerts.host} takes no mail from {alerts.sender}"
        step = Remedy.SET_SMTP_SENDER
    else:
        what = f"The mail was not sent through {alerts.host}:{alerts.port}"
        step = Remedy.CHECK_MAIL_SERVER
    return BcdeskError("alert.failed", f"{what}: {excerpt(redact(reply, _secret_spellings(alerts, secret)))}", step)
