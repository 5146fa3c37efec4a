"""The app that is to be installed: a package that is ready, or a folder to build one from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, VERSION_KEYS, AlApp, ShippedApp, app_in
from bcdesk.al_apps.build import build, find_compiler, prepare_build, versions_built
from bcdesk.al_apps.folder import CORRECT_JSON, Update, json_text, manifest_mistake, read_manifest
from bcdesk.al_apps.generated import read_table_names
from bcdesk.al_apps.package import AppPackage, read_package, read_package_file
from bcdesk.al_apps.read_only import plan_read_only
from bcdesk.al_apps.version_keys import plan_version_keys, resolve_key_tables
from bcdesk.al_apps.versions import Version
from bcdesk.bc.http import BcHttp, open_http
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.project import Project

_KEYS_LOCK = "Each new key locks its table while the index is built, so do this outside working hours."


@dataclass(frozen=True)
class AppChoice:
    """Which app to install, and how to come by its package."""

    app: AlApp = CONNECTOR
    path: Path | None = None
    """An .app file or an exported folder, which is taken as it is. It decides the app."""
    version_keys: Sequence[str] = ()
    also_read: Sequence[int] = ()
    id_base: int | None = None
    always_build: bool = False
    compiler: Path | None = None
    dev_port: int | None = None
    offline: bool = False


@dataclass(frozen=True)
class Builder:
    project: Project
    choice: AppChoice
    control: RunControl
    say: Callable[[str], object]
    secret: str | None

    @property
    def _asks_the_demo(self) -> bool:
        """The demo has no real symbols to compile against, so it packs the source itself."""
        address = self.project.settings.source.address
        return address.is_loopback and address.entra_tenant == "demo" and self.choice.compiler is None

    def require_compiler(self) -> None:
        if not self._asks_the_demo:
            find_compiler(self.choice.compiler)

    def has_compiler(self) -> bool:
        try:
            self.require_compiler()
        except BcdeskError:
            return False
        return True

    def build(self, directory: Path, used: Sequence[Version]) -> AppPackage:
        if self._asks_the_demo:
            return self._packed_by_the_demo(directory, used)
        self.say(f"Building the app in {directory}.")
        choice, symbols_from = self.choice, None if self.choice.offline else self.project
        done = build(
            directory,
            symbols_from,
            choice.compiler,
            choice.dev_port,
            used=used,
            control=self.control,
            secret=self.secret,
        )
        for warning in done.warnings:
            self.say(warning)
        return read_package_file(done.app)

    def _packed_by_the_demo(self, directory: Path, used: Sequence[Version]) -> AppPackage:
        """The package is never saved, so that nobody can take it for one from Microsoft's compiler."""
        self.say("The demo packs the source, so no compiler is needed. A real BC needs a compiled app.")
        planned = prepare_build(directory, used)
        texts = {name: content.decode("utf-8-sig", errors="replace") for name, content in planned.files.items()}
        with open_http(BcHttp, self.project, self.control, self.secret) as http:
            content = http.request("POST", "demo/package", body=json_text(texts).encode())
        package = read_package(content, f"The app that was packed from {directory}")
        planned.record()
        return package


class Candidate(ABC):
    """Until `package` is called, nothing is written and nothing is built."""

    app: AlApp
    effects: Sequence[str] = ()
    """What to know before it goes into production."""
    notes: Sequence[str] = ()

    @property
    @abstractmethod
    def advice_on_retrying(self) -> Wording:
        """For when BC has refused it."""

    @abstractmethod
    def is_met_by(self, installed: Version) -> bool:
        """Whether an upload would bring nothing new."""

    @abstractmethod
    def prepare(self, installed: Version | None, used: Sequence[Version]) -> None:
        """Raises whatever can be known beforehand to stand in the way of `package`."""

    @abstractmethod
    def package(self, used: Sequence[Version]) -> AppPackage:
        """`used` holds the versions that BC has seen."""


class _File(Candidate):
    def __init__(self, path: Path) -> None:
        self._package = read_package_file(path)
        self.app = self._package.app
        _refuse_older(self.app, self._package.version, path)

    @property
    def advice_on_retrying(self) -> Wording:
        return "BC may refuse a version that it has seen before: `bcdesk connector build` gives each build a new one."

    def is_met_by(self, installed: Version) -> bool:
        return installed >= self._package.version

    def prepare(self, installed: Version | None, used: Sequence[Version]) -> None:
        """The file has been read and checked already."""

    def package(self, used: Sequence[Version]) -> AppPackage:
        return self._package


class _Folder(Candidate):
    """A folder as it is, or as it will be after `update`."""

    def __init__(self, app: AlApp, directory: Path, builder: Builder, update: Update | None = None) -> None:
        self.app = app
        self._directory = directory
        self._builder = builder
        self._update = update

    @property
    def advice_on_retrying(self) -> Wording:
        if self._update:
            return Remedy.NAME_IDS
        option = "--keys-id-base" if self.app == VERSION_KEYS else "--id-base"
        return f"If the cause is its object ids, export it with another {option}."

    def is_met_by(self, installed: Version) -> bool:
        if self._update and self._update.changes_source:
            return False
        source = Version.parse(read_manifest(self._directory).get("version"))
        is_newer = isinstance(self.app, ShippedApp) and source is not None and installed.source > source.source
        return is_newer or installed in versions_built(self._directory)

    def prepare(self, installed: Version | None, used: Sequence[Version]) -> None:
        # A new folder knows nothing of the installed tables, so its app would drop them or give their ids to others.
        if installed and self._update and app_in(self._directory) is None:
            raise InputError(
                "connector.other_folder",
                f"{self.app.name} {installed} is installed, and was not made in {self._directory}. "
                "A new app would replace it, and lose the tables that it has.",
                "Copy its folder there, and run again. If that folder is lost, uninstall the app first.",
            )
        self._builder.require_compiler()

    def package(self, used: Sequence[Version]) -> AppPackage:
        if self._update:
            self._update.write()
        return self._builder.build(self._directory, used)


class _Shipped(Candidate):
    """The release's package where that will do, and otherwise a build of the source that this bcdesk has."""

    app: ShippedApp

    def __init__(self, app: ShippedApp, builder: Builder) -> None:
        self.app = app
        self._builder = builder
        self._directory = builder.project.path(app.folder)
        choice = builder.choice
        has_default_ids = app.ids_in(self._directory, choice.id_base) == app.default_ids
        self._released: AppPackage | None = None
        if app.compiled.is_file() and has_default_ids and not (choice.always_build or choice.compiler):
            self._released = read_package(app.compiled.read_bytes(), f"The {app.file_name} in this bcdesk")

    @property
    def advice_on_retrying(self) -> Wording:
        if self._released:
            return sentences(Remedy.BUILD_ANEW, Remedy.NAME_IDS)
        return Remedy.NAME_IDS

    def is_met_by(self, installed: Version) -> bool:
        return installed.source >= self.app.version.source

    def prepare(self, installed: Version | None, used: Sequence[Version]) -> None:
        if self._released and self._released.version in used and self._builder.has_compiler():
            self._released = None
        if not self._released:
            self._builder.require_compiler()
            self._plan()

    def package(self, used: Sequence[Version]) -> AppPackage:
        if self._released:
            return self._released
        self._plan().write()
        return self._builder.build(self._directory, used)

    def _plan(self) -> Update:
        try:
            _, update = self.app.plan(self._directory, self._builder.choice.id_base, False)
        except InputError as error:
            raise _in_words_of_install(error, self._directory) from None
        return update


def choose(builder: Builder) -> Candidate:
    choice = builder.choice
    candidate = _given(choice.path, builder) if choice.path else _own(choice.app, builder)
    if candidate.app == VERSION_KEYS:
        candidate.effects = [_KEYS_LOCK]
    return candidate


def _given(path: Path, builder: Builder) -> Candidate:
    if not path.is_dir():
        return _File(path)
    if mistake := manifest_mistake(path):
        raise InputError("connector.package", mistake, CORRECT_JSON)
    app, version = app_in(path), Version.parse(read_manifest(path).get("version"))
    if app is None or version is None:
        raise InputError(
            "connector.package",
            f"{path} has no app.json with the id of one of bcdesk's apps and a version.",
            "Name a folder that `bcdesk connector export` has written.",
        )
    _refuse_older(app, version, path)
    return _Folder(app, path.absolute(), builder)


def _own(app: AlApp, builder: Builder) -> Candidate:
    if isinstance(app, ShippedApp):
        return _Shipped(app, builder)
    project, choice, directory = builder.project, builder.choice, builder.project.path(app.folder)
    try:
        if app == READ_ONLY:
            names = read_table_names(project, builder.secret)
            read_only, update = plan_read_only(directory, project, names, choice.also_read, choice.id_base, False)
            notes = read_only.notes
        else:
            tables = resolve_key_tables(choice.version_keys, lambda: read_table_names(project, builder.secret))
            taken = CONNECTOR.ids_in(project.path(CONNECTOR.folder))
            keys, update = plan_version_keys(directory, taken, tables, choice.id_base, False)
            notes = keys.notes
    except InputError as error:
        raise _in_words_of_install(error, directory) from None
    candidate = _Folder(app, directory, builder, update)
    candidate.notes = notes
    return candidate


def _in_words_of_install(error: InputError, directory: Path) -> InputError:
    """The advice that comes with these errors names the options of `connector export`."""
    if error.code == "connector.edited" and not manifest_mistake(directory):
        next_step = (
            f'Install it as it is with `bcdesk connector install "{directory}"`, '
            "or replace those files with `bcdesk connector export` and --force."
        )
        return InputError(error.code, error.what, next_step)
    if error.code == "connector.id_base":
        return InputError(error.code, error.what, "Choose an --id-base that no other extension uses.")
    return error


def _refuse_older(app: AlApp, version: Version, path: Path) -> None:
    if isinstance(app, ShippedApp) and version[:2] < app.version[:2]:
        raise InputError(
            "connector.package",
            f"{path} holds {app.name} {version}, and this bcdesk needs {app.version.major}.{app.version.minor}.",
            "Export it again, or leave the path out.",
        )
