"""Alerts through Microsoft 365, against stand-ins for Entra, Graph and Exchange's SMTP on loopback."""

import base64
import socket
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP

from bcdesk.bundle.handover import checklist
from bcdesk.health import notifications
from bcdesk.health.status import check_status
from bcdesk.model.errors import InputError
from bcdesk.project import document
from bcdesk.secrets.project_secrets import secret_for, secrets_in_use
from bcdesk.secrets.scrubbing import Scrubber
from bcdesk.secrets.store import Secret
from tests.bc.conftest import authority, entra, serve  # noqa: F401
from tests.support.databases import on
from tests.support.entra import new_certificate, pfx
from tests.support.microsoft_mail import MAILBOX, Exchange, Graph

# aiosmtpd warns about its own use of an old attribute.
pytestmark = [on("sqlite"), pytest.mark.filterwarnings("ignore:Session.login_data:DeprecationWarning")]

SEPARATE = {"mail_client_id": "the-mailer", "mail_tenant": "contoso"}
ON_PREMISES = {"url": "https://bc.test:7048/BC", "auth": "basic", "user": "ann"}
PASSWORD = "mail-Pw-9Zk4qT"


@pytest.fixture
def tenant(site, vault, entra, authority):  # noqa: F811
    """Entra, which the project trusts. BC is still read with a user and a key."""
    site.change("source", login_url=entra.url, ca_file=str(authority.file))
    return entra


@pytest.fixture
def graph(site, tenant, serve, authority):  # noqa: F811
    """The project mails through it, as a separate application."""
    graph = Graph(tenant)
    graph.url = serve(graph.answer, authority.tls).url
    recipients = ("it@example.com", "me@example.com")
    site.change("alerts", mail_via="graph", graph_url=graph.url, mail_to=recipients, mail_from=MAILBOX, **SEPARATE)
    secret_for(site.project, "mail").store(tenant.secret)
    return graph


@pytest.fixture
def exchange(site, tenant, authority, monkeypatch):  # noqa: F811
    monkeypatch.setattr(SMTP, "line_length_limit", 12_288)  # What RFC 4954 asks for an answer to AUTH.

    def start(mail_via, mechanisms_off=("PLAIN",)):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        handler = Exchange(tenant)
        options = {"tls_context": authority.tls, "auth_required": True, "auth_exclude_mechanism": mechanisms_off}
        controller = Controller(handler, "127.0.0.1", port, authenticator=handler.check_password, **options)
        controller.start()
        stack.callback(controller.stop)
        server = {"smtp_host": "127.0.0.1", "smtp_port": port, "smtp_user": MAILBOX}
        site.change("alerts", mail_via=mail_via, mail_to=("it@example.com",), mail_from=MAILBOX, **server, **SEPARATE)
        secret_for(site.project, "mail").store(PASSWORD if mail_via == "smtp" else tenant.secret)
        return handler

    with ExitStack() as stack:
        yield start


@pytest.fixture
def failure(run):
    def send():
        problem = run("alerts", "test", expect=1)["channels"][0]["problem"]
        return f"{problem['what']} {problem['next_step']}"

    return send


def test_graph_takes_the_test_as_text_from_a_separate_application(site, graph, tenant, run, cli, vault):
    vault.clear()
    stored = cli("secret", "mail", "--project", site.project.folder, input=tenant.secret)
    site.change(name="Łódź <b>\nBcc: x@example.com")

    assert run("alerts", "test")["channels"][0] == {"channel": "mail", "problem": None}

    assert "the-mailer" in stored.output
    (message,) = graph.messages
    assert message["subject"].startswith("bcdesk, Łódź <b>")
    assert "\n" not in message["subject"]
    assert message["body"]["contentType"] == "Text"
    assert "will come this way" in message["body"]["content"]
    assert [each["emailAddress"]["address"] for each in message["toRecipients"]] == ["it@example.com", "me@example.com"]
    assert [form["client_id"] for form in tenant.forms] == ["the-mailer"]


@pytest.mark.parametrize("auth", ["s2s", "certificate"])
def test_the_application_that_reads_bc_needs_no_second_secret(site, graph, tenant, run, vault, auth):
    vault.clear()
    site.change("source", **tenant.settings | {"auth": auth, "certificate": "app.pfx", "demo": False})
    site.change("alerts", mail_client_id="", mail_tenant="")
    if auth == "certificate":
        key, certificate = new_certificate()
        site.project.path("app.pfx").write_bytes(pfx(key, certificate))
        tenant.certificates.append(certificate)
    else:
        Secret.of_source(site.project.settings.source).store(tenant.secret)
    site.bc.accept_token = lambda token: "businesscentral" in tenant.scopes[token]

    run("check")
    run("alerts", "test")

    assert len(graph.messages) == 1
    assert {form["client_id"] for form in tenant.forms} == {"the-app"}
    assert "mail" not in [place.kind for place in secrets_in_use(site.project)]
    assert "mail_client_id" in run("secret", "mail", expect=2)["problem"]["next_step"]


def test_a_sender_with_signs_of_a_web_address_stays_one_name(site, graph, run):
    graph.mailboxes = {sender := "o'neill/a?b#c%41@contoso.example"}
    site.change("alerts", mail_from=sender)

    run("alerts", "test")

    assert len(graph.messages) == 1


def test_a_problem_that_graph_missed_is_sent_later_and_once(loaded, graph):
    for minutes, is_down in ((120, True), (135, False), (150, False)):
        graph.fault = lambda request, is_down=is_down: is_down and (503, "")
        notifications.send_notifications(
            loaded.project, check_status(loaded.project, datetime.now(UTC) + timedelta(minutes=minutes))
        )

    assert [each["subject"].partition(": ")[2] for each in graph.messages] == ["needs attention"]


def test_missing_consent_and_an_unknown_sender_are_told_apart(graph, failure):
    graph.has_consent = False
    said = failure()
    assert f"Application the-mailer may not send mail as {MAILBOX}. HTTP 403 ErrorAccessDenied" in said
    assert "Mail.Send, and choose Grant admin consent" in said

    graph.mailboxes = set()
    said = failure()
    assert f"has no mailbox {MAILBOX}" in said
    assert "Set mail_from" in said


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Graph.error(404, "MailboxNotEnabledForRESTAPI", "The mailbox is hosted on-premise."), "has no mailbox"),
        (Graph.error(400, "ErrorInvalidRecipients", "At least one recipient is not valid."), "Correct mail_to"),
        (Graph.error(429, "ApplicationThrottled", "Over the limit."), "busy or down"),
        (Graph.error(400, "ErrorOdd", "Not issued-token-0000."), "refused the mail. HTTP 400 ErrorOdd: Not ***."),
        ((401, ""), "Mail.Send"),
        ((200, "<html>Sign in to the proxy</html>"), "no proxy or firewall"),
        ((302, "", {"Location": "/elsewhere"}), "no proxy or firewall"),
        (b"not HTTP\r\n\r\n", "cannot be reached"),
    ],
)
def test_every_other_answer_of_graph_is_a_failure_with_its_cause(graph, failure, answer, words):
    graph.fault = lambda request: answer

    assert words in failure()


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (7000215, "`bcdesk secret mail`"),
        (7000222, "`bcdesk secret mail`"),
        (700016, "Check mail_client_id"),
        (90002, "Check mail_tenant"),
        (7000229, "Grant admin consent"),
        (500011, "no Exchange Online"),
    ],
)
def test_a_refusal_of_entra_points_at_the_mails_settings(graph, tenant, failure, number, words):
    tenant.token_fault = lambda request: tenant.error(number)

    said = failure()

    assert said.startswith("The sign-in for mail failed.")
    assert words in said


def test_a_mail_password_is_never_sent_as_an_applications_secret(site, graph, tenant, vault, failure):
    vault.clear()
    site.change("alerts", mail_via="smtp", smtp_host="127.0.0.1", smtp_user="the-mailer")
    secret_for(site.project, "mail").store(PASSWORD)
    site.change("alerts", mail_via="graph")

    assert "Run `bcdesk secret mail`" in failure()
    assert tenant.forms == []


def test_the_applications_secret_is_handed_over_and_kept_out_of_texts(site, graph, tenant, run):
    run("alerts", "test")

    assert [place.find() for place in secrets_in_use(site.project) if place.kind == "mail"] == [tenant.secret]
    assert Scrubber(site.project)(f"said {tenant.secret}") == "said ***"
    for path in site.project.folder.rglob("*.*"):
        assert tenant.secret.encode() not in path.read_bytes()
        assert b"issued-token" not in path.read_bytes()


def test_the_checklist_asks_for_access_to_the_mails_servers(site, graph, tenant):
    page = checklist(site.project)

    assert graph.url.removeprefix("https://") in page
    assert tenant.url.removeprefix("https://") in page


def test_oauth_smtp_signs_in_with_a_token_of_real_length(exchange, tenant, run, failure):
    server = exchange("smtp_oauth")
    tenant.token_padding = "x" * 2000

    run("alerts", "test")

    assert [(each.mail_from, each.rcpt_tos) for each in server.envelopes] == [(MAILBOX, ["it@example.com"])]
    server.has_mailbox_permission, tenant.token_padding = False, ""
    said = failure()
    assert f"refused the sign-in of application the-mailer as {MAILBOX}: 535 5.7.3" in said
    assert "Add-MailboxPermission" in said
    assert "issued-token" not in said


@pytest.mark.parametrize(
    "reply",
    [
        "550 5.7.30 Basic authentication is not supported for Client Submission.",
        "535 5.7.139 Authentication unsuccessful, basic authentication is disabled.",
        "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled for the Tenant.",
    ],
)
@pytest.mark.parametrize("stage", ["sign-in", "sender"])
def test_a_refusal_of_all_passwords_points_to_graph(exchange, failure, reply, stage):
    server = exchange("smtp")
    server.password_refusal, server.sender_refusal = (reply, None) if stage == "sign-in" else (None, reply)

    said = failure()

    assert reply in said
    assert 'mail_via = "graph"' in said
    assert "bcdesk secret" not in said


def test_a_server_that_offers_only_oauth_points_to_graph(exchange, failure):
    exchange("smtp", mechanisms_off=("PLAIN", "LOGIN"))

    assert 'only OAuth. Set mail_via = "graph"' in failure()


def test_a_wrong_password_at_microsoft_is_still_a_wrong_password(exchange, failure):
    echo = base64.b64encode(PASSWORD.encode()).decode()
    reply = f"535 5.7.139 Authentication unsuccessful, the user credentials were incorrect: {PASSWORD} {echo}"
    exchange("smtp").password_refusal = reply

    assert failure().endswith("were incorrect: *** ***. Store the password with `bcdesk secret mail`.")


@pytest.mark.parametrize(
    ("alerts", "said"),
    [
        ({"mail_from": ""}, "needs mail_from"),
        ({"mail_client_id": ""}, "needs mail_client_id"),
        ({"mail_tenant": ""}, "needs mail_tenant"),
        ({"mail_tenant": "contoso/../other"}, "is not a tenant"),
        ({"mail_via": "pigeon"}, "'smtp', 'graph' or 'smtp_oauth'"),
        ({"graph_url": "http://graph.example.com"}, "must be https"),
        ({"graph_url": "https://graph.example.com/v1.0"}, "must be https"),
        ({"graph_url": "https://graph.example.com:99999"}, "must be https"),
        ({"mail_via": "smtp_oauth", "smtp_security": "none"}, "token unencrypted"),
        ({"mail_via": "smtp_oauth", "smtp_host": "smtp.example.com"}, "token for Microsoft 365 to smtp.example.com"),
    ],
)
def test_incomplete_or_unsafe_settings_are_refused(site, alerts, said):
    good = {"mail_via": "Graph", "mail_to": "it@example.com", "mail_from": MAILBOX, **SEPARATE}
    values = site.project.settings.model_dump() | {"source": ON_PREMISES}
    assert document.validate(values | {"alerts": good}, "The project").alerts.channels == ("mail",)

    with pytest.raises(InputError, match=said):
        document.validate(values | {"alerts": good | alerts}, "The project")


def test_a_file_that_knows_only_smtp_reads_and_saves_unchanged(site):
    text = document.render(site.project.settings) + (
        '\n[alerts]\nmail_to = ["it@example.com"]\nsmtp_host = "smtp.example.com"\nsmtp_user = "a@example.com"\n'
    )

    settings = document.parse(text, "bcdesk.toml")

    assert document.render(settings, text) == text
    assert secret_for(site.project.save(settings), "mail") == Secret("mail", "a@example.com", "smtp.example.com")


@pytest.mark.parametrize(
    ("reply", "setting"),
    [("554 5.2.252 SendAsDenied", "mail_from"), ("553 5.7.1 Not yours", "mail_from"), ("530 5.7.0 No", "smtp_host")],
)
def test_a_refused_sender_points_at_the_senders_setting(exchange, failure, reply, setting):
    exchange("smtp_oauth").sender_refusal = reply
    assert setting in failure()


def test_graph_gets_no_subject_that_reads_as_an_encoded_word(site, graph, run):
    site.change(name="B =?utf-8?q?x=0D=0AX-Added:z?=")

    run("alerts", "test")

    assert graph.messages[0]["subject"] == "bcdesk, B =\N{WORD JOINER}?utf-8?q?x=0D=0AX-Added:z?=: a test"
