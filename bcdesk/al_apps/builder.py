"""What the user has chosen to install, and building it for a project's Business Central."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bcdesk.al_apps.apps import CONNECTOR, App
from bcdesk.al_apps.build import build
from bcdesk.al_apps.builds import prepare_build
from bcdesk.al_apps.compiler import find_compiler
from bcdesk.al_apps.connect import open_http
from bcdesk.al_apps.folder import json_text
from bcdesk.al_apps.package import Package, read_package, read_package_file
from bcdesk.al_apps.versions import Version
from bcdesk.bc.http import BcHttp
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project


@dataclass(frozen=True)
class AppChoice:
    """Which app to install, and how to come by its package."""

    app: App = CONNECTOR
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

    def build(self, directory: Path, used: Sequence[Version]) -> Package:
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

    def _packed_by_the_demo(self, directory: Path, used: Sequence[Version]) -> Package:
        """The package is never saved, so that nobody can take it for one from Microsoft's compiler."""
        self.say("The demo packs the source, so no compiler is needed. A real BC needs a compiled app.")
        planned = prepare_build(directory, used)
        texts = {name: content.decode("utf-8-sig", errors="replace") for name, content in planned.files.items()}
        with open_http(BcHttp, self.project, self.control, self.secret) as http:
            content = http.request("POST", "demo/package", body=json_text(texts).encode())
        package = read_package(content, f"The app that was packed from {directory}")
        planned.record()
        return package
