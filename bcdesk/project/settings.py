"""The contents of bcdesk.toml."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from bcdesk.model.addressed_company import with_company
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import InvalidValue
from bcdesk.model.names import is_among
from bcdesk.model.remote import is_remote
from bcdesk.project.address import Address, web_client_address
from bcdesk.project.durations import Duration, Length, Pause
from bcdesk.project.exports import ExportSettings, require_distinct
from bcdesk.project.masks import NO_MASKS, MaskKind, Masks
from bcdesk.project.operations import AfterSettings, AgentSettings, AlertSettings, MonitorSettings, PurgeSettings
from bcdesk.project.schedules import DEFAULT_EXPORT, DEFAULT_SYNC, DEFAULT_VERIFY, ScheduleSettings
from bcdesk.project.section import Names, Number, Section, refuse_control_characters, to_lower_case

FORMAT_VERSION = 1
OWN_PREFIX = "bcdesk_"
SignInKind = Literal["s2s", "certificate", "device", "browser", "basic", "windows"]


def check_sql_name(name: str) -> str:
    refuse_control_characters(name)
    if name.lower().startswith(OWN_PREFIX):
        raise InvalidValue(f"starts with {OWN_PREFIX}, which is kept for bcdesk's own tables", "Choose another name.")
    return name


SqlName = Annotated[str, AfterValidator(check_sql_name)]


def _as_written(data: Any, key: str) -> str:
    """Returns a key's text as it was before validation. It is empty if `data` is a section that is valid already."""
    if not isinstance(data, dict):
        return ""
    return str(next((value for name, value in data.items() if name.strip().lower() == key), ""))


class _SectionWithAddress(Section):
    _addressed_company: str = ""

    @property
    def addressed_company(self) -> str:
        """The company that the address named as it was written, which a run checks against those that it copies.

        For [source] it is empty if `companies` spells it the same. Otherwise only BC can tell if it is one of them.
        """
        return self._addressed_company


class SourceSettings(_SectionWithAddress):
    url: str
    """BC's address. Online, paste it from the browser. On premises, write `https://host:7048/instance`, with
    `?tenant=name` if the server holds several tenants. The root under which `api/` and `ODataV4/` lie, or any address
    under it, also works. A company in the address must be among `companies`."""
    auth: Annotated[SignInKind, BeforeValidator(to_lower_case)] = "s2s"
    """The way of signing in."""
    client_id: str = ""
    """For Entra: the Application (client) ID of the app registration."""
    user: str = ""
    """For `basic`: the user in BC. For `windows`: the account to use, if not the one that runs bcdesk."""
    tenant: str = ""
    """For Entra: the tenant's id or domain. By default it is taken from `url`."""
    companies: Names = ()
    """The companies to copy, by name, display name or id. By default it is the company in `url`, or else BC's only
    company. Otherwise it is required."""
    login_url: str = "https://login.microsoftonline.com"
    """The address of Entra's sign-in service."""
    ca_file: str = ""
    """A PEM or DER file with a certificate issuer to trust besides those of the system. It applies to BC, Entra, the
    proxy and alerts."""
    certificate: str = ""
    """For `auth = "certificate"`: a `.pfx` or `.pem` file with the certificate and its private key."""
    proxy: str = ""
    """A proxy such as `http://proxy:8080`, or `none`. By default, that of the account that runs bcdesk."""
    allow_http: bool = False
    """Allows credentials to go over plain http to another machine."""
    max_requests: Number = Field(default=5, ge=1, le=50)
    """How many requests a run may have open in BC at one time."""
    page_rows: Number = Field(default=5000, ge=1, le=20_000)
    """How many rows one request asks for."""
    retries: Number = Field(default=8, ge=0, le=100)
    """How many times a request is tried again after a temporary failure."""
    demo: bool = False
    """Marks the demo's project, which needs no stored secret as long as `url` is on this machine."""
    secret_expires: date | None = None
    """The last day of the secret, such as `2027-06-30`. Runs warn from 30 days before it."""
    web_client: str = ""
    """On premises: the address of BC in the browser, such as `https://server/BC`, for links to records."""

    @model_validator(mode="wrap")
    @classmethod
    def _take_company_from_url(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        source = validate(data)
        written = _as_written(data, "url")
        named = Address.parse(written).company if written else ""
        if named and not source.companies:
            return source.model_copy(update={"companies": (named,)})
        if named and not is_among(named, source.companies):
            source._addressed_company = named
        return source

    @field_serializer("url")
    def _url_with_company(self, url: str) -> str:
        return with_company(url, self._addressed_company)

    @field_validator("secret_expires", mode="before")
    @classmethod
    def _parse_date(cls, day: Any) -> Any:
        if isinstance(day, date):
            return day
        try:
            return date.fromisoformat(day.strip()) if day else None
        except (ValueError, AttributeError):
            raise InvalidValue("is not a date", "Write it as in 2027-06-30.") from None

    @field_validator("url")
    @classmethod
    def _reduce_to_root(cls, url: str) -> str:
        return str(Address.parse(url))

    @field_validator("web_client")
    @classmethod
    def _reduce_to_web_client(cls, url: str) -> str:
        return web_client_address(url)

    @field_validator("login_url")
    @classmethod
    def _require_https(cls, url: str) -> str:
        if Address.parse(url).scheme != "https":
            raise InvalidValue("must start with https://")
        return url.rstrip("/")

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, proxy: str) -> str:
        if "@" in proxy:
            raise InvalidValue(
                "must not hold a user name or password", "Put such an address in the variable HTTPS_PROXY."
            )
        if proxy.lower() in ("", "none"):
            return proxy.lower()
        found = re.fullmatch(r"(?i)(?:https?://)?[\w-]+(?:\.[\w-]+)*:([0-9]{1,5})/?", proxy)
        if not found or not 0 < int(found[1]) < 2**16:
            raise InvalidValue("is not a proxy", 'Write it as in http://proxy:8080, or "none".')
        return proxy if "://" in proxy else f"http://{proxy}"

    @model_validator(mode="after")
    def _check_sign_in(self) -> Self:
        address = self.address
        if self.uses_entra:
            if not self.client_id:
                raise InvalidValue("needs client_id: the Application (client) ID of the app registration in Entra")
            if not self.entra_tenant:
                raise InvalidValue("needs tenant, the Entra tenant's id or domain, since the url does not name one")
        if self.auth == "certificate" and not self.certificate:
            raise InvalidValue("needs certificate: the .pfx or .pem file with the certificate and its private key")
        if self.auth == "basic" and not self.user:
            raise InvalidValue("needs user: the Business Central user that the web service key belongs to")
        if address.scheme == "http" and not (address.is_loopback or self.allow_http):
            raise InvalidValue(
                "would send credentials unencrypted over http",
                "Use https, or set allow_http = true on a trusted network.",
            )
        return self

    @property
    def address(self) -> Address:
        return Address.parse(self.url)

    @property
    def entra_tenant(self) -> str:
        return self.tenant or self.address.entra_tenant

    @property
    def uses_entra(self) -> bool:
        return self.auth not in ("basic", "windows")

    @property
    def is_delegated(self) -> bool:
        """A person signs in once, and runs renew that sign-in."""
        return self.auth in ("device", "browser")

    @property
    def secret_use(self) -> Literal["required", "optional", "none"]:
        if self.auth == "windows" and not self.user:
            return "none"
        return "optional" if self.auth == "certificate" else "required"

    @property
    def account(self) -> str:
        return self.client_id if self.uses_entra else self.user or "the Windows account"


class DestinationSettings(Section):
    connect: str = Field(min_length=1)
    """A SQL Server connection string, `postgresql://user@host/database`, or `sqlite:///file`."""
    schema_name: SqlName = Field(default="", alias="schema")
    """The schema of the tables. By default it is the database's default schema."""
    schema_per_company: bool = False
    """Gives each company its own schema, instead of sharing tables between companies."""


class TableSettings(_SectionWithAddress):
    table: Number = Field(default=0, ge=0, le=2**31 - 1)
    """The table's number in BC, as `bcdesk tables` lists it. Give either this or `endpoint`."""
    endpoint: str = ""
    """An API, or a published page or query, such as `api/v2.0/items`."""
    output: SqlName = ""
    """The name of the SQL table, which may not start with `bcdesk_`. By default it is made from the name in BC."""
    mapping: str = ""
    """A mapping file, which chooses and renames fields. By default, every stored field but Blobs and media is
    copied."""
    view: str = ""
    """A filter on the rows, in BC's view syntax. By default, every row is copied."""
    companies: Names = ()
    """Copies the table for only these of the companies in `[source]`, by any of their names."""
    keep_deleted: bool = False
    """Keeps rows that leave BC or the filter, and flags them with `_deleted`."""
    history: bool = False
    """Keeps every version of a row that a sync saw, in the table `<output>_history`."""
    mask: Masks = NO_MASKS
    """Fields to blank or hash, by number or name, as in `{ "102" = "hash", "Phone No." = "blank" }`. They are also
    masked in every other entry and export of the same table."""
    adopt: bool = False
    """Takes over an existing SQL table that bcdesk did not make, such as one that BCCL filled."""
    modified_at: str = ""
    """For an endpoint: the property that says when a row last changed, or `none`. By default it is found by its
    name."""
    overlap: Length = Duration()
    """For an endpoint: how far before the last sync to start reading changes. By default `10m`."""
    scan_every: Pause = Duration()
    """For an endpoint: how often every row is checked for changes and deletions. By default `always`, which means at
    every sync."""
    compare_every: Pause = Duration()
    """For an endpoint: how often all values are compared, or `always`. By default that happens at each scan, and daily
    above 100,000 rows."""

    @model_validator(mode="wrap")
    @classmethod
    def _take_company_from_endpoint(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        entry = validate(data)
        if entry.endpoint and (written := _as_written(data, "endpoint")):
            entry._addressed_company = Endpoint.parse(written).company
        return entry

    @field_serializer("endpoint")
    def _endpoint_with_company(self, endpoint: str) -> str:
        return with_company(endpoint, self._addressed_company)

    @property
    def ref(self) -> int | str:
        """The source finds the table by this: an endpoint's path, or a table's number."""
        return self.endpoint or self.table

    @property
    def number(self) -> int:
        """The destination stores the table under this number. An endpoint's is derived from its path."""
        return Endpoint.parse(self.endpoint).number if self.endpoint else self.table

    @property
    def label(self) -> str:
        """Commands take this as the value of --table."""
        return self.output or str(self.ref)

    @property
    def title(self) -> str:
        """Messages call the table this."""
        return self.output or self.endpoint or f"table {self.table}"

    @field_validator("endpoint")
    @classmethod
    def _normalize_endpoint(cls, endpoint: str) -> str:
        return str(Endpoint.parse(endpoint)) if endpoint else ""

    @model_validator(mode="after")
    def _check_table_or_endpoint(self) -> Self:
        if self.table and self.endpoint:
            raise InvalidValue("has both table and endpoint", "Remove one.")
        if not (self.table or self.endpoint):
            raise InvalidValue('needs table, a number from 1 up, or endpoint, as in "api/v2.0/items"')
        if self.endpoint and self.adopt:
            raise InvalidValue(
                "has adopt, which is for tables that BCCL filled", "Give the endpoint an output of its own."
            )
        for key in ("modified_at", "overlap", "scan_every", "compare_every"):
            if self.table and getattr(self, key):
                raise InvalidValue(f"has {key}, which only an endpoint takes", "Remove it.")
        return self


class ReportSettings(Section):
    enabled: bool = False
    """Makes runs keep the `rpt_` views in step, and refuse a filter or a mapping that would make their figures wrong.
    `bcdesk reports create` sets it."""
    companies: Names = ()
    """The companies that the views cover, by any of their names. By default, all those in `[source]`."""


class BundleSettings(Section):
    style: Annotated[Literal["bcdesk", "classic"], BeforeValidator(to_lower_case)] = "bcdesk"
    """Whether the scripts run bcdesk's own commands, or lines in BCCL's form (`classic`)."""
    add_deletions_from_change_log: bool = True
    """In the classic style, adds a `changelog` line for each table, which applies deletions."""
    account: str = ""
    """The Windows account that the tasks run as. By default it is whoever registers them."""
    highest_privileges: bool = False
    """Runs the tasks elevated."""
    program: str = ""
    """The path of `bcdesk.exe` on the server, or its folder. By default the scripts name the bcdesk that wrote them. If
    they are not written on Windows, they rely on the PATH."""
    folder: str = ""
    r"""The project's folder on the server. By default it is the present folder, or `C:\bcdesk\<customer>` if the
    scripts are not written on Windows."""
    contact: str = Field(default="", max_length=500)
    """Whom the runbook tells IT to call for help, such as your name, telephone number and mail address."""

    @field_validator("account")
    @classmethod
    def _check_account(cls, account: str) -> str:
        if re.search(r'[\x00-\x1f"/\[\]:;|=,+*?<>]', account) or account.count("\\") > 1 or len(account) > 256:
            raise InvalidValue("is not a Windows account", "Write DOMAIN\\user, DOMAIN\\name$ for a gMSA, or SYSTEM.")
        return account

    @field_validator("program", "folder")
    @classmethod
    def _check_path(cls, path: str) -> str:
        """Quotes are removed, since Explorer's Copy as path adds them."""
        path = path.strip('"').replace("/", "\\")
        if re.search(r'[\x00-\x1f"<>|*?]', path):
            raise InvalidValue("is not a path on Windows", "Put it in single quotes, as in 'D:\\BI\\Cronus'.")
        if re.search("%.*%", path):
            raise InvalidValue("holds a variable, whose value differs from account to account", "Write the path out.")
        return path

    @field_validator("folder")
    @classmethod
    def _require_absolute(cls, folder: str) -> str:
        if folder and not PureWindowsPath(folder).is_absolute():
            raise InvalidValue("must start with a drive or \\\\server\\share", "Write it as in 'D:\\BI\\Cronus'.")
        return folder


def _named_files(sections: Mapping[str, Any]) -> list[str]:
    """A section that is not valid is missing from `sections`."""
    files = [entry.mapping for key in ("tables", "exports") for entry in sections.get(key, ())]
    if source := sections.get("source"):
        files += [source.ca_file, source.certificate]
    if (destination := sections.get("destination")) and destination.connect.lower().startswith("sqlite:///"):
        files.append(destination.connect[len("sqlite:///") :])
    return [file for file in files if file and not is_remote(file)]


class Settings(Section):
    version: Number = FORMAT_VERSION
    """The version of the file's format. Any other number is refused."""
    name: str = ""
    """The customer's name. By default it is the name of the folder."""
    time_zone: str = ""
    """The time zone of dates in filters, such as `Europe/Copenhagen`. By default it is the machine's."""
    source: SourceSettings
    destination: DestinationSettings
    bundle: BundleSettings = BundleSettings()
    monitor: MonitorSettings = MonitorSettings()
    alerts: AlertSettings = AlertSettings()
    purge: PurgeSettings = PurgeSettings()
    after: AfterSettings = AfterSettings()
    agent: AgentSettings = AgentSettings()
    reports: ReportSettings = ReportSettings()
    tables: tuple[TableSettings, ...] = ()
    exports: tuple[ExportSettings, ...] = ()
    schedules: tuple[ScheduleSettings, ...] = ()

    @field_validator("exports")
    @classmethod
    def _check_exports(cls, exports: tuple[ExportSettings, ...], info: ValidationInfo) -> tuple[ExportSettings, ...]:
        require_distinct(exports, _named_files({**info.data, "exports": exports}))
        return exports

    @field_validator("schedules")
    @classmethod
    def _require_distinct_ids(cls, schedules: tuple[ScheduleSettings, ...]) -> tuple[ScheduleSettings, ...]:
        names: dict[str, str] = {}
        for schedule in schedules:
            if schedule.id in names:
                raise InvalidValue(f'has two that are called alike, "{names[schedule.id]}" and "{schedule.name}"')
            names[schedule.id] = schedule.name
        return schedules

    @field_validator("time_zone")
    @classmethod
    def _check_time_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key if name else ""
        except (KeyError, ValueError, OSError):
            raise InvalidValue("is not a time zone", "Write one like Europe/Copenhagen.") from None

    @field_validator("alerts")
    @classmethod
    def _check_mail_application(cls, alerts: AlertSettings, info: ValidationInfo) -> AlertSettings:
        if source := info.data.get("source"):
            alerts.require_application(source.auth, source.entra_tenant)
        return alerts

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None

    @property
    def named_files(self) -> list[str]:
        """The files that the settings name as something to read, and a SQLite database."""
        return _named_files(dict(self))

    def masks_of(self, number: int) -> list[dict[str, MaskKind]]:
        """The masks of every entry for this table or endpoint. Each applies wherever the project copies it."""
        return [entry.mask for entry in self.tables if entry.mask and entry.number == number]

    @property
    def has_hashes(self) -> bool:
        masks = [entry.mask for entry in self.tables] + [export.mask for export in self.exports]
        return any("hash" in each.values() for each in masks)

    @property
    def has_only_exports(self) -> bool:
        return bool(self.exports) and not self.tables

    @property
    def all_schedules(self) -> tuple[ScheduleSettings, ...]:
        """A project that lists no schedule syncs everything every 15 minutes, and verifies it every night.

        One that has only exports writes them every morning, unless it lists a schedule that applies to it.
        """
        if self.has_only_exports and all(schedule.uses_tables for schedule in self.schedules):
            return (*self.schedules, DEFAULT_EXPORT)
        return self.schedules or (DEFAULT_SYNC, DEFAULT_VERIFY)

    @property
    def timetable(self) -> tuple[ScheduleSettings, ...]:
        """The schedules that apply. Classic scripts cannot verify, so the default verify waits for the other style."""
        if self.has_only_exports:
            return tuple(entry for entry in self.all_schedules if not entry.uses_tables)
        if self.bundle.style == "classic":
            return tuple(entry for entry in self.all_schedules if not entry.is_default_verify) or self.all_schedules
        return self.all_schedules

    def with_source(self, **changes: object) -> "Settings":
        return self.model_copy(update={"source": self.source.model_copy(update=changes)})

    def with_destination(self, **changes: object) -> "Settings":
        return self.model_copy(update={"destination": self.destination.model_copy(update=changes)})
