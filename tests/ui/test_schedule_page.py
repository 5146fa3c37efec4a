import zipfile

from PySide6.QtWidgets import QTextBrowser

from bcdesk.project import Project, TableSettings
from tests.support.task_scheduler import PASSWORD


def test_a_schedule_is_added_previewed_and_written(start, project):
    user = start(project)
    user.go("Schedule")
    user.click("Add schedule…")
    user.fill("Name", "<b>Night</b>")
    user.click("Verify")
    user.fill("Every", "often")
    user.see("Write it as in 15m")
    assert not user.offers("OK")
    user.fill("Every", "")
    user.fill("From", "2:00")
    user.click("Sat")
    user.tick("Tables", "Customer")
    user.click("OK")
    assert user.row("Schedules", "<b>Night</b>")[1] == "Verify Customer"
    assert user.page.schedules.next.text().count("02:00") == 5
    assert "Sat" not in user.page.schedules.next.text()

    user.click("Scripts and handover")
    user.until(lambda: "verify --schedule=b-night-b" in user.page.files.preview.toPlainText())
    assert not project.path("RunBCCL.cmd").exists()
    user.fill("Contact", "Ann, 555 0100")
    user.click("Write bundle")
    user.click("Save and go on")
    user.row("Files", "Up to date")

    assert project.path("RunBCCL.cmd").read_text() == user.page.files.preview.toPlainText()
    assert [each.name for each in Project.open(project.folder).settings.schedules] == ["Sync", "Verify", "<b>Night</b>"]

    assert "Ann, 555 0100" in project.path("Runbook.html").read_text("utf-8")
    assert "Document_Type" in project.path("DataDictionary.html").read_text("utf-8")
    user.select("Files", "DataDictionary.html")
    assert "in a browser" in user.page.files.findChild(QTextBrowser).toPlainText()


def test_an_edited_script_is_asked_about_before_a_zip_is_made(start, project, tmp_path):
    project.path("RunBCCL.cmd").write_text("mine")
    user = start(project)
    user.go("Schedule")
    user.click("Export zip…")
    user.choose_file(tmp_path / "out.zip")
    user.see("were edited")
    user.click("Keep my edits")
    user.see("packed into out.zip")

    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.read("RunBCCL.cmd") == b"mine"


def test_tasks_are_installed_tested_paused_and_handed_the_first_load(start, ledger, task_scheduler):
    user = start(ledger)
    user.go("Schedule")
    user.click("Task Scheduler")
    user.fill("Runs as", "CONTOSO\\svc")
    user.see("Nothing shows yet that CONTOSO\\svc can sign in")
    user.click("Install tasks")
    user.click("Save and go on")
    user.fill("Windows password", PASSWORD)
    user.click("Go on")
    user.see("reached both ends")

    user.select("Tasks", "sync")
    user.click("Disable")
    user.row("Tasks", "Disabled")
    user.click("Run the first load as a task…")
    user.see("Database: replica.db")
    user.click("Load")
    user.click("Start the load")
    user.row("Tasks", "Done")

    starts = {name: task["Starts"] for name, task in task_scheduler.tasks.items()}
    assert starts == {"first-load": 1, "sync": 0, "verify": 0}


def test_a_dictionary_that_lacks_a_table_is_reported(start, project):
    user = start(project.save(project.settings.model_copy(update={"tables": (TableSettings(table=99999),)})))
    user.go("Schedule")
    user.click("Write bundle")
    user.see("The data dictionary may be incomplete")
