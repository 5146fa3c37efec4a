import itertools
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bcdesk.bc.auth.sign_in import SCOPE
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project, document
from tests.support.site import delete, insert


@pytest.fixture
def ask(bc, entra, authority, http_to):
    """Signs in and makes a request."""
    bc.accept_token = entra.tokens.__contains__
    return lambda secret=entra.secret: http_to(bc.url, secret, authority.file, **entra.settings).request(
        "GET", "ODataV4/Company"
    )


@pytest.fixture
def load(bc, entra, authority, cli, tmp_path, monkeypatch):
    """Loads 1,000 G/L entries in twenty pages."""
    source = {"url": bc.url, "companies": bc.companies[:1], "ca_file": str(authority.file), "page_rows": 50}
    values = {"source": source | entra.settings, "destination": {"connect": "sqlite:///replica.db"}}
    Project.create(tmp_path, document.validate(values | {"tables": [{"table": 17, "output": "Entry"}]}, "test"))
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", entra.secret)
    return lambda: cli("load", "--project", tmp_path)


def loaded_entries(folder):
    with closing(sqlite3.connect(folder / "replica.db")) as database:
        return database.execute("select Entry_No from Entry order by 1").fetchall()


def refusal(ask, *arguments):
    with pytest.raises(BcdeskError) as caught:
        ask(*arguments)
    assert caught.value.next_step
    return caught.value


def test_one_token_serves_every_thread_until_it_expires(bc, entra, authority, http_to):
    bc.accept_token = entra.tokens.__contains__
    http = http_to(bc.url, entra.secret, authority.file, **entra.settings)
    with ThreadPoolExecutor(5) as threads:
        replies = set(threads.map(lambda _: http.request("GET", "ODataV4/Company"), range(10)))
    assert b"CRONUS" in replies.pop()
    [form] = entra.forms
    assert (form["grant_type"], form["client_id"], form["scope"]) == ("client_credentials", "the-app", SCOPE)


def test_a_token_near_its_end_is_replaced_before_it_is_refused(bc, entra, load, tmp_path):
    entra.lifetime, seen = 60, []
    bc.accept_token = lambda token: not seen.append(token)
    assert load().exit_code == 0
    assert len(seen) == len(set(seen)) > 20
    assert loaded_entries(tmp_path) == [(number,) for number in range(1, 1001)]


def test_a_token_that_is_refused_in_mid_load_is_renewed(bc, entra, load, tmp_path):
    uses = {}
    bc.accept_token = lambda token: next(uses.setdefault(token, itertools.count())) < 8
    result = load()
    assert result.exit_code == 0, result.output
    assert len(entra.tokens) >= 3
    assert loaded_entries(tmp_path) == [(number,) for number in range(1, 1001)]


def test_a_lasting_401_stops_after_one_new_token(bc, entra, ask, waits):
    bc.accept_token = lambda token: False
    error = refusal(ask)
    assert (error.code, len(entra.tokens), waits()) == ("sign_in.rejected", 2, [])
    assert "Microsoft Entra Applications" in error.next_step


def test_access_that_ends_in_mid_load_stops_the_run_with_one_message(bc, entra, load):
    requests = itertools.count()
    bc.accept_token = lambda token: next(requests) < 10
    result = load()
    assert (result.exit_code, result.stderr.count("refused the credentials")) == (1, 1)
    assert "Trying again" not in result.output


@pytest.mark.parametrize(
    ("number", "code", "words"),
    [
        (7000215, "sign_in.secret", "refused the client secret of application the-app"),
        (7000222, "sign_in.secret_expired", "has expired"),
        (700016, "sign_in.client", "contoso has no application the-app"),
        (90002, "sign_in.tenant", "does not know the tenant contoso"),
        (99999, "sign_in.refused", "AADSTS99999"),
    ],
)
def test_each_refusal_of_entra_has_its_own_message_and_no_retry(entra, ask, waits, number, code, words):
    entra.token_fault = lambda request: entra.error(number)
    error = refusal(ask)
    assert (error.code, waits()) == (code, [])
    assert words in error.what


def test_three_days_with_an_expired_secret_are_caught_up_with_a_new_one(bc, entra, load, cli, tmp_path, monkeypatch):
    bc.accept_token = entra.tokens.__contains__
    load()
    entra.token_fault = lambda request: entra.forms[-1]["client_secret"] != "renewed" and entra.error(7000222)
    for day in (1, 2, 3):
        bc.steps([{"do": "clock", "offset": day * 86_400}, insert(17, {1: 5000 + day}), delete(17, [day])])
        refused = cli("sync", "--project", tmp_path)
        assert (refused.exit_code, "has expired" in refused.stderr) == (1, True)

    entra.secret = "renewed"
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "renewed")

    assert cli("sync", "--project", tmp_path).exit_code == 0
    assert loaded_entries(tmp_path) == [(number,) for number in (*range(4, 1001), 5001, 5002, 5003)]


def test_an_unknown_tenant_is_noticed_before_the_secret_is_sent(entra, ask):
    entra.discovery_fault = lambda request: entra.error(90002, "Tenant not found.", "invalid_tenant")
    assert refusal(ask).code == "sign_in.tenant"
    assert entra.forms == []


def test_a_secrets_id_in_place_of_its_value_is_pointed_out(ask):
    assert "looks like the secret's ID" in refusal(ask, "5f0c1b52-7d0e-4c57-9d0b-2f6f4a1c8e11").what


@pytest.mark.parametrize("stage", ["discovery_fault", "token_fault"])
@pytest.mark.parametrize("answer", ["<html>Sign in to the proxy</html>", [], {}], ids=str)
def test_an_answer_that_is_not_entras_points_at_the_proxy(entra, ask, stage, answer):
    setattr(entra, stage, lambda request: (200, answer))
    error = refusal(ask)
    assert error.code == "sign_in.unavailable"
    assert "proxy" in error.next_step


@pytest.mark.parametrize(
    ("stage", "status", "body"),
    [
        ("discovery_fault", 503, ""),
        ("token_fault", 503, ""),
        ("token_fault", 429, {"error": "temporarily_unavailable"}),
    ],
)
def test_an_outage_of_entra_is_waited_out(entra, ask, waits, stage, status, body):
    # Without Retry-After, msal would repeat the failure from memory for five seconds.
    faults = iter([(status, body, {"Retry-After": 0})] * 2)
    setattr(entra, stage, lambda request: next(faults, None))
    assert b"CRONUS" in ask()
    assert len(waits()) == 2


def test_the_secret_goes_to_no_untrusted_login_server(bc, entra, http_to):
    http = http_to(bc.url, entra.secret, **entra.settings)
    assert refusal(lambda: http.request("GET", "ODataV4/Company")).code == "bc.certificate"
    assert entra.forms == []


@pytest.mark.parametrize("echo", ["page", "form", "value", "token"])
def test_nothing_that_is_echoed_reaches_the_output_a_log_or_a_file(bc, entra, load, tmp_path, caplog, echo):
    bc.accept_token = entra.tokens.__contains__
    bc.faults([{"kind": "status", "status": 400, "message": "Bad issued-token-0000"}])
    entra.token_fault = {
        "page": lambda request: (400, f"<html>{request.body}</html>"),
        "form": lambda request: entra.error(1, request.body),
        "value": lambda request: entra.error(1, entra.secret),
        "token": lambda request: None,
    }[echo]
    result = load()
    files = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert (result.exit_code, len(files) >= 2) == (1, True)
    for text in (result.output, caplog.text, *files):
        assert "Kd7" not in text
        assert "issued-token" not in text
