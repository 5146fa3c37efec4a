import base64
import gzip
import json
import socket
import threading

import pytest

from bcdesk.bc.connector.client import Connector
from bcdesk.model.errors import BcdeskError, Cancelled, InputError


def failure(http, **options):
    with pytest.raises(BcdeskError) as caught:
        http.request("GET", "ODataV4/Company", **options)
    assert caught.value.next_step
    return caught.value


def names(http):
    return [company.name for company in Connector(http).companies()]


def test_a_request_carries_basic_credentials_a_fixed_language_and_the_servers_tenant(serve, http_to):
    server = serve(lambda request: (200, "{}"))
    assert http_to(f"{server.url}/BC?tenant=north", "k+y=", user="ann").request("POST", "x", body=b"[]") == b"{}"
    [request] = server.requests
    assert (request.path, request.body) == ("/BC/x?tenant=north", "[]")
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:k+y=").decode()
    assert (request.headers["Accept-Language"], request.headers["Content-Type"]) == ("en-US", "application/json")


def test_a_refused_key_is_sent_only_once(serve, http_to):
    server = serve(lambda request: (401, ""))
    assert failure(http_to(server.url)).code == "sign_in.rejected"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "message", "code", "requests"),
    [
        (408, "", "bc.timeout", 4),
        (504, "", "bc.timeout", 4),
        (429, "", "bc.throttled", 4),
        (500, "Something broke", "bc.unavailable", 4),
        (502, "", "bc.unavailable", 4),
        (503, "", "bc.unavailable", 4),
        (400, "Please try again later", "bc.unavailable", 4),
        (409, "The activity was deadlocked with another user", "bc.unavailable", 4),
        (400, "The filter is not valid", "bc.refused", 1),
        (403, "No permission", "bc.forbidden", 1),
        (404, "", "bc.not_found", 1),
        (405, "", "bc.not_found", 1),
        (413, "", "bc.refused", 1),
        (400, "bcdesk[no_permission] Table 5200 may not be read. CorrelationId: 1.", "connector.no_permission", 1),
        (400, "bcdesk[marker_missing] Gone.", "connector.marker_missing", 1),
    ],
)
def test_only_transient_failures_are_retried(serve, http_to, status, message, code, requests):
    server = serve(lambda request: (status, {"error": {"code": "Any", "message": message}}))
    assert failure(http_to(server.url)).code == code
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    "fault",
    [{"kind": "drop"}, {"kind": "cut"}, {"kind": "status", "status": 429}, {"kind": "html", "status": 502}],
    ids=str,
)
def test_a_transient_failure_is_waited_out_visibly(bc, http_to, waits, fault):
    http = http_to(bc.url)
    bc.faults([fault | {"after": 1, "times": 3}])
    assert names(http) == names(http) == bc.companies
    first, second, third = (wait.seconds for wait in waits())
    assert 0 < first < second < third


def test_half_a_reply_is_never_returned(bc, http_to):
    bc.faults([{"kind": "cut"}])
    assert failure(http_to(bc.url)).code == "bc.connection_lost"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": "2.5"}, 2.5),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:45 GMT", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 45),
        ({"Retry-After": "Wed Oct 21 07:28:45 2015", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 45),
    ],
)
def test_the_pause_is_the_one_asked_for_and_can_be_cancelled(serve, http_to, control, waits, headers, seconds):
    server = serve(lambda request: (429, "", headers))
    report = control.report
    control.report = lambda event: (report(event), waits() and control.cancel())
    with pytest.raises(Cancelled):
        http_to(server.url).request("GET", "x")
    assert [(wait.reason, wait.seconds) for wait in waits()] == [("throttled", seconds)]
    assert len(server.requests) == 1


@pytest.mark.parametrize("value", ["0", "soon", "-5", "Wed, 21 Oct 2015 07:28:00 GMT"])
def test_a_useless_retry_after_still_gives_a_pause(serve, http_to, waits, value):
    server = serve(lambda request: (503, "", {"Retry-After": value}))
    assert failure(http_to(server.url, retries=1)).code == "bc.unavailable"
    assert 0 < waits()[0].seconds < 1


@pytest.mark.parametrize("value", ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_very_long_pause_is_reported_instead_of_slept(serve, http_to, waits, value):
    server = serve(lambda request: (503, "", {"Retry-After": value}))
    assert "It asks for a pause" in failure(http_to(server.url)).what
    assert waits() == []


def test_a_timeout_goes_straight_to_a_caller_that_can_ask_for_less(serve, http_to):
    server = serve(lambda request: (408, ""))
    assert failure(http_to(server.url), retry_timeouts=False).code == "bc.timeout"
    assert len(server.requests) == 1


def test_a_server_that_never_answered_is_tried_only_twice(http_to, waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{closed.getsockname()[1]}"
        error = failure(http_to(f"http://{server}/BC", retries=8))
    assert (error.code, len(waits())) == ("bc.unreachable", 1)
    assert server in error.what


def test_a_compressed_reply_is_unpacked(bc, http_to):
    bc.faults([{"kind": "gzip"}])
    assert names(http_to(bc.url)) == bc.companies


def test_a_damaged_compressed_reply_is_an_error(serve, http_to):
    damaged = gzip.compress(b'{"value": []}')[:-8] + bytes(8)
    server = serve(lambda request: b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + damaged)
    assert failure(http_to(server.url)).code == "bc.connection_lost"


@pytest.mark.parametrize("status", [200, 403, 404])
def test_a_web_page_is_named_by_its_title(serve, http_to, status):
    server = serve(lambda request: (status, "\n<!DOCTYPE html><title>Blocked &amp; logged\x1b[2J</title><p>Long text"))
    error = failure(http_to(server.url))
    assert (error.code, len(server.requests)) == ("bc.web_page", 1)
    assert error.what.endswith("titled: Blocked & logged [2J.")


def test_credentials_do_not_follow_a_redirect(serve, http_to):
    elsewhere = serve(lambda request: (200, "{}"))
    server = serve(lambda request: (302, "", {"Location": elsewhere.url}))
    assert failure(http_to(server.url)).code == "bc.redirected"
    assert elsewhere.requests == []


def test_a_wrong_environment_is_told_from_the_gateways_xml(bc, http_to):
    assert failure(http_to(bc.url.replace("Production", "Sandbox"))).code == "bc.environment"


def test_a_request_that_hangs_can_be_cancelled(serve, http_to, control):
    released = threading.Event()
    server = serve(lambda request: (control.cancel(), released.wait(), b"")[-1])
    with pytest.raises(Cancelled):
        http_to(server.url).request("GET", "x")
    released.set()


def test_a_certificate_is_trusted_only_through_its_issuer(serve, http_to, authority):
    server = serve(lambda request: (200, "{}"), authority.tls)
    assert failure(http_to(server.url)).code == "bc.certificate"
    assert server.requests == []
    assert http_to(server.url, ca_file=authority.file).request("GET", "x") == b"{}"


@pytest.mark.parametrize("content", [None, "no certificate"])
def test_a_bad_ca_file_is_bad_input(http_to, tmp_path, content):
    if content:
        (tmp_path / "issuer.pem").write_text(content)
    with pytest.raises(InputError, match=r"issuer\.pem cannot be read"):
        http_to("https://127.0.0.1/BC", ca_file=tmp_path / "issuer.pem")


def test_unusable_proxy_settings_are_explained_and_spare_loopback(bc, http_to, monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://ann:proxy-password@127.0.0.1")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(BcdeskError, match="HTTPS_PROXY") as caught:
        http_to("https://bc.invalid/BC")
    assert "proxy-password" not in str(caught.value)
    assert names(http_to(bc.url)) == bc.companies


KEY = "Zm9v+YmFy/Kq0123456789=="
ECHOES = {
    "json": lambda text: (400, json.dumps({"error": {"message": text}}).replace("+", "\\u002B")),
    "xml": lambda text: (400, f"<error><message>{text.replace('+', '&#43;')}</message></error>"),
    "page": lambda text: (200, f"<html><title>{text.replace('+', '&#43;')}</title>"),
    "connector": lambda text: (400, {"error": {"message": f"bcdesk[refused] {text}"}}),
    "not http": lambda text: f"{text}\r\n\r\n".encode(),
}


@pytest.mark.parametrize("echo", ECHOES)
def test_a_key_that_the_server_echoes_is_hidden(serve, http_to, events, echo):
    server = serve(lambda request: ECHOES[echo](f"You sent {KEY} as {request.headers['Authorization']}"))
    shown = f"{failure(http_to(server.url, KEY))} {events}"
    assert "You sent *** as Basic ***" in shown
    assert "YmFy" not in shown
