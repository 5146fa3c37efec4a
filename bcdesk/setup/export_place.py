"""Where an export writes, as the separate fields of a form, and a test of that place."""

import uuid
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

from bcdesk.delivery.login import Login
from bcdesk.delivery.session import Refused
from bcdesk.files.writing import require_writable
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.model.remote import PORTS, RemoteFile, is_remote
from bcdesk.project import ExportSettings, Project
from bcdesk.project.exports import COMPANY


@dataclass(frozen=True)
class ExportPlace:
    path: str = ""
    """On a server it starts in the folder that a login starts in, unless it starts with a slash."""
    scheme: str = ""
    """It is empty for a file on this machine or on a share."""
    host: str = ""
    port: str = ""
    user: str = ""

    @classmethod
    def of(cls, to: str) -> "ExportPlace":
        if not is_remote(to):
            return cls(to)
        remote = RemoteFile.parse(to)
        port = "" if remote.port == PORTS[remote.scheme] else str(remote.port)
        return cls(remote.path, remote.scheme, remote.host, port, "" if remote.is_anonymous else remote.user)

    @property
    def to(self) -> str:
        if not self.scheme:
            return self.path
        if {"/", "@", " "} & set(self.host) or self.host.count(":") == 1:
            raise InputError("delivery.address", "Server takes only a name, such as files.example.com.")
        if self.port and not (self.port.isascii() and self.port.isdecimal()):
            raise InputError("delivery.address", "The port must be a number.")
        host = f"[{self.host.strip('[]')}]" if ":" in self.host else self.host
        path = quote(self.path.replace("\\", "/"), safe="/{} ")
        if self.scheme != "sftp":
            path = f"/{path}"
        elif not path.startswith("/"):
            path = f"/~/{path}"
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        return f"{self.scheme}://{user}{host}{self.port and ':'}{self.port}{path}"


def try_place(project: Project, export: ExportSettings, secret: str, control: RunControl) -> str:
    """Creates, renames and deletes a small file, as an export does, and says what it found.

    `secret` stands in for the stored one, so that it can be tried before it is stored.
    """
    if not export.is_remote:
        require_writable(project.path(export.target_for("Company")))
        return f"This account can write to {project.path(export.to).parent}."
    remote = RemoteFile.parse(export.to)
    # The folders of single companies are made by the export, so the test is made above them.
    folder = remote.path.partition(COMPANY)[0]
    folder = folder[: folder.rfind("/") + 1]
    login = Login(project, remote, export.allow_ftp, secret)
    with closing(login.open(control.limits.upload_timeout_seconds)) as session:
        try:
            if folder:
                session.enter(folder.rstrip("/") or "/")
        except Refused:
            return f"{remote.host} lets {remote.user} in, but not into {folder}. The export will try to create it."
        name = f".bcdesk-test-{uuid.uuid4().hex[:8]}"
        session.put(name, [b"bcdesk"])
        try:
            session.rename(name, f"{name}.tmp")
            name += ".tmp"
        finally:
            session.delete(name)
    return f"{remote.host} lets {remote.user} in, and takes files{f' in {folder}' if folder else ''}."
