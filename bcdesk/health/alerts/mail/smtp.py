"""Mail through an SMTP server: without a sign-in, with a password, or with a token for Microsoft 365."""

import base64
import re
import smtplib
import socket
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any

from bcdesk.bc.failures import excerpt
from bcdesk.health.alerts.mail.application import access_token, client_id
from bcdesk.health.alerts.outbound import TIMEOUT_SECONDS, tls_of, untrusted
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.project import Project
from bcdesk.project.operations import AlertSettings
from bcdesk.secrets.project_secrets import secret_for

_EXCHANGE_ONLINE = "https://outlook.office365.com"
# Microsoft 365 also answers a wrong password with 5.7.139, so there the reason decides.
_PASSWORDS_ARE_OFF = re.compile(
    r"\b5\.7\.30\b|\b5\.7\.139\b.*(is disabled|security defaults|did not meet the criteria)", re.IGNORECASE | re.DOTALL
)


def send(project: Project, subject: str, text: str) -> None:
    alerts = project.settings.alerts
    secret = _secret(project)
    try:
        with _connect(project) as server:
            if alerts.smtp_security == "starttls":
                server.starttls(context=tls_of(project))
            _sign_in(server, alerts, secret)
            refused = server.send_message(_message(alerts, subject, text), alerts.sender, alerts.mail_to)
    except UnicodeError:
        raise BcdeskError("alert.failed", "The mail user and password must be ASCII.", "Choose others.") from None
    except OSError as error:
        raise untrusted(error, alerts.host) or _explained(project, error, secret) from None
    if refused:
        raise BcdeskError("alert.partly", f"The mail server refused {', '.join(refused)}.", Remedy.CORRECT_RECIPIENTS)


def _secret(project: Project) -> str:
    alerts = project.settings.alerts
    if alerts.mail_via == "smtp_oauth":
        return access_token(project, _EXCHANGE_ONLINE)
    return secret_for(project, "mail").read() if alerts.smtp_user else ""


def _message(alerts: AlertSettings, subject: str, text: str) -> EmailMessage:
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


def _spellings(alerts: AlertSettings, secret: str) -> list[str]:
    """The secret as it is and as each mechanism sends it, since a server may echo what it refuses."""
    sent = (secret, f"\0{alerts.smtp_user}\0{secret}", _xoauth2(alerts, secret))
    return [secret, *(base64.b64encode(each.encode(errors="replace")).decode() for each in sent)]


def _reply(error: OSError) -> str:
    text: bytes | str
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, text = next(iter(error.recipients.values()))
    elif isinstance(error, smtplib.SMTPResponseException):
        code, text = error.smtp_code, error.smtp_error
    else:
        return str(error)
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _refuses_the_sender(error: OSError, reply: str) -> bool:
    """Exchange says so only after the text. Other codes, such as 530 for a missing sign-in, hold for any sender."""
    if isinstance(error, smtplib.SMTPSenderRefused) and error.smtp_code in (550, 553, 554):
        return True
    return "SendAsDenied" in reply


def _explained(project: Project, error: OSError, secret: str) -> BcdeskError:
    alerts, reply = project.settings.alerts, _reply(error)
    is_sign_in = isinstance(error, smtplib.SMTPAuthenticationError)
    step: Wording
    if alerts.mail_via == "smtp_oauth" and is_sign_in:
        what = f"{alerts.host} refused the sign-in of application {client_id(project)} as {alerts.sender}"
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
    return BcdeskError("alert.failed", f"{what}: {excerpt(redact(reply, _spellings(alerts, secret)))}", step)
