from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.support.site import delete

FILLED = "SELECT COUNT(City), COUNT(_deleted_at) FROM Customer"


def sync(project):
    assert run(project, RunRequest("sync")).exit_code == 0


def test_taking_a_copied_field_out_asks_before_saving(start, with_tables):
    project = with_tables({"table": 18, "output": "Customer"})
    sync(project)
    user = start(project, "Data")
    for field, column in [("E-Mail", "E_Mail"), ("City", "City")]:
        user.wait_until_idle()
        user.tick("Fields", field)

        user.click("Save")

        user.see(f"The next run empties these columns of Customer: {column}.")
        user.click("Save anyway")


def test_leftovers_are_kept_and_removed_from_the_tables_page(start, with_tables, bc, query):
    project = with_tables({"table": 18, "output": "Customer", "keep_deleted": True})
    sync(project)
    bc.steps([delete(18, ["10000"]), {"do": "remove_field", "table": 18, "field": 7}])
    sync(project)
    entry = project.settings.tables[0].model_copy(update={"keep_deleted": False})
    user = start(project.save(project.settings.model_copy(update={"tables": (entry,)})), "Data")
    user.see("are left in Customer")
    user.wait_until_idle()

    user.click("Review leftovers…")
    user.select("Leftovers", "Column City")
    user.click("Keep")
    user.row("Leftovers", "Kept")
    user.select("Leftovers", "Rows flagged as deleted")
    user.click("Remove…")
    user.see("cannot be undone")
    assert query(project.folder, FILLED) == [[40, 1]]
    user.click("Delete")
    user.see("in Customer: removed")
    user.click("Close")

    user.see("are kept in Customer")
    assert query(project.folder, FILLED) == [[39, 0]]


def test_a_company_that_left_is_removed_from_the_overview_in_all_tables_at_once(start, with_tables, bc, query):
    def listing(project, *companies):
        source = project.settings.source.model_copy(update={"companies": companies})
        return project.save(project.settings.model_copy(update={"source": source}))

    stays, gone = bc.companies[:2]
    project = listing(with_tables({"table": 18, "output": "Customer"}, {"table": 23, "output": "Vendor"}), stays, gone)
    sync(project)
    user = start(listing(project, stays), "Home")
    user.see("are no longer updated")

    user.click("Review leftovers…")
    user.select("Leftovers", "Customer, Vendor")
    user.click("Remove…")
    user.see(f"Delete all rows of {gone}?")
    user.click("Delete")
    user.see("Nothing is left over")
    user.click("Close")

    user.see("Everything is up to date")
    assert query(project.folder, "SELECT _company FROM Customer UNION SELECT _company FROM Vendor") == [[stays]]
