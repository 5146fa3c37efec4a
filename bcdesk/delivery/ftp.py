"""FTP, and FTP over TLS."""

import ftplib
import socket
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from typing import Any, cast

from bcdesk.bc.clients import certificate_failure
from bcdesk.delivery.session import WRITING, Failures, Refused
from bcdesk.model.remote import RemoteFile

IMPLICIT_TLS_PORT = 990
_REPLY_SECONDS = 5


class _Client(ftplib.FTP):
    def getline(self) -> str:
        # Servers word their replies in any code page, and only the number at the start matters.
        replies = cast(TextIOWrapper, self.file)
        if replies.errors != "replace":
            replies.reconfigure(errors="replace")
        return super().getline()


class _TlsClient(_Client, ftplib.FTP_TLS):
    def getresp(self) -> str:
        # On this port the server waits for the handshake before it says anything.
        if self.port == IMPLICIT_TLS_PORT and self.sock and not isinstance(self.sock, ssl.SSLSocket):
            self.sock = self.context.wrap_socket(self.sock, server_hostname=self.host)
            self.file = self.sock.makefile("r", encoding=self.encoding)
        return super().getresp()

    def ntransfercmd(self, cmd: str, rest: Any = None) -> tuple[socket.socket, int | None]:
        """Most servers insist that the data connection resumes the control connection's session, as ftplib does not."""
        data, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        session = cast(ssl.SSLSocket, self.sock).session
        return self.context.wrap_socket(data, server_hostname=self.host, session=session), size


class FtpSession:
    """Implements `bcdesk.delivery.session.Session`. Without `tls` nothing is encrypted, and with it everything is."""

    def __init__(self, remote: RemoteFile, password: str, tls: ssl.SSLContext | None, timeout: float) -> None:
        self._failures, self._timeout = Failures(remote, password), timeout
        self._client = _TlsClient(context=tls, timeout=timeout) if tls else _Client(timeout=timeout)
        try:
            with self._trying("log in"):
                self._client.connect(remote.host, remote.port)
                self._log_in(remote.user, password)
        except BaseException:
            self._client.close()
            raise

    def _log_in(self, user: str, password: str) -> None:
        client = self._client
        if isinstance(client, _TlsClient) and not isinstance(client.sock, ssl.SSLSocket):
            with self._agreeing_on_tls():
                client.auth()
        try:
            client.login(user, password)
        except (ftplib.error_perm, ftplib.error_reply) as error:
            raise self._failures.login(error) from None
        if isinstance(client, _TlsClient):
            with self._agreeing_on_tls():
                client.prot_p()
        with suppress(ftplib.error_perm, ftplib.error_temp):
            client.sendcmd("OPTS UTF8 ON")  # Without this, some servers read names in their own code page.

    @contextmanager
    def _agreeing_on_tls(self) -> Iterator[None]:
        try:
            yield
        except ftplib.error_perm as error:
            raise self._failures.no_tls(error) from None

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except ftplib.error_perm as error:
            raise self._failures.refused(action, error) from None
        except ftplib.error_temp as error:
            # The replies from 420 to 429 are about the connection, but some servers report a full disk with one too.
            refusal = self._failures.refused(action, error, retryable=True)
            is_lost = refusal.retryable and str(error).startswith("42")
            raise self._failures.connection(action, error) if is_lost else refusal from None
        except (ftplib.Error, OSError, EOFError, UnicodeDecodeError) as error:
            if reason := certificate_failure(error):
                raise self._failures.certificate(reason) from None
            raise self._failures.connection(action, error) from None

    def enter(self, folder: str) -> None:
        with self._trying(f"open the folder {folder}"):
            self._client.cwd(folder)

    def make_folder(self, folder: str) -> None:
        with self._trying(f"create the folder {folder}"):
            self._client.voidcmd(f"MKD {folder}")

    def names(self) -> list[str]:
        with self._trying("list the folder"):
            with suppress(ftplib.error_perm):
                return [name for name, _ in self._client.mlsd()]
            return self._client.nlst("-a")  # Without -a, such servers leave out the names that start with a dot.

    def put(self, name: str, blocks: Iterable[bytes]) -> None:
        with self._trying(WRITING):
            self._client.voidcmd("TYPE I")
            with self._client.transfercmd(f"STOR {name}") as data:
                try:
                    for block in blocks:
                        data.sendall(block)
                except OSError:
                    # A server that cannot write closes the data connection, and may say why on the other one.
                    with suppress(OSError, EOFError):
                        self._read_prompt_reply()
                    raise
                if isinstance(data, ssl.SSLSocket):
                    try:
                        data.unwrap()
                    except OSError:
                        # Some servers always hang up without answering this. The reply says whether all has arrived.
                        data.close()
                        self._read_prompt_reply()
                        return
            self._client.voidresp()

    def _read_prompt_reply(self) -> None:
        """A server that has ended the transfer replies at once, or not at all."""
        control = cast(socket.socket, self._client.sock)
        control.settimeout(min(self._timeout, _REPLY_SECONDS))
        self._client.voidresp()
        control.settimeout(self._timeout)

    def size(self, name: str) -> int | None:
        with suppress(Refused, ValueError), self._trying("tell a file's size"):
            self._client.voidcmd("TYPE I")
            return self._client.size(name)
        return None

    def rename(self, name: str, new_name: str) -> None:
        with self._trying(f"rename a file to {new_name}"):
            self._client.rename(name, new_name)

    def delete(self, name: str) -> None:
        with self._trying(f"delete {name}"):
            self._client.delete(name)

    def close(self) -> None:
        with suppress(OSError):
            self._client.putcmd("QUIT")  # The reply is not waited for, since the server may be what has failed.
        with suppress(OSError):
            self._client.close()
