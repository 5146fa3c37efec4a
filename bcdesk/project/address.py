"""The address of a Business Central environment."""

import ipaddress
import re
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, quote, unquote, urlsplit

ONLINE_API_HOST = "api.businesscentral.dynamics.com"
_ONLINE_WEB_HOST = "businesscentral.dynamics.com"
_SERVICE_FOLDERS = {"api", "odatav4", "ws"}
_TENANT = re.compile(r"[0-9a-f-]{36}|.+\..+", re.IGNORECASE)
_EXAMPLE = f"https://{ONLINE_API_HOST}/v2.0/<tenant>/Production"


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None
    path: tuple[str, ...]
    server_tenant: str = ""
    """The `tenant` parameter of a server on premises that holds several."""

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Takes the root of the web services, any address under it, or the browser's address of BC online."""
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname, parts.port
            (host or "").encode("idna")  # As the resolver will, which refuses two dots in a row.
        except ValueError:
            raise ValueError(f"is not a web address. Write one like {_EXAMPLE}") from None
        if parts.scheme not in ("http", "https") or not host or re.search(r"[\s<>\\]", parts.netloc):
            raise ValueError(f"is not a web address. Write one like {_EXAMPLE}")
        if "@" in parts.netloc:
            raise ValueError("must not hold a user name or password. Set user, and run `bcdesk secret`")
        path = [unquote(segment) for segment in parts.path.split("/") if segment]
        if any("<" in segment for segment in path):
            raise ValueError("still has a placeholder in angle brackets. Put the real value in its place")
        if host == _ONLINE_WEB_HOST:
            if len(path) < 2:
                raise ValueError(f"does not name both the tenant and the environment. Write one like {_EXAMPLE}")
            host, path = ONLINE_API_HOST, ["v2.0", *path[:2]]
        # What follows a tenant is the environment, even one that is called API or WS.
        first = 3 if len(path) > 2 and path[0] == "v2.0" and _TENANT.fullmatch(path[1]) else 1
        for position, segment in enumerate(path[first:], first):
            if segment.lower() in _SERVICE_FOLDERS:
                del path[position:]
                break
        query = {name.lower(): value for name, value in parse_qsl(parts.query)}
        tenant = "" if host == ONLINE_API_HOST else query.get("tenant", "")
        return cls(parts.scheme, host, port, tuple(path), tenant)

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + f":{self.port}" * bool(self.port)

    @property
    def root(self) -> str:
        return self.origin + "".join(f"/{quote(segment)}" for segment in self.path)

    def beside(self, environment: str) -> "Address":
        """Another environment of the same tenant, or another instance on the same server."""
        return replace(self, path=(*self.path[:-1], environment))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def entra_tenant(self) -> str:
        return self.path[1] if len(self.path) == 3 and self.path[0] == "v2.0" else ""

    @property
    def name(self) -> str:
        """The environment's or server instance's name."""
        return self.path[-1] if self.path else self.host

    @property
    def environment(self) -> str:
        """Names the database behind the address. A port or a scheme can change while that stays the same."""
        host = "localhost" if self.is_loopback else self.host
        tenant = f"?tenant={self.server_tenant}" if self.server_tenant else ""
        return "/".join((host, *self.path)).casefold() + tenant.casefold()

    def __str__(self) -> str:
        return self.root + (f"?tenant={quote(self.server_tenant)}" if self.server_tenant else "")
