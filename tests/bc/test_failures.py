"""What Business Central's errors become: which are retried, and what is said of each."""

import pytest

from bcdesk.bc.source import BusinessCentral
from bcdesk.cli.bccl import run_line
from bcdesk.model.errors import BcdeskError

CORRELATION = "64c04b4f-edf8-4fda-836a-df76af0b519d"
CONNECTOR, PAGE = "ODataV4/bcdesk_Rows", "ODataV4/Customers"
DENIED = "Sorry, the current permissions prevented the action. (TableData 18 Customer Read: Base Application)"
DENIED_IN_GERMAN = "Die aktuellen Berechtigungen haben die Aktion verhindert. (TableData 18 Debitor Lesen)"


@pytest.fixture
def ask(serve, http_to):
    """Returns the error, and how many requests were made."""

    def ask(status, code, message, path=PAGE):
        body = {"error": {"code": code, "message": f"{message}  CorrelationId:  {CORRELATION}."}}
        server = serve(lambda request: (status, body))
        with pytest.raises(BcdeskError) as caught:
            http_to(f"{server.url}/BC", retries=1).request("GET", path)
        return caught.value, len(server.requests)

    return ask


@pytest.mark.parametrize("path", [CONNECTOR, PAGE])
@pytest.mark.parametrize(
    ("status", "code"),
    [
        (409, "Request_EntityChanged"),
        (409, ""),
        (400, "Request_EntityChanged"),
        (400, "Internal_ServerError"),
        (404, "Internal_ServerError"),
        *[(status, "Internal_TenantUnavailable") for status in (400, 401, 403, 404, 503)],
    ],
)
def test_a_transient_error_is_known_by_status_and_code_in_any_language(ask, status, code, path):
    error, requests = ask(status, code, "Der Vorgang ist fehlgeschlagen.", path)

    assert (error.code, error.retryable, requests) == ("bc.unavailable", True, 2)
    assert "permission" not in error.next_step


@pytest.mark.parametrize(
    "code", ["Application_FilterErrorException", "Application_DialogException", "BadRequest_NotFound"]
)
def test_a_refusal_is_not_retried_for_the_words_in_it(ask, code):
    error, requests = ask(400, code, "The filter 'DEADLOCK' is not valid. Correct it and try again.")

    assert (error.code, requests) == ("bc.refused", 1)


@pytest.mark.parametrize("path", [CONNECTOR, PAGE])
@pytest.mark.parametrize("status", [400, 403, 500])
@pytest.mark.parametrize("message", [DENIED, DENIED_IN_GERMAN])
def test_a_missing_permission_is_not_retried_though_its_code_is_a_transient_one(ask, message, status, path):
    error, requests = ask(status, "Internal_ServerError", message, path)

    assert (error.code, requests) == ("bc.forbidden", 1)


@pytest.mark.parametrize("path", [CONNECTOR, PAGE])
@pytest.mark.parametrize("status", [400, 401, 403, 404, 405, 408, 409, 429, 500, 501, 504])
def test_every_error_shows_bcs_message_and_its_id_however_long_the_message(ask, status, path):
    error, _ = ask(status, "Unknown", "BC's own words. " + "More. " * 500, path)

    assert f"HTTP {status}: BC's own words." in error.what
    assert error.what.endswith(f"CorrelationId: {CORRELATION}.")
    assert len(error.what) < 700


def test_a_401_for_the_credentials_also_names_its_other_causes(ask):
    error, requests = ask(401, "Authentication_InvalidCredentials", "The server has rejected the client credentials.")

    assert (error.code, requests) == ("sign_in.rejected", 1)
    for words in ("`bcdesk secret`", "no permission for the company", "while the company opens"):
        assert words in error.next_step


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Unknown", DENIED),
        ("Internal_ServerError", DENIED),
        ("Application_DialogException", "The licence has run out."),
    ],
)
def test_a_401_from_inside_bc_does_not_blame_the_credentials(ask, code, message):
    error, requests = ask(401, code, message)

    assert (error.code, requests) == ("sign_in.rejected", 1)
    assert message in error.what
    assert "OnOpenCompany" in error.next_step
    assert "credentials" not in str(error)


@pytest.mark.parametrize("path", [CONNECTOR, PAGE])
@pytest.mark.parametrize("code", ["Internal_RecordNotFound", "Internal_DataNotFoundFilter"])
def test_a_missing_record_is_not_a_missing_service(ask, code, path):
    error, _ = ask(404, code, "The Shipping Setup does not exist.", path)

    assert error.code == "bc.refused"
    assert "The Shipping Setup does not exist." in error.what
    assert "install" not in str(error)


def test_a_missing_connector_names_the_command_that_installs_it(ask):
    error, _ = ask(404, "BadRequest_NotFound", "No HTTP resource was found.", CONNECTOR)

    assert error.code == "bc.no_connector"
    assert "`bcdesk connector install`" in error.next_step


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((401, "", {"request-id": CORRELATION}), f"HTTP 401. CorrelationId: {CORRELATION}."),
        ((400, {"error": {"code": None, "message": "No."}}), "HTTP 400: No."),
        ((400, {"error": {"code": "", "message": {"lang": "en-US", "value": "No."}}}), "HTTP 400: No."),
        ((400, '\ufeff{"error": {"message": "No."}}'), "HTTP 400: No."),
    ],
)
def test_other_forms_of_an_error_keep_their_explanation(serve, http_to, reply, said):
    with pytest.raises(BcdeskError) as caught:
        http_to(serve(lambda request: reply).url).request("GET", PAGE)

    assert caught.value.what.endswith(said)


@pytest.mark.parametrize("apis_first", [False, True])
@pytest.mark.parametrize(
    ("listed", "step"),
    [({"value": [{"Name": "CRONUS"}]}, "Upgrade the server to Business Central"), ({"status": "up"}, "Check that url")],
)
def test_a_list_of_companies_that_cannot_be_used_does_not_blame_the_connector(serve, http_to, apis_first, listed, step):
    server = serve(lambda request: (200, listed) if request.path.endswith("ODataV4/Company") else (404, ""))

    with pytest.raises(BcdeskError) as caught:
        BusinessCentral(http_to(f"{server.url}/NAV"), apis_first=apis_first).companies()

    assert caught.value.code == "bc.unreadable"
    assert step in caught.value.next_step


def test_a_remembered_client_secret_that_entra_refuses_is_remembered_again(project_with, vault, monkeypatch, capsys):
    project = project_with()
    monkeypatch.chdir(project.folder)
    sign_in = ["--auth", "S2S", "--tenantid", "contoso", "--clientid", "the-app", "--clientsecret", "wrong"]
    assert run_line(["-w", project.settings.source.url, *sign_in, "--remember"]) == 0

    assert run_line(["-t", "getdata", "-s", "table=18", "-o", "C.csv"]) == 1
    assert "Run the --remember line again, and give --clientsecret" in capsys.readouterr().err
