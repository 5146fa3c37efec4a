"""The guided set-up, as docs/guide/first-visit.md describes it and as far as the demo allows."""

import os
import socket

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from bcdesk.journal import list_runs
from bcdesk.profiles.merging import overrides
from bcdesk.project import Project, TableSettings
from bcdesk.setup.progress import SETUP_FILE
from tests.support import databases
from tests.support.task_scheduler import PASSWORD

KEYRING_VARIABLES = ("PYTHON_KEYRING_BACKEND", "PYTHONPATH", "XDG_DATA_HOME")


@pytest.fixture
def opened(monkeypatch):
    folders = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: folders.append(url.toLocalFile()))
    return folders


def begin(user, bc, folder):
    user.click("New project")
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(folder))
    user.click("Continue")
    user.fill("Address", bc.url)
    user.click("Basic")
    user.fill("User", "demo")
    user.fill("Access key", "demo")


def answer(user, question, button="Next"):
    user.see(question)
    assert user.missed_by_tab() == []
    user.click(button)


def state(user, step):
    return user.find(QAbstractButton, f"Step {step}").accessibleDescription()


def close_and_reopen(user, start):
    user.window.close()
    user.until(lambda: not user.window.isVisible())
    user = start()
    user.select("Recent projects", "Contoso")
    return user


def test_twelve_clicks_lead_to_a_proved_and_scheduled_copy(
    start, bare_bc, tmp_path, shared_keyring, task_scheduler, opened, monkeypatch, query
):
    bc, folder, clicks, click = bare_bc, tmp_path / "Contoso", [], QTest.mouseClick
    monkeypatch.setattr(QTest, "mouseClick", lambda *args, **more: clicks.append(click(*args, **more)))
    # The tasks run as the consultant, and so share that keyring.
    task_scheduler.account_has(**{name: os.environ[name] for name in KEYRING_VARIABLES})
    user = start()
    begin(user, bc, folder)
    answer(user, "Which Business Central")
    answer(user, "May bcdesk install", "Install")
    user.click("Accept")
    answer(user, "3 of 3 ticked")
    user.see("Fill in the server.")
    assert user.find(QAbstractButton, "SQL Server").isChecked()
    assert user.missed_by_tab() == []
    user.click("SQLite file")
    user.click("Next")
    answer(user, "28 tables ticked")
    user.row("Plan", "GL_Entry")
    assert len(Project.open(folder).settings.tables) == 28
    answer(user, "The rows are counted", "Start the load")
    user.fill("Windows password", PASSWORD)
    answer(user, "Who hears of a failure?", "Install the schedules")
    user.see("Runbook.html")
    assert len(clicks) == 12

    user.see("Verified against Business Central, and the reports reconciled")
    user.see("Linked to the profile Finance")
    assert overrides(Project.open(folder)) == []
    user.see("Nobody is alerted of a failure")
    assert set(task_scheduler.tasks) == {"first-load", "sync", "verify"}
    assert [run.command for run in list_runs(folder / "logs")] == ["reconcile", "verify", "load"]
    assert query(folder, "SELECT COUNT(DISTINCT _company) FROM GL_Entry") == [[3]]
    assert opened == [folder.as_posix()]
    for pattern in ("Runbook.html", "DataDictionary.html", "*verify-report*.html"):
        assert list(folder.glob(pattern))
    answer(user, "Hand the copy over", "Finish")
    user.until(lambda: not (folder / SETUP_FILE).exists())
    assert user.page.title == "Home"
    assert "not finished" not in user.text


def test_it_is_left_and_taken_up_again(start, bc, tmp_path, shared_keyring, task_scheduler, opened, hold, query):
    folder = tmp_path / "Contoso"
    user = start()
    begin(user, bc, folder)
    user.fill("Expires", "20/01/2027")
    user.see("This is not understood as a date. Write year, month and day")
    user.fill("Expires", "2099-01-20")
    QTest.keyClick(user.entry("Expires"), Qt.Key.Key_Return)
    user.see("3 of 3 ticked")
    user.click("Untick all")
    answer(user, "0 of 3 ticked")
    user.see("No company is ticked")
    user.select("Companies", bc.companies[1])

    user = close_and_reopen(user, start)
    assert [path.name for path in folder.iterdir()] == [SETUP_FILE]
    assert "secret" not in (folder / SETUP_FILE).read_text().replace("secret_expires", "")
    answer(user, "1 of 3 ticked")
    user.click("SQLite file")
    user.click("Next")
    user.see("tables ticked")
    user.click("Finance")
    user.click("My own choice")
    user.fill("Search tables", "g/l entry")
    user.tick("Tables to copy", "G/L Entry")
    answer(user, "1 table ticked")
    user.row("Plan", "GL_Entry")
    released = hold("Rows")
    user.click("Start the load")
    user.see("Running")

    user = close_and_reopen(user, start)
    user.see("Running")
    released.set()
    user.fill("Windows password", "wrong")
    user.click("Install the schedules")
    user.see("The account or its password is wrong")
    user.click("Skip")
    user.see("Runbook.html")
    assert state(user, "Schedule and alerts") == "Skipped"
    user.click("Finish")
    user.see("The set-up is not finished. Skipped: Schedule and alerts.")
    loaded = Project.open(folder)
    changed = loaded.save(loaded.settings.model_copy(update={"tables": (TableSettings(table=18),)}))
    user.see("The set-up is not finished. Next: Plan.")
    changed.save(loaded.settings)
    user.see("Skipped: Schedule and alerts.")
    user.click("Continue the set-up")
    user.entry("Windows password")
    assert [run.command for run in list_runs(folder / "logs")] == ["verify", "load"]
    assert query(folder, "SELECT DISTINCT _company FROM GL_Entry") == [[bc.companies[1]]]


def test_a_database_that_fails_is_not_passed(start, bc, tmp_path, vault, postgres):
    folder = tmp_path / "Contoso"
    user = start()
    begin(user, bc, folder)
    user.click("Next")
    answer(user, "3 of 3 ticked")
    user.click("PostgreSQL")
    for name, text in {"Database": "guided", "Login": "owner", "Password": databases.PASSWORD}.items():
        user.fill(name, text)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        user.fill("Server", f"127.0.0.1:{refusing.getsockname()[1]}")
        user.click("Next")
        user.see("The database server cannot be reached")
    assert state(user, "Database") == "Failed"
    assert not user.offers("Step What to copy")
    assert not user.offers("Skip")
    assert not (folder / "bcdesk.toml").exists()
    assert "postgresql://owner@127.0.0.1" in (folder / SETUP_FILE).read_text()

    user.fill("Server", f"127.0.0.1:{postgres}")
    user.click("Try again")
    answer(user, "There is no database guided", "Create the database")
    user.see("What is the copy for?")
    assert Project.open(folder).settings.destination.connect == f"postgresql://owner@127.0.0.1:{postgres}/guided"
