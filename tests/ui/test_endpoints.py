"""The window on a Business Central that has no connector."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.filters.completion import completions
from bcdesk.planning.connect import open_source
from bcdesk.project import Project

CUSTOMERS = {"endpoint": "api/v2.0/customers", "output": "Clients"}
DIGEST = re.compile(r"\d{12}")


@pytest.fixture
def bc():
    with DemoServer(rows=200, connector=False) as server:
        yield server


@pytest.fixture
def project(bc, tmp_path):
    return write_project(tmp_path / "project", bc.url, bc.companies[:1], connector=False)


def saved(user, project):
    user.press("Ctrl+S")
    user.wait_until_idle()
    return Project.open(project.folder).settings.tables


def test_a_whole_day_with_no_connector(start, with_tables, bc, query):
    project = with_tables()
    user = start(project, "Data")
    user.see("The bcdesk connector is not installed.")
    user.tick("Tables", "generalLedgerEntries")
    user.until(lambda: "200 rows · api/v2.0" in user.about("Tables", "generalLedgerEntries"))
    user.tick("Tables", "customers")
    user.select("Tables", "customers")
    assert user.row("Fields", "displayName")[:3] == ["displayName", "Text[100]", "displayName"]
    user.click("Preview")
    user.row("Preview", "10000")

    user.click("Fields")
    QTest.keyClick(user.type_over("Fields", "displayName", "Client"), Qt.Key.Key_Return)
    user.tick("Fields", "city")
    assert not DIGEST.search(user.text + str([row[:3] for row in user.rows("Fields")]))
    user.click("Filter")
    offered = completions("WHERE(", user.page.details.filter.box.table)[1]
    assert "displayName=" in offered
    assert "_etag=" not in offered
    user.page.details.filter.box.setPlainText("WHERE(displayName=FILTER(@a*))")
    user.see("OData cannot be told to ignore case.")
    user.page.details.filter.box.setPlainText("WHERE(cty=CONST(A))")
    user.see('"city"')
    assert "bcdesk fields" not in user.text
    user.page.details.filter.box.setPlainText("WHERE(number=FILTER(10000|20000))")
    user.see("2 of ")
    user.see("number eq '10000'")
    assert not DIGEST.search(user.text)
    user.click("SQL")
    user.until(lambda: '"Client"' in user.page.details.sql.code.toPlainText())

    user.go("Schedule")
    user.go("Schedule/Handover")
    user.click("Write the files")
    user.click("Save and go on")
    user.row("Files", "Up to date")
    assert b"sync --schedule=sync" in (project.folder / "RunBCCL.cmd").read_bytes()
    assert "FieldNo" not in project.path("mapping/customers.mapping.json").read_text()

    user.go("Run")
    user.runs("Run load", first_load=True)
    wanted = sorted(row for row in bc.rows(18, [1, 2]) if row[0] in ("10000", "20000"))
    assert query(project.folder, "SELECT number, Client FROM customers ORDER BY 1") == wanted
    bc.steps([{"do": "delete", "table": 17, "key": [7]}])
    user.runs("Run sync")
    assert query(project.folder, "SELECT count(*) FROM generalLedgerEntries") == [[199]]

    with closing(sqlite3.connect(project.path("replica.db"), isolation_level=None)) as database:
        database.execute("UPDATE customers SET Client = 'Edited' WHERE number = '10000'")
    user.go("Verify")
    user.runs("Verify now", "Differences found")
    user.go("Verify")
    user.select("Differences", "Edited")
    QTest.keyClick(user.page.differences.lines, Qt.Key.Key_Return)
    user.see("is different in SQL")
    assert user.rows("Record")[0] == ["displayName", wanted[0][1], "Edited"]
    user.click("Back")
    user.click("Upgrade preview")
    user.click("Compare")
    user.see("No table or field has changed")
    user.click("Repair…")
    user.runs("Repair")
    user.go("Home")
    user.see("2 current")
    user.go("History")
    user.see("4 runs")


def test_a_project_of_endpoints_does_not_ask_for_the_connector(start, project, tmp_path):
    user = start(project, "Data")
    user.row("Fields", "displayName")
    assert "connector" not in user.text
    user.click("All tables")
    user.see("Tables need the connector")
    user.click("Install the connector…")
    user.click("By hand")
    user.click("Save the source…")
    user.choose_file(tmp_path)
    user.see("Saved as")
    assert (tmp_path / "bcdesk-connector" / "app.json").exists()


def test_a_numbered_table_and_a_preset_lead_to_the_closest_apis(start, with_tables):
    project = with_tables({"table": 18}, {"table": 5802})
    user = start(project, "Data")
    user.see("api/v2.0/customers comes closest")
    user.click("Use it instead")
    user.select("Tables", "5802")
    user.see("No standard API here has this table.")
    user.tick("Tables", "5802")
    user.click("Inventory")
    paths = [entry.ref for entry in saved(user, project)]
    assert paths == ["api/v2.0/customers", "api/v2.0/items", "api/v2.0/unitsOfMeasure"]


def test_an_address_finds_its_endpoint_and_an_unlisted_one_can_be_added(start, with_tables, bc):
    project = with_tables({"endpoint": "ODataV4/Gone"})
    user = start(project, "Data")
    user.see("Business Central has no endpoint ODataV4/Gone.")
    user.fill("Search tables", f"{bc.url}/ODataV4/Company('{bc.companies[0]}')/Customer_Card")
    user.see("Business Central 30 stops publishing")
    assert user.rows("Tables") == [["", "Customer_Card"]]
    user.fill("Search tables", "api/v2.0/items?$top=1")
    user.see("This holds query options.")
    user.fill("Search tables", "api/v2.0/itmes")
    user.click("Add endpoint")
    user.see("has no endpoint api/v2.0/itmes")
    user.click("Close")
    user.fill("Search tables", "api/v2.0/companies")
    user.click("Add endpoint")
    user.row("Tables", "companies")
    assert saved(user, project)[1].endpoint == "api/v2.0/companies"
    user.click("Refresh tables")
    user.wait_until_idle()
    assert "Not in BC" not in user.about("Tables", "companies")


def test_syncing_is_explained_and_adjusted(start, with_tables):
    project = with_tables(CUSTOMERS)
    user = start(project, "Data")
    user.click("Options")
    user.see("Every value is compared at each sync.")
    user.click("Adjust…")
    user.fill("Overlap", "soon")
    user.see('"Overlap" is not')
    assert not user.offers("OK")
    for name, text in {"Overlap": "1h", "Scan every": "6h", "Compare every": "2d"}.items():
        user.fill(name, text)
    user.click("OK")
    user.see("By lastModifiedDateTime, looking 1 hour further back")
    user.see("A late commit, or a deletion that BC's count does not show, for up to 6 hours.")
    user.see('"Current as of" is the time of the last comparison.')
    (entry,) = saved(user, project)
    assert (entry.output, entry.overlap, entry.scan_every, entry.compare_every) == ("Clients", "1h", "6h", "2d")
    user.click("Adjust…")
    user.fill("Scan every", "always")
    user.choose("Modified at", "None: compare every value")
    user.click("OK")
    user.see("Every value is compared at each sync.")
    assert saved(user, project)[0].modified_at == "none"


@pytest.mark.parametrize("numbered", [True, False])
def test_a_mapping_file_opens_with_or_without_numbers(start, with_tables, numbered):
    project = with_tables(CUSTOMERS | {"mapping": "c.json"})
    names = enumerate(("id", "displayName"), 1)
    entries = [
        {"FieldName": name, "MappedName": name.upper()} | ({"FieldNo": no} if numbered else {}) for no, name in names
    ]
    project.path("c.json").write_text(json.dumps({"customers": entries}))
    user = start(project, "Data")
    user.row("Fields", "city")
    assert user.row("Fields", "DISPLAYNAME")[:2] == ["displayName", "Text[100]"]
    assert "fields copied," not in user.text
    user.tick("Fields", "city")
    assert user.window.isWindowModified()
    user.click("Undo")
    assert not user.window.isWindowModified()
    user.press("Ctrl+Shift+O")
    user.choose_file(project.path("c.json"))
    user.see("Checked against api/v2.0/customers.")
    assert not user.offers("Save")


def test_an_address_for_another_company_is_refused(start, with_tables, bc):
    project = with_tables({"endpoint": "api/v2.0/items"})
    with open_source(project) as source:
        ids = {company.name: company.id for company in source.companies()}
    own, other = bc.companies[:2]
    user = start(project, "Data")

    user.fill("Search tables", f"{bc.url}/api/v2.0/companies({ids[other]})/customers")
    user.see(f'This address is for "{other}", but the project copies "{own}".')
    user.fill("Search tables", f"{bc.url}/api/v2.0/companies({ids[own]})/customers")
    user.row("Tables", "customers")


def test_the_api_for_posted_invoices_is_offered_with_its_gaps(start, with_tables, bc):
    bc.steps([{"do": "publish", "endpoint": "api/v2.0/salesInvoices", "table": 36}])
    user = start(with_tables({"table": 112}), "Data")

    user.see("it also has unposted documents")
    user.see('give it the filter "WHERE(status=FILTER(')
