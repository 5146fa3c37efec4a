"""The address of a file on an FTP, FTPS or SFTP server."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from bcdesk.model.errors import InputError

PORTS = {"ftp": 21, "ftps": 21, "sftp": 22}
ANONYMOUS = "anonymous"
HOST_KEYS_FILE = "bcdesk-hosts.json"

_SCHEME = re.compile(r"(?i)(ftps?|sftp)://")
_ADDRESS = re.compile(
    r"(?s)(?:(?P<user>[^/]*)@)?(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<host>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?(?P<path>/.*)?"
)
_FORM = "Write it as sftp://user@host:port/folder/file.csv, or likewise with ftps:// or ftp://. The port is optional."


def is_remote(output: str) -> bool:
    """Whether an output is an address and not a path. `RemoteFile.parse` refuses the schemes that it does not know."""
    return bool(re.match(r"\s*[A-Za-z][A-Za-z0-9+]+://", output))


def is_loopback(host: str) -> bool:
    """Only such a host is sent a secret unencrypted without the user's consent."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class RemoteFile:
    scheme: str
    user: str
    host: str
    port: int
    path: str
    """It starts in the folder that a login starts in, unless it starts with a slash."""

    @classmethod
    def parse(cls, text: str, needs_file: bool = True, needs_user: bool = True) -> "RemoteFile":
        """No error quotes the address, because a mistyped one may hold a password."""
        scheme_found = _SCHEME.match(text := text.strip())
        if not scheme_found:
            raise _error("does not start with ftp://, ftps:// or sftp://")
        scheme, rest = scheme_found[1].lower(), text[scheme_found.end() :]
        if re.match(r"(?s)[^/@\[]*:(?![0-9]+(?:/|$)).*@|[^/]*:[^/]*@", rest):
            step = "Take it out, and store it with `bcdesk secret export`."
            raise InputError("delivery.address", "The server's address holds a password.", step)
        found = _ADDRESS.fullmatch(rest)
        # With no user, an @ in the path is more likely the end of a password that has a slash in it.
        if not found or (found["port"] and not found["user"] and "@" in (found["path"] or "")):
            raise _error("has no valid host and port")
        host, port = (found["ipv6"] or found["host"]).lower(), int(found["port"] or PORTS[scheme])
        if not 0 < port < 65536 or not _is_host(host):
            raise _error("has no valid host and port")
        user, path = unquote(found["user"] or ""), _path_of(scheme, unquote(found["path"] or ""))
        # A line break would end an FTP command, and start another.
        if not f"{user}{path}".isprintable():
            raise _error("holds a control character")
        if scheme == "sftp" and needs_user and not user:
            raise _error("names no user")
        if needs_file and path.rpartition("/")[2] in ("", ".", ".."):
            raise _error("names no file")
        return cls(scheme, user or ANONYMOUS, host, port, path)

    @property
    def place(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def server(self) -> str:
        return f"{self.scheme}://{self.place}"

    @property
    def login(self) -> str:
        """The address without its path."""
        return f"{self.scheme}://{quote(self.user, safe='')}@{self.place}"

    @property
    def folder(self) -> str:
        """It is empty, or ends with a slash."""
        return self.path.removesuffix(self.name)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_anonymous(self) -> bool:
        return self.scheme != "sftp" and self.user == ANONYMOUS

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    def require_allowed(self, allow_ftp: bool) -> None:
        if self.scheme == "ftp" and not (allow_ftp or self.is_loopback):
            raise InputError(
                "delivery.plain_ftp",
                f"Plain FTP would send the password and the file to {self.host} unencrypted.",
                "Use ftps:// or sftp://. To accept that, set allow_ftp = true in the export, or give bccl --allow-ftp.",
            )


def _path_of(scheme: str, written: str) -> str:
    """These are the rules of the schemes' standards, which curl follows too."""
    if scheme == "sftp":
        return written.removeprefix("/~/")
    return written.removeprefix("/")


def _is_host(host: str) -> bool:
    try:
        return bool(ipaddress.IPv6Address(host) if ":" in host else host.encode("idna"))
    except ValueError:
        return False


def _error(fault: str) -> InputError:
    return InputError("delivery.address", f"The server's address {fault}.", _FORM)
