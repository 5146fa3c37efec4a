import json
import shutil
import threading

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from bcdesk.mapping import MappingFile
from bcdesk.project import Project
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk_ui.data import table_mapping

OLD = """{"Customer": [ // from BCCL
  {"FieldNo": 1, "FieldName": "No.", "MappedName": "Id", "Own": 7},
  {"FieldNo": 49000, "FieldName": "Gone", "MappedName": "Gone"},
  {"FieldNo": 2, "FieldName": "Name", "MappedName": "Name", "Validate": "true"},
], "ValidateOnInsert": true}"""


@pytest.fixture
def customers(with_tables):
    return with_tables({"table": 18, "output": "Customer"})


@pytest.fixture
def mapped(with_tables):
    project = with_tables({"table": 18, "output": "Customer", "mapping": "old.json"})
    project.path("old.json").write_text(OLD, "utf-16")
    return project


def names(project, path):
    return [entry.mapped_name for entry in MappingFile.read(project.path(path)).entries]


def test_a_dimension_is_ticked_like_a_field(start, with_tables):
    user = start(with_tables({"table": 17, "output": "GL"}), "Data")
    user.until(lambda: any("DEPARTMENT (dimension)" in cells for cells in user.rows("Fields")))
    user.click("Select all")
    assert "DEPARTMENT (dimension)" not in user.ticked("Fields")

    user.tick("Fields", "DEPARTMENT (dimension)")
    assert user.row("Fields", "DEPARTMENT (dimension)")[:5] == [
        "480",
        "DEPARTMENT (dimension)",
        "Code[20]",
        "DEPARTMENT",
        "TEXT",
    ]
    user.tick("Fields", "Dimension Set ID")
    user.click("Save")
    user.wait_until_idle()

    project = Project.open(user.window.opener.workspace.folder)
    entries = project.mapping(project.settings.tables[0].mapping).entries
    assert [(entry.dimension, entry.mapped_name) for entry in entries if entry.no == 480] == [("DEPARTMENT",) * 2]


def test_dimensions_are_added_to_every_table_that_has_a_set(start, with_tables):
    user = start(with_tables({"table": 17, "output": "GL"}, {"table": 18}, {"table": 36}), "Data")
    user.click("Dimensions")
    user.tick("Dimensions", "AREA")
    user.click("Add to all tables…")
    user.see("Add dimensions")
    user.tick("Dimensions", "DEPARTMENT")
    user.click("Add to all tables")
    user.see("They were added to GL, Sales_Header.")
    user.dialog.reject()
    user.until(lambda: user.ticked("Dimensions") == ["Area", "Department"])
    user.see("Own fields  ·  Dimensions  ·  Not saved")
    user.click("Save")
    user.wait_until_idle()

    project = Project.open(user.window.opener.workspace.folder)
    mapped = [entry.mapping and "DEPARTMENT" in names(project, entry.mapping) for entry in project.settings.tables]
    assert mapped == [True, "", True]


def test_select_all_leaves_flow_fields_off_with_the_reason_and_the_detail_table(start, with_tables):
    user = start(with_tables({"table": 27}), "Data")
    user.click("Select none")
    assert user.ticked("Fields") == ["No.", "SystemId", "SystemRowVersion"]
    user.tick("Fields", "No.")
    user.click("Select all")

    assert {"No.", "Description"} <= set(user.ticked("Fields"))
    assert "Inventory" not in user.ticked("Fields")
    assert user.row("Fields", "68")[3] == "Left out: FlowField"
    user.select("Fields", "68")
    assert "Add table 32 (Item Ledger Entry), and sum it in the report." in user.text
    grid = user.page.details.fields.grid
    assert max(grid.fontMetrics().horizontalAdvance(row[1]) for row in user.rows("Fields")) + 18 <= grid.columnWidth(1)


def test_a_collision_is_marked_while_typing_and_undo_leaves_nothing_to_save(start, customers, bc):
    user = start(customers, "Data")
    user.until(lambda: user.row("Fields", "Code[20]")[5])
    assert user.row("Fields", "No.")[:6] == ["1", "No.", "Code[20]", "No", "TEXT", bc.rows(18, [1])[0][0]]

    editor = user.type_over("Fields", "Search Name", "name")
    user.see("fields copied, 2 errors")
    QTest.keyClicks(editor, "s")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    assert "fields copied," not in user.text
    assert user.window.isWindowModified()

    user.click("Undo")
    assert user.row("Fields", "Search Name")[3] == "Search_Name"
    assert not user.window.isWindowModified()
    user.click("Redo")
    QTest.keyClick(user.type_over("Fields", "Search Name", "oops"), Qt.Key.Key_Escape)
    user.click("Save")
    user.wait_until_idle()
    assert Project.open(customers.folder).settings.tables[0].mapping == "mapping/Customer.mapping.json"
    assert names(customers, "mapping/Customer.mapping.json")[:3] == ["No", "Name", "names"]
    assert not user.window.isWindowModified()


def test_a_first_edit_keeps_the_names_that_the_database_has(start, customers, bc):
    run(customers, RunRequest())
    bc.steps([{"do": "alter_field", "table": 18, "field": 2, "name": "Full Name"}])
    shutil.rmtree(customers.logs)
    user = start(customers, "Data")
    user.tick("Fields", "Search Name")
    user.click("Save")
    user.click("Save anyway")
    user.wait_until_idle()
    assert names(customers, "mapping/Customer.mapping.json")[:3] == ["No", "Name", "Name_2"]


def test_many_columns_are_renamed_at_once_and_the_ddl_follows(start, customers):
    user = start(customers, "Data")
    user.row("Fields", "Search Name")
    user.fill("Search fields", "name")
    user.click("Rename…")
    user.choose("Style", "search_name")
    user.fill("Prefix", "c_")
    user.row("New names", "c_search_name")
    user.click("Rename")
    user.row("Fields", "c_name")
    user.click("Options")
    user.fill("SQL table", "Clients")
    user.click("SQL")
    user.until(lambda: '"Clients"' in user.page.details.sql.code.toPlainText())
    assert '"c_search_name" TEXT' in user.page.details.sql.code.toPlainText()
    assert '"Address" TEXT' in user.page.details.sql.code.toPlainText()


def test_a_mapping_with_a_missing_field_and_a_missing_table_opens_with_both_marked(start, mapped, bc):
    user = start(mapped, "Data")
    user.until(lambda: user.rows("Fields")[0][:2] == ["49000", "Gone"])
    user.select("Fields", "Gone")
    user.see("does not exist")

    bc.steps([{"do": "remove_table", "table": 18}])
    user = start(mapped, "Data")
    user.see("The file is shown as it is")
    assert "18" in user.page.details.notice.what.text()
    user.tick("Fields", "Gone")
    assert not user.offers("Delete")
    user.click("Save")
    user.click("Save anyway")
    user.wait_until_idle()
    saved = json.loads(mapped.path("old.json").read_text())
    assert [(each["FieldNo"], each["Validate"], each.get("Own")) for each in saved["Customer"]] == [
        (1, False, 7),
        (2, True, None),
    ]
    assert [saved[f"ValidateOn{each}"] for each in ("Insert", "Modify", "Delete")] == [True, False, False]


@pytest.mark.parametrize(
    ("choice", "kept"), [("Keep my edits", ["Id", "Name"]), ("Use the file", ["Key", "Gone", "Name"])]
)
def test_a_file_changed_outside_is_overwritten_only_by_choice(start, mapped, choice, kept):
    user = start(mapped, "Data")
    user.row("Fields", "Search Name")
    user.tick("Fields", "Gone")
    mapped.path("old.json").write_text(OLD.replace('"Id"', '"Key"'))
    user.click("Save")
    user.see("was changed by something else")
    user.click("Close")
    user.click(choice)
    user.press("Ctrl+S")
    user.wait_until_idle()
    assert names(mapped, "old.json") == kept


def test_any_file_is_edited_with_no_project(start, tmp_path):
    path = tmp_path / "loose.json"
    path.write_text(OLD)
    user = start()
    user.click("Open mapping file")
    user.choose_file(path)
    QTest.keyClick(user.type_over("Mapping", "Gone", "ID"), Qt.Key.Key_Return)
    user.see("fields copied, 2 errors")
    user.click("Delete")
    user.click("For importing into BC")
    assert not user.offers("Delete")
    user.tick("Mapping", "Gone")
    user.click("Close")
    user.see("Save the changes to loose.json?")
    user.click("Save")
    user.until(lambda: not user.dialog)
    saved = MappingFile.read(path)
    assert [(entry.mapped_name, entry.validate) for entry in saved.entries] == [("Id", False), ("Name", True)]
    assert (saved.validate_on_insert, saved.validate_on_modify, saved.validate_on_delete) == (True, False, True)


def test_a_filter_is_completed_checked_resolved_and_counted(start, ledger, bc):
    user = start(ledger, "Data")
    user.click("Filter")
    user.see("All 1,000 rows are copied")
    user.click("Text")
    box = user.find(QPlainTextEdit, "Filter")
    for typed in ("w", "posting d", "", "..{t"):
        QTest.keyClicks(box, typed)
        QTest.keyClick(box.completer.popup(), Qt.Key.Key_Return)
    assert box.toPlainText() == "WHERE(Posting Date=FILTER(..{today}"
    user.see("closing parenthesis")

    box.setPlainText("WHERE(Entry No.=FILTER(1..10),Postng Date=FILTER(..{today}))")
    user.see('There is no field "Postng Date"')
    assert [each.cursor.selectedText() for each in box.extraSelections()] == ["Postng Date"]
    box.setPlainText("WHERE(Entry No.=FILTER(1..10),Posting Date=FILTER(..{today(20Y)}))")
    user.see("10 of 1,000 rows match")
    assert "Posting Date: ..20" in user.text
    assert user.window.view.workspace.draft.tables[0].view == box.toPlainText()


def test_the_meaning_of_a_filter_has_one_line_for_each_field(start, customers):
    user = start(customers, "Data")
    user.click("Filter")

    user.click("Text")
    user.find(QPlainTextEdit, "Filter").setPlainText("WHERE(No.=CONST(10000),Name=CONST(Smith; Jones))")

    user.see("rows match")
    assert user.page.details.filter.meaning.text().splitlines() == ["No.: 10000", "Name: 'Smith; Jones'"]


def test_a_look_back_window_is_refused_with_the_reason(start, ledger):
    user = start(ledger, "Data")
    user.click("Filter")
    user.click("Text")
    box = user.find(QPlainTextEdit, "Filter")

    box.setPlainText("WHERE(SystemModifiedAt=FILTER({minutes(-2H)}..))")

    user.see("would delete every row that is older than the window")
    user.see("each sync finds recent changes by itself")
    assert [each.cursor.selectedText() for each in box.extraSelections()] == ["SystemModifiedAt"]


def test_a_save_that_is_refused_writes_no_mapping_and_both_sides_tables_are_kept(start, mapped):
    user = start(mapped, "Data")
    user.row("Fields", "Search Name")
    user.tick("Fields", "Gone")
    user.click("Options")
    user.fill("SQL table", "Clients")
    mapped.path("bcdesk.toml").write_text(mapped.text + "\n[[tables]]\ntable = 23\n")
    user.click("Save")
    user.see("was changed by something else")
    assert "Gone" in names(mapped, "old.json")

    user.click("Close")
    user.click("Keep my edits")
    user.click("Save")
    user.wait_until_idle()
    assert [each.label for each in Project.open(mapped.folder).settings.tables] == ["Clients", "23"]


def test_a_name_that_is_typed_stays_with_its_entry_and_a_bad_one_can_be_corrected(start, with_tables):
    project = with_tables({"table": 18, "output": "Customer"}, {"table": 18, "output": "Blocked"})
    user = start(project, "Data")
    user.choose("Copy", "Blocked")
    user.click("Options")
    user.fill("SQL table", "bcdesk_status")
    user.go("Home")
    user.go("Data")
    user.fill("SQL table", "")
    QTest.keyClicks(user.entry("SQL table"), "Customer_EU")
    assert [each.output for each in user.window.view.workspace.draft.tables] == ["Customer", "Customer_EU"]

    user.go("Home")
    user.window.view.workspace.mapping_wanted.emit(project.settings.tables[0])
    user.see("Table 18 → Customer  ·")


def test_undo_outlives_a_save_but_never_reverts_anothers_change(start, mapped):
    user = start(mapped, "Data")
    user.row("Fields", "Search Name")
    for field in ("Gone", "2", "2"):
        user.tick("Fields", field)
    user.click("Save")
    user.wait_until_idle()
    assert [entry.validate for entry in mapped.mapping("old.json").entries] == [False, True]
    assert user.offers("Undo")
    mapped.path("old.json").write_text(mapped.path("old.json").read_text().replace('"Id"', '"Theirs"'))
    user.row("Fields", "Theirs")
    assert not user.offers("Undo")


def test_anothers_change_is_seen_on_a_disk_that_is_slower_than_the_page_looks(start, mapped, monkeypatch):
    user = start(mapped, "Data", file_poll_milliseconds=3_600_000)
    user.row("Fields", "Id")
    user.wait_until_idle()
    timer = user.page.details.findChild(QTimer, options=Qt.FindChildOption.FindDirectChildrenOnly)
    reads, disk_answers = [], threading.Event()

    def slow_read(path):
        reads.append(path)
        disk_answers.wait()
        return path.read_bytes()

    monkeypatch.setattr(table_mapping, "mapping_bytes", slow_read)
    mapped.path("old.json").write_text(OLD.replace('"Id"', '"Theirs"'), "utf-8")
    for _ in range(3):
        timer.timeout.emit()
        user.until(lambda: reads)
    disk_answers.set()

    user.row("Fields", "Theirs")
    assert len(reads) == 1


def test_saving_says_what_the_next_run_would_do_unasked(start, customers):
    user = start(customers, "Data")
    QTest.keyClick(user.type_over("Fields", "Search Name", "Name"), Qt.Key.Key_Return)
    user.click("Filter")
    user.click("Text")
    user.find(QPlainTextEdit, "Filter").setPlainText("WHERE(No.=CONST(10000))")
    user.click("Save")
    user.see("will stop its table")
    assert "deletes the copied rows" not in user.text
    user.click("Cancel")
    customers.path("replica.db").write_text("A database that cannot be read may have rows.")
    user.click("Save")
    user.see("deletes the copied rows of Customer")
    user.click("Cancel")
    assert not customers.changed_outside
