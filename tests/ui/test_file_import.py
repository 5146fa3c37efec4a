"""Importing a file through the window, into the demo's writer."""

import json
import threading
from pathlib import Path

import pytest
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit

from bcdesk import putdata
from bcdesk.bc.writing import client
from bcdesk.demo.project import write_project
from bcdesk.health.bccl_lines import lines_folder
from bcdesk.journal import list_runs
from bcdesk_ui.files.import_wording import PHRASES


def opened(user, file, button="Import a file…"):
    user.click(button)
    user.fill("File", str(file))
    user.fill("Table", "customer")
    user.select("Matching tables", "Customer")
    return user


def write(user, verb="Write to BC"):
    user.click(f"{verb}…")
    user.click(verb)


def new_names(bc):
    return [name for (name,) in bc.rows(18, [2]) if name.startswith("New ")]


@pytest.fixture
def numbered(project):
    """Writes a file of new customers, who get their numbers from BC, so that a row sent twice would show."""
    entries = [{"FieldNo": 2, "MappedName": "Name"}, {"FieldNo": 45, "MappedName": "Payer", "Validate": True}]
    project.path("new.json").write_text(json.dumps({"Customer": entries, "ValidateOnInsert": True}))

    def numbered(refused=None):
        rows = (f"New {number},{'NOBODY' * (number == refused)}" for number in range(203))
        project.path("new.csv").write_text("\n".join(["Name,Payer", *rows]))
        return project.path("new.csv")

    return numbered


def test_only_the_file_and_choices_that_were_previewed_are_written(start, project, bc, tmp_path):
    (first, _), *_ = before = bc.rows(18, [1, 2])
    file = tmp_path / "c.csv"
    file.write_text(f"No.;Name;Credit Limit (LCY)\n{first};Renamed;12 kr\nX1;New 1;1,234\n")
    user = opened(start(project, "Files"), file)
    assert not user.offers("Write to BC…")
    user.click("Preview")
    user.see("The file has 2 mistakes")
    assert user.rows("Rows")[0] == ["2", "Credit Limit (LCY)", '"12 kr" is not a number']
    assert "Say which with Decimal mark" in user.rows("Rows")[1][2]
    assert not user.offers("Write to BC…")

    file.write_text(f"No.;Name\n{first};Renamed\nX1;New 1\n")
    user.click("Preview")
    user.see("1 to insert, 1 to change")
    assert user.rows("Rows") == [["2", "Change", first, "Name: Renamed"], ["3", "Insert", "X1", ""]]
    user.choose("Company", bc.companies[1])
    assert not user.offers("Write to BC…")
    user.choose("Company", bc.companies[0])
    user.click("Preview")
    user.see("1 to insert")
    file.write_text(f"No.;Name\n{first};Renamed\nX1;New 2\n")
    write(user)
    user.see("has changed since its preview")
    assert bc.rows(18, [1, 2]) == before

    user.click("Preview")
    user.click("Write to BC…")
    user.see("PRODUCTION")
    user.see(f"Company: {bc.companies[0]}")
    user.click("Write to BC")
    user.see("Done: 1 inserted, 1 changed")
    assert new_names(bc) == ["New 2"]
    assert not user.offers("Write to BC…")
    user.click("Save the result…")
    user.choose_file(saved := tmp_path / "result.txt")
    user.until(saved.exists)
    assert all(text in saved.read_text() for text in ("Done: 1 inserted", "Row 3: Insert X1", bc.companies[0]))

    user.click("Close")
    file.write_text("No.\nX1\nX2\n")
    opened(user, file, "Delete records by a file…").click("Preview")
    user.see("1 to delete, 1 not in BC")
    write(user, "Delete in BC")
    user.see("Done: 1 deleted")
    assert new_names(bc) == []


def test_a_write_that_is_refused_or_stopped_or_closed_goes_on_without_a_second_record(start, project, bc, numbered):
    user = opened(start(project, "Files"), numbered(refused=201))
    user.fill("Mapping", "new.json")
    user.click("Preview")
    write(user)
    user.see("Gone in: rows 2 to 201. Not gone in: rows 202 to 204.")
    assert "Row 203, column Payer" in user.text
    assert len(new_names(bc)) == 200

    numbered()
    arrived, released = threading.Semaphore(0), threading.Event()
    bc.before_request = lambda operation, _: operation == "Write" and (arrived.release() or released.wait())
    try:
        user.click("Preview")
        user.see("3 to insert")
        assert "not written again: rows 2 to 201" in user.find(QPlainTextEdit, "Warnings").toPlainText()
        write(user)
        user.until(lambda: arrived.acquire(blocking=False))
        user.click("Close")
        user.see("Stop the write?")
        user.click("Stop")
        user.see("Gone in either all or not at all: rows 202 to 204")

        user.click("Preview")
        write(user)
        user.until(lambda: arrived.acquire(blocking=False))
        user.window.close()
        user.until(lambda: not any(files.is_running for files in list_runs(lines_folder(project))))
    finally:
        released.set()
    user.until(lambda: len(new_names(bc)) >= 203)

    user = opened(start(project, "Files"), numbered())
    user.fill("Mapping", "new.json")
    user.click("Preview")
    user.see("There is nothing to do")
    assert sorted(new_names(bc)) == sorted(f"New {number}" for number in range(203))
    user.click("Start afresh")
    user.click("Preview")
    user.see("203 to insert")


def test_a_missing_writer_is_offered_and_a_mapping_is_prepared(start, demo_type, tmp_path):
    (file := tmp_path / "c.csv").write_text("No.\nX1\n")
    with demo_type(rows=10, writer=False) as bc:
        project = write_project(tmp_path / "bare", bc.url, bc.companies[:1])
        user = opened(start(project, "Files"), file)
        user.click("Prepare…")
        user.see("Customer, in Customer_import.mapping.json")
        assert user.find(QCheckBox, "For importing into BC").isChecked()
        user.click("Close")
        assert user.entry("Mapping").text() == "mapping/Customer_import.mapping.json"
        user.click("Preview")
        user.click("Install the writer…")
        user.see("Install bcdesk writer")


def test_each_instruction_that_the_window_rewords_is_still_the_engines():
    files = [*Path(putdata.__file__).parent.rglob("*.py"), Path(client.__file__)]
    source = "".join(file.read_text("utf-8") for file in files)
    assert [phrase for phrase in PHRASES if phrase not in source] == []
