"""The parts of the Windows release that run anywhere. `packaging/release.py check` tries the whole."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from bcdesk.al_apps.apps import CONNECTOR, VERSION_KEYS
from tests.support.compiler import package_of

PACKAGING = Path(__file__).parents[1] / "packaging"
HOME = r"C:\Program Files\bcdesk"


@pytest.mark.parametrize(
    ("before", "added", "removed"),
    [
        ("", HOME, ""),
        (r"%SystemRoot%;C:\a", rf"%SystemRoot%;C:\a;{HOME}", r"%SystemRoot%;C:\a"),
        ("C:\\a;", rf"C:\a;;{HOME}", "C:\\a;"),
        (rf"{HOME}2", rf"{HOME}2;{HOME}", rf"{HOME}2"),
        ('"c:\\program files\\BCDESK\\";C:\\a', '"c:\\program files\\BCDESK\\";C:\\a', r"C:\a"),
    ],
)
def test_the_path_gains_and_loses_only_the_programs_folder(before, added, removed):
    changed = runpy.run_path(str(PACKAGING / "search_path.py"))["edited_path"]

    assert changed(before, HOME, True) == added
    assert changed(added, HOME, False) == removed


@pytest.fixture
def without_qt(tmp_path):
    """Starts what a frozen program of that name starts, where Qt cannot load."""
    (tmp_path / "PySide6.py").write_text("raise ImportError('DLL load failed while importing QtCore')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}

    def start(name, *arguments):
        code = f"import runpy, sys; sys.executable = {name!r}; runpy.run_path({str(PACKAGING / 'start.py')!r})"
        command = [sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    return start


def test_f64_the_commands_work_where_qt_cannot_load(without_qt, project):
    assert without_qt("bcdesk.exe", "sync", "--project", project.folder).returncode == 0
    assert without_qt("BCCL.EXE", "--version").stdout.startswith("bccl")


@pytest.mark.skipif(sys.platform == "win32", reason="the box waits for a click; the release check reads it")
@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [((), 1, "Every command still works"), (("nowhere",), 2, "nowhere"), (("a", "b"), 2, "The only argument")],
)
def test_f64_the_launcher_says_why_there_is_no_window(without_qt, arguments, code, said):
    done = without_qt("bcdesk-window.exe", *arguments)

    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
    assert said in done.stderr


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ({}, "bcdesk_connector.app"),
        ({"version": "1.0.0.9"}, "Build it again"),
        ({"id": VERSION_KEYS.id}, "one customer"),
    ],
)
def test_a_release_ships_only_an_app_of_its_own_source(tmp_path, manifest, said):
    (tmp_path / "a.app").write_bytes(package_of(CONNECTOR.sources(), **manifest))
    # The release script runs before anything is installed, so this has only the standard library.
    code = f"import pathlib, release; print(*release.check_apps([pathlib.Path({str(tmp_path / 'a.app')!r})]))"
    done = subprocess.run([sys.executable, "-SEc", code], cwd=PACKAGING, capture_output=True, text=True, check=False)

    assert (said in done.stdout + done.stderr, done.returncode) == (True, 1 if manifest else 0)
