"""A sync brings every kind of change across, whatever the Change Log knows."""

from datetime import UTC, datetime

import pytest

from bcdesk.model.destination import RowCounts
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

ID = "11111111-2222-3333-4444-555555555555"
BOTH = on("sqlite", "postgres")


@pytest.fixture
def customers(site):
    site.steps(*(insert(18, {1: code, 2: code}) for code in "ABC"))
    site.copy(site.customers())
    site.sync()
    return site


@pytest.fixture
def ledger(site):
    site.change("source", page_rows=100)
    site.copy(site.entries())
    site.sync()
    return site


def was_reloaded(site):
    return any(getattr(event, "phase", "") == "writing" for event in site.events)


def test_inserts_changes_deletions_and_renames_arrive(customers):
    customers.steps(insert(18, {1: "X"}), modify(18, ["A"], {2: "New"}), delete(18, ["B"]), rename(18, ["C"], ["D"]))

    assert customers.sync().row_counts == RowCounts(inserted=1, updated=2, deleted=1)

    assert customers.differences() == []
    assert not was_reloaded(customers)
    assert customers.sync().row_counts == RowCounts()


@BOTH
def test_rows_that_have_no_modified_date_are_loaded_once(ledger):
    assert [None] in ledger.bc.rows(17, [2000000003])
    assert ledger.value('SELECT COUNT(*) FROM "GL_Entry"') == 1000

    ledger.sync()

    assert ledger.requests("Rows") == []


@BOTH
def test_a_quiet_sync_asks_once_for_each_company(site):
    site.change("source", companies=tuple(site.bc.companies))
    site.copy(site.customers(), site.entries(), site.table(204, "Unit"), site.table(50100, "Port"))
    site.sync()

    state = site.sync()

    assert [name for name, _ in site.bc.requests] == ["Company", "Info", "Fields", "Counts", "Counts", "Counts"]
    assert len(state.tables) == 10


@BOTH
def test_a_page_that_always_fails_moves_no_bookmark_and_deletes_nothing(ledger):
    ledger.steps(modify(17, "WHERE(Field1=1(1..500))", {7: "Changed"}), delete(17, [1000]))
    bookmark = ledger.value('SELECT "row_version" FROM "bcdesk_bookmarks"')
    ledger.bc.faults([{"kind": "status", "status": 500, "operation": "Rows", "after": 2}])

    ledger.sync(expect=1)

    assert ledger.value('SELECT "row_version" FROM "bcdesk_bookmarks"') == bookmark
    assert ledger.value('SELECT COUNT(*) FROM "GL_Entry"') == 1000
    ledger.bc.faults([])
    ledger.sync()
    assert ledger.differences() == []


@BOTH
def test_changed_rows_that_never_arrive_are_noticed_though_the_totals_agree(ledger):
    ledger.steps(modify(17, "WHERE(Field1=1(1..50))", {7: "Changed"}))
    ledger.bc.faults([{"kind": "short", "operation": "Rows", "times": 1}])

    assert "50 changed rows" in problem(ledger.sync(expect=1)).what
    ledger.sync()
    assert ledger.differences() == []


@BOTH
@pytest.mark.parametrize("lookup_rows", [0, 1000])
def test_a_read_that_ends_early_is_noticed_though_as_many_rows_leave(site, customers, lookup_rows):
    site.limit(lookup_rows=lookup_rows)
    customers.steps(insert(18, {1: "X"}), insert(18, {1: "Y"}))
    customers.bc.faults([{"kind": "short", "operation": "Rows", "times": 1, "rows": 1}])
    customers.before("Counts", lambda: customers.steps(delete(18, ["X"])), number=2)

    assert "before the last of its changed rows" in problem(customers.sync(expect=1)).what
    customers.sync()
    assert customers.differences() == []


@BOTH
def test_a_row_that_arrives_several_times_ends_with_its_newest_values(customers):
    customers.change("source", page_rows=1)
    customers.steps(*(modify(18, [code], {2: "First"}) for code in "ABC"))
    names = iter(["Second", "Third", "Fourth"])
    customers.bc.before_request = lambda name, _: (
        name == "Rows" and (new := next(names, 0)) and customers.steps(modify(18, ["A"], {2: new}))
    )

    customers.sync()

    assert customers.sql("""SELECT "Name" FROM "Customer" WHERE "No" = 'A'""") == [("Fourth",)]


@BOTH
def test_a_flow_field_follows_its_details_though_its_row_never_changes(site):
    site.steps(insert(21, {1: 9000, 3: "10000"}), insert(379, {2: 9000, 7: "100", 9: "10000"}))
    site.copy(site.table(21, "Entry", [1, 14]))
    warned = site.sync().warnings
    site.steps(insert(379, {2: 9000, 7: "-40", 9: "10000"}))

    site.sync()

    assert float(site.value('SELECT "Remaining_Amount" FROM "Entry" WHERE "Entry_No" = 9000')) == 60
    assert any("FlowField" in warning for warning in warned)


@BOTH
def test_values_changed_under_their_old_stamp_arrive(ledger):
    ledger.steps(modify(17, "WHERE(Field1=1(1..500))", {7: "Upgraded"}, stamp=False, logged=False))

    assert ledger.sync().row_counts.updated == 500
    assert ledger.differences() == []


@BOTH
def test_new_system_ids_for_every_row_make_no_duplicates_and_are_not_held_back(ledger):
    ledger.steps(*(insert(17, {1: number}) for number in range(1001, 1500)))
    ledger.sync()
    ledger.steps({"do": "truncate", "table": 17}, *(insert(17, {1: number, 7: "Anew"}) for number in range(1, 1500)))

    assert ledger.sync().row_counts == RowCounts(inserted=1499, deleted=1499)
    assert ledger.differences() == []


@BOTH
def test_a_row_that_commits_late_still_arrives(customers):
    customers.steps(
        {"do": "begin", "transaction": "t"}, insert(18, {1: "SLOW"}, transaction="t"), insert(18, {1: "FAST"})
    )
    assert customers.sync().row_counts.inserted == 1
    customers.steps({"do": "commit", "transaction": "t"})

    assert customers.sync().row_counts.inserted == 1
    assert customers.differences() == []


@BOTH
@pytest.mark.parametrize("reused", [True, False])
def test_an_entry_that_was_seen_and_then_vanished_unlogged_leaves_no_ghost(ledger, reused):
    ledger.steps({"do": "begin", "transaction": "t"}, insert(18, {1: "HOLDS THE BOUND"}, transaction="t"))
    ledger.steps(insert(17, {1: 5001, 17: "100"}))
    ledger.sync()
    reuse = [insert(17, {1: 5001, 17: "250"})] if reused else []
    ledger.steps(delete(17, [5001], logged=False), *reuse)

    ledger.sync()

    assert [float(amount) for (amount,) in ledger.sql('SELECT "Amount" FROM "GL_Entry" WHERE "Entry_No" = 5001')] == (
        [250] if reused else []
    )


@BOTH
@pytest.mark.parametrize("same_id", [True, False])
def test_a_quote_that_becomes_an_order_leaves_only_the_order(site, same_id):
    site.steps(insert(37, {1: 0, 3: "Q1", 4: 10000}, systemId=ID))
    site.copy(site.table(37, "Line", [1, 3, 4]))
    site.sync()
    site.steps(
        delete(37, [0, "Q1", 10000]), insert(37, {1: 1, 3: "O1", 4: 10000}, **{"systemId": ID} if same_id else {})
    )

    site.sync()

    assert site.sql("""SELECT "Document_No" FROM "Line" WHERE "Document_No" IN ('Q1', 'O1')""") == [("O1",)]


@BOTH
def test_a_record_deleted_and_inserted_under_the_same_id_stays(site, customers):
    site.limit(list_rows=0)
    customers.steps(insert(18, {1: "X"}, systemId=ID))
    for other in "ABC":
        customers.steps(delete(18, ["X"]), insert(18, {1: "X"}, systemId=ID), delete(18, [other]))
        customers.sync()

        assert customers.differences() == []


@BOTH
def test_companies_with_the_same_ids_stay_apart(customers):
    first = customers.bc.companies[0]
    customers.steps({"do": "copy_company", "to": "Copy"})
    assert any('new company, "Copy"' in warning for warning in customers.sync().warnings)
    assert customers.sync().warnings == []
    customers.change("source", companies=(first, "Copy"))
    assert customers.sync().row_counts == RowCounts(inserted=43)
    customers.steps(delete(18, ["A"], company="Copy"))

    customers.sync()

    assert customers.sql("""SELECT "_company" FROM "Customer" WHERE "No" = 'A'""") == [(first,)]
    assert customers.differences() == []


@BOTH
def test_reloading_one_company_leaves_anothers_bookmark_and_pending_deletions(customers):
    first, second = customers.bc.companies[:2]
    customers.change("source", companies=(first, second))
    customers.sync()
    customers.steps(delete(18, ["A"]))
    query = 'SELECT b."state" FROM "bcdesk_bookmarks" b JOIN "bcdesk_companies" c'
    query += ' ON c."id" = b."company_id" WHERE c."stored_name" = ?'
    before = customers.sql(query, first)

    customers.load(companies=(second,))

    assert customers.sql(query, first) == before
    assert customers.sync().row_counts == RowCounts(deleted=1)


@BOTH
@pytest.mark.parametrize("stamped", [True, False])
def test_a_rename_reaches_the_rows_that_refer_to_it(site, stamped):
    site.change("source", companies=(second := site.bc.companies[1],))
    site.copy(site.customers(), site.table(21, "Entry", [1, 3]))
    site.sync()
    site.steps(rename(18, ["10000"], ["C-1"], stampReferring=stamped, company=second))
    site.steps(
        *(rename(18, [old], [new], company=second) for old, new in (("20000", "T"), ("30000", "20000"), ("T", "30000")))
    )

    site.sync()

    assert site.differences() == []
    assert site.value("""SELECT COUNT(*) FROM "Entry" WHERE "Customer_No" = 'C-1'""") > 0


@BOTH
@pytest.mark.parametrize("log", ["on", "purged", "unreadable", "misleading"])
def test_deletions_are_found_whatever_the_change_log_holds(site, customers, log):
    site.limit(list_rows=0)
    customers.steps(delete(18, ["A"]))
    live_id = dict(customers.bc.rows(18, [1, 2000000000]))["B"]
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}Z"
    lies = [
        insert(405, {2: now, 5: 18, 9: kind, 15: "B", 26: system_id}) for kind, system_id in ((2, live_id), (0, ID))
    ]
    customers.steps(
        *{
            "purged": [{"do": "truncate", "table": 405}],
            "unreadable": [{"do": "permission", "table": 405, "access": "deny"}],
            "misleading": [*lies, insert(405, {2: now, 5: 18, 9: 2, 15: "C"})],
        }.get(log, [])
    )

    assert customers.sync().row_counts.deleted == 1

    assert customers.differences() == []
    listed = [request for request in customers.requests("Rows", 18) if len(request["fields"]) == 2]
    assert bool(listed) == (log in ("purged", "unreadable"))


def test_a_few_deletions_in_a_large_table_are_found_by_splitting_its_keys(site, ledger):
    site.limit(list_rows=10, count_rows=300)
    ledger.steps(delete(17, [1]), delete(17, [777]))

    assert ledger.sync().row_counts == RowCounts(deleted=2)

    listed = [request["ranges"][0] for request in ledger.requests("Rows", 17) if len(request["fields"]) == 2]
    assert sum(keys["to"] - keys["from"] + 1 for keys in listed) <= 20
    assert ledger.differences() == []


@BOTH
def test_rows_enter_and_leave_a_filter(site):
    site.steps(insert(18, {1: "IN", 39: 0}), insert(18, {1: "OUT", 39: 1}))
    site.copy(site.customers(view="WHERE(Blocked=CONST(0))"))
    site.sync()
    site.steps(modify(18, ["IN"], {39: 1}), modify(18, ["OUT"], {39: 0}))

    assert site.sync().row_counts == RowCounts(inserted=1, deleted=1)
    assert site.differences(keep=lambda row: row[39] == 0) == []


@BOTH
def test_a_moving_date_lets_rows_in_and_out_without_their_changing(site):
    site.steps(insert(17, {1: 5001, 4: "2030-01-01"}), insert(17, {1: 5002, 4: "2030-01-02"}))
    site.change(time_zone="UTC")
    site.copy(site.entries(view="WHERE(Posting Date=CONST({today}))"))

    for day in (1, 2):
        site.sync(now=datetime(2030, 1, day, 12, tzinfo=UTC))
        assert site.sql('SELECT "Entry_No" FROM "GL_Entry"') == [(5000 + day,)]
    assert not was_reloaded(site)


@BOTH
def test_a_renumbering_too_long_to_follow_ends_in_a_load(site):
    site.change("source", page_rows=5)
    site.steps({"do": "truncate", "table": 17}, *(insert(17, {1: number}) for number in range(1, 80)))
    site.copy(site.entries())
    site.sync()
    site.steps(*(rename(17, [number], [number + 1]) for number in reversed(range(1, 80))))

    site.sync()

    assert was_reloaded(site)
    assert site.differences() == []


@BOTH
def test_rows_that_someone_deleted_in_sql_come_back_with_a_warning(customers):
    customers.sql("""DELETE FROM "Customer" WHERE "No" IN ('A', 'B')""")

    state = customers.sync()

    assert any("Something else has changed Customer" in warning for warning in state.warnings)
    assert customers.differences() == []


@BOTH
def test_lost_rows_that_bc_does_not_list_either_fail_the_table(customers):
    customers.sql("""DELETE FROM "Customer" WHERE "No" IN ('A', 'B')""")
    customers.bc.faults([{"kind": "short", "operation": "Rows", "rows": 0}])

    assert problem(customers.sync(expect=1)).code == "replication.incomplete"


def test_the_status_view_tells_how_fresh_each_table_is(site):
    site.copy(site.customers(), site.table(5200, "Employee"), site.table(50100, "Port"))
    site.steps({"do": "clock", "offset": 86400 * 4000})
    site.sync(expect=1)
    site.run("verify", tables=("Customer",))

    rows = {row["table_name"]: row for row in site.database.records('SELECT * FROM "bcdesk_status"')}

    customer, employee = rows["Customer"], rows["Employee"]
    assert (customer["company"], customer["state"], customer["row_count"]) == (site.bc.companies[0], "ok", 40)
    assert int(str(customer["current_as_of"])[:4]) >= datetime.now(UTC).year + 10
    assert (customer["verify_result"], bool(customer["last_verified_at"])) == ("equal", True)
    assert (employee["state"], employee["current_as_of"]) == ("failed", None)
    assert "D365 READ" in employee["last_error"]
    assert rows["Port"]["company"] == ""


@BOTH
def test_a_run_that_reaches_no_table_shows_in_the_status_view(customers):
    customers.bc.faults([{"kind": "status", "status": 401}])

    customers.sync(expect=1)

    ((state, error),) = customers.sql('SELECT "state", "last_error" FROM "bcdesk_status"')
    assert state == "failed"
    assert "401" in error


@BOTH
def test_closing_entries_can_be_kept_out_of_a_years_result(customers):
    customers.copy(customers.entries())
    customers.sync()
    customers.steps(
        insert(17, {1: 2001, 3: "INCOME", 4: "2031-12-31", 17: "-1000"}),
        insert(17, {1: 2002, 3: "INCOME", 4: "C2031-12-31", 17: "1000"}),
    )

    customers.sync()

    year = """SELECT "_closing", SUM("Amount") FROM "GL_Entry_view" WHERE "Posting_Date" = '2031-12-31' GROUP BY 1"""
    assert dict(customers.sql(year)) == {False: -1000, True: 1000}


@BOTH
def test_tables_that_need_a_reload_wait_until_the_others_are_synced(site):
    reloaded = [site.table(17, f"Entries{number}", [1, 3]) for number in range(3)]
    site.copy(*reloaded, site.customers())
    site.sync()
    site.copy(*(each.model_copy(update={"view": "WHERE(Field1=1(..500))"}) for each in reloaded), site.customers())
    site.steps(modify(18, ["10000"], {2: "New"}))

    site.sync()

    assert site.requests("Rows")[0]["table"] == 18
