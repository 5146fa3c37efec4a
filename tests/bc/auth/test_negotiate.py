import base64
import hashlib
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import spnego
from spnego.channel_bindings import GssChannelBindings
from spnego.exceptions import SpnegoError

from bcdesk.model.errors import BcdeskError
from tests.bc.conftest import Handler

USER, PASSWORD = "CONTOSO\\ann", "pässword-1"


class Acceptor:
    """Signs in connections, as Windows does. Each has a thread of its own."""

    def __init__(self, scheme):
        self.scheme, self.bindings, self.connection = scheme, None, threading.local()
        self.failures, self.sign_ins = [], []
        self.before_challenge = self.before_answer = lambda: None

    def answer(self, request):
        context, challenge = getattr(self.connection, "context", None), self.scheme
        if token := request.headers.get("Authorization", "").partition(" ")[2]:
            context = context or spnego.server(protocol=self.scheme.lower(), channel_bindings=self.bindings)
            try:
                challenge += " " + base64.b64encode(context.step(base64.b64decode(token)) or b"").decode()
                if context.complete:
                    self.sign_ins.append(context.client_principal)
            except SpnegoError as error:
                self.failures.append(error)
                context = None
            self.connection.context = context
        else:
            self.before_challenge()
        if not (context and context.complete):
            return 401, "", {"WWW-Authenticate": challenge}
        self.before_answer()
        return 200, f"{request.path} {request.body}"


@pytest.fixture(autouse=True)
def _without_windows_own_sign_in(monkeypatch):
    """SSPI would try the made-up user against the machine's real accounts, and Wine's has no NTLM."""
    monkeypatch.setattr("spnego.auth.SSPIProxy.available_protocols", lambda options=None: [])


@pytest.fixture(params=["Negotiate", "NTLM"])
def acceptor(request, tmp_path, monkeypatch):
    (tmp_path / "users").write_text(f"CONTOSO:ann:{PASSWORD}\n", "utf-8")
    monkeypatch.setenv("NTLM_USER_FILE", str(tmp_path / "users"))
    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")
    return Acceptor(request.param)


@pytest.fixture
def windows(http_to, authority):
    return lambda url, password=PASSWORD: http_to(url, password, authority.file, auth="windows", user=USER)


def test_a_connection_signs_in_once_and_carries_bodies_and_the_tenant(serve, acceptor, windows):
    server = serve(acceptor.answer)
    http = windows(f"{server.url}/BC?tenant=t1")
    assert http.request("POST", "a", body=b'{"n":1}') == b'/BC/a?tenant=t1 {"n":1}'
    assert http.get("b").content == b"/BC/b?tenant=t1 "
    assert acceptor.sign_ins == [USER]
    assert all(request.path.endswith("?tenant=t1") for request in server.requests)


def test_parallel_requests_each_sign_in_a_connection(serve, acceptor, windows):
    http = windows(serve(acceptor.answer).url)
    http.get("first")
    acceptor.before_answer = threading.Barrier(4, timeout=30).wait
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: http.request("POST", "a", body=b"%d" % n), range(12)))
    assert answers == [b"/a %d" % n for n in range(12)]
    assert acceptor.sign_ins == [USER] * 4


def test_a_wrong_password_is_tried_once_however_many_ask(serve, acceptor, windows):
    acceptor.before_challenge = threading.Barrier(4, timeout=30).wait
    http = windows(serve(acceptor.answer).url, "wrong")
    with ThreadPoolExecutor(4) as pool:
        errors = [future.exception() for future in [pool.submit(http.get, "a") for _ in range(8)]]
    assert {error.code for error in errors} == {"sign_in.rejected"}
    assert len(acceptor.failures) == 1


@pytest.mark.parametrize("is_intercepted", [False, True])
def test_the_sign_in_is_bound_to_the_servers_certificate(serve, acceptor, windows, authority, is_intercepted):
    server = serve(acceptor.answer, authority.tls)
    certificate = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(server.server_address))
    digest = hashlib.sha256(b"another" if is_intercepted else certificate).digest()
    acceptor.bindings = GssChannelBindings(application_data=b"tls-server-end-point:" + digest)
    if is_intercepted:
        with pytest.raises(BcdeskError, match="401"):
            windows(server.url).get("a")
    else:
        assert windows(server.url).get("a").content == b"/a "


@pytest.mark.parametrize(
    ("challenge", "code"), [('Basic realm="BC"', "sign_in.not_offered"), ("NTLM AAAA", "sign_in.windows")]
)
def test_a_server_that_cannot_do_it_is_explained(serve, windows, challenge, code):
    with pytest.raises(BcdeskError) as caught:
        windows(serve(lambda request: (401, "", {"WWW-Authenticate": challenge})).url).get("a")
    assert caught.value.code == code
