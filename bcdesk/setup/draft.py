"""A project's settings while someone edits them: allowed to be incomplete, and checked when they are used."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import date
from typing import Any

from pydantic import ValidationError

from bcdesk.bc.auth.sign_in import looks_like_id
from bcdesk.filters import FilterError, parse_view
from bcdesk.mapping import MappingFile
from bcdesk.mapping.editing import MappingEditor
from bcdesk.model.errors import InputError, InvalidValue
from bcdesk.model.names import is_among, join_first
from bcdesk.model.remedies import Wording
from bcdesk.profiles.link import Link
from bcdesk.project import BundleSettings, ExportSettings, ScheduleSettings, Settings, TableSettings
from bcdesk.project.address import Address
from bcdesk.project.mappings import MappingEdit
from bcdesk.project.operations import AfterSettings, AgentSettings, AlertSettings, MonitorSettings, PurgeSettings
from bcdesk.project.settings import ReportSettings
from bcdesk.reporting.views.rules import lacks_whole_copy
from bcdesk.setup.masks import mask_warnings

EXPIRY_FORM = "Write year, month and day, as in 2027-06-30."
_SECTIONS = ("bundle", "monitor", "alerts", "purge", "after", "agent", "reports")
_DESTINATION_KEYS = ("connect", "schema_name", "schema_per_company")
_SOURCE_KEYS = ("url", "auth", "client_id", "user", "tenant", "certificate", "allow_http", "companies", "web_client")


@dataclass(frozen=True)
class ProjectDraft:
    name: str = ""
    url: str = ""
    auth: str = "s2s"
    client_id: str = ""
    user: str = ""
    tenant: str = ""
    allow_http: bool = False
    companies: tuple[str, ...] = ()
    connect: str = field(default="sqlite:///replica.db", repr=False)
    schema_name: str = ""
    schema_per_company: bool = False
    tables: tuple[TableSettings, ...] = ()
    schedules: tuple[ScheduleSettings, ...] = ()
    bundle: BundleSettings = field(default_factory=BundleSettings)
    secret_expires: str = ""
    mappings: tuple[MappingEdit, ...] = ()
    """Mapping files that are still to be written."""
    secret: str = field(default="", repr=False)
    """A secret that was typed and is not yet in the keyring. It is no part of the settings."""
    certificate: str = ""
    monitor: MonitorSettings = field(default_factory=MonitorSettings)
    alerts: AlertSettings = field(default_factory=AlertSettings)
    purge: PurgeSettings = field(default_factory=PurgeSettings)
    after: AfterSettings = field(default_factory=AfterSettings)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The passwords and addresses of alerts and the fleet, by kind, that are not yet in the keyring."""
    agent: AgentSettings = field(default_factory=AgentSettings)
    exports: tuple[ExportSettings, ...] = ()
    reports: ReportSettings = field(default_factory=ReportSettings)
    web_client: str = ""
    profile: Link | None = field(default=None, repr=False)
    """The link that a new project is created with."""

    @classmethod
    def of(cls, settings: Settings) -> "ProjectDraft":
        source = {key: getattr(settings.source, key) for key in _SOURCE_KEYS}
        values = {key: getattr(settings, key) for key in ("name", "tables", "exports", "schedules", *_SECTIONS)}
        expires = str(settings.source.secret_expires or "")
        values |= {key: getattr(settings.destination, key) for key in _DESTINATION_KEYS}
        return cls(secret_expires=expires, **values, **source)

    @property
    def address(self) -> Address | None:
        try:
            return Address.parse(self.url)
        except ValueError:
            return None

    @property
    def address_mistake(self) -> InvalidValue | None:
        try:
            Address.parse(self.url)
        except ValueError as error:
            return InvalidValue.of(error)
        return None

    @property
    def expiry_is_understood(self) -> bool:
        try:
            return not self.secret_expires.strip() or bool(date.fromisoformat(self.secret_expires.strip()))
        except ValueError:
            return False

    @property
    def names_user(self) -> bool:
        """Whether the sign-in takes a user, as opposed to an Entra application."""
        return self.auth in ("basic", "windows")

    @property
    def is_delegated(self) -> bool:
        return self.auth in ("device", "browser")

    @property
    def takes_secret(self) -> bool:
        return not self.is_delegated and (self.auth != "windows" or bool(self.user.strip()))

    @property
    def secret_is_an_id(self) -> bool:
        """Entra shows a secret's ID beside its value, and only the ID has the form of a GUID."""
        return self.auth == "s2s" and looks_like_id(self.secret.strip())

    @property
    def sign_in_key(self) -> tuple[object, ...]:
        """This is equal for drafts that reach Business Central in the same way."""
        account = self.auth, self.user, self.client_id, self.tenant, self.certificate
        return self.address, account, self.allow_http, self.secret

    @property
    def browsing_key(self) -> object:
        """This is equal for drafts that see the same tables and rows."""
        return self.sign_in_key, self.companies[:1]

    @property
    def connection_only(self) -> "ProjectDraft":
        """Returns a draft with only this one's source and destination."""
        return ProjectDraft(name=self.name, **{key: getattr(self, key) for key in (*_SOURCE_KEYS, *_DESTINATION_KEYS)})

    @property
    def unsaved(self) -> dict[str, MappingFile]:
        return {edit.path: edit.mapping for edit in self.mappings}

    @property
    def typed_secrets(self) -> dict[str, str]:
        """Every secret that is not yet in the keyring, by kind."""
        return {kind: value for kind, value in {"source": self.secret, **self.secrets}.items() if value}

    def with_address_tidied(self) -> "ProjectDraft":
        """Turns a browser's address into that of the web services, and takes the company that it names."""
        if not self.address:
            return self
        company = self.address.company
        is_new = company and not is_among(company, self.companies)
        return replace(self, url=str(self.address), companies=(*self.companies, company) if is_new else self.companies)

    def with_sign_in(self, **changes: Any) -> "ProjectDraft":
        """A secret that was typed for one way of signing in is never sent or stored as another's."""
        draft = replace(self, **changes)
        return draft if draft.auth == self.auth and draft.takes_secret else replace(draft, secret="")

    def with_table(self, index: int, **changes: Any) -> "ProjectDraft":
        tables = list(self.tables)
        tables[index] = tables[index].model_copy(update=changes)
        return replace(self, tables=tuple(tables))

    def with_setting(self, section: str, key: str, value: object) -> "ProjectDraft":
        """A value that is refused stays as it was typed, so that the user can correct it."""
        edited = getattr(self, section).model_copy(update={key: value})
        with suppress(ValidationError):
            edited = edited.model_validate(dict(edited))
        return replace(self, **{section: edited})

    def with_secret(self, kind: str, value: str) -> "ProjectDraft":
        return replace(self, secrets={key: typed for key, typed in {**self.secrets, kind: value}.items() if typed})

    def mapping_edit(self, path: str) -> MappingEdit | None:
        return next((other for other in self.mappings if other.path == path), None)

    def with_mapping(self, path: str, edit: MappingEdit | None) -> "ProjectDraft":
        others = tuple(other for other in self.mappings if other.path != path)
        return replace(self, mappings=(*others, edit) if edit else others)

    def rebased(self, old: "ProjectDraft", new: "ProjectDraft") -> "ProjectDraft":
        """Returns `new`, with the edits applied that lead from `old` to this draft."""
        names = (attribute.name for attribute in fields(self))
        changes = {name: getattr(self, name) for name in names if getattr(self, name) != getattr(old, name)}
        for name, identity in (("tables", "number"), ("exports", "name"), ("schedules", "id")):
            if name in changes:
                changes[name] = _merge(*(_by_key(getattr(draft, name), identity) for draft in (old, self, new)))
        for name in changes.keys() & _SECTIONS:
            mine = {key: value for key, value in changes[name] if value != getattr(getattr(old, name), key)}
            changes[name] = getattr(new, name).model_copy(update=mine)
        return replace(new, **changes)

    def save_warnings(self, saved: "ProjectDraft | None", unloaded: Collection[TableSettings] = ()) -> list[str]:
        """`unloaded` has those of this draft's tables that are known to have no copy, and so nothing to lose."""
        warnings = []
        for edit in self.mappings:
            if errors := [finding for finding in MappingEditor(edit.mapping).findings if finding.level == "error"]:
                warnings.append(f"{edit.path} will stop its table. {errors[0].what}")
        earlier = _by_key(saved.tables, "number") if saved else {}
        for key, entry in _by_key(self.tables, "number").items():
            if entry.view.strip() and entry.view != (earlier[key].view if key in earlier else ""):
                try:
                    parse_view(entry.view)
                except FilterError as error:
                    warnings.append(f"The filter of {entry.label} will stop it. {error.reason}")
                else:
                    if self.reports.enabled and lacks_whole_copy(self.tables, entry.table):
                        warnings.append(
                            f"The filter of {entry.label} will stop it, since the reports need all its rows."
                        )
                    elif key in earlier and not entry.keep_deleted and entry not in unloaded:
                        warnings.append(
                            f"The next sync deletes the copied rows of {entry.label} outside its new filter."
                        )
            if key in earlier:
                warnings += self._leftover_warnings(earlier[key], entry)
        warnings += mask_warnings(saved.tables if saved else (), [each for each in self.tables if each not in unloaded])
        with suppress(ValidationError):
            days = PurgeSettings.model_validate(dict(self.purge)).deleted_days
            if saved and days is not None and days != saved.purge.deleted_days:
                warnings.append(
                    f"From now on, a purge removes the rows that were flagged as deleted {days:,} days before it."
                )
        return warnings

    def _leftover_warnings(self, earlier: TableSettings, entry: TableSettings) -> list[str]:
        if earlier.output != entry.output:
            return []  # The table that has the values is no longer written.
        warnings, edit = [], self.mapping_edit(entry.mapping)
        consequence = "Putting a field back fills its column again from BC."
        if earlier.keep_deleted:
            consequence += " Deleted rows lose their values for good."
        if earlier.history:
            consequence += " Earlier versions in the history lose their values for good."
        if edit and edit.dropped_columns:
            names = join_first(edit.dropped_columns, ", ", 10)
            warnings.append(f"The next run empties these columns of {entry.label}: {names}. {consequence}")
        elif entry.mapping != earlier.mapping and (earlier.mapping or not edit):
            warnings.append(
                f"{entry.label} gets a new mapping. The next run empties any column that it leaves out. {consequence}"
            )
        if earlier.keep_deleted and not entry.keep_deleted:
            warnings.append(
                f"The rows of {entry.label} that are flagged as deleted stay until you keep or remove them."
            )
        return warnings

    def values(self, base: Settings | None) -> dict[str, Any]:
        """Returns the settings in the form of bcdesk.toml. Whatever a draft does not cover is taken from `base`."""
        self._require_complete()
        values = base.model_dump() if base else {}
        return values | {
            "name": self.name,
            "source": values.get("source", {}) | {key: getattr(self, key) for key in (*_SOURCE_KEYS, "secret_expires")},
            "destination": values.get("destination", {}) | {key: getattr(self, key) for key in _DESTINATION_KEYS},
            "tables": [entry.model_dump() for entry in self.tables],
            "exports": [entry.model_dump() for entry in self.exports],
            "schedules": [entry.model_dump() for entry in self.schedules],
            **{key: dict(getattr(self, key)) for key in _SECTIONS},
        }

    def _require_complete(self) -> None:
        step: Wording
        if not self.url.strip():
            what, step = "The address is empty.", "Paste Business Central's address from the browser."
        elif mistake := self.address_mistake:
            what, step = mistake.about("The address")
        elif self.auth == "basic" and not self.user.strip():
            what, step = "The user is empty.", "Enter the Business Central user that the access key belongs to."
        elif not self.names_user and not self.client_id.strip():
            what, step = "The client ID is empty.", "Copy the Application (client) ID from the app registration."
        elif self.auth == "certificate" and not self.certificate.strip():
            what, step = "The certificate is empty.", "Choose the .pfx file that holds it with its private key."
        elif not self.expiry_is_understood:
            what, step = "The secret's expiry is not a date.", EXPIRY_FORM
        elif not self.connect.strip():
            what, step = "The database is empty.", "Enter a connection string, or sqlite:///replica.db."
        else:
            return
        raise InputError("project.incomplete", what, step)


def _by_key(entries: Iterable[Any], identity: str) -> dict[object, Any]:
    """A table may be listed several times, so its key also holds which occurrence it is."""
    occurrences: Counter[object] = Counter()
    keyed: dict[object, Any] = {}
    for entry in entries:
        name = getattr(entry, identity)
        occurrences[name] += 1
        keyed[name, occurrences[name]] = entry
    return keyed


def _merge(old: dict[object, Any], mine: dict[object, Any], theirs: dict[object, Any]) -> tuple[Any, ...]:
    """Merges entry by entry. Where both sides have changed an entry, mine wins."""
    chosen = ((theirs if mine.get(key) == old.get(key) else mine).get(key) for key in mine | theirs)
    return tuple(entry for entry in chosen if entry)
