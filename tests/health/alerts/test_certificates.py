"""Each way of sending an alert names a certificate that is not trusted, and takes an intermediate issuer."""

import ssl
from contextlib import nullcontext
from importlib import import_module

import pytest
import trustme

from bcdesk.secrets.project_secrets import secret_for, store_secret
from tests.bc.conftest import serving
from tests.support.databases import on

pytestmark = on("sqlite")

IN_GERMAN = "Eine Zertifikatkette wurde zwar verarbeitet, endete jedoch mit einem Stammzertifikat"


@pytest.fixture
def issuer():
    return trustme.CA().create_child_ca()


@pytest.fixture
def webhook(site, vault, issuer, request):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert(getattr(request, "param", "127.0.0.1")).configure_cert(tls)
    with serving(lambda request: (200, ""), tls) as server:
        store_secret(secret_for(site.project, "webhook"), f"{server.url}/planted")
        site.change("alerts", webhooks=("webhook",))
        yield server


@pytest.fixture
def trust(site, issuer, tmp_path):
    issuer.cert_pem.write_to_path(tmp_path / "intermediate.pem")
    return lambda: site.change("source", ca_file=str(tmp_path / "intermediate.pem"))


def first_problem(run):
    return run("alerts", "test", expect=1)["channels"][0]["problem"]


def test_a_webhook_is_trusted_through_its_intermediate_issuer(webhook, trust, run):
    problem = first_problem(run)
    assert problem["what"].startswith("The certificate of the webhook address is not trusted")
    assert "ca_file" in problem["next_step"]
    assert webhook.requests == []

    trust()
    run("alerts", "test")

    assert len(webhook.requests) == 1


@pytest.mark.parametrize("webhook", ["another.test"], indirect=True)
def test_a_certificate_for_another_name_is_reported_without_the_address(webhook, trust, run):
    trust()

    what = first_problem(run)["what"]

    assert "not valid for '***'" in what


def test_windows_own_words_for_an_untrusted_certificate_are_recognized(webhook, run, monkeypatch):
    """On Windows, truststore lets the handshake pass, and then raises what the system says in its language."""

    def refuse(*arguments, **options):
        error = ssl.SSLCertVerificationError(IN_GERMAN)
        error.verify_message = IN_GERMAN
        raise error

    def accept_any(context):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return nullcontext()

    truststore = import_module("truststore._api")
    monkeypatch.setattr(truststore, "_configure_context", accept_any)
    monkeypatch.setattr(truststore, "_verify_peercerts_impl", refuse)

    assert first_problem(run)["what"] == f"The certificate of the webhook address is not trusted: {IN_GERMAN}."
    assert webhook.requests == []


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_an_untrusted_mail_server_points_to_ca_file(site, mail, run, security):
    box = mail(security)
    site.change("source", ca_file="")

    problem = first_problem(run)

    assert problem["what"].startswith("The certificate of 127.0.0.1 is not trusted")
    assert "ca_file" in problem["next_step"]
    assert box.messages == []
