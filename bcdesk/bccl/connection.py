"""Where a line reads and writes. What it leaves out comes from the project, then from what was remembered."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from bcdesk.bccl.line import BcclLine
from bcdesk.files.versioned import decode_versioned
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project import Project, Settings, document
from bcdesk.project.address import Address
from bcdesk.secrets.store import Secret

FORMAT_VERSION = 1
_SOAP_PORT, _ODATA_PORT = 7047, 7048
_CREDENTIALS = ("auth", "account", "tenant", "secret")
_REMEMBERED = Secret("remembered", "bccl", "connection")


class ConnectionOptions(msgspec.Struct, frozen=True, omit_defaults=True):
    """An empty member is one that was left out."""

    version: int
    url: str = ""
    company: str = ""
    auth: str = ""
    account: str = ""
    tenant: str = ""
    secret: str = ""
    allow_http: bool = False
    connect: str = ""

    def __repr__(self) -> str:
        """The usual form would show the secret and the connection string."""
        return f"ConnectionOptions({self.url})"

    @classmethod
    def of_line(cls, line: BcclLine) -> "ConnectionOptions":
        url, company = split_address(line.url) if line.url else ("", "")
        auth = line.auth
        if not auth and (line.client_id or line.client_secret):
            auth = "s2s"
        elif not auth and (line.user or line.password):
            auth = "basic"
        account, secret = (line.client_id, line.client_secret) if auth == "s2s" else (line.user, line.password)
        company = line.company or company
        return cls(FORMAT_VERSION, url, company, auth, account, line.tenant, secret, line.allow_http, line.connect)

    @classmethod
    def of_project(cls, project: Project) -> "ConnectionOptions":
        source = project.settings.source
        company = source.addressed_company or next(iter(source.companies), "")
        connect = project.settings.destination.connect
        return cls(
            FORMAT_VERSION,
            source.url,
            company,
            source.auth,
            source.account,
            source.tenant,
            "",
            source.allow_http,
            connect,
        )

    def filled_from(self, other: "ConnectionOptions") -> "ConnectionOptions":
        """Fills the gaps from `other`. Credentials only ever go to the server and account that they were given for."""
        filled: dict[str, Any] = {"url": self.url or other.url, "connect": self.connect or other.connect}
        if other.url.casefold() in ("", filled["url"].casefold()):
            filled |= {"company": self.company or other.company, "allow_http": self.allow_http or other.allow_http}
            if self.auth in ("", other.auth) and self.account.casefold() in ("", other.account.casefold()):
                filled |= {name: getattr(self, name) or getattr(other, name) for name in _CREDENTIALS}
        return msgspec.structs.replace(self, **filled)

    def settings(self, project: Project | None = None) -> Settings:
        """Makes settings of the connection. `project` adds its own where they are for the same server or database."""
        if not self.url:
            raise InputError(
                "bccl.no_connection",
                "It is not known which Business Central to read.",
                "Give -w and the credentials, store them once with --remember, or work in a project's folder.",
            )
        if not self.account:
            raise InputError(
                "bccl.no_connection",
                f"It is not known who signs in at {self.url}.",
                "Give -u and -p, or --auth S2S with --tenantid, --clientid and --clientsecret.",
            )
        address = Address.parse(self.url)
        if address.scheme == "http" and not (address.is_loopback or self.allow_http):
            raise InputError(
                "bccl.plain_http",
                f"{address.host} would be sent the credentials unencrypted.",
                "Use https, or add --allow-http on a trusted network.",
            )
        known = project.settings.model_dump(by_alias=True) if project else {"source": {}, "destination": {}}
        same_server = project and project.settings.source.url.casefold() == self.url.casefold()
        source = known["source"] if same_server else {}
        source |= {"url": self.url, "auth": self.auth, "tenant": self.tenant, "allow_http": self.allow_http}
        source |= {"user" if self.auth == "basic" else "client_id": self.account}
        source |= {"companies": [self.company] if self.company else []}
        same_database = known["destination"].get("connect") == self.connect
        destination = known["destination"] if same_database else {"connect": self.connect or "none"}
        values = {"time_zone": known.get("time_zone", ""), "source": source, "destination": destination}
        return document.validate(values, "The connection")


def split_address(url: str) -> tuple[str, str]:
    """The root of the OData services and the company, from BCCL's SOAP address or from any other of BC's."""
    try:
        address = Address.parse(url)
    except ValueError as error:
        raise InputError("bccl.arguments", f"The address after -w {error}.") from None
    if address.port == _SOAP_PORT:
        address = replace(address, port=_ODATA_PORT)
    return str(address), address.company


def remembered() -> ConnectionOptions:
    text = None
    # Without a keyring nothing can have been remembered.
    with suppress(BcdeskError):
        text = _REMEMBERED.find()
    found = decode_versioned(text, ConnectionOptions) if text else ConnectionOptions(FORMAT_VERSION)
    if found is None or found.version != FORMAT_VERSION:
        raise BcdeskError(
            "bccl.remembered", "The remembered connection is damaged, or a later bcdesk's.", "Clear it with --forget."
        )
    return found


def remember(connection: ConnectionOptions) -> None:
    _REMEMBERED.store(msgspec.json.encode(connection).decode())


def forget() -> bool:
    return _REMEMBERED.forget()
