"""The way to Business Central: proxies, issuers, tenants and environments, and what each fault on it says."""

import json
import select
import socket
import ssl

import pytest

from bcdesk.bc.auth.entra_errors import ENTRA_ERRORS
from bcdesk.model.errors import BcdeskError
from bcdesk.project import SourceSettings
from tests.bc.conftest import Handler


def tunnel(handler):
    handler.server.requests.append(handler.path)
    status, _ = handler.server.answer(handler)
    handler.send_response_only(status)
    handler.end_headers()
    if status == 200:
        with socket.create_connection(("127.0.0.1", int(handler.path.rpartition(":")[2]))) as far:
            ends = {far: handler.connection, handler.connection: far}
            while data := (ready := select.select(list(ends), [], [])[0][0]).recv(65536):
                ends[ready].sendall(data)


@pytest.fixture
def proxy(serve, monkeypatch):
    monkeypatch.setattr(Handler, "do_CONNECT", tunnel, raising=False)
    return serve(lambda request: (200, ""))


@pytest.fixture
def remote(serve, authority, monkeypatch):
    """A server on loopback under a name that is not, since the account's proxy is never used for loopback."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: resolve("127.0.0.1", *rest))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return serve(lambda request: (200, "data"), authority.tls).url.replace("127.0.0.1", "bc.test")


def refusal(http):
    with pytest.raises(BcdeskError) as caught:
        http.get("api/v2.0/companies")
    return caught.value


def assert_all_differ(errors):
    assert all(error.next_step for error in errors)
    assert len({error.what for error in errors}) == len({error.next_step for error in errors}) == len(errors)


@pytest.mark.parametrize(
    ("setting", "variables", "is_used"),
    [
        ("{}", {}, True),
        ("{}", {"HTTPS_PROXY": "::unusable", "NO_PROXY": "bc.test"}, True),
        ("", {"HTTPS_PROXY": "{}"}, True),
        ("", {"HTTPS_PROXY": "{}", "NO_PROXY": "bc.test"}, False),
        ("none", {"HTTPS_PROXY": "{}"}, False),
    ],
)
def test_the_projects_proxy_goes_before_the_accounts(
    proxy, remote, http_to, authority, monkeypatch, setting, variables, is_used
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(proxy.url))
    assert http_to(remote, "key", authority.file, proxy=setting.format(proxy.url)).get("a").content == b"data"
    assert proxy.requests == ([remote.removeprefix("https://")] if is_used else [])


def test_entra_is_reached_through_the_proxy_too(proxy, remote, entra, http_to, authority):
    assert http_to(remote, entra.secret, authority.file, proxy=proxy.url, **entra.settings).get("a").content == b"data"
    assert {f"https://{item}" for item in proxy.requests} == {remote, entra.url}


def test_a_proxy_that_refuses_is_named_without_its_password(proxy, remote, http_to, monkeypatch):
    proxy.answer = lambda request: (407, "")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//ann:hunter2@"))
    error = refusal(http_to(remote))
    assert error.code == "bc.proxy"
    assert "hunter2" not in str(error.problem)


@pytest.mark.parametrize("text", ["http://ann:word@proxy:80", "socks5://proxy:1080", "proxy", "proxy:99999"])
def test_a_proxy_setting_is_a_host_and_a_port(text):
    with pytest.raises(ValueError, match=r"is not a proxy|must not hold"):
        SourceSettings(url="https://bc.test/BC", auth="windows", proxy=text)


@pytest.mark.parametrize(
    "form",
    [
        str.encode,
        ssl.PEM_cert_to_DER_cert,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"\ufeff{text}".encode("utf-16-be"),
        lambda text: f"Müller CA\n{text}".encode("cp1252"),
    ],
)
def test_a_private_issuer_is_read_in_any_form(serve, authority, http_to, tmp_path, form):
    (tmp_path / "issuer").write_bytes(form(authority.file.read_text()))
    server = serve(lambda request: (200, "data"), authority.tls)
    assert http_to(server.url, "key", tmp_path / "issuer").get("a").content == b"data"


def test_every_request_names_the_servers_tenant_once(serve, http_to):
    server = serve(lambda request: (200, {}))
    http = http_to(f"{server.url}/BC?tenant=t1")
    http.request("POST", "a", params={"company": "A"}, body=b"{}")
    http.get("b")
    http.get("/BC/c?Tenant=other&$skiptoken=1")
    paths = ["/BC/a?company=A&tenant=t1", "/BC/b?tenant=t1", "/BC/c?$skiptoken=1&tenant=t1"]
    assert [request.path for request in server.requests] == paths


def test_environments_are_listed_with_their_urls(project, bc, cli):
    found = json.loads(cli("environments", "--json", "--project", project.folder).stdout)["environments"]
    assert bc.url in [item["url"] for item in found]
    assert bc.url in cli("environments", "--project", project.folder).output


def test_a_server_on_premises_has_no_environments(project_with, bc, cli, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "unused")
    project = project_with(url=bc.url.partition("/v2.0")[0] + "/BC")
    assert "on premises" in cli("environments", "--project", project.folder).output


def test_each_kind_of_entra_error_has_its_own_message(bc, entra, authority, http_to, waits):
    errors = {}
    for number, (kind, *_) in ENTRA_ERRORS.items():
        entra.token_fault = lambda request, number=number: entra.error(number)
        errors[kind] = error = refusal(http_to(bc.url, entra.secret, authority.file, **entra.settings))
        code = kind if kind in ("secret", "secret_expired", "client", "tenant") else "refused"
        assert (error.code, bool(error.next_step)) == (f"sign_in.{code}", True)
    assert len({error.what for error in errors.values()}) == len(errors)
    assert not waits()


def test_401_403_404_and_405_each_have_their_own_message(serve, http_to):
    servers = [serve(lambda request, status=status: (status, "")) for status in (401, 403, 404, 405)]
    assert_all_differ([refusal(http_to(server.url)) for server in servers])


def test_a_wrong_tenant_environment_secret_permission_and_a_proxys_page_are_told_apart(
    bc, entra, authority, http_to, serve
):
    def fault(url=bc.url, secret=entra.secret, **settings):
        return refusal(http_to(url, secret, authority.file, **entra.settings | settings))

    bc.accept_token = entra.tokens.__contains__
    entra.discovery_fault = lambda request: "/nobody/" in request.path and entra.error(90002)
    errors = {
        "sign_in.tenant": fault(tenant="nobody"),
        "bc.environment": fault(bc.url.rpartition("/")[0] + "/Nowhere"),
        "sign_in.secret": fault(secret="wrong"),
        "bc.forbidden": fault(serve(lambda request: (403, {"error": {"message": "No permission."}})).url),
        "bc.web_page": fault(serve(lambda request: (403, "<html><title>Blocked</title></html>")).url),
    }
    assert [error.code for error in errors.values()] == list(errors)
    assert_all_differ(errors.values())
