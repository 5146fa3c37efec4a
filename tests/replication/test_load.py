"""A full load is complete, or it changes nothing."""

import threading

import pytest

from bcdesk.model.events import Progress
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

pytestmark = on("sqlite", "postgres")


def is_page(request):
    return request["order"] == "key" and request["maxRows"] > 1


def snapshot(site):
    return site.sql('SELECT * FROM "GL_Entry" ORDER BY "Entry_No"')


@pytest.fixture
def ledger(site):
    site.change("source", page_rows=100)
    site.copy(site.entries())
    return site


@pytest.fixture
def stale(ledger):
    ledger.load()
    ledger.steps(modify(17, [1], {7: "Changed"}), delete(17, [2]))
    return ledger


def test_a_large_table_is_read_in_key_ranges_side_by_side(site, ledger):
    site.limit(parallel_rows=500)
    ledger.configure("source", max_requests=3)
    ledger.steps(insert(17, {1: -5}), insert(17, {1: 2000}))

    assert ledger.load().row_counts.inserted == 1002

    ranges = {(sent["ranges"][0]["from"], sent["ranges"][0]["to"]) for sent in ledger.requests("Rows") if is_page(sent)}
    assert sorted(ranges) == [(-(2**31 - 1), 663), (664, 1332), (1333, 2**31 - 1)]
    assert ledger.differences() == []


def test_progress_runs_up_to_the_total(ledger):
    ledger.load()

    read = [
        (event.rows, event.total) for event in ledger.events if isinstance(event, Progress) and event.phase == "reading"
    ]
    assert read == [(rows, 1000) for rows in range(0, 1001, 100)]


def test_an_empty_table_is_created_and_a_table_that_bc_emptied_is_emptied(ledger):
    ledger.load()
    ledger.steps({"do": "truncate", "table": 17})
    ledger.copy(ledger.entries(), ledger.table(17, "Second", [1]))

    assert ledger.load().row_counts.deleted == 1000
    assert snapshot(ledger) == ledger.sql('SELECT * FROM "Second"') == []


def test_only_the_rows_of_the_view_are_loaded(site):
    site.steps(modify(18, ["10000"], {39: 1}))
    site.copy(site.customers(view="WHERE(Blocked=CONST(0))"))

    site.load()

    assert site.differences(keep=lambda row: row[39] == 0) == []
    assert 0 < site.value('SELECT COUNT(*) FROM "Customer"') < 40


def test_a_stream_that_ends_early_fails_with_both_numbers(stale):
    before = snapshot(stale)
    stale.bc.faults([{"kind": "short", "operation": "Rows", "after": 2, "times": 1, "rows": 100}])

    failed = problem(stale.load(expect=1))

    assert "999" in failed.what
    assert "300" in failed.what
    assert snapshot(stale) == before
    stale.load()
    assert stale.differences() == []


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_stream_that_ends_early_fails_though_as_many_rows_leave(site, ledger, in_parts):
    if in_parts:
        site.limit(parallel_rows=0)
    ledger.change("source", page_rows=1000, max_requests=2)
    was_cut = threading.Event()

    def cut_a_part(operation, request):
        if operation == "Rows" and is_page(request) and not was_cut.is_set():
            was_cut.set()
            rows = 499 if in_parts else 999
            ledger.bc.faults([{"kind": "short", "operation": "Rows", "times": 1, "rows": rows}])
        elif was_cut.is_set() and operation == "Counts":
            ledger.bc.before_request = None
            ledger.steps(delete(17, [1]))

    ledger.bc.before_request = cut_a_part

    assert problem(ledger.load(expect=1)).code == "replication.incomplete"
    ledger.load()
    assert ledger.differences() == []


def test_a_page_that_always_fails_leaves_the_earlier_rows(stale):
    before = snapshot(stale)
    stale.bc.faults([{"kind": "status", "status": 500, "operation": "Rows", "after": 2}])

    assert problem(stale.load(expect=1)).code == "bc.unavailable"
    assert snapshot(stale) == before


@pytest.mark.parametrize("phase", ["counting", "reading", "checking", "writing"])
def test_a_cancelled_load_leaves_the_earlier_rows(stale, phase):
    before, stop = snapshot(stale), threading.Event()

    state = stale.load(
        expect=130, stop=stop, listener=lambda event: getattr(event, "phase", "") == phase and stop.set()
    )

    assert state.status == "cancelled"
    assert snapshot(stale) == before


def test_readers_see_the_earlier_rows_until_the_load_ends(stale):
    before, seen = snapshot(stale), []

    stale.load(listener=lambda event: isinstance(event, Progress) and seen.append(snapshot(stale) == before))

    assert len(seen) > 10
    assert all(seen)
    assert stale.differences() == []


def test_changes_on_either_side_of_the_cursor_are_caught(site):
    site.change("source", page_rows=10)
    site.copy(site.customers())
    site.steps(*(insert(18, {1: code}) for code in ("0A", "0B", "0C", "ZY", "ZZ")))
    moves = [
        rename(18, ["ZZ"], ["00"]),
        rename(18, ["0A"], ["ZX"]),
        rename(18, ["ZY"], ["0A"]),
        delete(18, ["0B"]),
        modify(18, ["0C"], {2: "Changed"}),
        insert(18, {1: "01"}),
    ]
    site.before("Rows", lambda: site.steps(*moves), number=3)

    site.load()

    assert site.differences() == []


def test_one_failing_table_does_not_stop_the_others(site):
    site.copy(site.table(5200, "Employee"), site.table(99999, "Nothing"), site.customers())

    state = site.load(expect=1)

    assert state.status == "partial"
    assert {each.code for each in state.problems} == {"connector.no_permission", "connector.no_table"}
    assert site.value('SELECT COUNT(*) FROM "Customer"') == 40


def test_a_security_filter_is_refused_since_it_would_hide_rows(site):
    site.copy(site.customers())
    site.steps({"do": "permission", "table": 18, "access": "security_filter"})

    assert "hide rows" in problem(site.load(expect=1)).next_step


def test_two_entries_may_not_write_one_table(site):
    site.copy(site.customers(), site.table(23, "CUSTOMER_view"))

    assert "would both write" in problem(site.load(expect=2)).what
