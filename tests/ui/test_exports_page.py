from contextlib import closing

from bcdesk.project import ExportSettings, Project, ScheduleSettings
from tests.support.file_servers import PASSWORD, FtpServer, SshServer, key_file


def with_exports(project, *exports, **more):
    return project.save(project.settings.model_copy(update={"tables": (), "exports": exports, **more}))


def test_an_export_is_added_run_and_scheduled(start, project):
    user = start(project, "Files")
    user.see("No exports yet")
    user.click("Add export…")
    user.fill("Name", "<b>Bank</b>")
    user.fill("Table", "18")
    user.fill("Write to", "logs/customers.csv")
    user.see("the project itself uses")
    assert not user.offers("OK")
    user.fill("Write to", "out/customers.csv")
    user.fill("Separator", ";")
    user.click("OK")
    user.row("Exports", "Not written yet")
    user.see("No schedule writes it")
    user.click("Export this")
    user.click("Save and run")
    user.run_ends("Done")
    user.row("Progress", "written to out/customers.csv")
    assert "No.;Name;" in project.path("out/customers.csv").read_text("utf-8-sig")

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
    user.fill("Write to", "items.json")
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
        assert not user.offers("Host key…")
        user.click("Password…")
        user.fill("Password", PASSWORD)
        user.click("Go on")
        user.see("is stored")

        user.select("Exports", "Sftp")
        user.click("Host key…")
        user.see(ssh.fingerprint())
        user.click("Trust this key")
        user.see("is trusted")
        user.click("Private key…")
        user.choose_file(home / "user")
        user.fill("Passphrase", "open sesame")
        user.click("Go on")
        user.see("is stored")

        user.go("Run")
        user.click("Resume")
        user.see("2 of 2")
        user.go("Files")
        user.until(lambda: [row[3] for row in user.rows("Exports")] == ["Written", "Written"])
    assert (served / "a.csv").read_bytes() == (served / "b.csv").read_bytes() != b""
    assert PASSWORD not in project.path("bcdesk.toml").read_text()
