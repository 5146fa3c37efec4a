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
TIMEOUT = 300  # In seconds.
WM_CLOSE = 0x10
# A customer's server has no Python, so nothing may be found through this one's PATH.
ENVIRONMENT = os.environ | {"PATH": os.path.expandvars(r"%SystemRoot%\system32;%SystemRoot%"), "WINEPATH": ""}


def require(condition: object, claim: str, evidence: str = "") -> None:
    if not condition:
        sys.exit(f"FAILED  {claim}\n{evidence}")
    print(f"ok      {claim}")


def wait_until(probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + TIMEOUT
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Nothing came within {TIMEOUT} seconds.")
        time.sleep(0.5)
    return found


@dataclass(frozen=True)
class Program:
    path: Path

    def run(self, *words: str, cwd: Path | None = None, stdin: str = "", code: int = 0, unquoted: str = "") -> str:
        line = f"{subprocess.list2cmdline([self.path, *words])} {unquoted}".strip()
        done = subprocess.run(
            line,
            cwd=cwd,
            env=ENVIRONMENT,
            input=stdin.encode(),
            capture_output=True,
            timeout=TIMEOUT,
            check=False,
        )
        errors = done.stderr if code or done.returncode else b""
        output = (done.stdout + errors).decode(errors="replace")
        if done.returncode != code:
            sys.exit(f"FAILED  {line} ended with {done.returncode}, not {code}\n{output}")
        return output

    @contextmanager
    def start(self, *words: str, capture: bool = False) -> Iterator["subprocess.Popen[str]"]:
        """Runs it during a `with` block. Without `capture` it has no standard output, as from the Start menu."""
        output = subprocess.PIPE if capture else None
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

    def save_screenshot(self, path: Path) -> None:
        time.sleep(5)  # The window's first contents need time to arrive and be drawn.
        path.parent.mkdir(parents=True, exist_ok=True)
        application = QGuiApplication.instance() or QGuiApplication([])
        assert isinstance(application, QGuiApplication)
        require(application.primaryScreen().grabWindow(0).save(str(path)), f"{path.name} is taken")

    def close(self) -> None:
        win32gui.PostMessage(self.handle, WM_CLOSE, 0, 0)


def _collect(handle: int, handles: list[int]) -> bool:
    handles.append(handle)
    return True


def find_window(has_title: Callable[[str], bool]) -> Window:
    def probe() -> int | None:
        handles: list[int] = []
        win32gui.EnumWindows(_collect, handles)
        visible = filter(win32gui.IsWindowVisible, handles)
        return next((handle for handle in visible if has_title(win32gui.GetWindowText(handle))), None)

    return Window(wait_until(probe))


def registry(hive: str, key: str, name: str, new: str | None = None) -> str:
    """Returns a value, or an empty text if there is none. With `new` the value is set first."""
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
