import zipfile
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from bcdesk.agent.timekeeping import read_timekeeping
from bcdesk.project import Project, TableSettings
from tests.support.task_scheduler import PASSWORD


def test_a_schedule_is_added_previewed_and_written(start, project, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not opened.append(Path(url.toLocalFile())))
    user = start(project)
    user.go("Schedule")
    user.see("The schedules are not running")
    user.click("Add schedule…")
    user.fill("Name", "<b>Night</b>")
    user.click("Verify")
    user.fill("Repeat every", "often")
    user.see('"Repeat every" is not a time from a minute to 31 days. Enter a whole number')
    assert not user.offers("OK")
    user.choose("Repeat every: unit", "Once a day")
    user.fill("Start at", "2:00")
    user.click("Sat")
    numbers = [int(row[0].split()[0]) for row in user.rows("Tables")]
    assert numbers == sorted(entry.table for entry in project.settings.tables)
    user.tick("Tables", "18 Customer")
    user.click("OK")
    assert user.row("Schedules", "<b>Night</b>")[1] == "Verify Customer"
    assert user.page.part("Schedules").next.text().count("02:00") == 5
    assert "Sat" not in user.page.part("Schedules").next.text()

    user.click("Handover")
    user.until(lambda: "verify --schedule=b-night-b" in user.page.part("Handover").preview.toPlainText())
    assert not project.path("RunBCCL.cmd").exists()
    user.fill("Contact", "Ann, 555 0100")
    user.click("Open the runbook")
    user.see("Save the changes and go on?")
    QTest.keyClick(user.dialog.focusWidget(), Qt.Key.Key_Return)
    user.row("Files", "Up to date")
    user.until(lambda: opened)

    assert project.path("RunBCCL.cmd").read_text() == user.page.part("Handover").preview.toPlainText()
    assert [each.name for each in Project.open(project.folder).settings.schedules] == ["Sync", "Verify", "<b>Night</b>"]

    runbook = project.path("Runbook.html").read_text("utf-8")
    assert "Ann, 555 0100" in runbook
    assert "No alerts are set up" in runbook
    assert "Document_Type" in project.path("DataDictionary.html").read_text("utf-8")
    user.click("Open the data dictionary")
    user.until(lambda: opened == [project.path("Runbook.html"), project.path("DataDictionary.html")])
    assert not [row for row in user.rows("Files") if "SqlServerAgent" in row[0]]


def test_an_edited_script_is_asked_about_before_a_zip_is_made(start, project, tmp_path):
    project.path("RunBCCL.cmd").write_text("mine")
    user = start(project)
    user.go("Schedule/Handover")
    user.click("Save as zip…")
    user.choose_file(tmp_path / "out.zip")
    user.see("were edited")
    user.click("Keep my edits")
    user.see("packed into out.zip")

    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.read("RunBCCL.cmd") == b"mine"


def test_tasks_are_installed_tested_paused_and_handed_the_first_load(start, ledger, task_scheduler):
    user = start(ledger)
    user.go("Schedule")
    user.click("Set up tasks")
    user.fill("Runs as", "CONTOSO\\svc")
    user.see("Nothing shows yet that CONTOSO\\svc can sign in")
    user.click("Install tasks")
    user.click("Save and go on")
    user.fill("Windows password", PASSWORD)
    user.click("Go on")
    user.see("could sign in to Business Central and the database")

    user.select("Tasks", "sync")
    user.click("Disable")
    user.row("Tasks", "Disabled")
    user.go("Schedule/Schedules")
    user.see("Task Scheduler has disabled Sync.")
    user.click("Show the tasks")
    user.click("Run the first load as a task…")
    user.see("Database: replica.db")
    user.click("Load")
    user.click("Start the load")
    user.row("Tasks", "Done")

    starts = {name: task["Starts"] for name, task in task_scheduler.tasks.items()}
    assert starts == {"first-load": 1, "sync": 0, "verify": 0}

    user.go("Schedule/Schedules")
    user.click("Edit…")
    user.fill("Repeat every", "5")
    user.click("OK")
    user.click("Save")
    user.see("Task Scheduler does not have the changes to Sync yet.")
    user.go("Schedule/Handover")
    user.click("Write the files")
    user.see("If you use Task Scheduler, install the tasks now.")
    assert "does not have the changes to Sync" in read_timekeeping(user.window.opener.workspace.project).what


def test_a_dictionary_that_lacks_a_table_is_reported(start, project):
    user = start(project.save(project.settings.model_copy(update={"tables": (TableSettings(table=99999),)})))
    user.go("Schedule/Handover")
    user.click("Write the files")
    user.see("The data dictionary may be incomplete")


def test_a_project_that_is_not_connected_has_no_warning_of_its_schedules(start, tmp_path):
    user = start()
    user.click("New project")
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(tmp_path / "Contoso"))
    user.click("Continue")
    user.click("Finish later")
    user.go("Schedule")
    user.see("They appear once the connection is set up")
    user.wait_until_idle()
    assert "not running" not in user.text
    assert "address is empty" not in user.text
