from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import trustme

from bcdesk.delivery.host_keys import trust_key
from bcdesk.delivery.login import Login
from bcdesk.delivery.sftp import fetch_host_key
from bcdesk.delivery.upload import upload
from bcdesk.model.control import RunControl
from bcdesk.model.events import Message
from bcdesk.model.limits import RunLimits
from bcdesk.model.remote import RemoteFile
from bcdesk.project import Project
from bcdesk.secrets.export_secrets import store_export_secret
from bcdesk.setup.saving import create_project
from tests.bccl.conftest import bccl  # noqa: F401
from tests.support.file_servers import PASSWORD, FtpServer, SshServer, key_file

CONTENT = bytes(range(256)) * 5000


class Sender:
    """A project that uploads one file."""

    def __init__(self, project, path):
        self.project, self.path, self.events = project, path, []
        self.control = RunControl(self.events.append, limits=RunLimits(upload_retry_seconds=0.001))
        path.write_bytes(CONTENT)

    def __call__(self, url, **limits):
        self.control.limits = replace(self.control.limits, **limits)
        upload(self.path, Login(self.project, RemoteFile.parse(url)), self.control)

    @property
    def warnings(self):
        return " ".join(event.text for event in self.events if isinstance(event, Message))


@pytest.fixture
def send(tmp_path):
    values = {
        "source": {"url": "http://127.0.0.1:1/BC", "auth": "basic", "user": "nobody"},
        "destination": {"connect": "sqlite:///replica.db"},
    }
    return Sender(create_project(tmp_path / "sender", values), tmp_path / "local")


@pytest.fixture
def start(tmp_path, send, vault):
    """Starts a server, for which the project has the secret and the trust that it needs."""
    folder, home = tmp_path / "served", tmp_path / "server"
    folder.mkdir(), home.mkdir()

    def started(scheme, name="127.0.0.1", **options):
        if scheme == "sftp":
            server = SshServer(folder, home)
        elif scheme == "ftps":
            issuer, project = trustme.CA(), send.project
            issuer.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(home / "server.pem")
            issuer.cert_pem.write_to_path(project.path("ca.pem"))
            send.project = Project(project.folder, project.settings.with_source(ca_file="ca.pem"))
            server = FtpServer(folder, str(home / "server.pem"), **options)
        else:
            server = FtpServer(folder)
        stack.enter_context(closing(server))
        remote = RemoteFile.parse(server.login, needs_file=False)
        store_export_secret(remote, key_file(server.key) if scheme == "sftp" else PASSWORD)
        if scheme == "sftp":
            trust_key(send.project.folder, remote, fetch_host_key(remote))
        return server

    with ExitStack() as stack:
        yield started


def files_on(server):
    return {
        path.relative_to(server.folder).as_posix(): path.read_bytes()
        for path in server.folder.rglob("*")
        if path.is_file()
    }
