"""What only shows in a real process: terminals, pipes, signals and imports."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from bcdesk.journal import JournalFollower, list_runs

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and signals")


def on_a_terminal(command, typed=b""):
    ours, theirs = os.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | environment) as process:
        os.close(theirs)
        os.write(ours, typed)
        screen = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(ours, 65536):
                screen += chunk
    os.close(ours)
    return process.returncode, screen.decode()


@posix
def test_a_terminal_gets_bars_and_its_cursor_back(program, project):
    exit_code, screen = on_a_terminal([*program, "load", "--table=17", f"--project={project.folder}"])
    assert exit_code == 0
    assert any("GL_Entry in CRONUS" in line and "━" in line for line in screen.splitlines())
    assert screen.rindex("\x1b[?25h") > screen.rindex("\x1b[?25l")
    assert "Loaded 1,000 rows into 1 table." in screen.splitlines()[-1]


@posix
def test_init_asks_on_a_terminal_for_what_is_missing(program, tmp_path):
    exit_code, _ = on_a_terminal([*program, "init", tmp_path, "--auth=basic"], b"https://bc.example/BC\nann\n")
    assert exit_code == 0
    assert 'user = "ann"' in (tmp_path / "bcdesk.toml").read_text("utf-8")


def test_a_pipe_in_a_legacy_code_page_gets_plain_utf8(bc, run, project, edit, monkeypatch):
    edit(bc.companies[0], bc.companies[2])
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    result = run("load", "--table=18", cwd=project.folder)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Customer in O'Neill Łódź Sp. z o.o.:" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_closed_pipe_changes_neither_the_load_nor_its_exit_code(run, project, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    result = run("load", "--table=18", cwd=project.folder, capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, "")
    assert JournalFollower(list_runs(project.logs)[0]).read_all().status == "done"


@pytest.mark.parametrize("how", ["command", pytest.param("SIGINT", marks=posix), pytest.param("SIGTERM", marks=posix)])
def test_a_load_that_waits_for_bc_can_be_cancelled(bc, program, project, cli, how):
    reading = threading.Event()
    bc.before_request = lambda operation, request: operation == "Rows" and reading.set()
    bc.faults([{"kind": "latency", "operation": "Rows", "ms": 3_600_000}])
    with subprocess.Popen([*program, "load", "--json"], cwd=project.folder, stdout=subprocess.PIPE) as load:
        try:
            assert reading.wait(120)
            if how == "command":
                assert cli("cancel", "--project", project.folder).stdout.startswith("Asked")
            else:
                load.send_signal(getattr(signal, how))
            result = json.loads(load.communicate(timeout=120)[0])
        finally:
            load.kill()
    assert (load.returncode, result["status"]) == (130, "cancelled")
    assert {table["status"] for table in result["tables"]} == {"cancelled"}


def test_without_qt_the_commands_work_and_the_window_explains(run, project, tmp_path, monkeypatch):
    (tmp_path / "PySide6.py").write_text("raise ImportError('DLL load failed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert run("load", "--table=18", cwd=project.folder).returncode == 0
    result = run(cwd=project.folder)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "Qt did not load" in result.stderr


@pytest.mark.usefixtures("no_display")
def test_without_a_display_the_window_points_to_the_commands(cli):
    result = cli("gui")
    assert result.exit_code == 1
    assert "`bcdesk --help`" in result.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, bcdesk.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "click" in loaded
    assert not loaded & {"PySide6", "bs4", "httpx", "keyring", "msal", "pydantic", "rich", "sqlalchemy"}
