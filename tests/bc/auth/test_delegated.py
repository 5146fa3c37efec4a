import json
import logging
import threading
import webbrowser

import pytest

from bcdesk.diagnostics.catalog import list_companies
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.setup.sign_in import sign_in, signed_in_user


@pytest.fixture(autouse=True)
def browser(entra, monkeypatch):
    answer = {}
    monkeypatch.setattr(
        webbrowser, "open", lambda url: threading.Thread(None, entra.browse, None, [url], answer).start()
    )
    return answer


@pytest.fixture
def run(cli, tmp_path):
    return lambda *arguments: cli(*arguments, "--project", tmp_path)


@pytest.fixture
def device(project_with, vault):
    return project_with(auth="device")


def grants(entra):
    return [form["grant_type"] for form in entra.forms if "grant_type" in form]


@pytest.mark.parametrize("auth", ["device", "browser"])
def test_one_sign_in_serves_later_runs_and_no_token_is_readable(project_with, vault, entra, run, caplog, auth):
    caplog.set_level(logging.DEBUG)
    project = project_with(auth=auth)
    signed, loaded = run("signin", "--json"), run("load")
    assert json.loads(signed.stdout).items() >= {"user": entra.user, "status": "stored"}.items()
    assert (entra.code in signed.stderr) == (auth == "device")
    assert loaded.exit_code == 0, loaded.output
    assert len(entra.tokens) == 1
    [cache], [key] = project.logs.glob("*.cache"), vault.values()
    assert cache.stat().st_size > 4096
    files = (path.read_text("latin-1") for path in project.folder.rglob("*") if path.is_file())
    for text in (signed.output, loaded.output, caplog.text, *files):
        assert "issued-token" not in text
        assert key not in text


def test_an_expired_token_is_renewed_and_the_renewal_is_saved(device, entra, run):
    entra.lifetime = 1
    run("signin")
    for _ in range(2):
        del entra.refresh_tokens[:-1]
        assert list_companies(device, None)
    assert grants(entra)[1:] == ["refresh_token"] * 2


def test_a_token_that_bc_refuses_is_renewed_once(device, entra, bc, run):
    run("signin")
    bc.accept_token = lambda token: token in entra.tokens[1:]
    assert list_companies(device, None)
    bc.accept_token = lambda token: False
    with pytest.raises(BcdeskError, match="401") as caught:
        list_companies(device, None)
    assert "licence" in caught.value.next_step
    assert grants(entra)[1:] == ["refresh_token"] * 2


@pytest.mark.parametrize("lifetime", [1, 3599])
def test_a_revoked_sign_in_stops_the_run_and_asks_nobody(device, entra, bc, run, lifetime):
    entra.lifetime = lifetime
    run("signin")
    entra.refresh_tokens.clear()
    bc.accept_token = lambda token: False
    entra.forms.clear()
    result = run("load")
    assert result.exit_code
    assert "expired or was revoked" in result.output
    assert "bcdesk signin" in result.output
    assert {form.get("grant_type") for form in entra.forms} == {"refresh_token"}


@pytest.mark.parametrize("loss", ["forgotten", "key", "damaged"])
def test_without_a_usable_sign_in_a_run_says_how_to_get_one(device, entra, vault, run, loss):
    run("signin")
    [cache] = device.logs.glob("*.cache")
    if loss == "forgotten":
        assert "removed" in run("signin", "--forget").output
        assert not vault
        assert not cache.exists()
        assert "absent" in run("signin", "--forget").output
    elif loss == "key":
        vault.update(dict.fromkeys(vault, "another"))
    else:
        cache.write_bytes(cache.read_bytes()[:100])
    entra.forms.clear()
    assert "Nobody has signed in" in run("load").output
    assert not entra.forms
    assert signed_in_user(device) == ""


def test_a_second_person_replaces_the_first(device, entra, run):
    run("signin")
    entra.user = "bo@contoso.example"
    run("signin")
    assert signed_in_user(device) == entra.user


def test_a_later_format_is_not_mistaken_for_no_sign_in(device, run):
    run("signin")
    next(device.logs.glob("*.cache")).write_text('{"version": 2}')
    assert "later bcdesk" in run("load").output


@pytest.mark.parametrize("auth", ["device", "browser"])
def test_waiting_for_the_person_can_be_cancelled(project_with, vault, entra, control, auth):
    project, entra.has_entered_code = project_with(auth=auth), False
    with pytest.raises(Cancelled):
        sign_in(project, lambda prompt: control.cancel(), control)
    assert not list(project.logs.glob("*.cache"))


@pytest.mark.parametrize(
    ("number", "words"), [(53003, "Conditional Access"), (530035, "security defaults"), (70020, "or the tenant blocks")]
)
def test_a_blocked_code_points_to_the_browser(device, entra, run, number, words):
    entra.token_fault = lambda request: "device_code" in entra.forms[-1] and entra.error(number, kind="invalid_grant")

    output = " ".join(run("signin").output.split())

    assert words in output
    assert 'auth = "browser"' in output


@pytest.mark.parametrize("number", [53003, 530035])
def test_a_blocked_browser_does_not_point_to_the_browser(project_with, vault, browser, run, number):
    project_with(auth="browser")
    browser.update(error="access_denied", error_description=f"AADSTS{number}: Access has been blocked.")

    output = " ".join(run("signin").output.split())

    assert 'auth = "s2s"' in output
    assert 'auth = "browser"' not in output


def test_declining_in_the_browser_is_reported(project_with, vault, browser, run):
    project_with(auth="browser")
    browser.update(error="access_denied", error_description="AADSTS65004: User declined to consent.")
    assert "Nobody has consented" in run("signin").output


@pytest.mark.parametrize(
    ("error", "words"),
    [("authorization_declined", "was declined"), ("access_denied", "was declined"), ("expired_token", "in time")],
)
def test_a_refusal_without_a_number_does_not_blame_the_network(device, entra, run, error, words):
    entra.token_fault = lambda request: "device_code" in request.body and (400, {"error": error})
    assert words in run("signin").output


def test_a_missing_keyring_is_found_before_anyone_types(project_with, entra, run):
    project_with(auth="device")
    assert "missing or locked" in run("signin").output
    assert not entra.forms


def test_signin_and_secret_point_at_each_other(device, project, run, cli):
    assert "bcdesk signin" in run("secret").output
    assert "bcdesk secret" in cli("signin", "--project", project.folder).output
