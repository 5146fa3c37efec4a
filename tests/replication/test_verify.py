"""Verify finds every difference, takes no pending change for one, and repairs only what is wrong."""

import json
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from html.parser import HTMLParser

import pytest

from bcdesk.model.destination import RowCounts
from bcdesk.model.verdict import Cell, Difference
from bcdesk.planning.connect import open_destination
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

BOTH = on("sqlite", "postgres")


@pytest.fixture
def customers(site):
    site.steps(*(insert(18, {1: code, 2: code, 20: "1.5"}) for code in "ABCD"))
    site.copy(site.customers())
    site.sync()
    return site


def plant(site, code, version=5):
    columns = '"_company", "No", "SystemId", "SystemRowVersion"'
    site.sql(
        f'INSERT INTO "Customer" ({columns}) VALUES (?, ?, ?, ?)',
        site.bc.companies[0],
        code,
        str(uuid.uuid4()),
        version,
    )


@on("sqlite")
@pytest.mark.parametrize("version", ["", "abc", -1])
def test_sync_removes_a_foreign_row_whatever_stands_for_its_version(customers, version):
    plant(customers, "FAKE", version)

    assert customers.sync().row_counts.deleted == 1
    assert customers.differences() == []


@on("sqlite")
def test_verify_reports_a_foreign_row_whose_version_is_text(customers):
    plant(customers, "FAKE", "")
    customers.sql("""DELETE FROM "Customer" WHERE "No" = 'A'""")
    customers.steps(delete(18, ["A"]))

    (unit,) = customers.run("verify", expect=3).tables.values()

    assert unit.verdict.extra == 1


def named(verdict):
    return sorted((each.kind, *each.key) for each in verdict.differences)


def test_every_type_verifies_as_equal(site):
    site.copy(*(site.table(number, f"T{number}") for number in (50100, 50101, 50102, 50103)))
    site.sync()

    verdicts = [unit.verdict for unit in site.run("verify").tables.values()]

    assert all(verdict.is_equal and verdict.bc_rows == verdict.sql_rows > 0 for verdict in verdicts)
    assert site.requests("Lookup") == []


def test_ghosts_and_gaps_that_cancel_out_are_all_named_and_only_they_are_repaired(customers):
    customers.sql("""DELETE FROM "Customer" WHERE "No" IN ('A', 'B', 'C')""")
    for code in ("G1", "G2", "G3"):
        plant(customers, code)
    customers.steps(modify(18, ["D"], {2: "Pending"}))

    verdict = customers.verify(expect=3)
    repair = customers.run("verify", repair=True)

    assert named(verdict) == [*(("extra", f"G{n}") for n in (1, 2, 3)), *(("missing", code) for code in "ABC")]
    assert repair.row_counts == RowCounts(inserted=3, deleted=3)
    assert customers.value("""SELECT "Name" FROM "Customer" WHERE "No" = 'D'""") == "D"
    assert str(customers.verify()) == "equal; 1 pending"


@BOTH
def test_a_changed_value_is_found_by_a_full_verify_and_not_by_a_quick_one(customers):
    customers.sql("""UPDATE "Customer" SET "Credit_Limit_LCY" = '1.50000000000000000001' WHERE "No" = 'A'""")

    assert customers.verify(quick=True).is_equal
    assert all(len(request["fields"]) <= 2 for request in customers.requests("Rows"))
    assert customers.verify(expect=3).differences == [
        Difference("different", ("A",), (Cell("Credit_Limit_LCY", "1.5", "1.50000000000000000001"),))
    ]
    assert customers.verify(repair=True).repaired
    assert customers.differences() == []


@BOTH
@pytest.mark.parametrize("quick", [True, False])
@pytest.mark.parametrize("logged", [True, False])
def test_changes_since_the_last_sync_are_pending(customers, quick, logged):
    changes = [insert(18, {1: "X"}), modify(18, ["A"], {2: "New"}), delete(18, ["B"]), rename(18, ["C"], ["Y"])]
    customers.steps(*(step | {"logged": logged} for step in changes))

    verdict = customers.verify(quick=quick)

    assert (verdict.is_equal, verdict.pending) == (True, 4)


@BOTH
def test_beside_a_ghost_a_logged_deletion_is_still_pending(customers):
    plant(customers, "GHOST")
    customers.steps(delete(18, ["A"]))

    verdict = customers.verify(expect=3)

    assert (named(verdict), verdict.pending) == ([("extra", "GHOST")], 1)


@BOTH
def test_rows_that_move_during_a_verify_are_no_differences(customers):
    customers.change("source", page_rows=10)
    moves = [rename(18, ["D"], ["0"]), rename(18, ["10000"], ["ZZ"]), delete(18, ["A"])]
    customers.before("Rows", lambda: customers.steps(*moves), number=3)

    assert customers.verify().is_equal


@BOTH
def test_after_a_restore_nothing_counts_as_pending(site):
    site.copy(site.customers())
    site.steps({"do": "backup"}, insert(18, {1: "LOST"}))
    site.sync()
    site.steps({"do": "restore"}, *(insert(17, {5: 1}) for _ in range(20)), insert(18, {1: "NEW"}))

    assert named(site.verify(expect=3)) == [("extra", "LOST"), ("missing", "NEW")]
    site.verify(repair=True)
    assert site.differences() == []


@BOTH
def test_a_table_that_was_never_loaded_is_not_called_equal(site):
    site.copy(site.customers())

    assert "not loaded" in site.verify(expect=3).note
    assert "Customer" not in site.database.tables()


@BOTH
def test_a_read_that_ends_early_proves_nothing(customers):
    customers.bc.faults([{"kind": "short", "operation": "Rows", "after": 1}])

    assert problem(customers.run("verify", expect=1)).code == "replication.incomplete"


@BOTH
def test_a_date_that_has_moved_excuses_only_the_rows_that_it_let_in(site):
    site.steps(insert(17, {1: 2001, 4: "2030-01-01"}), insert(17, {1: 2002, 4: "2030-01-02"}))
    site.copy(site.entries(view="WHERE(Field4=1(2030-01-01..{today}))"))
    site.sync(now=datetime(2030, 1, 1, 12, tzinfo=UTC))
    site.sql('DELETE FROM "GL_Entry"')

    verdict = site.verify(expect=3, now=datetime(2030, 1, 2, 12, tzinfo=UTC))

    assert (named(verdict), verdict.pending) == ([("missing", "2001")], 1)


@BOTH
def test_a_row_lost_under_a_flow_field_filter_is_missing(site):
    site.copy(site.table(27, "Item", [1, 3], view="WHERE(Inventory=FILTER(>0))"))
    site.sync()
    lost = site.value('SELECT MIN("No") FROM "Item"')
    site.sql('DELETE FROM "Item" WHERE "No" = ?', lost)

    assert named(site.verify(expect=3)) == [("missing", lost)]
    assert site.run("verify", repair=True).row_counts == RowCounts(inserted=1)


@BOTH
def test_a_flow_field_that_differs_is_not_called_proved_and_is_repaired(site, cli, tmp_path):
    site.copy(site.table(27, "Item", [1, 68]))
    site.sync()
    item = site.value('SELECT MIN("No") FROM "Item"')
    site.sql("""UPDATE "Item" SET "Inventory" = '-7' WHERE "No" = ?""", item)

    cli("verify", "--report", tmp_path / "report.html", "--project", site.project.folder)

    assert "1 could not be proved" in (tmp_path / "report.html").read_text("utf-8")
    assert "because of a FlowField" in cli("trace", "Item", item, "--project", site.project.folder).stdout
    assert str(site.verify(repair=True)) == "equal; 1 pending, 1 of them undated; repaired"
    assert str(site.verify()) == "equal"


@BOTH
def test_a_ghost_in_the_place_of_a_lost_row_that_has_changed_is_still_repaired(customers):
    customers.sql("""DELETE FROM "Customer" WHERE "No" = 'A'""")
    plant(customers, "GHOST")
    customers.steps(modify(18, ["A"], {2: "Changed"}))

    assert named(customers.verify(expect=3)) == [("extra", "GHOST"), ("missing", "A")]
    assert customers.verify(repair=True).repaired
    assert customers.differences() == []


@BOTH
def test_a_sync_that_stopped_half_way_makes_no_deletion_look_like_a_ghost(customers):
    customers.change("source", page_rows=10)
    customers.steps(*(insert(18, {1: f"N{number}"}) for number in range(30)), delete(18, ["A"], logged=False))
    customers.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "after": 2}])
    customers.sync(expect=1)
    customers.bc.faults([])

    assert str(customers.verify()) == "equal; 11 pending, 1 of them undated"


@BOTH
def test_a_ghost_with_a_negative_version_is_removed_by_a_sync(customers):
    plant(customers, "GHOST", -1)

    assert customers.sync().row_counts == RowCounts(deleted=1)
    assert customers.differences() == []


@BOTH
def test_a_busy_table_is_waited_for_and_never_passes_for_verified(site):
    site.limit(verify_lock_seconds=0.2)
    site.copy(site.customers(), site.entries())
    site.sync()

    with open_destination(site.project) as other, other.lock("Customer"):
        state = site.run("verify", expect=1)

    assert sorted(unit.status for unit in state.tables.values()) == ["busy", "done"]
    assert any("another run is writing Customer" in getattr(event, "reason", "") for event in site.events)


class Text(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.cells = set(), []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.cells.append(data.strip())


@on("sqlite")
def test_the_report_has_counts_totals_and_differences_as_text(site, cli, tmp_path):
    site.steps(modify(17, [1], {7: "<script>alert(1)</script>"}))
    site.copy(site.entries())
    site.sync()
    site.sql("""UPDATE "GL_Entry" SET "Description" = '<b>' WHERE "Entry_No" = 1""")
    amounts = dict(site.bc.rows(17, [1, 17]))
    largest = max(amounts, key=lambda number: Decimal(amounts[number]))
    site.sql('DELETE FROM "GL_Entry" WHERE "Entry_No" = ?', largest)
    debits = sum(amount for amount in map(Decimal, amounts.values()) if amount > 0)

    result = cli("verify", "--report", tmp_path / "out" / "report.html", "--project", site.project.folder)

    page = Text((tmp_path / "out" / "report.html").read_text("utf-8"))
    assert result.exit_code == 3
    assert f"missing: {largest}" in result.stdout
    assert not {"script", "b"} & page.tags
    for cell in (
        "<script>alert(1)</script>",
        "<b>",
        "1,000",
        "999",
        f"{debits:,.2f}",
        f"{debits - Decimal(amounts[largest]):,.2f}",
    ):
        assert cell in page.cells


@on("sqlite")
def test_a_report_that_cannot_be_written_is_refused_before_the_work(customers, cli):
    customers.bc.requests.clear()

    assert cli("verify", "--report", customers.project.folder, "--project", customers.project.folder).exit_code == 2
    assert customers.bc.requests == []


@on("sqlite")
def test_json_lists_the_differences(customers, cli):
    plant(customers, "GHOST")

    result = json.loads(cli("verify", "--json", "--project", customers.project.folder).stdout)

    assert (result["status"], result["exit_code"]) == ("different", 3)
    assert result["tables"][0]["verdict"]["differences"] == [
        {
            "kind": "extra",
            "key": ["GHOST"],
            "cells": [],
            "key_names": ["GHOST"],
            "particulars": {"date": "", "document": "", "account": "GHOST", "amount": ""},
        }
    ]
