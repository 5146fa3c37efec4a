"""The address of a Business Central environment."""

import re
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from bcdesk.model.addressed_company import company_in
from bcdesk.model.errors import InvalidValue
from bcdesk.model.remedies import Remedy
from bcdesk.model.remote import is_loopback

ONLINE_API_HOST = "api.businesscentral.dynamics.com"
ONLINE_WEB_HOST = "businesscentral.dynamics.com"
_SERVICE_FOLDERS = {"api", "odatav4", "ws"}
_SOAP_ENDING = re.compile(r"(?i)(?:^|/)(?:(?:Codeunit|Page|Query)/[^/]+|Services|SystemService)\Z")
_COMPANY_IN_PATH = re.compile(r"(?is)/WS/.*/(?:Codeunit/|Page/|Query/|Services)|/Company\('.*?'\)")
"""Scripts write a company's name as it is, so a # or ? there does not end the path."""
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
    company: str = field(default="", compare=False)
    """The name or id of the company in the address as it was written. It is no part of the root."""

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Takes the root of the web services, any address under it, or the browser's address of BC online."""
        url = _COMPANY_IN_PATH.sub(lambda found: found[0].replace("#", "%23").replace("?", "%3F"), url.strip())
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, parts.port
            (host or "").encode("idna")  # The resolver will do the same, and refuses two dots in a row.
        except ValueError:
            raise InvalidValue("is not a web address", f"Write one like {_EXAMPLE}.") from None
        if parts.scheme not in ("http", "https") or not host or re.search(r"[\s<>\\]", parts.netloc):
            raise InvalidValue("is not a web address", f"Write one like {_EXAMPLE}.")
        if "@" in parts.netloc:
            raise InvalidValue("must not hold a user name or password", Remedy.SET_USER)
        segments = [unquote(segment) for segment in parts.path.rstrip("/").split("/")[1:]]
        if any("<" in segment for segment in segments):
            raise InvalidValue("still has a placeholder in angle brackets", "Put the real value in its place.")
        if host == ONLINE_WEB_HOST:
            if len(segments) < 2 or not all(segments[:2]):
                raise _no_environment(is_online=True)
            host, segments = ONLINE_API_HOST, ["v2.0", *segments[:2]]
        path, service = _split_at_service(segments)
        query = {name.lower(): value for name, value in parse_qsl(parts.query)}
        tenant = "" if host == ONLINE_API_HOST else query.get("tenant", "")
        return cls(parts.scheme, host, port, tuple(path), tenant, company_in(url, _soap_company(service)))

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}" if self.port else f"{self.scheme}://{host}"

    @property
    def root(self) -> str:
        return self.origin + "".join(f"/{quote(segment)}" for segment in self.path)

    def with_environment(self, environment: str) -> "Address":
        """The address of another environment of the same tenant, or of another instance on the same server."""
        return replace(self, path=(*self.path[:-1], environment))

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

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


def environment_name_or_address(text: str) -> str:
    if "://" in text:
        return str(Address.parse(text))
    if not re.fullmatch(r"(\w[\w .$-]{0,99})?", text.strip()):
        raise InvalidValue("is no environment's name or address", "Write a name such as Sandbox, or a whole address.")
    return text.strip()


def web_client_address(url: str) -> str:
    """Reduces an address from the browser to the web client's root. Nothing but a web address passes."""
    match = re.fullmatch(r"(?i)(https?://[\w.:\[\]-]+(?:/[^?#\s\\]*)?)(?:[?#].*)?", url.strip())
    if url.strip() and not match:
        raise InvalidValue("is not a web address", "Copy it from the browser, as in https://server/BC.")
    return match[1].rstrip("/") if match else ""


def _split_at_service(segments: list[str]) -> tuple[list[str], list[str]]:
    """Splits a path into the root's segments, and those from api, ODataV4, OData or WS on.

    An empty segment is what a script leaves of a variable that was not set.
    """
    positions = [position for position, segment in enumerate(segments) if segment]
    names = [segments[position] for position in positions]
    is_online = names[:1] == ["v2.0"]
    # What follows a tenant is the environment, even one that is called API or WS. An instance can be called so too.
    environment_at = 2 if is_online and len(names) > 2 and _TENANT.fullmatch(names[1]) else 0
    services = [at for at in range(len(names)) if _starts_service(names[at:])]
    start = next((at for at in services if at > environment_at), len(names))
    if environment_at in services:
        is_service = _is_whole_service(names[environment_at:]) and not _is_whole_service(names[start:])
        follows_a_gap = positions[environment_at] > environment_at
        if is_service or follows_a_gap:
            raise _no_environment(is_online)
    if start == len(names):
        return names, []
    if is_online and start < 3 and not segments[positions[start] - 1]:
        raise _no_environment(is_online)
    return names[:start], segments[positions[start] :]


def _starts_service(names: list[str]) -> bool:
    """A proxy's folder can be called odata, so that word counts only in BC's spelling or before a company."""
    if names[0].lower() == "odata":
        return names[0] == "OData" or _is_whole_service(names)
    return names[0].lower() in _SERVICE_FOLDERS


def _is_whole_service(names: list[str]) -> bool:
    """Whether the segments are a service's folder with what BC serves there, and so cannot be part of a root."""
    folder, rest = "".join(names[:1]).lower(), "/".join(names[1:])
    if folder == "ws":
        return bool(_SOAP_ENDING.search(rest))
    if folder == "api":
        return bool(re.match(r"(?i)(?:[^/]+/[^/]+/)?(?:v[0-9.]+|beta)/(?:companies|\$metadata)", rest))
    return bool(re.match(r"(?i)company\b|\$metadata", rest))


def _no_environment(is_online: bool) -> ValueError:
    if is_online:
        return InvalidValue("does not name both the tenant and the environment", f"Write one like {_EXAMPLE}.")
    return InvalidValue("does not name the server instance", "Write one like https://host:7048/<instance>.")


def _soap_company(service: list[str]) -> str:
    """The company stands between WS and the service, and can hold a slash, as in A/S."""
    if not service or service[0].lower() != "ws":
        return ""
    if service[1:2] == [""]:
        raise InvalidValue("has an empty company after /WS/", "Put the company's name there.")
    return _SOAP_ENDING.sub("", "/".join(service[1:]))
