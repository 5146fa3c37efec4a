"""Erasing a record's past: a planted text is afterwards found in no file and no table."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from bcdesk.diagnostics.erase import erase
from bcdesk.health.reconciliations import last_reconciliation, store_reconciliation
from bcdesk.model.errors import Busy, InputError
from bcdesk.model.reconciliation import Check, CompanyReconciliation, Figure, Reconciliation
from bcdesk.model.tables import ROW_VERSION
from bcdesk.planning.connect import open_destination
from bcdesk.project import TableSettings
from tests.support.databases import on, quoted
from tests.support.site import delete, insert, modify, rename

PLANTED = "Quillfeather"


def places_with(site, text):
    """The folder above the project's also has the SQLite file and its write-ahead log."""
    files = [path for path in site.project.folder.parent.rglob("*") if path.is_file()]
    names = (name for name in site.database.tables() if name.casefold().startswith(("bcdesk_", "customer", "names")))
    tables = [name for name in names if text in str(site.sql(f"SELECT * FROM {quoted(name)}"))]
    return {*tables, *(path.name for path in files if text.encode() in path.read_bytes())}


def erased(site, *key, **options):
    result = erase(site.project, "18", key, **{"dry_run": False} | options)
    assert not result.problems
    return {(item.kind, item.place.rpartition(".")[2]): item.rows for item in result.erased if item.kind != "file"}


@pytest.mark.parametrize("database", ["sqlite", "postgres", "sqlserver"], indirect=True)
def test_a_deleted_record_is_erased_from_every_entry_under_every_key(site, cli):
    site.steps(insert(18, {1: "OLD", 2: f"Ann {PLANTED}"}), insert(18, {1: "OTHER", 2: "Stays"}))
    site.copy(site.customers(history=True, keep_deleted=True), site.table(18, "Names", [1, 2], keep_deleted=True))
    site.sync()
    site.steps(rename(18, ["OLD"], ["X"]), modify(18, ["OTHER"], {2: "Stays too"}))
    site.sync()
    site.sql(f"""UPDATE "Names" SET "Name" = 'By hand {PLANTED}' WHERE "No" = 'X'""")
    site.run("verify", expect=3)
    (site.project.logs / "RunBCCL.log").write_text(f"==== RunBCCL, today\nName is 'Ann {PLANTED}' in BC\n")
    site.steps(delete(18, ["X"]))
    site.sync()
    site.steps(insert(18, {1: "X", 2: "Newcomer"}))
    site.sync()
    before, arguments = places_with(site, PLANTED), ("erase", "--table", "Customer", "OLD", "--project")
    assert {"Customer_history", "bcdesk_deleted_Customer", "bcdesk_deleted_Names", "RunBCCL.log"} < before

    preview = cli(*arguments, site.project.folder)
    assert "2 earlier versions" in preview.stdout
    assert "Run this again with --confirm" in preview.stdout
    assert places_with(site, PLANTED) >= {name for name in before if not name.endswith("-wal")}
    done = cli(*arguments, site.project.folder, "--confirm")
    again = cli(*arguments, site.project.folder, "--confirm", "--json")

    assert (preview.exit_code, done.exit_code, again.exit_code) == (0, 0, 0)
    assert places_with(site, PLANTED) == set()
    assert PLANTED not in preview.stdout + done.stdout
    assert "ledger entries" in done.stdout
    assert json.loads(again.stdout)["erased"] == []
    kept = site.sql("""SELECT "Name" FROM "Customer_history" WHERE "No" IN ('X', 'OLD', 'OTHER')""")
    assert sorted(name for (name,) in kept) == ["Newcomer", "Stays", "Stays too"]
    site.events.clear()
    site.sync()
    assert not [event for event in site.events if getattr(event, "level", "") == "warning"]
    site.run("verify")


@pytest.mark.parametrize("database", ["sqlite", "postgres", "sqlserver"], indirect=True)
def test_the_current_row_stays_and_loses_its_leftover_columns(site):
    site.steps(insert(18, {1: "X", 2: PLANTED, 7: f"{PLANTED} Town"}))
    site.copy(site.customers(history=True))
    site.sync()
    site.steps({"do": "remove_field", "table": 18, "field": 7}, modify(18, ["X"], {2: "Anonymous"}))
    site.sync()
    check = Check("customers", (Figure("X", PLANTED, "", "Balance", Decimal(1), Decimal(1)),))
    company = CompanyReconciliation("CRONUS", "1", "EUR", datetime.now(UTC), None, "", (check,))
    store_reconciliation(site.project, Reconciliation("", "", "", (company,)), is_for_all_companies=True)
    assert "reconciliation.json" in places_with(site, PLANTED)

    assert erased(site, "x") == {
        ("versions", "Customer_history"): 1,
        ("leftover values", "Customer_history"): 1,
        ("leftover values", "Customer"): 1,
    }

    assert places_with(site, PLANTED) == set()
    assert site.sql("""SELECT "Name", "_valid_to" FROM "Customer_history" WHERE "No" = 'X'""") == [("Anonymous", None)]
    assert site.value("""SELECT count(*) FROM "Customer" WHERE "City" <> ''""") > 0
    assert last_reconciliation(site.project).companies[0].checks[0].figures[0].found == 1
    assert "The current row" in erase(site.project, "18", ["X"]).out_of_reach[0]
    assert erased(site, "X") == {}
    site.run("verify")


@on("sqlite")
@pytest.mark.parametrize("is_first_load", [True, False])
def test_an_unfinished_load_that_holds_the_past_starts_again(site, is_first_load):
    site.steps(insert(18, {1: "0", 2: PLANTED}))
    site.copy(site.customers())
    if not is_first_load:
        site.sync()
    site.configure("source", page_rows=2, retries=0)
    site.bc.faults([{"kind": "status", "status": 500, "operation": "Rows", "after": 1}])
    site.load(expect=1)
    site.bc.faults([])
    assert "bcdesk_stage_Customer" in places_with(site, PLANTED)
    if not is_first_load:
        assert erased(site, "0") == {}
        (layout,) = site.layouts()
        version = quoted(layout.columns[layout.positions[ROW_VERSION]].name)
        site.sql(f"""UPDATE "Customer" SET "Name" = '', {version} = {version} + 1 WHERE "No" = '0'""")

    assert list(erased(site, "0")) == [("unfinished load", "bcdesk_stage_Customer")]

    assert places_with(site, PLANTED) == set()
    site.load()
    assert not site.differences()


@on("sqlite")
def test_an_endpoints_record_is_erased(site):
    site.steps(insert(18, {1: "X", 2: PLANTED}))
    site.copy(TableSettings(endpoint="api/v2.0/customers", output="Customers", history=True))
    site.sync()
    key = site.value("SELECT id FROM Customers WHERE number = 'X'")
    site.steps(modify(18, ["X"], {2: "Anonymous"}))
    site.sync()
    assert "Customers_history" in places_with(site, PLANTED)

    assert erase(site.project, "api/v2.0/customers", [key], dry_run=False).system_id == key

    assert places_with(site, PLANTED) == set()


@on("sqlite")
def test_nothing_is_guessed_and_a_busy_table_is_left_alone(site):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers(keep_deleted=True))
    for name in ("First", "Second"):
        site.steps(insert(18, {1: "X", 2: name}))
        site.sync()
        site.steps(delete(18, ["X"]))
        site.sync()
    company, first = site.sql('SELECT "_company", "SystemId" FROM "bcdesk_deleted_Customer"')[0]

    for code, table, key, options in (
        ("table.unknown", "Vendor", ["X"], {}),
        ("erase.company", "18", ["X"], {}),
        ("erase.company", "18", ["X"], {"company": "Nobody"}),
        ("trace.key", "18", ["X", "Y"], {"company": company}),
        ("erase.several", "18", ["X"], {"company": company}),
        ("erase.id", "18", ["X"], {"company": company, "system_id": "7"}),
    ):
        with pytest.raises(InputError) as caught:
            erase(site.project, table, key, dry_run=False, **options)
        assert caught.value.code == code
    with open_destination(site.project) as other, other.lock("Customer"), pytest.raises(Busy):
        erased(site, "X", company=company, system_id=first)

    assert erased(site, "X", company=company, system_id=first) == {("deleted rows", "bcdesk_deleted_Customer"): 1}
    assert erased(site, "X", company=company, system_id=first) == {}
    assert site.sql("""SELECT "Name" FROM "Customer" WHERE "No" = 'X'""") == [("Second",)]
