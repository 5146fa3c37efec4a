"""What an upload needs from a server, whatever its protocol, and the ways in which that fails."""

import re
from collections.abc import Iterable
from typing import Protocol

from bcdesk.model.errors import BcdeskError
from bcdesk.model.names import printable
from bcdesk.model.redaction import redact
from bcdesk.model.remote import RemoteFile

WRITING = "write the file"
_NO_SPACE = re.compile(r"(?i)^[45]52\b|no space|not enough space|disk (is )?full|quota exceeded")


class Session(Protocol):
    """A login. Its methods raise `Refused` if the server says no, and a retryable error if the connection fails."""

    def enter(self, folder: str) -> None: ...

    def make_folder(self, folder: str) -> None: ...

    def names(self) -> list[str]: ...

    def put(self, name: str, blocks: Iterable[bytes]) -> None: ...

    def size(self, name: str) -> int | None:
        """Returns None if that is no file, or if the server does not tell."""

    def rename(self, name: str, new_name: str) -> None:
        """Some servers replace a file that has the new name, and others refuse."""

    def delete(self, name: str) -> None: ...

    def close(self) -> None: ...


class Refused(BcdeskError):
    """The server has answered a request with an error."""


class Failures:
    """Words a session's errors. A server's reply may repeat the password, so that is taken out."""

    def __init__(self, remote: RemoteFile, secret: str = "") -> None:
        self._remote, self._secret = remote, secret

    def _quote(self, reply: object) -> str:
        text = getattr(reply, "strerror", None) or str(reply) or "the server closed it"
        return printable(redact(text, [self._secret]))[:300].rstrip(". ")

    def refused(self, action: str, reply: object, retryable: bool = False) -> Refused:
        what = f"{self._remote.server} refused to {action}: {self._quote(reply)}."
        if _NO_SPACE.search(str(reply)):
            return Refused("delivery.no_space", what, "Free some space on the server, which needs room for two copies.")
        step = (
            f"Check the path, the server's free space, and that {self._remote.user} may create, rename and delete "
            "files there."
        )
        return Refused("delivery.refused", what, step, retryable=retryable)

    def connection(self, action: str, cause: object) -> BcdeskError:
        # Some servers report a full disk only by breaking off the transfer.
        suspect = "the server's free space" if action == WRITING else "the address"
        return BcdeskError(
            "delivery.connection",
            f"The connection to {self._remote.server} failed while trying to {action}: {self._quote(cause)}.",
            f"Check {suspect}, the network and any firewall, and run it again.",
            retryable=True,
        )

    def login(self, reply: object) -> BcdeskError:
        """It is never tried again, because servers lock an account after a few wrong passwords."""
        return BcdeskError(
            "delivery.login",
            f"{self._remote.server} did not let {self._remote.user} in: {self._quote(reply)}.",
            f"Check the user. Store its secret with `bcdesk secret export --server {self._remote.login}`. "
            "A password in the address, or in BCDESK_EXPORT_SECRET, is used in place of the stored one.",
        )

    def no_tls(self, reply: object) -> BcdeskError:
        return BcdeskError(
            "delivery.tls",
            f"{self._remote.server} did not agree to encrypt the connection: {self._quote(reply)}.",
            "Ask the server's administrator to switch on FTP over TLS 1.2 or later, or use sftp://.",
        )

    def certificate(self, reason: str) -> BcdeskError:
        return BcdeskError(
            "delivery.certificate",
            f"The certificate of {self._remote.server} is not trusted: {self._quote(reason)}.",
            "Check that it is valid for that server. Add a private issuer to this machine's certificate store, or name "
            "the issuer's file as ca_file in [source].",
        )
