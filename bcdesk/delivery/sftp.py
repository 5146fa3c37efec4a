"""SFTP. Import this module only when it is needed, because paramiko is slow to load."""

import io
import logging
import socket
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import paramiko

from bcdesk.delivery.host_keys import HostKey, require_trusted, trusted_key
from bcdesk.delivery.session import WRITING, Failures, Refused
from bcdesk.model.errors import BcdeskError
from bcdesk.model.limits import DEFAULT_LIMITS
from bcdesk.model.remote import RemoteFile
from bcdesk.secrets.private_keys import is_private_key, openssh_text

# The library logs a traceback for every failed connection, and it would appear in the terminal.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_ERRORS = (OSError, EOFError, UnicodeDecodeError, paramiko.SSHException, paramiko.SFTPError)
_KEY_TYPES = ("ssh-ed25519", "ecdsa", "ssh-rsa")


class _Connection:
    """An encrypted connection on which nobody has logged in yet."""

    def __init__(self, remote: RemoteFile, timeout: float, key_type: str = "") -> None:
        self._failures, self._timeout, self._was_closed = Failures(remote), timeout, False
        try:
            self.transport = paramiko.Transport(socket.create_connection((remote.host, remote.port), timeout))
        except OSError as error:
            raise self._failures.connection("connect", error) from None
        self.channel: paramiko.Channel | None = None
        # `trying` keeps the time, and the library would report a slow login as a wrong password.
        self.transport.banner_timeout = self.transport.handshake_timeout = self.transport.auth_timeout = 2 * timeout
        # A server has a key of each type, and must show the one that was confirmed. RSA's algorithms have other names.
        options, wanted = self.transport.get_security_options(), key_type.replace("ssh-rsa", "rsa-")
        options.key_types = sorted(options.key_types, key=lambda name: not name.startswith(wanted))
        try:
            with self.trying("connect"):
                self.transport.start_client()
                key = self.transport.get_remote_server_key()
        except BaseException:
            self.close()
            raise
        self.host_key = HostKey(key.get_name(), key.fingerprint)

    @contextmanager
    def trying(self, action: str) -> Iterator[None]:
        """Several of paramiko's waits have no time limit, so a timer ends them by closing the connection."""
        timer = threading.Timer(self._timeout, self.close)
        timer.daemon = True
        timer.start()
        try:
            yield
        except _ERRORS as error:
            if isinstance(error, OSError) and self.transport.is_active() and self.channel and not self.channel.closed:
                raise self._failures.refused(action, error) from None
            raise self._failures.connection(action, "timed out" if self._was_closed else error) from None
        finally:
            timer.cancel()

    def close(self) -> None:
        self._was_closed = True
        self.transport.close()
        self.transport.sock.close()


def fetch_host_key(
    remote: RemoteFile, key_type: str = "", timeout: float = DEFAULT_LIMITS.upload_timeout_seconds
) -> HostKey:
    """The key that the server shows, of this type if it has one. Neither the user nor a secret is sent."""
    with closing(_Connection(remote, timeout, key_type)) as connection:
        return connection.host_key


def host_key_with(remote: RemoteFile, fingerprint: str) -> HostKey:
    """An administrator may give the fingerprint of any of the server's keys."""
    wanted, shown = "SHA256:" + fingerprint.strip().removeprefix("SHA256:").rstrip("="), []
    for key_type in _KEY_TYPES:
        key = fetch_host_key(remote, key_type)
        if key.fingerprint == wanted:
            return key
        shown.append(key.fingerprint)
    raise BcdeskError(
        "delivery.host_key_differs",
        f"{remote.server} has no key with that fingerprint. It shows {' and '.join(dict.fromkeys(shown))}.",
        "Check the address, and ask the server's administrator for the SHA256 fingerprint.",
    )


class SftpSession:
    """Implements `bcdesk.delivery.session.Session`. `folder` holds the confirmed host keys."""

    def __init__(self, remote: RemoteFile, folder: Path, read_secret: Callable[[], str], timeout: float) -> None:
        trusted = trusted_key(folder, remote)
        self._connection = _Connection(remote, timeout, trusted.type if trusted else "")
        self._trying = self._connection.trying
        try:
            require_trusted(folder, remote, self._connection.host_key)
            self._log_in(remote, read_secret())
            with self._trying("start SFTP"):
                channel = self._connection.transport.open_session()
                channel.invoke_subsystem("sftp")
                self._client = paramiko.SFTPClient(channel)
                self._connection.channel = channel
        except BaseException:
            self.close()
            raise

    def _log_in(self, remote: RemoteFile, secret: str) -> None:
        transport, key = self._connection.transport, _key_of(secret) if is_private_key(secret) else None
        with self._trying("log in"):
            try:
                more = (
                    transport.auth_publickey(remote.user, key) if key else transport.auth_password(remote.user, secret)
                )
            except paramiko.AuthenticationException as error:
                if not transport.is_active():
                    raise
                raise Failures(remote, secret).login(error) from None
        if more:
            raise Failures(remote).login(f"it also asks for {' or '.join(more)}, and bcdesk has one secret for a user")

    def enter(self, folder: str) -> None:
        with self._trying(f"open the folder {folder}"):
            if not stat.S_ISDIR(self._client.stat(folder).st_mode or 0):
                raise NotADirectoryError("it is a file")
            self._client.chdir(folder)

    def make_folder(self, folder: str) -> None:
        with self._trying(f"create the folder {folder}"):
            self._client.mkdir(folder)

    def names(self) -> list[str]:
        with self._trying("list the folder"):
            return self._client.listdir()

    def put(self, name: str, blocks: Iterable[bytes]) -> None:
        with self._trying(WRITING):
            file = self._client.open(name, "w", bufsize=0)
        for block in blocks:
            # paramiko ignores the replies to writes that are still under way when it closes a file, so a failed one
            # could leave a hole in a file of the right size. A write that is not pipelined checks all before it.
            last = (len(block) - 1) // file.MAX_REQUEST_SIZE * file.MAX_REQUEST_SIZE
            with self._trying(WRITING):
                file.set_pipelined(True)
                file.write(block[:last])
                file.set_pipelined(False)
                file.write(block[last:])
        with self._trying(WRITING):
            file.close()

    def size(self, name: str) -> int | None:
        with suppress(Refused), self._trying("tell a file's size"):
            found = self._client.stat(name)
            return None if stat.S_ISDIR(found.st_mode or 0) else found.st_size
        return None

    def rename(self, name: str, new_name: str) -> None:
        """The protocol's own rename never replaces a file. OpenSSH's extension does, and many servers have it."""
        with suppress(Refused), self._trying(f"rename a file to {new_name}"):
            self._client.posix_rename(name, new_name)
            return
        with self._trying(f"rename a file to {new_name}"):
            self._client.rename(name, new_name)

    def delete(self, name: str) -> None:
        with self._trying(f"delete {name}"):
            self._client.remove(name)

    def close(self) -> None:
        self._connection.close()


def _key_of(secret: str) -> paramiko.PKey:
    kind, text = openssh_text(secret)
    classes: dict[str, type[paramiko.PKey]] = {
        "rsa": paramiko.RSAKey,
        "ecdsa": paramiko.ECDSAKey,
        "ed25519": paramiko.Ed25519Key,
    }
    return classes[kind].from_private_key(io.StringIO(text))
