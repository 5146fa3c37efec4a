from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bcdesk.diagnostics.catalog import Catalog
from bcdesk.mapping import MappingFile
from bcdesk.project import Project


def on_tables(start, project):
    user = start(project)
    user.go("Data")
    user.wait_until_idle()
    return user


def test_tab_reaches_every_control(start, project):
    user = on_tables(start, project)
    user.select("Tables", "17")
    for tab in ("Fields", "Filter", "Dimensions", "Related", "Preview", "Options", "SQL"):
        user.click(tab)
        assert user.missed_by_tab() == [], tab
        stops = user.tab_stops()
        after_the_tabs = stops[(stops.index(user.page.details.bar.buttons["SQL"]) + 1) % len(stops)]
        assert user.page.details.isAncestorOf(after_the_tabs), tab
    user.fill("Search tables", "posting")
    assert user.missed_by_tab() == []

    user.window.opener.release()
    user.see("Your Business Central data")
    user.window.opener.open(project.folder)
    user.go("Data")


def test_search_by_words_by_fields_and_by_a_list_of_numbers(start, project):
    user = on_tables(start, project)
    user.fill("Search tables", "ledger CUST")
    assert "Cust. Ledger Entry" in [row[1] for row in user.rows("Tables")]
    user.fill("Search tables", "credit limit")
    assert "Field: Credit Limit (LCY)" in user.about("Tables", "Customer")
    user.until(lambda: [row[1] for row in user.rows("Fields")] == ["Credit Limit (LCY)"])
    user.fill("Search tables", "no such thing")
    user.see("No table matches")
    user.fill("Search tables", "3, 4,18")
    assert [row[0] for row in user.rows("Tables")] == ["3", "4", "18"]
    user.click("Tick all found")
    user.fill("Search tables", "")
    user.click("Copied")
    assert [row[0] for row in user.rows("Tables")] == ["3", "4", "15", "17", "18", "21", "23", "27"]


def test_an_entry_comes_back_whole_even_after_a_save(start, with_tables):
    project = with_tables(
        {"table": 18, "output": "Clients", "mapping": "mapping/c.json", "view": "WHERE(Blocked=CONST(0))"},
        {"table": 18, "output": "AllClients"},
        {"table": 27},
    )
    user = on_tables(start, project)
    user.tick("Tables", "Customer")
    user.press("Ctrl+S")
    user.wait_until_idle()
    assert [entry.table for entry in Project.open(project.folder).settings.tables] == [27]
    user.select("Tables", "Customer")
    QTest.keyClick(user.page.grid, Qt.Key.Key_Space)
    user.press("Ctrl+S")
    user.wait_until_idle()
    assert Project.open(project.folder).settings.tables == project.settings.tables


def test_fields_show_key_column_and_why_one_is_left_out(start, project):
    user = on_tables(start, project)
    user.select("Tables", "Item")
    user.select("Fields", "68")
    assert user.row("Fields", "No.")[-1] == "Key"
    assert user.row("Fields", "68")[3] == "Left out: FlowField"
    assert "A FlowField: it changes without its row changing" in user.text


def test_fields_follow_the_mapping_file_and_survive_a_broken_one(start, with_tables):
    project = with_tables({"table": 18, "mapping": "c.json"}, {"table": 27, "mapping": "gone.json"})
    catalog = Catalog(project)
    MappingFile.for_table(catalog.table(18), [1, 2], {2: "Client"}).write(project.path("c.json"))
    catalog.close()
    user = on_tables(start, project)
    assert user.row("Fields", "Name")[3] == "Client"
    assert "Address" not in user.ticked("Fields")
    assert user.about("Tables", "Customer")[-1] == "Own fields"
    user.select("Tables", "Item")
    user.see("gone.json does not exist")


def test_a_ticked_table_that_bc_has_lost_stays_visible_and_can_be_unticked(start, project, bc):
    bc.steps([{"do": "remove_table", "table": 27}])
    user = on_tables(start, project)
    assert user.rows("Tables")[0] == ["27", "Item"]
    assert "Not in BC" in user.about("Tables", "27")
    user.see("Business Central no longer has table 27.")
    user.tick("Tables", "27")
    assert 27 not in [entry.table for entry in user.window.view.workspace.draft.tables]
    assert user.rows("Tables")[0][0] == "27"


def test_without_the_connector_the_project_s_tables_show_and_a_refresh_recovers(start, project, bc):
    bc.faults([{"kind": "no_connector"}])
    user = on_tables(start, project)
    user.see("The bcdesk connector is not installed.")
    assert all("No connector" in user.about("Tables", str(entry.table)) for entry in project.settings.tables)
    bc.faults([])
    user.click("Refresh tables")
    user.fill("Search tables", "payment")
    assert user.row("Tables", "Payment Terms")
    assert "not installed" not in user.text


def test_a_slow_answer_does_not_replace_a_later_selection(start, project, bc, hold):
    user = on_tables(start, project)
    released = hold("Fields")
    user.select("Tables", "Item")
    user.until(lambda: any(request.get("tables") == [27] for _, request in bc.requests))
    bc.before_request = None
    user.select("Tables", "Customer")
    user.row("Fields", "Credit Limit (LCY)")
    released.set()
    user.wait_until_idle()
    assert user.page.details.title.text() == "Customer"
    assert user.row("Fields", "Credit Limit (LCY)")


def test_row_counts_and_access_fill_in_only_for_tables_in_sight(start, project, bc):
    user = on_tables(start, project)
    user.until(lambda: "1,000 rows" in user.about("Tables", "G/L Entry"))
    user.click("All tables")
    user.wait_until_idle()
    assert 5200 not in [each["table"] for name, sent in bc.requests if name == "Counts" for each in sent["selections"]]
    user.fill("Search tables", "employee")
    user.until(lambda: "No access" in user.about("Tables", "Employee"))


def test_a_preset_ticks_its_tables_and_the_data_can_be_previewed(start, with_tables, bc):
    user = on_tables(start, with_tables({"table": 18, "view": "WHERE(No.=CONST(10000))"}))
    assert user.about("Tables", "Customer") == ["Customer", "1 of 40 rows", "Filter"]
    user.click("Finance")
    assert {"G/L Entry", "Dimension Set Entry", "Detailed Cust. Ledg. Entry"} <= set(user.ticked("Tables"))
    user.select("Tables", "Customer")
    user.click("Preview")
    user.row("Preview", "10000")
    assert [row[:2] for row in user.rows("Preview")] == [row for row in bc.rows(18, [1, 2]) if row[0] == "10000"]


def test_tables_and_endpoints_are_ticked_side_by_side_and_each_says_how_it_syncs(start, ledger):
    user = on_tables(start, ledger)
    user.click("Options")
    user.see("By SQL row version, at each sync.")
    assert not user.offers("Adjust…")
    user.click("Endpoints")
    user.tick("Tables", "G_LEntries")
    user.select("Tables", "G_LEntries")
    user.see("Every value is compared at each sync.")
    user.see("1 table and 1 endpoint copied")
    assert [entry.ref for entry in user.window.view.workspace.draft.tables] == [17, "ODataV4/G_LEntries"]


def test_related_tables_take_one_click_and_a_table_is_narrowed_to_some_companies(start, with_tables, bc):
    project = with_tables({"table": 36})
    source = project.settings.source.model_copy(update={"companies": tuple(bc.companies[:2])})
    user = on_tables(start, project.save(project.settings.model_copy(update={"source": source})))
    workspace = user.window.view.workspace

    user.click("Add Sales Line")
    user.click("Related")
    user.tick("Related tables", "Customer")
    assert user.ticked("Tables") == ["Customer", "Sales Header", "Sales Line"]

    user.click("Options")
    for company in bc.companies[:2]:
        user.tick("Companies", company)
    assert workspace.draft.tables[0].companies == (bc.companies[1],)
    user.tick("Companies", bc.companies[0])
    assert workspace.draft.tables[0].companies == ()
