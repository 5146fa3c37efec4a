import io
import threading
import zipfile
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from bcdesk.project import DestinationSettings, Project, Settings, SourceSettings
from tests.support.compiler import FakeCompiler

SECRET = "a-web-service-key"


class SymbolsServer(ThreadingHTTPServer):
    """Business Central's developer services, as far as symbols go."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), SymbolsHandler)
        self.asked = []
        self.packages = {}
        self.offer("System")
        self.offer("Application", "Base Application", "System Application")
        self.offer("Base Application", "System Application", "Business Foundation")
        self.offer("Business Foundation", "System Application")
        self.offer("System Application")

    def offer(self, name, *needs, version="26.1.2.3"):
        listed = "".join(f'<Dependency Name="{need}" Publisher="Microsoft" MinVersion="26.0.0.0"/>' for need in needs)
        manifest = (
            '\ufeff<Package xmlns="http://schemas.microsoft.com/navx/2015/manifest">'
            f'<App Name="{name}" Publisher="Microsoft" Version="{version}"/>'
            f"<Dependencies>{listed}</Dependencies></Package>"
        )
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("NavxManifest.xml", manifest)
        self.packages[name] = b"NAVX" + bytes(32) + b"NAVX" + content.getvalue()


class SymbolsHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.asked.append(query)
        body = self.server.packages.get(query["appName"], b"") if url.path == "/BC/dev/packages" else b""
        if self.headers["Authorization"] != "Basic " + b64encode(f"ADMIN:{SECRET}".encode()).decode():
            status, body = 401, b""
        else:
            status = 200 if body else 404
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        """Keeps requests out of the tests' output."""


@pytest.fixture
def fake_compiler():
    return FakeCompiler


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder and PATH, so that no compiler of this machine is found."""
    folder = tmp_path / "home"
    (folder / "bin").mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    monkeypatch.delenv("DOTNET_CLI_HOME", raising=False)
    return folder


@pytest.fixture
def symbols_server():
    with SymbolsServer() as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def symbols_project(symbols_server, tmp_path, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", SECRET)
    url = f"http://127.0.0.1:{symbols_server.server_port}/BC?tenant=north"
    settings = Settings(
        source=SourceSettings(url=url, auth="basic", user="ADMIN", retries=0),
        destination=DestinationSettings(connect="sqlite:///replica.db"),
    )
    return Project.create(tmp_path / "a customer", settings)
