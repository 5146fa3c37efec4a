"""Loopback servers for what the demo does not play: Microsoft Entra, and servers that are not BC at all."""

import json
import ssl
import threading
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import trustme

from bcdesk.bc.clients import DATA_REPLIES
from bcdesk.bc.http import BcHttp
from bcdesk.model.control import RunControl
from bcdesk.model.events import Waiting
from bcdesk.project import Project, SourceSettings, document
from tests.support.entra import Entra


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if isinstance(answer, bytes):
            self.wfile.write(answer)
            return
        status, content, headers = (*answer, {})[:3]
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET


@contextmanager
def serving(answer, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answer, server.requests = answer, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def serve():
    """Starts a server whose function returns (status, body), (status, body, headers), or the raw bytes to send."""
    with ExitStack() as stack:
        yield lambda answer, tls=None: stack.enter_context(serving(answer, tls))


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    issuer, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.issue_cert("127.0.0.1", "bc.test").configure_cert(tls)
    file = tmp_path_factory.mktemp("authority") / "issuer.pem"
    issuer.cert_pem.write_to_path(file)
    return SimpleNamespace(tls=tls, file=file)


@pytest.fixture
def entra(serve, authority):
    entra = Entra()
    entra.url = serve(entra.answer, authority.tls).url
    entra.settings = {"auth": "s2s", "client_id": "the-app", "tenant": "contoso", "login_url": entra.url}
    return entra


@pytest.fixture
def events():
    return []


@pytest.fixture
def waits(events):
    return lambda: [event for event in events if isinstance(event, Waiting)]


@pytest.fixture
def control(events):
    return RunControl(events.append)


@pytest.fixture
def http_to(control):
    with ExitStack() as stack:

        def connect(url, secret="demo", ca_file=None, reply_limits=DATA_REPLIES, **settings):
            source = SourceSettings(url=url, **{"auth": "basic", "user": "demo", "retries": 3} | settings)
            return stack.enter_context(closing(BcHttp(source, secret, control, ca_file, reply_limits=reply_limits)))

        yield connect


@pytest.fixture
def project_with(bc, entra, authority, tmp_path):
    """Creates a project that copies the demo's customers, signed in through Entra."""
    bc.accept_token = entra.tokens.__contains__

    def create(**settings):
        source = {"url": bc.url, "companies": bc.companies[:1], "ca_file": str(authority.file)} | entra.settings
        values = {"source": source | settings, "destination": {"connect": "sqlite:///replica.db"}}
        return Project.create(tmp_path, document.validate(values | {"tables": [{"table": 18}]}, "test"))

    return create
