"""A profile's files: profile.toml, and the mappings that it names."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath

from pydantic import Field

from bcdesk.files.paths import find_in_any_case
from bcdesk.files.reading import read_text
from bcdesk.mapping import MappingFile
from bcdesk.mapping.standard_tables import shipped_profile_folders
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.model.remote import is_remote
from bcdesk.profiles.scope import CUSTOMERS_KEYS, CUSTOMERS_PARTS
from bcdesk.project import BundleSettings, ExportSettings, ScheduleSettings, TableSettings, document
from bcdesk.project.operations import AfterSettings, AgentSettings, AlertSettings, MonitorSettings, PurgeSettings
from bcdesk.project.section import Number, Section
from bcdesk.project.settings import FORMAT_VERSION, ReportSettings

PROFILE_FILE = "profile.toml"


class ProfileSettings(Section):
    version: Number = FORMAT_VERSION
    name: str = Field(min_length=1, max_length=80)
    revision: Number = Field(default=0, ge=0, le=2**31 - 1)
    description: str = ""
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


@dataclass(frozen=True)
class Profile:
    settings: ProfileSettings
    mappings: Mapping[str, MappingFile] = field(default_factory=dict)
    """By their paths in the settings."""
    place: str = field(default="", compare=False)
    """Its folder, or the name of a profile that ships with bcdesk."""
    text: str = field(default="", compare=False, repr=False)
    """profile.toml as it was read."""

    @classmethod
    def read(cls, place: Path | str) -> "Profile":
        """Takes a folder, its profile.toml, or a shipped profile's name. A folder with a profile wins over a name."""
        folder = folder_of(place)
        path, found_at = find_in_any_case(folder / PROFILE_FILE), str(folder)
        if not path.exists() and (name := shipped_name(str(place))):
            return cls.shipped(name)
        names = ", ".join(shipped_profile_folders())
        return cls._read(path, found_at, Remedy.NAME_PROFILE.of(names))

    @classmethod
    def shipped(cls, name: str) -> "Profile":
        return cls._read(shipped_profile_folders()[name] / PROFILE_FILE, name, "Install bcdesk again.")

    @classmethod
    def _read(cls, path: Path, place: str, if_missing: Wording) -> "Profile":
        def read_mapping(relative: str) -> MappingFile:
            file = find_in_any_case(path.parent / relative.replace("\\", "/"))
            if not file.resolve().is_relative_to(path.parent.resolve()):
                raise _leaves_folder(str(path), relative)
            text = read_text(file, "profile's mapping", f"Put it back, or take it out of {PROFILE_FILE}.")
            return MappingFile.parse(text, str(file))

        return cls._parse(read_text(path, "profile", if_missing), str(path), read_mapping, place)

    @classmethod
    def of_files(cls, files: Mapping[str, str], source: str) -> "Profile":
        """The reverse of `files`."""
        return cls._parse(files.get(PROFILE_FILE, ""), source, lambda path: MappingFile.parse(files.get(path, "")), "")

    @classmethod
    def _parse(cls, text: str, source: str, read_mapping: Callable[[str], MappingFile], place: str) -> "Profile":
        data = document.load(text, source)
        for key in (key.strip().lower() for key in data):
            if key in CUSTOMERS_PARTS and key != "name":
                raise _one_customers(source, key, CUSTOMERS_PARTS[key])
        settings = document.validate_as(ProfileSettings, data, source)
        _require_shared(settings, source)
        entries: list[TableSettings | ExportSettings] = [*settings.tables, *settings.exports]
        paths = dict.fromkeys(entry.mapping for entry in entries if entry.mapping)
        return cls(settings, {path: read_mapping(path) for path in paths}, place, text)

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def revision(self) -> int:
        return self.settings.revision

    @property
    def description(self) -> str:
        return self.settings.description

    @property
    def is_shipped(self) -> bool:
        return self.place in shipped_profile_folders()

    @cached_property
    def digest(self) -> str:
        """This tells contents apart, since an edit by hand leaves the revision as it was."""
        values = self.settings.model_dump_json(exclude={"name", "revision", "description"}, exclude_defaults=True)
        mappings = (self.mappings[path].dumps() for path in sorted(self.mappings))
        return hashlib.sha256("".join((values, *mappings)).encode()).hexdigest()[:12]

    @property
    def files(self) -> dict[str, str]:
        """The text of each file, by its path. profile.toml comes last, since it names the others."""
        mappings = {path: mapping.dumps() for path, mapping in self.mappings.items()}
        return mappings | {PROFILE_FILE: document.render(self.settings, self.text)}


def shipped_profiles() -> list[Profile]:
    return [Profile.shipped(name) for name in shipped_profile_folders()]


def shipped_name(text: str) -> str:
    return next((name for name in shipped_profile_folders() if name.casefold() == text.strip().casefold()), "")


def folder_of(place: Path | str) -> Path:
    path = Path(os.path.abspath(place))  # noqa: PTH100 - resolve() would turn a mapped drive into a UNC path
    return path.parent if path.name.lower() == PROFILE_FILE else path


def stays_inside(path: str) -> bool:
    """Whether the path leads to a place in the folder that it starts from, on every system."""
    parsed = PureWindowsPath(path)
    return not (is_remote(path) or parsed.anchor or ":" in path or any(not part.strip(". ") for part in parsed.parts))


def _require_shared(settings: ProfileSettings, source: str) -> None:
    for name, keys in CUSTOMERS_KEYS.items():
        part = getattr(settings, name)
        for section in part if isinstance(part, tuple) else (part,):
            for key, why in keys.items():
                if getattr(section, key) != type(section).model_fields[key].default:
                    raise _one_customers(source, f"{key} in {name}", why)
    entries: list[TableSettings | ExportSettings] = [*settings.tables, *settings.exports]
    for entry in entries:
        if entry.endpoint and Endpoint.parse(entry.model_dump()["endpoint"]).company:
            raise _one_customers(source, f"the address of {entry.ref}", "it names a company")
    for path in (*(entry.mapping for entry in entries), *(export.to for export in settings.exports)):
        if not stays_inside(path):
            raise _leaves_folder(source, "an address" if is_remote(path) else path)


def _one_customers(source: str, setting: str, why: str) -> InputError:
    what = f"{source} has {setting}, which a profile cannot hold: {why}."
    return InputError("profile.invalid", what, "Remove it from the profile, and set it in each project.")


def _leaves_folder(source: str, path: str) -> InputError:
    what = f"{source} names {path}, which is outside the folder."
    return InputError("profile.invalid", what, "Give a path inside it, such as mapping/Customer.json or out/items.csv.")
