from contextlib import closing

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from bcdesk.project import ExportSettings, Project, ScheduleSettings
from tests.support.file_servers import PASSWORD, FtpServer, SshServer, key_file


def with_exports(project, *exports, **more):
    return project.save(project.settings.model_copy(update={"tables": (), "exports": exports, **more}))


def test_an_export_is_added_run_and_scheduled(start, project):
    user = start(project, "Files")
    user.see("No exports yet")
    user.click("Add export…")
    user.fill("Table", "cust")
    user.row("Matching tables", "Customer")
    QTest.keyClick(user.entry("Table"), Qt.Key.Key_Return)
    assert [user.entry(name).text() for name in ("Name", "File")] == ["Customer", "out/Customer.csv"]
    user.choose("Format", "Excel")
    assert user.entry("File").text() == "out/Customer.xlsx"
    user.click("Choose rows…")
    user.click("Text")
    user.until(lambda: next(iter(user._visible(QPlainTextEdit)), None)).setPlainText("No.=10000")
    user.click("Use this filter")
    user.see("No.: 10000")
    user.fill("Name", "<b>Bank</b>")
    user.fill("File", "logs/customers.csv")
    user.see("the project itself uses")
    assert not user.offers("OK")
    user.fill("File", "out/customers.csv")
    user.fill("Separator", ";")
    user.click("Test the destination")
    user.see("This account can write to")
    user.click("OK")
    user.row("Exports", "Not written yet")
    user.see("No schedule writes it")
    user.click("Export this")
    user.click("Save and run")
    user.run_ends("Done")
    user.row("Progress", "written to out/customers.csv")
    header, only_row = project.path("out/customers.csv").read_text("utf-8-sig").splitlines()
    assert header.startswith("No.;Name;")
    assert "10000" in only_row

    user.go("Schedule")
    user.click("Add schedule…")
    user.click("Export")
    user.tick("Exports", "<b>Bank</b>")
    user.click("OK")
    user.row("Schedules", "Export <b>Bank</b>")
    user.go("Files")
    assert user.row("Exports", "Written")[0] == "<b>Bank</b>"
    user.see("Every hour")


def test_schedules_follow_an_export_that_is_renamed_or_removed(start, project):
    exports = [ExportSettings(name=name, table=18, to=f"{name}.csv", separator=";") for name in "AB"]
    schedules = [ScheduleSettings(name=name, command="export", at="06:00", exports=name) for name in "AB"]
    project = with_exports(project, *exports, schedules=tuple(schedules))
    user = start(project)
    user.select("Exports", "B")
    user.click("Remove")
    user.click("Edit…")
    user.fill("Name", "Items")
    user.fill("Table", "api/v2.0/items")
    user.fill("File", "items.json")
    user.click("OK")
    user.click("Save")
    user.until(lambda: project.changed_outside)

    saved = Project.open(project.folder).settings
    assert saved.exports == (ExportSettings(name="Items", endpoint="api/v2.0/items", to="items.json"),)
    assert [(each.name, each.exports) for each in saved.schedules] == [("A", ("Items",))]


def test_uploads_fail_until_they_have_their_password_key_and_host_key(start, project, tmp_path, shared_keyring):
    served, home = tmp_path / "served", tmp_path / "server"
    served.mkdir(), home.mkdir()
    with closing(FtpServer(served)) as ftp, closing(SshServer(served, home)) as ssh:
        (home / "user").write_text(key_file(ssh.key, "open sesame"))
        exports = (
            ExportSettings(name="Ftp", table=18, to=ftp.url("a.csv")),
            ExportSettings(name="Sftp", table=18, to=ssh.url("b.csv")),
        )
        user = start(with_exports(project, *exports))
        user.click("Export all")
        user.until(lambda: user.offers("Resume"))
        user.go("Home")
        user.see("2 things need attention")
        user.go("Files")
        user.see('The export "Ftp" failed')
        user.click("Check the export…")
        assert user.entry("File").text().endswith("a.csv")
        assert not user.offers("Host key…")
        user.fill("Password", "wrong")
        user.click("Test the destination")
        user.see("enter the password or key again")
        user.fill("Password", PASSWORD)
        user.click("Test the destination")
        user.see("takes files")
        user.click("OK")

        user.select("Exports", "Sftp")
        user.click("Edit…")
        editor = user.until(lambda: user.dialog)
        user.click("Private key…")
        user.choose_file(home / "user")
        user.fill("Passphrase", "open sesame")
        user.click("Go on")
        user.until(lambda: user.dialog is editor and "key is used" in user.entry("Password").placeholderText())
        user.click("Test the destination")
        user.see(ssh.fingerprint())
        user.click("Trust this key")
        user.see("takes files")
        user.click("OK")
        assert not list(served.iterdir())

        user.go("Run")
        user.click("Resume")
        user.see("in 2 exports")
        user.go("Files")
        user.until(lambda: [row[3] for row in user.rows("Exports")] == ["Written", "Written"])
    assert (served / "a.csv").read_bytes() == (served / "b.csv").read_bytes() != b""
    assert PASSWORD not in project.path("bcdesk.toml").read_text()
