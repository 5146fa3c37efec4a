"""What the release check needs of Windows: programs, windows and the registry."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import win32gui
from PySide6.QtGui import QGuiApplication

T = TypeVar("T")
PATIENCE = 300
WM_CLOSE = 0x10
# A customer's server has no Python, so nothing may be found through this one's PATH.
ENVIRONMENT = os.environ | {"PATH": os.path.expandvars(r"%SystemRoot%\system32;%SystemRoot%"), "WINEPATH": ""}


def require(holds: object, claim: str, seen: str = "") -> None:
    if not holds:
        sys.exit(f"FAILED  {claim}\n{seen}")
    print(f"ok      {claim}")


def until(look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Nothing came within {PATIENCE} seconds.")
        time.sleep(0.5)
    return found


@dataclass(frozen=True)
class Program:
    path: Path

    def run(self, *words: str, cwd: Path | None = None, typed: str = "", code: int = 0, unquoted: str = "") -> str:
        line = f"{subprocess.list2cmdline([self.path, *words])} {unquoted}".strip()
        done = subprocess.run(
            line, cwd=cwd, env=ENVIRONMENT, input=typed.encode(), capture_output=True, timeout=PATIENCE, check=False
        )
        said = (done.stdout + done.stderr * bool(code or done.returncode)).decode(errors="replace")
        if done.returncode != code:
            sys.exit(f"FAILED  {line} ended with {done.returncode}, not {code}\n{said}")
        return said

    @contextmanager
    def started(self, *words: str, heard: bool = False) -> Iterator["subprocess.Popen[str]"]:
        """Unless it is `heard`, it has no standard output, as from the Start menu."""
        output = subprocess.PIPE if heard else None
        with subprocess.Popen([self.path, *words], env=ENVIRONMENT, stdout=output, text=True) as process:
            try:
                yield process
            finally:
                process.kill()


@dataclass(frozen=True)
class Window:
    handle: int

    def text(self) -> str:
        handles: list[int] = []
        win32gui.EnumChildWindows(self.handle, _collect, handles)
        return " ".join(map(win32gui.GetWindowText, handles))

    def photograph(self, path: Path) -> None:
        time.sleep(5)  # For its first contents to arrive and be drawn.
        path.parent.mkdir(parents=True, exist_ok=True)
        application = QGuiApplication.instance() or QGuiApplication([])
        assert isinstance(application, QGuiApplication)
        require(application.primaryScreen().grabWindow(0).save(str(path)), f"{path.name} is taken")

    def close(self) -> None:
        win32gui.PostMessage(self.handle, WM_CLOSE, 0, 0)


def _collect(handle: int, handles: list[int]) -> bool:
    handles.append(handle)
    return True


def window(is_titled: Callable[[str], bool]) -> Window:
    def look() -> int | None:
        handles: list[int] = []
        win32gui.EnumWindows(_collect, handles)
        visible = filter(win32gui.IsWindowVisible, handles)
        return next((each for each in visible if is_titled(win32gui.GetWindowText(each))), None)

    return Window(until(look))


def registry(hive: str, key: str, name: str, new: str | None = None) -> str:
    """A value, or nothing if there is none. With `new` it is set first."""
    if sys.platform == "win32":
        import winreg

        root = winreg.HKEY_LOCAL_MACHINE if hive == "HKLM" else winreg.HKEY_CURRENT_USER
        try:
            with winreg.OpenKey(root, key, access=winreg.KEY_READ | winreg.KEY_SET_VALUE) as opened:
                if new is not None:
                    winreg.SetValueEx(opened, name, 0, winreg.REG_EXPAND_SZ, new)
                return str(winreg.QueryValueEx(opened, name)[0])
        except FileNotFoundError:
            pass
    return ""
