"""A Python for Windows with the pinned packages: a virtual environment there, and conda-forge's build under Wine."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "windows"
PINS = ROOT / "requirements.lock"
ON_WINDOWS = os.name == "nt"
PYTHON_VERSION = "3.11"
OLDEST_WINE = 10


def run(*command: str | Path, cwd: Path = ROOT, env: dict[str, str] | None = None) -> None:
    if code := subprocess.call(command, cwd=cwd, env=env):
        sys.exit(f"{Path(command[0]).name} ended with exit code {code}, and says why above.")


def find_tool(name: str, advice: str, *places: Path) -> str:
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, places)))
    return found or sys.exit(f"{name} was not found. {advice}")


def windows_path(path: Path) -> str:
    """Returns the path as a Windows program names it. Wine shows the root folder as drive Z."""
    return str(path) if ON_WINDOWS else "Z:" + str(path).replace("/", "\\")


def _wine_environment(prefix: Path) -> dict[str, str]:
    wine = find_tool("wine", f"Install Wine {OLDEST_WINE} or later, as Debian 13 has it.")
    version = subprocess.run([wine, "--version"], capture_output=True, text=True, check=False).stdout
    if not (number := re.search(r"\d+", version)) or int(number[0]) < OLDEST_WINE:
        sys.exit(
            f"This needs Wine {OLDEST_WINE} or later, and found {version.strip()}. Earlier ones cannot run pydantic."
        )
    environment = os.environ | {
        "WINEPREFIX": str(prefix),
        "WINEARCH": "win64",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe=d",  # Wine must not ask for Mono and Gecko.
        "LC_ALL": "C.UTF-8",
    }
    if not (prefix / "ready").exists():
        prefix.mkdir(parents=True, exist_ok=True)
        run(wine, "wineboot", "--init", env=environment)
        # Without this setting, a crash would open a dialog and wait for a click.
        debugger = [r"HKCU\Software\Wine\WineDbg", "/v", "ShowCrashDialog", "/t", "REG_DWORD", "/d", "0", "/f"]
        run(wine, "reg", "add", *debugger, env=environment)
        (prefix / "ready").touch()
    return environment


@dataclass(frozen=True)
class WindowsPython:
    folder: Path

    @property
    def program(self) -> Path:
        return self.folder / ("Scripts/python.exe" if ON_WINDOWS else "python.exe")

    @property
    def packages(self) -> Path:
        return self.folder / "Lib" / "site-packages"

    def prepare(self, *requirements: str) -> None:
        """Makes the environment anew when the pins or the requirements have changed."""
        wanted = hashlib.sha256(PINS.read_bytes() + repr(requirements).encode()).hexdigest()
        stamp = self.folder / "installed.txt"
        if stamp.exists() and stamp.read_text() == wanted:
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        if ON_WINDOWS:
            if sys.version_info >= (3, 14):
                sys.exit(f"Qt 6.9.3 has no build for this Python. Run this with Python {PYTHON_VERSION}.")
            run(sys.executable, "-m", "venv", self.folder)
        else:
            create = [find_tool("micromamba", "It fetches Python for Windows."), "create", "--yes", "--quiet"]
            source = ["--override-channels", "--channel=conda-forge", "--platform=win-64"]
            run(*create, f"--prefix={self.folder}", *source, f"python={PYTHON_VERSION}")
            # Packages for any system land in Unix folders, and under Wine lib would hide Lib.
            for name in ("lib", "bin"):
                shutil.rmtree(self.folder / name, ignore_errors=True)
        self.install(*requirements)
        stamp.write_text(wanted)

    def install(self, *arguments: str) -> None:
        if ON_WINDOWS:
            command: list[str | Path] = [self.program, "-m", "pip", "install", "--disable-pip-version-check"]
        else:
            command = [
                find_tool("uv", "Install it with `pip install uv`."),
                "pip",
                "install",
                f"--target={self.packages}",
            ]
            command += ["--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON_VERSION}"]
        run(*command, "--quiet", f"--constraint={PINS.name}", *arguments)

    def run(self, *arguments: str | Path, cwd: Path = ROOT) -> None:
        words = [windows_path(word) if isinstance(word, Path) else word for word in arguments]
        if ON_WINDOWS:
            run(self.program, *words, cwd=cwd)
        else:
            libraries = ";".join(map(windows_path, (self.folder, self.folder / "Library" / "bin")))
            environment = _wine_environment(self.folder.with_name(f"{self.folder.name}-wine"))
            run("wine", self.program, *words, cwd=cwd, env=environment | {"WINEPATH": libraries})
