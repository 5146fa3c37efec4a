from tests.support.databases import on
from tests.support.site import delete, insert


@on("sqlite", "postgres")
def test_a_line_keeps_a_projects_deleted_row_and_empties_no_column(here, bccl):
    here.steps(insert(18, {1: "K1", 2: "First"}))
    here.copy(here.customers([1, 2, 3, 7], keep_deleted=True))
    here.sync()
    here.steps(delete(18, ["K1"]))
    here.sync()
    here.steps(insert(18, {1: "K1", 2: "Second"}))

    bccl("-t getdata -s table=18 -f sql -o Customer -m customer.json")

    assert here.sql('SELECT "Name" FROM "bcdesk_deleted_Customer"') == [("First",)]
    assert here.value('SELECT COUNT("City") FROM "Customer"') == 40
