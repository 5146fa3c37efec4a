import os
import subprocess
import sys

import pytest
from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QAction, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTableView,
)

from bcdesk.project import FILE_NAME, Project
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk_ui.frame import opening
from bcdesk_ui.frame.crashes import catching_crashes
from bcdesk_ui.frame.project_view import PAGES, SHORTCUTS
from bcdesk_ui.theme.colours import DARK, LIGHT, colours
from bcdesk_ui.widgets.controls import Tabs

MARKUP = "<b>R&D</b><img src=x>"


def renamed(start, project):
    user = start(project)
    user.press("Ctrl+7")
    user.fill("Customer", "Mine")
    return user


def change_file(project, old, new):
    scratch = project.folder / "edited"
    scratch.write_text(project.text.replace(old, new), "utf-8")
    scratch.replace(project.folder / FILE_NAME)


def test_a_broken_project_file_gives_its_error_and_another_can_be_opened(start, project, tmp_path):
    (tmp_path / FILE_NAME).write_text("name = ")
    user = start()
    user.window.opener.open(tmp_path)
    user.see("is not valid TOML")
    user.click("Open project")
    dialog = user.until(lambda: user.window.findChild(QFileDialog))
    dialog.findChild(QLineEdit).setText(str(project.folder / FILE_NAME))
    dialog.accept()
    user.see("6 tables are not loaded yet")


def test_the_demo_opens_from_the_welcome(start, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "default_folder", lambda: tmp_path / "demo")
    user = start()
    user.click("Try the demo")
    user.go("Data")
    user.click("All tables")
    assert user.row("Tables", "Payment Terms")
    user.press("Ctrl+W")
    user.see("No project is open.")


def test_a_new_project_never_takes_the_folder_of_another(start, project):
    user = start()
    user.click("New project")
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(project.folder))
    user.click("Continue")
    user.see("already holds a project")


@pytest.mark.parametrize(("choice", "name"), [("Save", "Mine"), ("Discard", "CRONUS demo")])
def test_closing_asks_about_unsaved_edits(start, project, choice, name):
    user = renamed(start, project)
    assert not user.window.close()
    user.click("Cancel")
    user.wait_until_idle()
    assert user.entry("Customer").text() == "Mine"
    user.window.close()
    user.until(lambda: user.dialog)
    user.click(choice)
    user.until(lambda: not user.window.isVisible())
    assert Project.open(project.folder).name == name


def test_a_file_changed_outside_is_read_again_once_it_is_sound(start, project):
    user = start(project)
    change_file(project, '"CRONUS demo"', "")
    user.see("is not valid TOML")
    change_file(project, "CRONUS demo", "Theirs")
    user.until(lambda: "Theirs" in user.window.windowTitle())
    assert "TOML" not in user.text


@pytest.mark.parametrize(("choice", "name"), [("Keep my edits", "Mine"), ("Use the file", "CRONUS demo")])
def test_a_change_outside_and_an_edit_overwrite_each_other_only_by_choice(start, project, choice, name):
    user = renamed(start, project)
    change_file(project, "replica.db", "theirs.db")
    user.click("Save")
    user.see("was changed by something else")
    user.click("Close")
    user.click(choice)
    user.press("Ctrl+S")
    user.wait_until_idle()
    saved = Project.open(project.folder)
    assert (saved.name, saved.settings.destination.connect) == (name, "sqlite:///theirs.db")


def test_an_unexpected_exception_gives_details_to_copy_and_the_window_lives_on(start, project, loop):
    user = start(project)
    with catching_crashes(user.window, loop):
        QTimer(user.window, timeout=lambda: 1 / 0, singleShot=True).start()
        user.click("Copy details")
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    user.click("Close")
    user.go("Data")
    user.click("All tables")
    assert user.row("Tables", "Payment Terms")


def test_an_exception_while_a_grid_is_painted_does_not_end_the_process(start, project, loop):
    user = start(project)
    user.go("Data")
    user.wait_until_idle()
    with catching_crashes(user.window, loop):
        user.page.grid.rows.set_rows([None])
        user.see("met an error that it does not know")
        user.page.grid.rows.set_rows([])


def test_theme_and_size_are_remembered(start, theme, project):
    user = start()
    user.window.resize(970, 510)
    next(action for action in user.window.findChildren(QAction) if action.iconText() == "Dark").trigger()
    user.window.close()
    theme.choose("light")
    user = start(project)
    assert user.window.height() == 510
    assert colours() is DARK
    theme.choose("system")
    assert colours() is LIGHT
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert colours() is DARK
    # A page that was hidden during the change follows too.
    subtitle = user.window.view.pages["Verify"].subtitle
    user.until(lambda: subtitle.palette().windowText().color() == DARK.of("muted"))


def test_every_page_fits_a_small_screen_names_its_controls_and_has_sound_models(start, ledger, qtmodeltester):
    run(ledger, RunRequest())
    run(ledger, RunRequest("verify"))
    user = start(ledger)
    for page in PAGES:
        user.go(page.title) if page.behind else user.press(SHORTCUTS[page])
        assert isinstance(user.page, page)
        # Without reports, that page has no tabs to show. Its own tests go through them.
        bars = [] if page.title == "Reports" else user.page.findChildren(Tabs)[:1]
        for tab in [None, *(each for tabs in bars for each in tabs.bar.buttons)]:
            if tab:
                user.click(tab)
            user.wait_until_idle()
            assert user.window.minimumSizeHint().expandedTo(QSize(1090, 550)) == QSize(1090, 550), (page, tab)
            for kind in (QAbstractButton, QLineEdit, QTableView, QComboBox, QPlainTextEdit):
                controls = [each for each in user.page.findChildren(kind) if each.isVisible()]
                assert all(each.accessibleName() for each in controls if each.focusPolicy() != Qt.FocusPolicy.NoFocus)
        for grid in user.page.findChildren(QTableView):
            if grid.model().columnCount() and grid.model().rowCount():
                qtmodeltester.check(grid.model())


def test_tab_goes_through_a_form_from_top_to_bottom(start, project):
    user = start(project, "Settings")
    user.wait_until_idle()
    user.window.activateWindow()
    user.until(user.window.isActiveWindow)
    user.entry("Customer").setFocus()
    names = []
    while len(names) < 19:
        QTest.keyClick(user.window.focusWidget(), Qt.Key.Key_Tab)
        names.append(user.window.focusWidget().accessibleName())
    assert names == [
        *(
            "Address",
            "Environments…",
            "Service to service",
            "Certificate",
            "Basic",
            "Device code",
            "Browser",
            "Windows",
        ),
        *("User", "Access key", "Expires", "Tick all", "Fetch companies", "Companies"),
        *("SQL Server", "PostgreSQL", "SQLite file", "File", "Connection string"),
    ]


def test_text_from_bc_or_the_user_is_never_markup(start, ledger, bc):
    bc.steps([{"do": "add_field", "table": 17, "field": 50000, "name": MARKUP, "type": "Integer"}])
    user = start(ledger)
    user.go("Data")
    user.select("Fields", MARKUP)
    tip = user.page.details.fields.grid.currentIndex().data(Qt.ItemDataRole.ToolTipRole)
    assert QTextDocumentFragment.fromHtml(tip).toPlainText() == MARKUP
    bc.faults([{"kind": "status", "status": 400, "message": MARKUP}])
    user.go("Settings")
    user.fill("Customer", MARKUP)
    user.click("Test connection")
    user.see("check failed")
    user.window.close()
    user.see(f"Save the changes to {MARKUP}?")
    labels = [label for label in user.window.findChildren(QLabel) if label.text()]
    assert sum(MARKUP in label.text() for label in labels) >= 3
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_the_process_ends_cleanly_while_a_request_hangs(project, hold, tmp_path):
    hold("Tables")
    script = """
import sys, threading
from pathlib import Path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from bcdesk_ui.app import MainWindow, run_window

def step():
    window = next(each for each in app.topLevelWidgets() if isinstance(each, MainWindow))
    if any(thread.name == "bcdesk-request" for thread in threading.enumerate()):
        window.close()
    elif window.view:
        window.view.show_page("Data")

app = QApplication([])
timer = QTimer(interval=100, timeout=step)
timer.start()
sys.exit(run_window(Path(sys.argv[1])))
"""
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path), "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", script, project.folder], env=environment, capture_output=True, text=True, check=False
    )
    assert ended.returncode == 0
    assert "Traceback" not in ended.stderr
