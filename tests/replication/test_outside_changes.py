"""Whatever something else does to a table's rows, short of editing a value, the next sync repairs."""

import hashlib
import json

import pytest

from bcdesk.destinations.session import Session
from bcdesk.health.status import check_status
from bcdesk.model.destination import RowCounts
from tests.histories.machine import kill_at
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

BOTH = on("sqlite", "postgres")
ID = "abcdef11-2222-3333-4444-555555555555"
ADD = 'INSERT INTO "Customer" ("_company", "No", "SystemId", "SystemRowVersion") VALUES (?, ?, ?, ?)'


@pytest.fixture
def customers(site):
    site.steps(*(insert(18, {1: code, 2: code}) for code in "ABCDEF"))
    site.copy(site.customers())
    site.sync()
    return site


def blames_something_else(state):
    return any(warning.startswith("Something else has") for warning in state.warnings)


def was_reloaded(site):
    return any(getattr(event, "phase", "") == "writing" for event in site.events)


def assert_settled(site):
    assert site.differences() == []
    assert not site.sync().warnings
    assert not site.requests("Rows")


def copy_aside(site):
    site.sql(
        site.database.pick(
            sqlserver='SELECT * INTO "Aside" FROM "Customer"', other='CREATE TABLE "Aside" AS SELECT * FROM "Customer"'
        )
    )


def put_back(site):
    site.sql('DELETE FROM "Customer"')
    site.sql('INSERT INTO "Customer" SELECT * FROM "Aside"')


def test_an_old_copy_that_is_put_back_is_mended(customers):
    copy_aside(customers)
    customers.steps(modify(18, ["A"], {2: "New"}))
    assert not customers.sync().warnings
    put_back(customers)

    state = customers.sync()

    assert blames_something_else(state)
    assert state.row_counts == RowCounts(updated=1)
    assert not was_reloaded(customers)
    assert_settled(customers)


@BOTH
def test_a_table_that_is_replaced_by_an_old_copy_without_keys_is_mended(customers):
    copy_aside(customers)
    customers.steps(modify(18, ["A"], {2: "New"}))
    customers.sync()
    customers.sql('DROP VIEW "Customer_view"')
    customers.sql('DROP TABLE "Customer"')
    customers.sql('CREATE TABLE "Customer" AS SELECT * FROM "Aside"')

    state = customers.sync()

    assert blames_something_else(state)
    assert state.row_counts == RowCounts(updated=1)
    assert_settled(customers)
    assert customers.value("""SELECT "Name" FROM "Customer_view" WHERE "No" = 'A'""") == "New"
    with pytest.raises(Exception, match=r"(?i)unique|duplicate"):
        customers.sql(ADD, customers.bc.companies[0], "A", ID, 1)


def test_the_stored_checksum_is_that_of_the_rows_after_every_kind_of_write(customers):
    customers.steps(insert(18, {1: "X"}), modify(18, ["A"], {2: "New"}), delete(18, ["B"]), delete(18, ["D"]))
    customers.steps(rename(18, ["C"], ["D"]), rename(18, ["E"], ["C"]))
    assert not customers.sync().warnings

    pairs = customers.sql('SELECT "SystemId", "SystemRowVersion" FROM "Customer"')
    hashes = (hashlib.sha256(f"{system_id}:{version}".lower().encode()).digest() for system_id, version in pairs)
    total = sum(int.from_bytes(each[:8]) for each in hashes) % 2**63
    stored = json.loads(customers.value('SELECT "state" FROM "bcdesk_bookmarks"'))
    assert stored["checksum"] == {"rows": len(pairs), "total": total}


@BOTH
def test_a_row_deleted_in_sql_does_not_hide_one_deleted_in_bc(customers):
    customers.sql("""DELETE FROM "Customer" WHERE "No" = 'A'""")
    customers.steps(delete(18, ["B"], logged=False))

    state = customers.sync()

    assert blames_something_else(state)
    assert state.row_counts == RowCounts(inserted=1, deleted=1)
    assert_settled(customers)


@BOTH
@pytest.mark.parametrize("version", [1, 10**15, -1])
def test_a_made_up_row_does_not_pass_for_a_deleted_one(customers, version):
    customers.sql("""DELETE FROM "Customer" WHERE "No" = 'A'""")
    customers.sql(ADD, customers.bc.companies[0], "MADE UP", ID, version)

    assert blames_something_else(customers.sync())
    assert_settled(customers)


@on("sqlite")
@pytest.mark.parametrize("system_id", [ID.upper(), "one, two", "", b"\xff"])
def test_a_row_whose_id_is_no_guid_goes(customers, system_id):
    customers.sql(ADD, customers.bc.companies[0], "MADE UP", system_id, 1)

    assert blames_something_else(customers.sync())
    assert_settled(customers)


@BOTH
def test_a_row_with_another_rows_id_goes(customers):
    customers.sql('DROP INDEX "bcdesk_id_Customer"')
    ((system_id, version),) = customers.sql(
        """SELECT "SystemId", "SystemRowVersion" FROM "Customer" WHERE "No" = 'A'"""
    )
    customers.sql(ADD, customers.bc.companies[0], "TWIN", system_id, version)

    assert blames_something_else(customers.sync())
    assert_settled(customers)


@BOTH
def test_an_emptied_table_is_loaded(customers):
    customers.sql(customers.database.pick(sqlite='DELETE FROM "Customer"', other='TRUNCATE TABLE "Customer"'))

    assert blames_something_else(customers.sync())
    assert was_reloaded(customers)
    assert_settled(customers)


@pytest.mark.parametrize("command", ["sync", "load"])
def test_status_objects_to_a_dropped_table_until_a_run_makes_it_again(site, command):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers())
    site.sync()
    assert check_status(site.project).concerns == []
    if site.database.kind == "postgres" or site.database.is_babelfish:
        site.sql('DROP VIEW "Customer_view"')  # The others let a view outlive its table.
    site.sql('DROP TABLE "Customer"')

    (concern,) = check_status(site.project).concerns
    assert "Something else has dropped Customer" in concern.what

    assert blames_something_else(site.run(command))
    assert site.value('SELECT COUNT(*) FROM "Customer_view"') == site.value('SELECT COUNT(*) FROM "Customer"') > 0
    assert check_status(site.project).concerns == []
    assert_settled(site)


@BOTH
def test_a_dropped_table_that_is_made_again_for_one_company_is_not_current_for_the_other(site):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.copy(site.customers())
    site.sync()
    site.sql('DROP VIEW "Customer_view"')
    site.sql('DROP TABLE "Customer"')

    site.sync(companies=(first,))

    assert {each.company: each.state for each in check_status(site.project).tables} == {
        first: "current",
        second: "unloaded",
    }
    assert not site.sync().warnings
    assert site.differences() == []


@on("sqlite")
@pytest.mark.parametrize("is_changed", [False, True])
@pytest.mark.parametrize("moment", range(4, 16, 2))
def test_a_killed_sync_neither_passes_for_an_outside_change_nor_hides_one(customers, is_changed, moment):
    copy_aside(customers)
    customers.steps(modify(18, ["10000"], {2: "New"}))
    customers.sync()
    if is_changed:
        put_back(customers)
    customers.steps(*(modify(18, [code], {2: "Later"}) for code in "ABCDE"), delete(18, ["F"]))
    customers.change("source", page_rows=2)

    with pytest.MonkeyPatch.context() as patch:
        kill_at(patch, moment)
        killed = customers.sync(expect=None)
    following = customers.sync()

    assert (blames_something_else(killed) or blames_something_else(following)) == is_changed
    assert_settled(customers)


@BOTH
def test_a_change_during_a_sync_is_mended_by_the_next(customers):
    customers.steps(modify(18, ["A"], {2: "New"}))
    age = """UPDATE "Customer" SET "SystemRowVersion" = 1, "Name" = 'Old' WHERE "No" = 'B'"""
    customers.before("Rows", lambda: customers.sql(age))
    customers.sync()

    assert blames_something_else(customers.sync())
    assert_settled(customers)


@BOTH
def test_a_write_that_is_tried_again_after_its_commit_counts_once(customers):
    customers.steps(insert(18, {1: "X"}), modify(18, ["A"], {2: "New"}), delete(18, ["B"]))
    write = Session.write
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Session, "write", lambda session, work: [write(session, work), write(session, work)][1])
        customers.sync()

    assert_settled(customers)


@BOTH
def test_what_a_repair_has_mended_is_not_reported_again(customers):
    customers.sql("""DELETE FROM "Customer" WHERE "No" = 'A'""")
    assert customers.verify(repair=True).missing == 1

    assert not customers.sync().warnings
    assert_settled(customers)


@on("sqlite")
def test_a_put_back_copy_does_not_get_past_the_deletion_limit(site, customers):
    site.limit(deleted_rows=2)
    copy_aside(customers)
    customers.steps(delete(18, "WHERE(Field1=1(<>A))"))
    customers.sync(confirm=True)
    put_back(customers)

    for _ in range(2):
        assert problem(customers.sync(expect=1)).code == "held.deletion"
    customers.sync(confirm=True)
    assert_settled(customers)


@BOTH
@pytest.mark.parametrize("is_changed", [False, True])
def test_a_database_of_the_last_release_goes_on_without_a_load(site, last_release, is_changed):
    site.copy(site.customers(), site.entries())
    assert last_release(site, "sync").returncode == 0
    assert all("checksum" not in state for (state,) in site.sql('SELECT "state" FROM "bcdesk_bookmarks"'))
    if is_changed:
        site.sql("""UPDATE "Customer" SET "SystemRowVersion" = 1, "Name" = 'Old' WHERE "No" = '10000'""")

    state = site.sync()

    assert not was_reloaded(site)
    assert not state.warnings
    assert state.row_counts == RowCounts(updated=int(is_changed))
    assert_settled(site)
