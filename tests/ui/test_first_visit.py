"""docs/guide/first-visit.md, in its own words, as far as the demo allows."""

import socket

from bcdesk.project import Project


def test_the_rehearsal(start, bare_bc, tmp_path, shared_keyring):
    bc = bare_bc
    user = start()
    user.click("New project")
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(tmp_path / "Contoso"))
    user.click("Continue")

    user.click("Service to service")
    for name in ("Client ID", "Secret", "Expires"):
        user.entry(name)
    user.click("SQL Server")
    for name in ("Server", "Database", "Login"):
        user.entry(name)
    user.fill("Address", bc.url)
    user.click("Basic")
    user.fill("User", "demo")
    user.fill("Access key", "demo")
    user.click("SQLite file")
    user.click("Fetch companies")
    user.tick("Companies", bc.companies[1])
    user.click("Test connection")
    user.see("not installed")
    for name in ("Install the connector…", "Install", "Accept"):
        user.click(name)
    user.see("0 failed")
    user.click("Close")
    user.see("Connected")
    assert "not installed" not in user.text
    user.click("Save")

    user.click("Next step")
    user.click("Finance")
    user.until(lambda: user.ticked("Tables"))
    user.click("Save")

    user.go("Run")
    user.runs("Run the first load", first_load=True)
    user.go("Verify")
    user.runs("Verify now")
    assert user.page.title == "Run"
    user.go("Verify")
    user.click("Export report…")
    user.choose_file(tmp_path / "proof.html")
    user.until((tmp_path / "proof.html").exists)

    user.go("Schedule")
    user.select("Schedules", "Verify")
    user.click("Edit…")
    user.fill("Start at", "02:07")
    user.click("OK")
    user.go("Schedule/Handover")
    user.click("Write the files")
    user.click("Save and go on")
    user.row("Files", "Up to date")
    user.click("Task Scheduler")
    user.entry("Runs as")

    user.go("Schedule/Alerts")
    user.fill("To", "it@example.com")
    user.fill("Mail server", "127.0.0.1")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        user.fill("Port", str(refusing.getsockname()[1]))
        user.click("Send a test")
        user.click("Save and send")
        user.see("The test failed")
    user.click("Add the schedule")
    user.click("Save")
    user.wait_until_idle()

    user.go("History")
    user.see("2 runs")
    user.go("Home")
    user.see("current")
    schedules = Project.open(tmp_path / "Contoso").settings.schedules
    assert [each.command for each in schedules] == ["sync", "verify", "status"]
