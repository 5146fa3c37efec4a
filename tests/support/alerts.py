"""A real SMTP server and a real web server on loopback, and a loaded project that tells them."""

import json
import socket
import ssl
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from bcdesk.files.versioned import editing_state_file
from bcdesk.health.runs import RunFacts
from bcdesk.journal import list_runs
from bcdesk.project import ScheduleSettings
from bcdesk.runs import runner
from bcdesk.secrets.project_secrets import secret_for, store_secret
from tests.bc.conftest import serving

MAIL_PASSWORD = "mail-Pw-9Zk4qT"
DENY = {"do": "permission", "table": 18, "access": "deny"}


def in_days(days):
    return datetime.now(UTC) + timedelta(days)


class Mailbox:
    def __init__(self):
        self.messages = []

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    @property
    def subjects(self):
        return [message["Subject"].partition(": ")[2] for message in self.messages]


@pytest.fixture
def mail(site, vault, tmp_path):
    """Starts a server that demands TLS and a sign-in, and points the project at it."""
    issuer, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert("127.0.0.1").configure_cert(tls)
    issuer.cert_pem.write_to_path(tmp_path / "issuer.pem")

    def judge(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password.decode() == MAIL_PASSWORD, handled=False)

    def start(security="starttls"):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        how = {"ssl_context": tls, "auth_require_tls": False} if security == "tls" else {"tls_context": tls}
        controller = Controller(box := Mailbox(), "127.0.0.1", port, authenticator=judge, **how)
        controller.start()
        stack.callback(controller.stop)
        server = {"smtp_host": "127.0.0.1", "smtp_port": port, "smtp_security": security, "smtp_user": "a@example.com"}
        site.change("alerts", mail_to=("it@example.com",), **server)
        site.change("source", ca_file=str(tmp_path / "issuer.pem"))
        store_secret(secret_for(site.project, "mail"), MAIL_PASSWORD)
        return box

    with ExitStack() as stack:
        yield start


@pytest.fixture
def hooks(site, vault):
    with serving(lambda request: (server.status, f"echo {request.path}")) as server:
        server.status = 200

        def add(kind, token="token"):
            store_secret(secret_for(site.project, kind), f"{server.url}/{kind}/{token}")
            listed = site.project.settings.alerts.webhooks
            site.change("alerts", **{"heartbeat": True} if kind == "heartbeat" else {"webhooks": (*listed, kind)})

        server.add = add
        server.got = lambda kind: [
            json.loads(r.body or "{}") for r in server.requests if r.path.startswith(f"/{kind}/")
        ]
        yield server


@pytest.fixture
def run(site, cli):
    def invoke(*arguments, expect=0):
        result = cli(*arguments, "--json", "--project", site.project.folder)
        assert result.exit_code == expect, result.output
        return json.loads(result.stdout)

    return invoke


@pytest.fixture
def loaded(site):
    site.change(schedules=(ScheduleSettings(name="Sync", every="15m"),))
    site.copy(site.customers())
    site.load()
    return site


def age_runs(site, **ago):
    """As if the runs so far had ended that much earlier."""
    with editing_state_file(site.project.logs / "runs.json", RunFacts) as facts:
        for schedule in facts.schedules.values():
            schedule.last_active -= timedelta(**ago).total_seconds() if schedule.last_active else 0


@contextmanager
def killed(site):
    """Leaves the files of the run in this block as they are if its process ends before its last line."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "record_ended_runs", lambda project: None)
        yield
    journal = list_runs(site.project.logs)[0].journal
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
