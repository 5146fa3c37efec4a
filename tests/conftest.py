"""Fixtures for every test: a demo Business Central, a project that points at it, and the command line."""

import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from bcdesk.bc import http
from bcdesk.cli import bcdesk
from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.destinations import session
from tests.al.server import AlServer
from tests.support.databases import database, postgres, sql_server  # noqa: F401
from tests.support.installing import bare_bc, release  # noqa: F401
from tests.support.release import last_release  # noqa: F401
from tests.support.site import site  # noqa: F401
from tests.support.task_scheduler import task_scheduler  # noqa: F401
from tests.support.tsql import tsql  # noqa: F401
from tests.support.vault import vault  # noqa: F401

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

ALLOWED_SKIPS = ("needs a live SQL Server", "needs a live Business Central", "needs ../shared")
ALLOWED_SKIPS += ("needs the last release in git's history",)
# No package registry has the schemas, and the server's licence ends with its preview.
ALLOWED_SKIPS += ("needs Power BI's JSON schemas", "needs Power BI's modeling server")
if sys.platform == "win32":
    # What only the Linux job sets up.
    ALLOWED_SKIPS += ("needs POSIX", "needs Linux", "needs Wine", "needs PostgreSQL", "needs ScriptDom", "needs dbus")
    ALLOWED_SKIPS += ("needs PowerShell", "the release check reads it", "needs Power BI's checkers")
    APART = str(Path(__file__).parent / "support" / "apart")
    sys.path.insert(0, APART)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [APART, os.environ.get("PYTHONPATH")]))
else:
    ALLOWED_SKIPS += ("needs Windows",)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI a test that skips has lost something it needs, and must not pass unnoticed."""
    report = yield
    if report.skipped and os.environ.get("CI") and not any(reason in str(report.longrepr) for reason in ALLOWED_SKIPS):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _apart_from_the_machine(monkeypatch, tmp_path_factory):
    """No test reads the developer's keyring or settings, or waits out a real pause between retries."""
    home = tmp_path_factory.mktemp("home")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "PROGRAMDATA"):
        monkeypatch.setenv(name, str(home))
    for name in ("APPDATA", "LOCAL_APPDATA", "PERSONAL"):
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", str(home))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    for name in ("BCDESK_SOURCE_SECRET", "BCDESK_DESTINATION_SECRET"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(http, "FIRST_DELAY", 0.001)
    monkeypatch.setattr(session, "FIRST_DELAY", 0.01)


@pytest.fixture
def demo_type(request):
    """A test that is marked `through_al` is answered by the shipped AL, and each reply is compared with the twin's."""
    return AlServer if request.node.get_closest_marker("through_al") else DemoServer


@pytest.fixture
def bc(demo_type):
    with demo_type(rows=1000) as server:
        yield server


@pytest.fixture
def project(bc, tmp_path):
    """The demo's project, with its first company only."""
    return write_project(tmp_path / "project", bc.url, bc.companies[:1])


@pytest.fixture
def cli():
    def invoke(*arguments, input=None):
        return CliRunner().invoke(bcdesk, [str(argument) for argument in arguments], input, catch_exceptions=False)

    return invoke
