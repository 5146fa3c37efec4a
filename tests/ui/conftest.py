import gc
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import keyring
import pytest
from PySide6.QtWidgets import QDialog

from bcdesk.journal import list_runs
from bcdesk.project import TableSettings
from bcdesk_ui.frame.window import MainWindow
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.theme import Theme
from tests.ui.driver import Driver, process_events, qt_event_loop
from tests.ui.folder_keyring import FolderKeyring

QUICK_POLLS = WindowLimits(file_poll_milliseconds=50, run_poll_milliseconds=50)


@pytest.fixture(scope="session")
def theme(qapp):
    return Theme(qapp)


@pytest.fixture
def loop(qapp):
    with qt_event_loop(qapp) as loop:
        yield loop
    # Or a thread of a later test would collect the Qt objects, which only this thread may destroy.
    gc.collect()


@pytest.fixture
def limits():
    return QUICK_POLLS


@pytest.fixture
def start(qtbot, loop, theme, tmp_path, limits):
    """Opens a window of the smallest supported size, on a project if one is given."""
    users = []

    def start(project=None, page=None, **other_limits):
        user = Driver(MainWindow(theme, Preferences(tmp_path / "window.ini"), replace(limits, **other_limits)))
        users.append(user)
        if not (tmp_path / "window.ini").exists():
            user.window.resize(1090, 550)
        user.window.show()
        if project:
            user.window.opener.open(project.folder)
            user.until(lambda: user.window.view)
        if page:
            user.go(page)
        return user

    yield start
    for user in users:
        for dialog in user.window.findChildren(QDialog):
            dialog.reject()
        user.window.opener.release()
        user.window.close()
        for _ in range(5):
            process_events()
        user.window.deleteLater()
        process_events()
    for files in (files for logs in tmp_path.glob("*/logs") for files in list_runs(logs)):
        if files.is_running:
            files.request_cancel()


@pytest.fixture
def with_tables(project):
    """Saves the project with just these tables."""

    def with_tables(*entries):
        tables = tuple(TableSettings(**entry) for entry in entries)
        return project.save(project.settings.model_copy(update={"tables": tables}))

    return with_tables


@pytest.fixture
def ledger(with_tables):
    return with_tables({"table": 17, "output": "GL_Entry"})


@pytest.fixture
def hold(bc):
    """Keeps the demo from answering an operation until the event that is returned is set."""
    released = threading.Event()

    def hold(operation):
        bc.before_request = lambda asked, _: asked == operation and released.wait()
        return released

    yield hold
    released.set()


@pytest.fixture
def query():
    def query(folder, sql):
        with closing(sqlite3.connect(folder / "replica.db")) as database:
            return [list(row) for row in database.execute(sql)]

    return query


@pytest.fixture
def shared_keyring(monkeypatch):
    earlier = keyring.get_keyring()
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", f"{FolderKeyring.__module__}.FolderKeyring")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    keyring.set_keyring(FolderKeyring())
    yield
    keyring.set_keyring(earlier)
