"""The app that is to be installed: a package that is ready, or a folder to build one from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, VERSION_KEYS, AlApp, ShippedApp, Version, app_in
from bcdesk.al_apps.build import build, find_compiler, prepare_build, versions_built
from bcdesk.al_apps.folder import JSON_ADVICE, FolderUpdate, json_text, manifest_syntax_error, read_manifest
from bcdesk.al_apps.generated import read_table_names
from bcdesk.al_apps.package import AppPackage, package_error, read_package, read_package_file
from bcdesk.al_apps.read_only import plan_read_only
from bcdesk.al_apps.version_keys import choose_key_tables, plan_version_keys
from bcdesk.bc.http import BcHttp, open_http
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.planning.version_keys import find_needed_keys
from bcdesk.project import Project

_LOCK_WARNING = "Each new key locks its table while the index is built, so do this outside working hours."


@dataclass(frozen=True)
class AppChoice:
    """Which app to install, and how to get its package."""

    app: AlApp = CONNECTOR
    path: Path | None = None
    """An .app file or an exported folder, which is taken as it is. It decides the app."""
    version_keys: Sequence[str] = ()
    dropped_keys: Sequence[int] = ()
    also_read: Sequence[int] = ()
    id_base: int | None = None
    always_build: bool = False
    compiler: Path | None = None
    dev_port: int | None = None
    offline: bool = False


@dataclass(frozen=True)
class AppBuilder:
    """Builds a folder for the project's Business Central, with the options that the user has chosen."""

    project: Project
    choice: AppChoice
    control: RunControl
    log: Callable[[str], object]
    secret: str | None

    @property
    def is_packed_by_demo(self) -> bool:
        """The demo has no real symbols to compile against, so it packs the source itself."""
        address = self.project.settings.source.address
        return address.is_loopback and address.entra_tenant == "demo" and self.choice.compiler is None

    def require_compiler(self) -> None:
        if not self.is_packed_by_demo:
            find_compiler(self.choice.compiler)

    def has_compiler(self) -> bool:
        try:
            self.require_compiler()
        except BcdeskError:
            return False
        return True

    def build(self, directory: Path, used: Sequence[Version]) -> AppPackage:
        if self.is_packed_by_demo:
            return self._pack_in_demo(directory, used)
        self.log(f"Building the app in {directory}.")
        choice = self.choice
        symbols_from = None if choice.offline else self.project
        result = build(directory, symbols_from, choice.compiler, choice.dev_port, used, self.control, self.secret)
        for warning in result.warnings:
            self.log(warning)
        return read_package_file(result.app)

    def _pack_in_demo(self, directory: Path, used: Sequence[Version]) -> AppPackage:
        """The package is never saved, so that nobody can take it for one from Microsoft's compiler."""
        self.log("The demo packs the source, so no compiler is needed. A real BC needs a compiled app.")
        prepared = prepare_build(directory, used)
        texts = {name: content.decode("utf-8-sig", errors="replace") for name, content in prepared.files.items()}
        with open_http(BcHttp, self.project, self.control, self.secret) as http:
            content = http.request("POST", "demo/package", body=json_text(texts).encode())
        package = read_package(content, f"The app that was packed from {directory}")
        prepared.record()
        return package


class Candidate(ABC):
    """An app that may be installed. Until `package` is called, nothing is written and nothing is built."""

    app: AlApp
    notes: Sequence[str] = ()

    @property
    def production_warnings(self) -> list[str]:
        """The user sees these before the app goes into a production environment."""
        return [_LOCK_WARNING] if self.app == VERSION_KEYS else []

    @abstractmethod
    def retry_advice(self) -> Wording:
        """What the user can change if BC has refused the app."""

    @abstractmethod
    def is_satisfied_by(self, installed: Version) -> bool:
        """Whether an upload would bring nothing new."""

    @abstractmethod
    def prepare(self, installed: Version | None, used: Sequence[Version]) -> None:
        """Raises any error that `package` can be foreseen to meet. It is called first, before the user is asked."""

    @abstractmethod
    def package(self, used: Sequence[Version]) -> AppPackage:
        """Returns the package, which may have to be built. `used` holds the versions that BC has seen."""


class _PackageFile(Candidate):
    def __init__(self, path: Path) -> None:
        self._package = read_package_file(path)
        self.app = self._package.app
        _refuse_older(self.app, self._package.version, path)

    def retry_advice(self) -> Wording:
        return "BC may refuse a version that it has seen before: `bcdesk connector build` gives each build a new one."

    def is_satisfied_by(self, installed: Version) -> bool:
        return installed >= self._package.version

    def prepare(self, installed: Version | None, used: Sequence[Version]) -> None:
        """The file has been read and checked already."""

    def package(self, used: Sequence[Version]) -> AppPackage:
        return self._package


class _SourceFolder(Candidate):
    """A folder as it is, or as it will be after `update`."""

    def __init__(self, app: AlApp, directory: Path, builder: AppBuilder, update: FolderUpdate | None = None) -> None:
        self.app = app
        self._directory = directory
        self._builder = builder
        self._update = update

    def retry_advice(self) -> Wording:
        if self._update:
            return Remedy.NAME_IDS
        option = "--keys-id-base" if self.app == VERSION_KEYS else "--id-base"
        return f"If the cause is its object ids, export it with another {option}."

    def is_satisfied_by(self, installed: Version) -> bool:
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


class _ShippedCandidate(Candidate):
    """The release's package where that will do, and otherwise a build of the source that this bcdesk has."""

    app: ShippedApp
    _update: FolderUpdate
    """`prepare` plans this export if the app has to be built."""

    def __init__(self, app: ShippedApp, builder: AppBuilder) -> None:
        self.app = app
        self._builder = builder
        self._directory = builder.project.path(app.folder)
        choice = builder.choice
        has_default_ids = app.ids_in(self._directory, choice.id_base) == app.default_ids
        self._release_package: AppPackage | None = None
        if app.compiled.is_file() and has_default_ids and not (choice.always_build or choice.compiler):
            self._release_package = read_package(app.compiled.read_bytes(), f"The {app.file_name} in this bcdesk")

    def retry_advice(self) -> Wording:
        if self._release_package:
            return sentences(Remedy.BUILD_ANEW, Remedy.NAME_IDS)
        return Remedy.NAME_IDS

    def is_satisfied_by(self, installed: Version) -> bool:
        return installed.source >= self.app.version.source

    def prepare(self, installed: Version | None, used: Sequence[Version]) -> None:
        if self._release_package and self._release_package.version in used and self._builder.has_compiler():
            self._release_package = None
        if not self._release_package:
            self._builder.require_compiler()
            try:
                _, self._update = self.app.plan_export(self._directory, self._builder.choice.id_base, force=False)
            except InputError as error:
                raise _with_install_advice(error, self._directory) from None

    def package(self, used: Sequence[Version]) -> AppPackage:
        if self._release_package:
            return self._release_package
        self._update.write()
        return self._builder.build(self._directory, used)


def choose_candidate(builder: AppBuilder) -> Candidate | None:
    """Returns None for the version keys if no table has a key or is to get one."""
    choice = builder.choice
    return _candidate_at(choice.path, builder) if choice.path else _candidate_for(choice.app, builder)


def _candidate_at(path: Path, builder: AppBuilder) -> Candidate:
    if not path.is_dir():
        return _PackageFile(path)
    if syntax_error := manifest_syntax_error(path):
        raise package_error(syntax_error, JSON_ADVICE)
    app, version = app_in(path), Version.parse(read_manifest(path).get("version"))
    if app is None or version is None:
        raise package_error(
            f"{path} has no app.json with the id of one of bcdesk's apps and a version.",
            "Name a folder that `bcdesk connector export` has written.",
        )
    _refuse_older(app, version, path)
    return _SourceFolder(app, path.absolute(), builder)


def _candidate_for(app: AlApp, builder: AppBuilder) -> Candidate | None:
    if isinstance(app, ShippedApp):
        return _ShippedCandidate(app, builder)
    project, choice, directory = builder.project, builder.choice, builder.project.path(app.folder)
    notes: list[str] = []
    try:
        if app == READ_ONLY:
            names = read_table_names(project, builder.secret)
            export, update = plan_read_only(directory, project, names, choice.also_read, choice.id_base, force=False)
        else:
            tables, notes = choose_key_tables(
                directory,
                choice.version_keys,
                choice.dropped_keys,
                lambda: read_table_names(project, builder.secret),
                lambda: find_needed_keys(project, builder.control, builder.secret),
            )
            if not (tables or choice.dropped_keys):
                return None
            connector_ids = CONNECTOR.ids_in(project.path(CONNECTOR.folder))
            export, update = plan_version_keys(directory, connector_ids, tables, choice.id_base, force=False)
    except InputError as error:
        raise _with_install_advice(error, directory) from None
    candidate = _SourceFolder(app, directory, builder, update)
    candidate.notes = [*notes, *export.notes]
    return candidate


def _with_install_advice(error: InputError, directory: Path) -> InputError:
    """The advice that comes with these errors names the options of `connector export`."""
    if error.code == "connector.edited" and not manifest_syntax_error(directory):
        return InputError(error.code, error.what, Remedy.KEEP_OR_REPLACE_EDITS.of(directory))
    if error.code == "connector.id_base":
        return InputError(error.code, error.what, "Choose an --id-base that no other extension uses.")
    return error


def _refuse_older(app: AlApp, version: Version, path: Path) -> None:
    if isinstance(app, ShippedApp) and version[:2] < app.version[:2]:
        raise package_error(
            f"{path} holds {app.name} {version}, and this bcdesk needs {app.version.major}.{app.version.minor}.",
            "Export it again, or leave the path out.",
        )
