"""Home, Verify and History."""

import sqlite3
from contextlib import closing
from datetime import date, timedelta

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bcdesk.health.status import check_status
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run


def test_home_puts_the_worst_first_and_its_buttons_put_things_right(start, with_tables, bc):
    project = with_tables({"table": 18}, {"table": 50100}, {"table": 23}, {"table": 27})
    source = project.settings.source.model_copy(update={"companies": tuple(bc.companies[:2])})
    project = project.save(project.settings.model_copy(update={"source": source}))
    run(project, RunRequest(tables=("18", "23", "50100")))
    bc.steps([{"do": "permission", "table": 23, "access": "deny"}])
    run(project, RunRequest("sync", tables=("23",), companies=(bc.companies[1],)))

    user = start(project)
    user.see("1 failed, 2 not loaded, 4 current")

    assert [row[0] for row in user.rows("Tables by company")] == ["Vendor", "27", "Customer", "Shipping_Port"]
    assert user.rows("Tables by company")[0][2].startswith("Failed")
    assert f"Vendor in {bc.companies[1]}" in user.text
    assert "permission" in user.page.tables.error.text()
    user.click("Rows")
    assert user.row("Tables by company", "Customer")[1] == "40"

    bc.steps([{"do": "permission", "table": 23, "access": "allow"}])
    user.runs("Try again")
    user.click("Back to Home")
    user.see("1 thing needs attention")
    user.runs("Load now", first_load=True)
    user.go("Home")
    user.see("Everything is up to date")
    user.see("7 current")


def test_a_database_that_is_away_is_said_and_no_old_state_stays(start, ledger):
    run(ledger, RunRequest())
    user = start(ledger)
    user.see("1 current")
    user.see("Nothing was found on this machine to run it.")
    ledger.path("replica.db").write_text("This is not a database. " * 10)
    user.click("Refresh")
    user.see("cannot be used as a SQLite database")
    assert not user.page.tables.isVisible()


def test_drift_and_change_log_advice(start, with_tables, bc):
    project = with_tables({"table": 18})
    run(project, RunRequest())
    user = start(project, "Verify")
    user.click("Upgrade preview")
    user.click("Compare")
    user.see("No table or field has changed in Production")
    bc.steps([{"do": "alter_field", "table": 18, "field": 2, "name": "Full Name"}])
    user.click("Compare")
    assert 'was called "Name"' in user.row("Changes to tables", "Renamed")[2]
    user.fill("Compare with", "Nowhere")
    user.click("Compare")
    user.until(lambda: user.page.upgrade.verdict.property("tone") == "bad")
    user.click("Change Log set-up")
    user.see("logs insertions (all fields)")


def test_a_missing_and_an_extra_row_are_told_apart_and_their_document_is_found(start, ledger, monkeypatch):
    run(ledger, RunRequest())
    with closing(sqlite3.connect(ledger.path("replica.db"), isolation_level=None)) as database:
        database.execute("DELETE FROM GL_Entry WHERE Entry_No = 5")
        database.execute("UPDATE GL_Entry SET Description = '' WHERE Entry_No = 6")
    run(ledger, RunRequest("verify"))
    user = start(ledger, "Verify")
    assert user.row("Differences", "5")[-2:] == ["present", "missing"]
    assert user.row("Differences", "6")[-1] == '""'
    document = user.row("Differences", "5")[2]
    user.click("Find a document")
    user.click("Find")
    user.see("That is not a number to find.")
    user.fill("Number", document)
    user.click("Find")
    user.select("Records found", "Missing in SQL")
    user.see("is missing from SQL")
    assert ["Document No.", document, "–"] in user.rows("Record")
    opened = []
    monkeypatch.setattr("PySide6.QtGui.QDesktopServices.openUrl", lambda url: opened.append(url.toString()))
    user.click("Open in Business Central")
    user.fill("Address in the browser", "file:///web")
    user.click("Save")
    user.see("That is not a web address.")
    user.fill("Address in the browser", "https://web.example/BC/?company=Other")
    user.click("Save")
    assert user.until(lambda: opened)[0].startswith("https://web.example/BC/?company=")
    assert "&page=20&" in opened[0]
    assert 'web_client = "https://web.example/BC"' in ledger.path("bcdesk.toml").read_text("utf-8")
    QTest.keyClick(user.page.record.fields, Qt.Key.Key_Escape)
    user.row("Records found", "Missing in SQL")
    user.choose("Table", ledger.settings.tables[0].label)
    user.fill("Number", "987654")
    user.click("Find")
    user.click("Look for a deleted record")
    user.see("is in neither BC nor SQL")


def test_history_has_every_run_with_its_counts_and_log(start, ledger, bc):
    run(ledger, RunRequest())
    bc.steps([{"do": "delete", "table": 17, "key": [1]}])
    run(ledger, RunRequest("sync"))
    run(ledger, RunRequest("sync", tables=("nothing",)))
    user = start(ledger, "History", history_runs=2)
    user.see("The newest 2 of 3 runs")
    user.click("Show older runs")
    user.row("Runs", "Load")

    assert [row[1:4] for row in user.rows("Runs")[1:]] == [
        ["Sync", "Done", "1 change in 1 table: 1 deleted."],
        ["Load", "Done", "Loaded 1,000 rows into 1 table."],
    ]
    assert 'no table "nothing"' in user.row("Runs", "Failed")[3]
    assert [point.value for point in user.page.charts[1].points] == [1000, 1, 0]
    user.until(lambda: any('no table "nothing"' in row[2] for row in user.rows("Log")))
    user.select("Runs", "Load")
    user.click("Tables")
    assert user.row("Tables of the run", "GL_Entry")[3] == "1,000"


def damage(project, sql):
    with closing(sqlite3.connect(project.path("replica.db"), isolation_level=None)) as database:
        database.execute(sql)


def test_a_narrow_verify_hides_no_other_tables_differences_and_a_load_ends_them(start, with_tables):
    project = with_tables({"table": 18}, {"table": 23})
    run(project, RunRequest())
    damage(project, "UPDATE Vendor SET Name = 'x' WHERE No = '10000'")
    run(project, RunRequest("verify"))
    run(project, RunRequest("verify", tables=("18",)))

    user = start(project, "Verify")
    assert user.row("Verified tables", "Vendor")[2] == "1 wrong"
    assert user.offers("Repair…")

    run(project, RunRequest(tables=("23",)))
    user.go("Home")
    user.see("2 current")


def test_no_page_vouches_for_another_database_or_environment(start, ledger, bc):
    run(ledger, RunRequest())
    run(ledger, RunRequest("verify"))
    user = start(ledger, "Settings")
    user.fill("Address", bc.url.replace("Production", "Sandbox"))
    user.go("Home")
    user.see("holds data from")
    user.go("Verify")
    user.wait_until_idle()
    assert "Not verified yet" in user.text


def test_home_shows_every_concern_of_the_status_check_and_asks_bc_only_on_request(start, ledger, bc):
    source = ledger.settings.source.model_copy(update={"secret_expires": date.today() + timedelta(20)})  # noqa: DTZ011
    project = ledger.save(ledger.settings.model_copy(update={"source": source}))
    run(project, RunRequest())
    bc.steps([{"do": "copy_company", "to": "Newco"}])
    run(project, RunRequest("sync"))
    bc.steps([{"do": "modify", "table": 17, "view": "WHERE(Field1=1(1..7))", "fields": {"7": "Closing"}}])
    whats = [each.what for each in check_status(project).concerns]
    assert len(whats) == 2

    user = start(project)
    user.see("2 things need attention")
    user.see("Nothing had changed")
    assert all(what in user.text for what in whats)
    user.click("Waiting in BC")
    user.row("Tables by company", "7")

    # What only BC can tell stays when Home is entered again.
    bc.faults([{"kind": "status", "status": 401}])
    user.click("Waiting in BC")
    user.see("3 things need attention")
    user.click("Choose companies")
    assert user.page.title == "Settings"
    user.go("Home")
    user.wait_until_idle()
    assert user.text.index("Business Central cannot be asked") > user.text.index("3 things need attention")
