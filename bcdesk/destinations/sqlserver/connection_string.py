"""Connection strings as people paste them, from ADO.NET, OLE DB or ODBC.

The ODBC driver ignores a keyword that it does not know, so `Initial Catalog=Books` would land in master without a word.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bcdesk.model.errors import InputError
from bcdesk.model.names import did_you_mean

_PAIR = re.compile(
    r"""(?P<key>[^=;]+)=[ \t]*(?:
        \{(?P<braces>(?:[^}]|\}\})*+)\} | "(?P<double>(?:[^"]|"")*+)" | '(?P<single>(?:[^']|'')*+)' | (?P<bare>[^;]*)
    )\s*(?:;|$)""",
    re.VERBOSE,
)
_SYNONYMS = {
    "Server": "Data Source",
    "Address": "Addr, Network Address",
    "Database": "Initial Catalog",
    "UID": "User ID, User, Username",
    "PWD": "Password",
    "Trusted_Connection": "Integrated Security",
    "APP": "Application Name",
    "WSID": "Workstation ID",
    "Timeout": "Connect Timeout, Connection Timeout, Login Timeout",
    "Language": "Current Language",
    "Encrypt": "Use Encryption for Data",
    "AttachDBFileName": "Initial File Name",
}
_OTHERS = (
    "Driver, DSN, Authentication, TrustServerCertificate, HostNameInCertificate, ServerCertificate, ServerSPN, "
    "MultiSubnetFailover, Failover_Partner, FailoverPartnerSPN, ApplicationIntent, IpAddressPreference, KeepAlive, "
    "KeepAliveInterval, TransparentNetworkIPResolution, ColumnEncryption"
)
_SYNONYMS |= dict.fromkeys(_OTHERS.split(", "), "")
# These tune another program's own connections, or something that bcdesk must decide itself.
_IGNORED = (
    # ADO.NET
    "Persist Security Info, Pooling, Min Pool Size, Max Pool Size, Pool Blocking Period, "
    "Connection Lifetime, Load Balance Timeout, Enlist, Packet Size, Command Timeout, MultipleActiveResultSets, "
    "MARS_Connection, Asynchronous Processing, Type System Version, Connect Retry Count, Connect Retry Interval, "
    "UseFMTONLY, Network Library, Auto Translate, LongAsMax, Column Encryption Setting, "
    # OLE DB and its Data Link dialog
    "Provider, Use Procedure for Prepare, Tag with column collation when possible, DataTypeCompatibility, "
    "Replication server name connect option, General Timeout, Locale Identifier, OLE DB Services, Mode, Prompt, "
    "Window Handle, PersistSensitive, "
    # ODBC and its dialogs
    "Description, FileDSN, SaveFile, LastUser, Network, Net, AnsiNPW, QuotedId, Regional, UseProcForPrepare, "
    "QueryLog_On, QueryLogFile, QueryLogTime, StatsLog_On, StatsLogFile, GetDataExtensions, RetryExec, Replication"
)
# The dialogs write these with no value. With one, they would be a way to sign in that bcdesk does not have.
_ONLY_EMPTY = (
    "Access Token, Old Password, ClientCertificate, ClientKey, KeystoreAuthentication, KeystorePrincipalId, "
    "KeystoreSecret, KeystoreLocation"
)
_FLAGS = ("Trusted_Connection", "Encrypt", "TrustServerCertificate", "MultiSubnetFailover")
_YES_NO = dict.fromkeys(("yes", "true", "sspi", "mandatory", "1"), "yes")
_YES_NO |= dict.fromkeys(("no", "false", "optional", "0"), "no")
_AUTHENTICATIONS = {
    "sqlpassword": "SqlPassword",
    "activedirectorypassword": "ActiveDirectoryPassword",
    "activedirectoryserviceprincipal": "ActiveDirectoryServicePrincipal",
    "activedirectoryintegrated": "ActiveDirectoryIntegrated",
    "activedirectorymsi": "ActiveDirectoryMsi",
    "activedirectorymanagedidentity": "ActiveDirectoryMsi",
}
_WITHOUT_PASSWORD = ("ActiveDirectoryIntegrated", "ActiveDirectoryMsi")
_MAX_LENGTH = 4096
_EXAMPLE = "Write one like Server=host\\instance;Database=BCData;Trusted_Connection=yes."


def _fold(word: str) -> str:
    return re.sub(r"[\s_]", "", word).lower()


_KEYWORDS = {
    _fold(name): keyword for keyword, others in _SYNONYMS.items() for name in (keyword, *others.split(",")) if name
}
_UNSUPPORTED = set(map(_fold, _ONLY_EMPTY.split(",")))
_KEYWORDS |= dict.fromkeys([*map(_fold, _IGNORED.split(",")), *_UNSUPPORTED], "")


def _error(what: str, next_step: str = _EXAMPLE) -> InputError:
    return InputError("project.invalid", f"The SQL Server connection string {what}.", next_step)


@dataclass(frozen=True)
class ConnectionString:
    options: dict[str, str]
    """The values by ODBC's keywords, without the password."""
    without_password: str
    """The string as it was written, with the password taken out."""
    password: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "ConnectionString":
        if len(text) > _MAX_LENGTH or "\0" in text:
            raise _error(f"is longer than {_MAX_LENGTH:,} characters, or is not text")
        options: dict[str, str] = {}
        written_pairs = []
        for key, value, written in _unwrapped_pairs(text):
            keyword = _KEYWORDS.get(_fold(key))
            if keyword is None:
                raise _unknown_keyword_error(key, after_password="PWD" in options)
            if value and _fold(key) in _UNSUPPORTED:
                raise _error(
                    f"gives a value for {key}, which bcdesk cannot use",
                    "Remove it, and sign in with Trusted_Connection, User ID or Authentication.",
                )
            if keyword and value and options.setdefault(keyword, value) != value:
                raise _error(f"gives {keyword} two different values", "Remove one.")
            if keyword != "PWD":
                written_pairs.append(written)
        password = options.pop("PWD", "")
        return cls(_normalize_options(options), ";".join(written_pairs), password)

    @property
    def needs_password(self) -> bool:
        return "UID" in self.options and self.options.get("Authentication") not in _WITHOUT_PASSWORD

    def for_driver(self, driver: str, password: str) -> str:
        options = {"APP": "bcdesk"}
        if "DSN" not in self.options:
            # Driver 17 would otherwise neither encrypt nor check the server's certificate.
            options["Encrypt"] = "yes"
        options |= self.options
        if driver:
            options["Driver"] = driver
        options.pop("Timeout", None)
        # Without UseFMTONLY the driver cannot describe a temporary table's parameters. Its own reconnecting is off,
        # because a new session would hold none of the locks.
        options |= {"UseFMTONLY": "yes", "ConnectRetryCount": "0"}
        if self.needs_password:
            options["PWD"] = password
        return ";".join(f"{keyword}={_quote(value)}" for keyword, value in options.items())


def _quote(value: str) -> str:
    return value if re.fullmatch(r"[A-Za-z0-9_./-]+", value) else "{" + value.replace("}", "}}") + "}"


def _unwrapped_pairs(text: str) -> Iterator[tuple[str, str, str]]:
    """Each keyword, its value, and the two as they were written.

    Excel and Access put "ODBC;" or "OLEDB;" in front. OLE DB's provider for ODBC, MSDASQL, names a DSN as its
    Data Source, or holds a whole ODBC string in Extended Properties.
    """
    pairs = list(_pairs(re.sub(r"(?i)^\s*(ODBC|OLEDB);", "", text)))
    wraps_odbc = any(_fold(key) == "provider" and value.upper().startswith("MSDASQL") for key, value, _ in pairs)
    for key, value, written in pairs:
        if _fold(key) == "extendedproperties":
            yield from _pairs(value)
        elif _fold(key) == "datasource" and wraps_odbc:
            yield "DSN", value, written
        else:
            yield key, value, written


def _pairs(text: str) -> Iterator[tuple[str, str, str]]:
    while text := text.lstrip("; \t\r\n\xa0"):
        found = _PAIR.match(text)
        if not found:
            raise _error("has a part that is not keyword=value", f"Put a value that holds a ; in quotes. {_EXAMPLE}")
        style = next(style for style in ("braces", "double", "single", "bare") if found[style] is not None)
        doubled = {"braces": "}", "double": '"', "single": "'"}.get(style)
        value = found[style].replace(2 * doubled, doubled) if doubled else found[style].strip()
        yield found["key"].strip(), value, found[0].strip().removesuffix(";")
        text = text[found.end() :]


def _unknown_keyword_error(key: str, after_password: bool) -> InputError:
    hint = did_you_mean(key, [name.strip() for pair in _SYNONYMS.items() for name in ",".join(pair).split(",")])
    if after_password:
        # It may be the rest of a password that holds a semicolon.
        return _error("has an unknown keyword after the password", f"{hint}Put a password that holds a ; in quotes.")
    return _error(f'has the unknown keyword "{key}"', f"{hint}Correct or remove it.")


def _normalize_options(options: dict[str, str]) -> dict[str, str]:
    for keyword in set(_FLAGS) & options.keys():
        value = options[keyword].lower()
        if value not in _YES_NO and (keyword, value) != ("Encrypt", "strict"):
            raise _error(f"has a {keyword} that is neither yes nor no", "Correct it.")
        options[keyword] = _YES_NO.get(value, value)
    # OLE DB and .NET write True or False here, which the ODBC driver refuses.
    resolution = _YES_NO.get(options.get("TransparentNetworkIPResolution", "").lower())
    if resolution:
        options["TransparentNetworkIPResolution"] = "Enabled" if resolution == "yes" else "Disabled"
    if not options.get("Timeout", "0").isdecimal():
        raise _error("has a timeout that is not a number of seconds", "Correct it.")
    if method := options.get("Authentication"):
        if _fold(method) not in _AUTHENTICATIONS:
            raise _error(
                f'asks for Authentication "{method}", which the ODBC driver cannot do without a person present',
                f"Use one of {', '.join(dict.fromkeys(_AUTHENTICATIONS.values()))}.",
            )
        options["Authentication"] = _AUTHENTICATIONS[_fold(method)]
        options.pop("Trusted_Connection", None)
    if options.get("Trusted_Connection") == "yes":
        options.pop("UID", None)
    if "Address" in options:
        # The ODBC dialog adds it beside Server, with the port. Microsoft's drivers then go by it.
        options["Server"] = options.pop("Address")
    if "DSN" in options:
        return options
    for keyword in ("Server", "Database"):
        if keyword not in options:
            raise _error(f"names no {keyword}")
    options["Server"] = re.sub(r"^((?:tcp:)?(?!tcp:)[\w.-]+):(\d+)$", r"\1,\2", options["Server"])
    is_trusted = options.get("Trusted_Connection") == "yes"
    if not ("UID" in options or is_trusted or options.get("Authentication") in _WITHOUT_PASSWORD):
        raise _error("does not say who signs in", "Add Trusted_Connection=yes for the Windows account, or User ID.")
    return options
