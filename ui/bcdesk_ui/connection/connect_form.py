"""A destination's `connect` as the fields of a form. What the form has no field for is kept."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sqlserver.server import SqlServer
from bcdesk.model.errors import InputError


@dataclass(frozen=True)
class ConnectForm:
    kind: str = "sqlserver"
    """`sqlserver`, `postgresql` or `sqlite`."""
    server: str = ""
    database: str = ""
    """For SQLite, the file."""
    user: str = ""
    """For SQL Server, none means the Windows account."""
    password: str = field(default="", repr=False)
    trust_certificate: bool = False
    rest: str = ""

    @classmethod
    def of(cls, connect: str) -> "ConnectForm | None":
        try:
            server = server_of(connect, Path())
        except InputError:
            return None
        if isinstance(server, SqlServer):
            options = dict(server.string.options)
            host, database, user = (options.pop(key, "") for key in ("Server", "Database", "UID"))
            options.pop("Trusted_Connection", None)
            trusts = options.pop("TrustServerCertificate", "") == "yes"
            return cls("sqlserver", host, database, user, server.password, trusts, _pairs(options))
        if server.password_use == "none":
            return cls("sqlite", database=connect.strip().partition(":///")[2])
        url = urlsplit(server.without_password)
        user, _, host = url.netloc.rpartition("@")
        return cls("postgresql", host, unquote(url.path[1:]), unquote(user), server.password, rest=url.query)

    def text(self, with_password: bool = True) -> str:
        password = self.password * (with_password and bool(self.user))
        server, database, user = self.server.strip(), self.database.strip(), self.user.strip()
        if self.kind == "sqlite":
            return f"sqlite:///{database}"
        if self.kind == "postgresql":
            login = ":".join(quote(each, safe="") for each in (user, password) if each)
            return (
                f"postgresql://{login}{'@' * bool(login)}{server}/{quote(database)}{'?' * bool(self.rest)}{self.rest}"
            )
        options = {"Server": server, "Database": database, "User ID": user, "Password": password}
        options["Trusted_Connection"] = "yes" * (not user and "Authentication=" not in self.rest)
        options["TrustServerCertificate"] = "yes" * self.trust_certificate
        return ";".join(filter(None, (_pairs(options), self.rest)))


def _pairs(options: dict[str, str]) -> str:
    def written(value: str) -> str:
        return "{" + value.replace("}", "}}") + "}" if re.search(r"""[;{}"']|^\s|\s$""", value) else value

    return ";".join(f"{key}={written(value)}" for key, value in options.items() if value)
