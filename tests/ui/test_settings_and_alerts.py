import json
import os
import socket
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QPlainTextEdit

from bcdesk.journal import list_runs
from bcdesk.project import Project, ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk.secrets.project_secrets import secret_for
from tests.bc.conftest import authority, entra, serve  # noqa: F401
from tests.support.microsoft_mail import MAILBOX, Graph


@pytest.fixture
def hooks():
    """Takes any request but one to /gone."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.path, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            self.send_response(404 if self.path == "/gone" else 200)
            self.end_headers()

        def do_GET(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def saved(project):
    return Project.open(project.folder).settings


def on_tab(start, project, tab):
    user = start(project, f"Schedule/{tab}" if tab in ("Alerts", "After a run") else "Settings/Maintenance")
    if tab in ("Logs", "Purge"):
        user.click(tab)
    return user


def test_the_status_shows_what_waits_and_follows_its_thresholds(start, ledger, bc):
    run(ledger, RunRequest())
    bc.steps([{"do": "modify", "table": 17, "view": "WHERE(Field1=1(1..3))", "fields": {"7": "New"}}])
    user = start(ledger, "Settings/Status limits")
    user.fill("Maximum backlog", "2")
    user.go("Home")
    user.click("Waiting in BC")
    user.see("GL_Entry has many changes waiting in BC")
    user.row("Tables by company", "3, over the limit")


def test_a_bad_value_is_named_kept_and_not_saved(start, ledger):
    user = start(ledger, "Settings/Status limits")
    user.choose("Maximum age: unit", "minutes")
    user.fill("Maximum age", "6")
    QTest.keyClicks(user.entry("Maximum age"), "00")
    assert user.entry("Maximum age").text() == "600"
    user.fill("Maximum age", "90")
    user.fill("Maximum backlog", "lots")
    user.see('"Maximum backlog" is not a whole number.')
    user.go("Schedule")
    user.click("Save")
    user.see('On the Status limits tab of the Settings page: "Maximum backlog"')
    user.click("Close")
    user.go("Settings/Status limits")
    assert user.entry("Maximum backlog").text() == "lots"
    assert saved(ledger) == ledger.settings

    user.fill("Maximum backlog", "")
    user.choose("Maximum time unverified: unit", "No limit")
    user.click("Save")
    user.until(lambda: saved(ledger).monitor.stale_after == "1h30m")
    assert saved(ledger).monitor.verify_within == "none"
    user.wait_until_idle()
    user.fill("Maximum age", "1.5")
    user.see("Enter a whole number, and choose its unit.")
    user.click("Discard…")
    user.click("Discard")
    user.until(lambda: user.entry("Maximum age").text() == "90")


def test_an_edit_is_kept_beside_an_outside_change_to_its_section(start, ledger):
    user = start(ledger, "Settings/Status limits")
    user.fill("Maximum transaction time", "45")
    monitor = ledger.settings.monitor.model_copy(update={"max_waiting": 7})
    ledger.save(ledger.settings.model_copy(update={"monitor": monitor}))
    user.click("Keep my edits")

    assert [user.entry(name).text() for name in ("Maximum transaction time", "Maximum backlog")] == ["45", "7"]


def test_addresses_go_only_to_the_keyring_and_each_channel_has_its_result(start, ledger, hooks, shared_keyring):
    user = on_tab(start, ledger, "Alerts")
    user.fill("Slack address", "hooks.example.com/planted")
    user.see('"Slack address" is not a web address')
    user.click("Send a test")
    user.click("Save and send")
    user.see("On the Alerts tab of the Schedule page")
    assert saved(ledger) == ledger.settings

    for name, path in {"Slack": "planted", "Teams": "gone", "Heartbeat": "planted-beat"}.items():
        user.fill(f"{name} address", f"{hooks.url}/{path}")
    user.click("Add the schedule")
    user.until(lambda: not user.offers("Add the schedule"))
    user.click("Send a test")
    user.click("Save and send")
    user.see(f"The test failed for 1 of {3 + (sys.platform == 'win32')}.")  # The event log is one more.

    assert "Slack: sent.\nTeams: The teams address answered HTTP 404." in user.text
    assert "`bcdesk" not in user.text
    assert "a test" in json.loads(dict(hooks.calls)["/planted"])["text"]
    assert [each.command for each in saved(ledger).schedules] == ["sync", "verify", "status"]
    user.until(lambda: user.entry("Slack address").placeholderText().startswith("Stored"))
    assert not user.entry("Slack address").text()
    assert not [path for path in ledger.folder.rglob("*") if path.is_file() and b"planted" in path.read_bytes()]


def test_the_mail_form_says_what_it_lacks_and_stores_its_password(start, ledger, shared_keyring):
    user = on_tab(start, ledger, "Alerts")
    user.fill("To", "it@example.com; me@example.com")
    user.see('The mail form needs "Mail server"')
    user.fill("Mail server", "127.0.0.1")
    user.fill("Mail password", "planted")
    user.see("The mail password has no user.")
    user.fill("User", "it")
    user.click("None")
    user.see("Choose STARTTLS or TLS.")
    user.click("TLS")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        user.fill("Port", str(deaf.getsockname()[1]))
        user.click("Send a test")
        user.click("Save and send")
        user.see("Check the mail server, its port and the encryption.")

    assert saved(ledger).alerts.mail_to == ("it@example.com", "me@example.com")
    assert secret_for(Project.open(ledger.folder), "mail").find() == "planted"


def test_the_mail_form_sets_up_graph_and_sends_through_it(start, ledger, shared_keyring, entra, serve, authority):  # noqa: F811
    graph = Graph(entra)
    graph.url, graph.has_consent = serve(graph.answer, authority.tls).url, False
    source = ledger.settings.source.model_copy(update={"login_url": entra.url, "ca_file": str(authority.file)})
    alerts = ledger.settings.alerts.model_copy(update={"graph_url": graph.url})
    user = on_tab(start, ledger.save(ledger.settings.model_copy(update={"source": source, "alerts": alerts})), "Alerts")
    user.fill("Mail password", "typed-for-smtp")
    user.click("Microsoft Graph")
    user.fill("To", "it@example.com")
    user.see('The mail form needs "From"')
    assert "Mail server" not in user.text
    user.fill("From", MAILBOX)
    user.see('The mail form needs "Client ID"')
    user.fill("Client ID", "the-mailer")
    user.fill("Tenant", "contoso")
    assert user.entry("Client secret").text() == ""
    user.fill("Client secret", entra.secret)
    user.click("Send a test")
    user.click("Save and send")
    user.see("may not send mail")

    graph.has_consent = True
    user.click("Send a test")
    user.see("The test was sent.")

    assert len(graph.messages) == 1
    assert saved(ledger).alerts.mail_via == "graph"
    assert entra.secret not in (ledger.folder / "bcdesk.toml").read_text()
    user.until(lambda: user.entry("Client secret").placeholderText().startswith("Stored"))


def test_an_address_that_the_keyring_refuses_stays_an_edit(start, ledger, hooks):
    user = on_tab(start, ledger, "Alerts")
    user.fill("Teams address", hooks.url)
    user.click("Save")
    user.see("missing or locked")
    user.click("Close")

    assert user.entry("Teams address").text() == hooks.url
    assert user.offers("Save")


def test_the_log_check_shows_what_is_new_once_and_a_support_bundle_is_written(start, ledger, bc, tmp_path):
    bc.steps([{"do": "permission", "table": 17, "access": "deny"}])
    run(ledger, RunRequest())
    user = on_tab(start, ledger, "Logs")
    user.click("Show what is new")
    line = user.until(lambda: user.rows("Log lines"))[0][1]
    user.click("Show what is new")
    user.see("Nothing since the last check.")
    user.click("Show all")
    user.row("Log lines", line)
    user.find(QPlainTextEdit, "Hide lines with").setPlainText(f"other\n\n{line[:12]}")
    user.click("Show all")
    user.see("Nothing in the logs.")

    user.click("Support")
    user.click("Write a support bundle…")
    user.choose_file(tmp_path / "help.zip")
    user.see("Wrote help.zip")
    with zipfile.ZipFile(tmp_path / "help.zip") as archive:
        assert "versions.txt" in archive.namelist()


def test_a_purge_lists_then_asks_and_history_keeps_a_line(start, ledger):
    for _ in range(2):
        run(ledger, RunRequest())
    old = list_runs(ledger.logs)[-1].journal
    os.utime(old, (0, 0))
    user = on_tab(start, ledger, "Purge")
    user.click("Preview")
    user.row("What is old", old.name)
    user.click("Purge…")
    QTest.keyClick(user.until(lambda: user.dialog).focusWidget(), Qt.Key.Key_Return)
    user.wait_until_idle()
    assert old.exists()
    user.click("Purge…")
    user.click("Remove")
    user.see("Removed 1 run record")
    assert not old.exists()

    user.go("History")
    user.until(lambda: len(user.rows("Runs")) == 2)
    user.page.grid.selectRow(1)
    user.see("journal was purged")


def test_saving_an_age_for_flagged_rows_asks_first(start, ledger):
    user = on_tab(start, ledger, "Purge")
    assert not user.entry("Rows marked as deleted").text()
    user.fill("Rows marked as deleted", "-1")
    user.see('"Rows marked as deleted" should be greater than or equal to 0.')
    user.fill("Rows marked as deleted", "0")
    user.click("Save")
    user.see("flagged as deleted")
    user.click("Save anyway")
    user.until(lambda: saved(ledger).purge.deleted_days == 0)


def test_what_follows_a_run_is_tried(start, ledger, query):
    user = on_tab(start, ledger, "After a run")
    user.find(QPlainTextEdit, "SQL").setPlainText("CREATE TABLE IF NOT EXISTS refreshed AS SELECT 7")
    user.fill("Command", "exit 4")
    user.click("Try it")
    user.click("Run it")
    user.see("The command failed. It ended with exit code 4.")
    user.fill("Command", "")
    user.click("Try it")
    user.click("Run it")
    user.see("It ran without an error.")

    assert query(ledger.folder, "SELECT * FROM refreshed") == [[7]]


def test_a_maintenance_command_is_scheduled_without_tables(start, ledger):
    user = start(ledger, "Schedule")
    user.click("Add schedule…")
    user.tick("Tables", "17 GL_Entry")
    user.click("Maintenance")
    user.choose("Command", "Purge what is old")
    user.click("OK")
    user.select("Schedules", "Purge what is old")
    user.click("Edit…")
    user.fill("Name", "Tidy")
    user.click("OK")

    assert user.row("Schedules", "Tidy")[1] == "Purge what is old"


def test_customers_are_listed_worst_first_and_again_with_no_project(start, ledger, tmp_path):
    run(ledger, RunRequest())
    user = on_tab(start, ledger, "Alerts")
    user.fill("Report to", "../fleet")
    user.click("Report now")
    user.click("Save and report")
    user.see("shows as healthy.")
    report = json.loads(next((tmp_path / "fleet").iterdir()).read_text())
    for name, changes in {"Zulu": {"at": "2020-01-01T00:00:00Z"}, "<b>Y</b>": {"concerns": ["status.behind"]}}.items():
        path = tmp_path / "fleet" / f"{len(name)}.bcdesk-health.json"
        path.write_text(json.dumps(report | changes | {"project": name}))
    expected = [["Zulu", "Gone quiet"], ["<b>Y</b>", "Unhealthy"], [ledger.name, "Healthy"]]

    user.press("Ctrl+W")
    user.see("No project is open.")
    user.click("Customers")
    user.until(lambda: [row[:2] for row in user.rows("Customers")] == expected)
    user.click("Recent projects")
    assert user.offers("New project")


def test_customers_are_read_from_a_database(start, ledger, tmp_path):
    user = on_tab(start, ledger, "Alerts")
    user.fill("Report to", f"sqlite:///{tmp_path / 'fleet.db'}")
    user.click("Report now")
    user.click("Save and report")
    user.see("Reported.")
    user.press("Ctrl+0")

    assert user.row("Customers", ledger.name)[-1] == "not loaded"


def test_a_place_that_is_missing_or_holds_a_password_is_refused_and_not_remembered(start, tmp_path):
    user = start()
    user.press("Ctrl+0")
    user.fill("Shared folder or database", str(tmp_path / "nowhere"))
    user.click("Show")
    user.see("cannot be read")
    user.fill("Shared folder or database", "sqlite:///fleet.db;password=planted")
    user.click("Show")
    user.see("must not hold a password")
    user.window.close()

    assert "planted" not in (tmp_path / "window.ini").read_text()


def test_the_navigation_fits_the_smallest_window_with_unsaved_changes(start, ledger):
    user = start(ledger, "Settings/Status limits")
    user.window.resize(user.window.minimumSize())
    user.fill("Maximum backlog", "2")
    user.wait_until_idle()
    sidebar = user.find(QAbstractButton, "Home").parentWidget()

    assert sidebar.minimumSizeHint().height() <= sidebar.height() < user.window.height() == 500


def test_the_schedule_that_is_waited_for_cannot_get_lost(start, ledger):
    schedules = (ScheduleSettings(name="Night", at="02:00"), ScheduleSettings(name="Day", every="1h"))
    after = ledger.settings.after.model_copy(update={"schedules": ("Nigt",)})
    settings = ledger.settings.model_copy(update={"schedules": schedules, "after": after})
    user = on_tab(start, ledger.save(settings), "After a run")
    user.see("Those that do: Night; Day.")
    user.find(QAbstractButton, "Nigt").click()
    user.until(lambda: "Those that do" not in user.text and not user.offers("Nigt"))
    user.find(QAbstractButton, "Night").click()
    user.go("Schedule/Schedules")
    user.select("Schedules", "Night")
    user.click("Remove")
    user.see('waits for "Night"')
    user.click("Edit…")
    user.fill("Name", "Late")
    user.click("OK")
    user.click("Save")
    user.until(lambda: saved(ledger).after.schedules == ("Late",))
