"""Takes the pictures in docs/images from the real window and the demo.

The pictures are set in the font Inter (Debian's fonts-inter), so install it first.
`--review DIR` writes every page to DIR instead: small and large, light and dark, with data, empty and failing.
Name parts to take only their pictures, and add `--quick` for only the small and light ones.
"""

import argparse
import json
import os
import socket
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import keyring
from PySide6.QtCore import QDate, QLocale, Qt
from PySide6.QtGui import QDesktopServices, QFont
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QCalendarWidget, QLabel, QScrollArea

from bcdesk.agent.control import stop_agent
from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.model.control import RunControl
from bcdesk.project import ScheduleSettings, TableSettings
from bcdesk.project.operations import AgentSettings
from bcdesk.secrets.project_secrets import secret_for, store_secret
from bcdesk.setup.saving import create_project
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.frame.project_view import PAGES
from bcdesk_ui.frame.window import MainWindow
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.theme import Theme
from tests.reporting.postings import PAYABLES, Poster
from tests.ui.driver import Driver, process_events, qt_event_loop
from tests.ui.folder_keyring import FolderKeyring
from tests.ui.test_mapping_page import OLD

IMAGES = Path(__file__).parents[2] / "docs" / "images"
IN_THE_DOCS = dict.fromkeys(
    [
        "home",
        "connection",
        "mapping",
        "run",
        "verify",
        "reports",
        "bundle",
        "endpoints",
        "status",
        "customers",
        "new-project",
        "set-up-tables",
        "set-up-plan",
        "set-up-handover",
        "filter",
        "files",
        "import",
        "connector",
        "schedule-editor",
        "agent",
    ],
    "light",
) | {
    "tables": "dark",
    "alerts": "dark",
}
SHOWN_FOLDER = r"C:\Projects\CRONUS"
SIZE, SMALL, LARGE = (1280, 760), (1090, 550), (1800, 1000)


def picture(user, theme, scheme, size, path, is_busy):
    theme.choose(scheme)
    user.until(lambda: not theme.is_changing)
    user.window.resize(*size)
    process_events()
    workers = partial(user.window.findChildren, BackgroundWorker)
    user.until(lambda: is_busy or user.dialog or not any(worker.busy for worker in workers()))
    for _ in range(4):
        process_events()
    # The project lies in a temporary folder, whose name would differ in every picture.
    if workspace := user.window.opener.workspace:
        for label in user.window.findChildren(QLabel):
            label.setText(
                label.text().replace(f"{workspace.folder}{os.sep}", "").replace(str(workspace.folder), SHOWN_FOLDER)
            )
    user.window.statusBar().clearMessage()
    process_events()
    # Last, since the agent's state is said anew every second.
    for label in user.window.findChildren(QLabel):
        label.setText(label.text().replace(f" on {socket.gethostname()} ", " on CRONUS-SQL "))
    (user.dialog or user.window).grab().save(str(path))


def for_docs(user, theme, name, is_busy=False):
    if name in IN_THE_DOCS:
        picture(user, theme, IN_THE_DOCS[name], SIZE, IMAGES / f"{name}.png", is_busy)


def for_review(folder, user, theme, name, is_busy=False):
    # Changing the theme takes longer than the rest, so each page starts with the one that is on.
    for scheme in sorted(("light", "dark"), key=lambda each: each != theme.choice):
        for size in (SMALL, LARGE):
            picture(user, theme, scheme, size, folder / f"{name}-{scheme}-{size[0]}.png", is_busy)


def for_quick_review(folder, user, theme, name, is_busy=False):
    picture(user, theme, "light", SMALL, folder / f"{name}.png", is_busy)


@contextmanager
def large_demo(user, folder):
    with DemoServer(rows=60_000) as bc:
        project = write_project(folder, bc.url, bc.companies)
        tables = (*project.settings.tables, TableSettings(table=32, output="Item_Ledger_Entry"))
        project = project.save(project.settings.model_copy(update={"tables": tables}))
        user.window.opener.open(project.folder)
        user.go("Run")
        user.see("Ready to load")
        yield bc, project
        user.window.opener.release()


def data(user, folder, take):
    with large_demo(user, folder):
        user.go("Data")
        user.select("Tables", "18")
        user.row("Fields", "Search Name")
        take("tables")
        for tab in ("Preview", "Related", "Options"):
            user.click(tab)
            take(f"tables-{tab.lower()}")
        user.click("Fields")
        mapping(user, take)
        user.select("Tables", "17")
        user.click("Dimensions")
        take("tables-dimensions")
        user.click("Add to all tables…")
        user.until(lambda: user.dialog)
        take("dimensions-for-all")
        user.click("Cancel")
        user.click("Filter")
        user.click("Conditions")
        take("filter-empty")
        user.page.details.filter.rows.rows[0].name.setText("Posting Date")
        QTest.keyClick(user.entry("Value"), Qt.Key.Key_Down)
        QTest.keyClick(QApplication.activePopupWidget(), Qt.Key.Key_Return)
        user.find(QCalendarWidget, "From").setSelectedDate(QDate(2024, 3, 1))
        take("filter-dates")
        user.click("Use these dates")
        take("filter-ledger")
        user.click("Fields")
        user.fill("Search tables", "posting")
        take("tables-search")


def settings(user, folder, take):
    with large_demo(user, folder):
        user.go("Home")
        take("home-ready")
        user.go("Settings")
        user.click("Test connection")
        user.see("Every check passed")
        take("connection")
        schedules(user, take)


def runs(user, folder, take):
    with large_demo(user, folder) as (bc, project):
        load(user, bc, take)
        find_differences(user, bc, project, take)
        failing(user, bc, project, take)


def load(user, bc, take):
    bc.faults([{"kind": "latency", "perRowUs": 100}])
    user.go("Run")
    take("run-ready")
    user.click("Run load")
    user.see("The rows are counted")
    take("plan")
    user.click("Start the load")
    ledger = user.until(lambda: next((u for u in user.page.tables.grid.rows.rows if (u.total or 0) > 50_000), None))
    user.until(lambda: ledger.rows > 0.6 * ledger.total)
    take("run")
    bc.faults([])
    user.run_ends("Done")


def mapping(user, take):
    QTest.keyClick(user.type_over("Fields", "Search Name", "Name"), Qt.Key.Key_Return)
    take("mapping")
    user.click("Undo")
    user.click("Rename…")
    user.choose("Style", "search_name")
    take("mapping-rename")
    user.click("Cancel")
    user.click("SQL")
    take("mapping-sql")
    user.click("Filter")
    for name, view in (
        ("filter", "No.=10000..30000, Blocked=<>All"),
        ("filter-failing", "Blocked=Shipp"),
    ):
        user.page.details.filter.box.setPlainText(view)
        user.click("Conditions")
        take(name)
    user.page.details.filter.box.setPlainText("")
    user.click("Fields")


def find_differences(user, bc, project, take):
    for entries in (3, 40, 12):
        bc.steps(
            [
                {
                    "do": "modify",
                    "table": 17,
                    "view": f"WHERE(Field1=1(1..{entries}))",
                    "fields": {"7": f"Batch {entries}"},
                }
            ]
        )
        user.runs("Run sync")
    with closing(sqlite3.connect(project.path("replica.db"), isolation_level=None)) as database:
        database.execute("UPDATE Customer SET Credit_Limit_LCY = '100', Name = 'Edited in SQL' WHERE No = '10000'")
        database.execute("DELETE FROM Customer WHERE No = '20000'")
    user.click("What to run")
    for table in ("Customer", "Vendor"):
        user.tick("Tables", table)
    take("run-selection")
    user.click("OK")
    user.runs("Run verify", "Differences found")
    take("run-different")
    user.click("What to run")
    user.click("Everything")
    # Home selects the table that is worst when it opens, so the verify's result must have been judged by then.
    user.wait_until_idle()
    for page in ("Home", "History", "Verify"):
        user.go(page)
        take(page.lower())
    user.click("Repair…")
    take("repair")
    user.click("Cancel")
    user.select("Differences", "10000")
    QTest.keyClick(user.page.differences.lines, Qt.Key.Key_Return)
    take("record")
    user.click("Changes")
    take("record-changes")
    user.click("Back")
    for tab in ("Totals", "Left out", "Rows"):
        user.click(tab)
        take(f"verify-{tab.lower().replace(' ', '-')}")
    user.click("Find a document")
    user.fill("Number", "10000")
    user.click("Find")
    user.row("Records found", "Differs")
    take("find")
    bc.steps(
        [{"do": "alter_field", "table": 18, "field": 2, "length": 150}, {"do": "remove_field", "table": 18, "field": 4}]
    )
    user.click("Upgrade preview")
    user.click("Compare")
    take("drift")
    user.click("Change Log set-up")
    take("change-log")
    user.click("Differences")


def schedules(user, take):
    user.go("Schedule")
    user.select("Schedules", "Verify")
    user.click("Edit…")
    user.fill("Start at", "02:07")
    take("schedule-editor")
    user.click("OK")
    take("schedules")
    user.click("Handover")
    user.click("Write the files")
    user.click("Save and go on")
    user.row("Files", "Up to date")
    take("bundle")
    user.click("Task Scheduler")
    take("tasks")


def failing(user, bc, project, take):
    user.go("Run")
    bc.steps([{"do": "remove_table", "table": 17}, {"do": "permission", "table": 23, "access": "deny"}])
    user.click("Run load")
    user.see("Replace the data")
    take("question")
    user.click("Replace")
    user.run_ends("Partly done")
    take("run-failing")
    user.runs("Run verify", "Partly done")
    for page in ("Home", "History", "Verify"):
        user.go(page)
        take(f"{page.lower()}-failing")
    user.press("F5")
    user.select("Tables", "17")
    user.see("no longer has")
    take("tables-failing")
    user.click("Review leftovers…")
    user.until(lambda: user.dialog and not user.dialog.worker.busy)
    take("leftovers")
    user.dialog.reject()
    user.go("Settings")
    user.fill("Access key", "wrong")
    user.click("SQL Server")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        server = f"127.0.0.1,{refusing.getsockname()[1]}"
        for name, text in {"Server": server, "Database": "BCData", "Login": "bcdesk"}.items():
            user.fill(name, text)
        user.click("Test connection")
        user.see("checks failed")
    user.page.findChild(QScrollArea).ensureWidgetVisible(user.page.part("Connection").database.note)
    take("connection-failing")
    user.go("Schedule")
    user.click("Handover")
    user.click("BCCL style")
    take("schedule-failing")
    user.window.opener.release()
    (project.folder / "bcdesk.toml").write_text("name = ")
    user.window.opener.open(project.folder)
    user.see("not valid TOML")
    take("welcome-failing")


def endpoints(user, folder, take):
    with DemoServer(rows=2000, connector=False) as bc:
        project = write_project(folder, bc.url, bc.companies, connector=False)
        tables = (*project.settings.tables, TableSettings(table=204, output="Unit_of_Measure"))
        project.save(project.settings.model_copy(update={"tables": tables}))
        user.window.opener.release()
        user.window.opener.open(folder)
        user.go("Data")
        user.see("comes closest")
        take("endpoints-closest")
        user.click("Endpoints")
        user.select("Tables", "Customer_Card")
        take("endpoints-page")
        user.select("Tables", "generalLedgerEntries")
        user.click("Options")
        take("endpoints")
        user.click("Adjust…")
        user.fill("Overlap", "soon")
        take("endpoints-adjust")
        user.click("Cancel")
        user.click("Fields")
        take("endpoints-mapping")
        user.click("Filter")
        user.page.details.filter.box.setPlainText("WHERE(accountNumber=FILTER(6*))")
        take("endpoints-filter")
        user.page.details.filter.box.setPlainText("")
        user.wait_until_idle()
        user.go("Settings")
        for name in ("Install the connector…", "Install", "Change production", "Accept"):
            user.click(name)
        user.see("Contract checks")
        take("connector")
        user.click("By hand")
        take("connector-by-hand")
        user.click("Close")


def operations(user, folder, take):
    with DemoServer(rows=2000) as bc:
        project = write_project(folder, bc.url, bc.companies)
        user.window.opener.release()
        user.window.opener.open(project.folder)
        user.go("Run")
        user.see("Ready to load")
        user.runs("Run load", first_load=True)
        bc.steps([{"do": "permission", "table": 23, "access": "deny"}])
        user.runs("Run sync", "Partly done")
        bc.steps([{"do": "modify", "table": 17, "view": "WHERE(Field1=1(1..640))", "fields": {"7": "Closing"}}])
        user.go("Settings/Status limits")
        user.fill("Maximum backlog", "500")
        take("status-limits")
        user.go("Home")
        user.click("Waiting in BC")
        take("status")
        user.go("Schedule/Alerts")
        user.fill("Report to", "../Fleet")
        user.click("Report now")
        user.click("Save and report")
        user.see("Reported")
        for name, text in {
            "To": "it@example.com",
            "Mail server": "smtp.example.com",
            "Teams address": "https://example.com/hook",
        }.items():
            user.fill(name, text)
        take("alerts")
        user.click("Microsoft Graph")
        user.fill("From", "bcdesk@example.com")
        user.fill("Client ID", "5f0c1b52-7d0e-4c57-9d0b-2f6f4a1c8e11")
        take("alerts-graph")
        user.click("SMTP")
        user.click("After a run")
        take("after-a-run")
        user.go("Settings/Maintenance")
        for tab, button in (("Logs", "Show all"), ("Purge", "Preview")):
            user.click(tab)
            user.click(button)
            take(tab.lower())
        user.click("Support")
        take("support")
        user.window.opener.release()
        customers(user, folder.parent / "Fleet", take)
        user.click("Recent projects")


def reports(user, folder, take):
    with DemoServer(rows=2000) as bc:
        project = write_project(folder, bc.url, bc.companies[:2])
        user.window.opener.release()
        user.window.opener.open(folder)
        user.go("Reports")
        take("reports-none")
        user.runs("Create reports", first_load=True)
        poster = Poster(bc)
        poster.direct_posting("2024-05-06", "12500.00")
        poster.direct_posting("2024-11-18", "-840.25", PAYABLES)
        user.go("Run")
        user.runs("Run sync")
        with closing(sqlite3.connect(project.path("replica.db"), isolation_level=None)) as database:
            database.execute("DELETE FROM GL_Entry WHERE Entry_No = 120 AND _company = ?", (bc.companies[1],))
        poster.invoice("2024-12-02", "1999.00")
        user.go("Reports")
        take("reports-views")
        user.runs("Reconcile", "Differences found")
        take("run-reconcile")
        user.go("History")
        take("history-reconcile")
        user.go("Reports")
        user.select("Differences", "-840.25")
        user.click("Accept…")
        user.fill("Note", "Supplier's rebate, cleared in January")
        take("reports-accept")
        user.click("Accept")
        user.row("Differences", "Accepted")
        take("reports-accepted")
        user.select("Differences", "The copy")
        take("reports-copy")
        user.select("Differences", "12,500.00")
        take("reports")
        for tab in ("Companies", "Figures"):
            user.click(tab)
            take(f"reports-{tab.lower()}")
        user.click("Companies")
        user.select("Checks", "G/L accounts by month")
        user.click("Show pending entries")
        take("reports-pending")
        user.click("Close")
        bc.steps([{"do": "permission", "table": 271, "access": "deny"}])
        user.runs("Reconcile", "Differences found")
        user.go("Reports")
        user.wait_until_idle()
        user.click("Companies")
        user.select("Checks", "Not checked")
        take("reports-failing")


def files(user, folder, take):
    with DemoServer(rows=1000) as bc:
        project = write_project(folder, bc.url, bc.companies)
        user.window.opener.open(project.folder)
        user.until(lambda: user.window.view and user.window.view.workspace.folder == project.folder)
        user.go("Files")
        take("files-empty")
        user.click("Add export…")
        user.fill("Table", "ledger")
        user.row("Matching tables", "Cust. Ledger Entry")
        take("export-search")
        user.select("Matching tables", "Cust. Ledger Entry")
        user.click("Choose rows…")
        user.entry("Field")
        take("export-filter")
        user.click("Cancel")
        user.choose("Write to", "SFTP server")
        user.fill("Server", "files.example.com")
        user.fill("User", "cronus")
        take("export")
        user.click("OK")
        user.click("Add export…")
        user.fill("Table", "customer")
        user.select("Matching tables", "Customer")
        user.click("OK")
        user.select("Exports", "Customer")
        user.click("Save")
        user.until(lambda: not user.offers("Save"))
        user.runs("Export this")
        user.go("Files")
        take("files")

        names = [(no, name) for no, name in bc.rows(18, [1, 2]) if name.startswith("Ashgrove")]
        rows = [f"{no};{name} Ltd;25000" for no, name in names[:3]] + ["C100;Fabrikam;5000"]
        text = "\n".join(["No.;Name;Credit Limit (LCY)", *rows])
        project.path("customers.csv").write_text(f"{text}\nC100;Contoso;12 kr")
        user.click("Import a file…")
        user.fill("File", "customers.csv")
        user.fill("Table", "customer")
        user.select("Matching tables", "Customer")
        take("import-empty")
        user.choose("Company", bc.companies[0])
        user.click("Preview")
        user.see("2 mistakes")
        take("import-mistakes")
        project.path("customers.csv").write_text(text)
        user.click("Preview")
        user.see("to insert")
        take("import")
        user.click("Write to BC…")
        user.see("cannot be undone")
        take("import-question")
        user.click("Write to BC")
        user.see("Done:")
        user.click("File options")
        take("import-done")
        user.click("Close")
        user.click("Delete records by a file…")
        take("import-deleting")
        user.click("Close")
        user.wait_until_idle()
        user.window.opener.release()


def agent(user, folder, take):
    with DemoServer(rows=60_000) as bc:
        project = write_project(folder, bc.url, bc.companies[:1])
        schedules = (
            ScheduleSettings(name="Live", every="5s", tables=("Customer", "Vendor")),
            ScheduleSettings(name="Nightly proof", command="verify", at="02:00"),
        )
        settings = AgentSettings(name="Reporting", take_tasks=True, poll_seconds=1)
        project.save(project.settings.model_copy(update={"schedules": schedules, "agent": settings}))
        user.window.opener.release()
        user.window.opener.open(folder)
        user.go("Schedule")
        user.click("Agent")
        take("agent-empty")
        try:
            user.click("Start")
            user.row("The agent's schedules", "Done")
            bc.faults([{"kind": "latency", "perRowUs": 400}])
            task = {"do": "service_task", "code": "LEDGER", "table": "GL_Entry", "action": "load"}
            bc.steps([task, {"do": "run_task", "code": "LEDGER"}])
            user.until(lambda: any(" of " in row[2] for row in user.rows("Tasks from BC")))
            take("agent")
            bc.faults([])
            bc.steps([{"do": "permission", "table": 23, "access": "deny"}])
            user.see("needs attention")
            take("agent-failing")
            for page in ("Home", "Run"):
                user.go(page)
                take(f"{page.lower()}-agent")
        finally:
            stop_agent(folder, RunControl())


def customers(user, fleet, take):
    own = next(fleet.iterdir())
    report = json.loads(own.read_text())
    own.write_text(json.dumps(report | {"host": "CRONUS-SQL"}))
    for name, minutes, concerns, revision in (
        ("Fabrikam", 4400, [], 2),
        ("Litware", 9, ["secret.expiring"], 4),
        ("Adatum", 3, [], 4),
        ("Contoso", 12, [], 3),
    ):
        at = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()
        changes = {
            "project": name,
            "host": f"{name.upper()}-BI",
            "environment": "Production",
            "at": at,
            "oldest_data": at,
        }
        changes |= {"concerns": concerns, "states": {"current": 24}}
        changes["profile"] = {"name": "Wholesale", "revision": revision, "digest": str(revision)}
        (fleet / f"{name}.bcdesk-health.json").write_text(json.dumps(report | changes))
    user.click("Customers")
    take("customers")


def start(user, folder, take):
    take("welcome")
    user.press("F1")
    user.until(lambda: user.dialog and user.dialog.text.toPlainText())
    take("help")
    user.dialog.reject()
    folder.mkdir(parents=True)
    script = folder / "RunBCCL.cmd"
    script.write_text('BCCL -t getdata -s table=18 -o Clients --sqlconnect "sqlite:///c.db"\n')
    user.click("Import BCCL scripts")
    user.choose_file(script)
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(folder))
    take("scripts")
    user.click("Continue")
    user.until(user.dialog.problem.isVisible)
    take("scripts-failing")
    user.click("Cancel")
    mapping_file = folder / "customer.json"
    mapping_file.write_text(OLD)
    user.click("Open mapping file")
    user.choose_file(mapping_file)
    user.until(lambda: user.rows("Mapping"))
    take("mapping-file")
    user.click("Close")
    user.click("New project")
    user.fill("Customer", "CRONUS")
    user.fill("Folder", SHOWN_FOLDER)
    take("new-project")
    user.click("Cancel")


def empty(user, folder, take):
    user.click("New project")
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(folder))
    user.click("Continue")
    user.see("Which Business Central")
    take("set-up-empty")
    user.click("Finish later")
    for page in PAGES:
        user.go(page.title)
        take(f"{page.title.lower()}-empty")
        for tab in tab_names(user.page)[1:]:
            user.go(f"{page.title}/{tab}")
            take(f"{page.title}-empty-{tab}".lower().replace(" ", "-"))


def tab_names(page):
    buttons = page.findChildren(QAbstractButton)
    return [each.accessibleName() for each in buttons if each.property("kind") == "tab" and each.isVisible()]


def set_up(user, folder, take):
    with DemoServer(rows=2000, connector=False) as bc:
        bc.management(environmentType="Sandbox")
        user.click("New project")
        user.fill("Customer", "CRONUS")
        user.fill("Folder", str(folder))
        user.click("Continue")
        user.fill("Address", bc.url)
        user.click("Basic")
        user.fill("User", "demo")
        user.fill("Access key", "wrong")
        user.click("Next")
        user.until(lambda: user.offers("Try again"))
        take("set-up-failing")
        user.fill("Access key", "demo")
        user.click("Try again")
        user.until(lambda: user.offers("Install"))
        take("set-up-connector")
        user.click("Install")
        user.until(lambda: user.offers("Accept"))
        take("set-up-terms")
        user.click("Accept")
        user.see("3 of 3 ticked")
        take("set-up-companies")
        user.click("Next")
        user.see("Fill in the server.")
        take("set-up-database")
        user.click("SQLite file")
        user.click("Next")
        user.see("tables ticked")
        take("set-up-tables")
        user.click("Next")
        user.row("Plan", "GL_Entry")
        take("set-up-plan")
        user.click("Start the load")
        user.see("Running")
        take("set-up-load", is_busy=True)
        user.until(lambda: user.find(QAbstractButton, "Step Schedule and alerts").isChecked())
        take("set-up-schedule")
        user.click("Skip")
        user.see("Runbook.html")
        take("set-up-handover")
        user.click("Step Proof")
        take("set-up-proof")
        user.click("Finish later")
        take("home-reminder")


def profiles(user, folder, take):
    profile = folder.with_name("Standard")
    with DemoServer(rows=200) as bc:
        values = {"source": {"url": bc.url, "auth": "basic", "user": "demo"}, "tables": [{"table": 18}, {"table": 23}]}
        values["source"]["companies"] = bc.companies[:1]
        values["destination"] = {"connect": "sqlite:///replica.db"}
        first = create_project(folder.with_name("Contoso"), values)
        store_secret(secret_for(first, "source"), "demo")
        user.click("New from a profile")
        user.fill("Customer", "CRONUS")
        user.fill("Profile's folder", str(profile))
        user.fill("Folder", str(folder))
        user.click("Continue")
        user.until(user.dialog.problem.isVisible)
        take("new-from-profile")
        user.click("Cancel")
        user.window.opener.open(first.folder)
        user.go("Settings/Profile")
        take("profile-none")
        user.click("Save as a profile…")
        user.fill("Profile's folder", str(profile))
        take("profile-save")
        user.click("Save the profile")
        user.see("Saved revision")
        take("profile-saved")
        user.click("Close")
        text = (profile / "profile.toml").read_text("utf-8").replace("revision = 1", "revision = 2")
        text = text.replace("table = 23", 'table = 23\nview = "WHERE(Blocked=CONST(0))"')
        more = "\n[[tables]]\ntable = 27\n\n[[tables]]\ntable = 59999\n\n[monitor]\nmax_waiting = 500\n"
        (profile / "profile.toml").write_text(text + more, "utf-8")
        user.go("Settings/Status limits")
        user.fill("Maximum backlog", "2000")
        user.click("Save")
        user.go("Settings/Profile")
        take("profile-behind")
        user.click("Update…")
        user.until(lambda: user.offers("Apply"))
        take("profile-update")
        user.click("Apply")
        user.see("Applied")
        take("profile-updated")


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (start, set_up, empty, data, endpoints, settings, profiles, runs, operations, reports, files, agent)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--review", type=Path, metavar="DIR")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    review = arguments.review
    (review or IMAGES).mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("QT_SCALE_FACTOR", "1" if review else "1.5")
    app = QApplication([])
    app.setFont(QFont(["Inter", "Segoe UI"], 10))
    QLocale.setDefault(QLocale("en_GB"))
    theme = Theme(app)
    # The set-up's last step would open its folder in the file manager.
    QDesktopServices.openUrl = lambda _url: True
    with tempfile.TemporaryDirectory() as scratch, qt_event_loop(app):
        # The runs are other processes, which must find the secret that the set-up stores.
        os.environ |= {"XDG_DATA_HOME": scratch, "PYTHON_KEYRING_BACKEND": f"{FolderKeyring.__module__}.FolderKeyring"}
        os.environ.setdefault("PYTHONPATH", str(Path(__file__).parents[2]))
        keyring.set_keyring(FolderKeyring())
        user = Driver(MainWindow(theme, Preferences(Path(scratch, "window.ini")), WindowLimits()))
        user.window.resize(*SIZE)
        user.window.show()
        taker = partial(for_quick_review if arguments.quick else for_review, review) if review else for_docs
        for name in arguments.parts or PARTS:
            PARTS[name](user, Path(scratch, name, "CRONUS"), partial(taker, user, theme))
            user.window.opener.release()
        user.window.close()
        process_events()


if __name__ == "__main__":
    main()
