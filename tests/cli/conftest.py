import subprocess
import sys

import pytest


@pytest.fixture
def program():
    """The command line of bcdesk as a process of its own."""
    return [sys.executable, "-P", "-m", "bcdesk"]


@pytest.fixture
def run(program):
    def run(*arguments, **options):
        options = {"capture_output": True, "encoding": "utf-8", "input": ""} | options
        return subprocess.run([*program, *arguments], check=False, **options)

    return run


@pytest.fixture
def edit(project):
    def edit(old, new):
        path = project.folder / "bcdesk.toml"
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new), "utf-8")

    return edit


@pytest.fixture
def no_display(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("needs Linux, as no other system can be without a display")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
