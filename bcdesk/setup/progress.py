"""How far a project's guided set-up has come. It is kept in the project's folder, and holds no secret."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from bcdesk.destinations.servers import server_of
from bcdesk.files.paths import reason
from bcdesk.files.versioned import FORMAT_VERSION, VersionedFile, read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError
from bcdesk.profiles.link import Link, profile_in
from bcdesk.profiles.scope import SECTIONS
from bcdesk.project import BundleSettings, ExportSettings, ScheduleSettings, Settings, TableSettings
from bcdesk.project.mappings import MappingEdit
from bcdesk.setup.draft import ProjectDraft

SETUP_FILE = "bcdesk-setup.json"
STEPS = {
    "source": "Business Central",
    "connector": "Connector",
    "companies": "Companies",
    "database": "Database",
    "tables": "What to copy",
    "plan": "Plan",
    "load": "Load",
    "proof": "Proof",
    "schedule": "Schedule and alerts",
    "handover": "Handover",
}
_AS_TYPED = (
    *("name", "auth", "client_id", "user", "tenant", "certificate", "allow_http", "secret_expires"),
    *("schema_name", "schema_per_company"),
)


class Answers(msgspec.Struct):
    """What has been entered, or taken from a profile, while the project has no file of its own."""

    typed: dict[str, Any] = {}
    companies: tuple[str, ...] = ()
    tables: list[dict[str, Any]] = []
    schedules: list[dict[str, Any]] = []
    bundle: dict[str, Any] = {}
    mappings: dict[str, str] = {}
    exports: list[dict[str, Any]] = []
    profile: Link | None = None

    @classmethod
    def of(cls, draft: ProjectDraft, folder: Path) -> "Answers":
        """An address or a connection string that is not understood is left out, since it may hold a password."""
        typed = {key: getattr(draft, key) for key in _AS_TYPED} | {"url": str(draft.address or "")}
        try:
            typed["connect"] = server_of(draft.connect, folder).without_password
        except BcdeskError:
            typed["connect"] = ProjectDraft().connect
        return cls(
            typed,
            draft.companies,
            [entry.model_dump(mode="json", exclude_defaults=True) for entry in draft.tables],
            [entry.model_dump(mode="json", exclude_defaults=True) for entry in draft.schedules],
            draft.bundle.model_dump(mode="json", exclude_defaults=True),
            {edit.path: edit.mapping.dumps() for edit in draft.mappings},
            [entry.model_dump(mode="json", exclude_defaults=True) for entry in draft.exports] if draft.profile else [],
            draft.profile,
        )

    def draft(self) -> ProjectDraft:
        return ProjectDraft(
            profile=self.profile,
            exports=tuple(map(ExportSettings.model_validate, self.exports)),
            **_sections_of(self.profile),
            companies=self.companies,
            tables=tuple(map(TableSettings.model_validate, self.tables)),
            schedules=tuple(map(ScheduleSettings.model_validate, self.schedules)),
            bundle=BundleSettings.model_validate(self.bundle),
            mappings=tuple(MappingEdit(path, MappingFile.parse(text), None) for path, text in self.mappings.items()),
            **self.typed,
        )


def _sections_of(link: Link | None) -> dict[str, Any]:
    settings = profile_in(link.taken).settings if link else None
    return {name: getattr(settings, name) for name in SECTIONS if name != "bundle"} if settings else {}


def is_all_answers(draft: ProjectDraft) -> bool:
    """Whether `Answers` holds all of the draft but its secrets."""
    kept = (*_AS_TYPED, "url", "connect", "companies", "tables", "schedules", "bundle", "mappings", "secret")
    start = ProjectDraft(profile=draft.profile, exports=draft.exports if draft.profile else ())
    return draft == replace(start, **_sections_of(draft.profile), **{key: getattr(draft, key) for key in kept})


class SetupProgress(VersionedFile, kw_only=True):
    done: dict[str, str] = msgspec.field(default_factory=dict)
    """The steps that passed their test, each with its result in a few words."""
    skipped: set[str] = msgspec.field(default_factory=set)
    visited: set[str] = msgspec.field(default_factory=set)
    """The steps that have offered their defaults, which must not replace a later choice."""
    runs: dict[str, str] = msgspec.field(default_factory=dict)
    """The ids of the runs that are going on or have succeeded, by their purpose."""
    loaded_for: str = ""
    """A digest of the settings with which the load was started."""
    purposes: list[str] = msgspec.field(default_factory=list)
    uses_endpoints: bool = False
    is_paused: bool = False
    """The user left for the project's pages, so the project opens on those."""
    answers: Answers | None = None

    @classmethod
    def read(cls, folder: Path) -> "SetupProgress | None":
        """Returns None if no set-up is under way, or if its file is damaged."""
        progress = read_versioned(folder / SETUP_FILE, cls)
        try:
            if progress and progress.answers:
                progress.answers.draft()
        except (BcdeskError, TypeError, ValueError):
            return None
        return progress

    def write(self, folder: Path) -> None:
        self.version = FORMAT_VERSION
        write_bytes(folder / SETUP_FILE, msgspec.json.encode(self))

    @property
    def open_steps(self) -> list[str]:
        """Those that were skipped come last. A plan that was skipped leaves nothing undone."""
        left = [step for step in STEPS if step not in self.done and not (step == "plan" and step in self.skipped)]
        return sorted(left, key=self.skipped.__contains__)

    def may_enter(self, step: str) -> bool:
        earlier = list(STEPS)[: list(STEPS).index(step)]
        return all(other in self.done or other in self.skipped for other in earlier)

    def finish(self, step: str, result: str) -> None:
        self.done[step] = result
        self.skipped.discard(step)

    def skip(self, step: str) -> None:
        self.done.pop(step, None)
        self.skipped.add(step)

    def note_load(self, settings: Settings) -> None:
        self.loaded_for = _digest(settings)

    def reopen_if_changed(self, settings: Settings) -> None:
        """The load and its proof say nothing about another database or other tables, wherever those were chosen."""
        if self.loaded_for and self.loaded_for != _digest(settings):
            self.loaded_for = ""
            self.reopen("plan")

    def reopen(self, step: str) -> None:
        """An answer has changed, so its step and all later ones must pass again."""
        later = list(STEPS)[list(STEPS).index(step) :]
        self.done = {other: result for other, result in self.done.items() if other not in later}
        self.skipped -= set(later)
        if "load" in later:
            self.runs.clear()


def _digest(settings: Settings) -> str:
    copied = {"source": {"url", "companies"}, "destination": {"connect", "schema_name", "schema_per_company"}}
    text = settings.model_dump_json(include=copied) + settings.model_dump_json(include={"tables"})
    return hashlib.sha256(text.encode()).hexdigest()


def forget_setup(folder: Path) -> None:
    try:
        (folder / SETUP_FILE).unlink(missing_ok=True)
    except OSError as error:
        what = f"{folder / SETUP_FILE} cannot be removed: {reason(error)}."
        raise BcdeskError("file.unwritable", what, "Delete it by hand.") from None
