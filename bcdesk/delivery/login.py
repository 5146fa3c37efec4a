"""Opening a session with the server of an address, with the secret that was stored for it."""

from dataclasses import dataclass, field

from bcdesk.bc.clients import tls_context
from bcdesk.delivery.session import Session
from bcdesk.model.errors import InputError
from bcdesk.model.remote import RemoteFile
from bcdesk.project import Project
from bcdesk.secrets.export_secrets import export_secret
from bcdesk.secrets.private_keys import is_private_key


@dataclass(frozen=True)
class Login:
    project: Project
    remote: RemoteFile
    allow_ftp: bool = False
    password: str = field(default="", repr=False)
    """A password that a BCCL line gives. It is used in place of the stored secret."""

    def open(self, timeout: float) -> Session:
        remote, project = self.remote, self.project
        remote.require_allowed(self.allow_ftp)
        if remote.scheme == "sftp":
            from bcdesk.delivery.sftp import SftpSession

            return SftpSession(remote, project.folder, self._secret, timeout)
        from bcdesk.delivery.ftp import FtpSession

        password = self._secret()
        if is_private_key(password) or {"\r", "\n"} & set(password):
            what = f"The secret for {remote.login} is a key or has a line break, and FTP takes only a password."
            raise InputError("delivery.login", what, "Check BCDESK_EXPORT_SECRET, or store the password again.")
        ca_file = project.settings.source.ca_file if remote.scheme == "ftps" else ""
        tls = tls_context(project.existing_path(ca_file) if ca_file else None) if remote.scheme == "ftps" else None
        return FtpSession(remote, password, tls, timeout)

    def _secret(self) -> str:
        return self.password or ("" if self.remote.is_anonymous else export_secret(self.remote).read())
