"""A record's timeline in the window, erasing its past, and thinning the history."""

from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.support.site import delete, insert, modify


def test_a_deleted_records_timeline_is_shown_and_then_erased(start, with_tables, bc, query):
    project = with_tables({"table": 18, "history": True})
    steps = [insert(18, {1: "X", 2: "Earlier"}), delete(18, ["X"]), insert(18, {1: "X", 2: "Ann Quill"})]
    for step in (*steps, modify(18, ["X"], {2: "Ann Feather", 39: 1}), delete(18, ["X"])):
        bc.steps([step])
        run(project, RunRequest("sync"))
    user = start(project, "Verify")
    user.click("Find a document")
    user.choose("Table", project.settings.tables[0].label)
    user.fill("Number", "X")
    user.click("Find")
    user.click("Look for a deleted record")

    user.see("The table's history still has it.")
    rows = [row[:1] + row[3:] for row in user.rows("History")]
    assert rows[:3] == [
        ["X", "Deleted", "", "", ""],
        ["X", "Changed", "Name", "Ann Quill", "Ann Feather"],
        ["", "", "Blocked", "(blank)", "Ship"],
    ]
    assert ["X (earlier)", "Deleted", "", "", ""] in rows
    user.click("Erase past…")
    user.see("Customer_history: 2 earlier versions")
    user.click("Cancel")
    assert len(query(project.folder, "SELECT Name FROM Customer_history WHERE No = 'X'")) == 3
    user.click("Erase past…")
    user.click("Erase")
    user.see("Erased the record's past")
    user.click("Close")
    assert query(project.folder, "SELECT Name FROM Customer_history WHERE No = 'X'") == [["Earlier"]]

    user.go("Settings")
    user.click("Maintenance")
    user.click("Purge")
    user.fill("Earlier versions", "0")
    user.click("Preview")
    user.see("1 earlier version")
