"""How much of a large table BC has to scan, in all and in one request. A few hundred rows count as large here."""

import itertools
from dataclasses import dataclass

import pytest

from bcdesk.health.status import check_status
from bcdesk.model.control import RunControl
from tests.support.databases import on
from tests.support.site import delete, insert, modify, rename

TABLE, ROWS, SCAN_ROWS = 80_000, 600, 100
KEYS = {
    "Integer": lambda number: number + 1,
    "BigInteger": lambda number: str(2**53 + 1000 * number),
    "Code": lambda number: f"{'Å#a'[number % 3]}{number:03}".upper(),
}
MARKED = "WHERE(Marked=CONST(true))"
VERSION_KEY = {"do": "add_version_key", "table": TABLE}

pytestmark = on("sqlite")


@dataclass
class Scans:
    """A count of the whole table is left out, since BC answers it from an index of sums."""

    share: float
    most: int


def large_table(site, kind="Integer", *steps, **settings):
    """Loads a table of which every tenth row is Marked, and returns the function that gives its keys."""
    fields = [
        {"field": 1, "name": "Id", "type": kind, "length": 10 if kind == "Code" else None},
        {"field": 2, "name": "Marked", "type": "Boolean"},
        {"field": 3, "name": "Note", "type": "Text", "length": 20},
    ]
    rows = [insert(TABLE, {1: KEYS[kind](number), 2: number % 10 == 0}) for number in range(ROWS)]
    site.steps({"do": "add_table", "table": TABLE, "name": "Large", "key": [1], "fields": fields}, *rows, *steps)
    site.copy(site.table(TABLE, "Large", **settings))
    site.change("source", page_rows=50, max_requests=1)
    site.limit(counted_together_rows=20, scan_rows=SCAN_ROWS, count_rows=30, list_rows=10, pieces=4)
    site.load()
    return KEYS[kind]


def scans_of(site, work, meanwhile=lambda operation, request: None):
    totals, whole_counts = [], []

    def before_request(operation, request):
        meanwhile(operation, request)
        totals.append(site.bc.scanned_rows)
        whole_counts.append(request.get("selections", []).count({"table": TABLE}) * len(site.bc.rows(TABLE, [1])))

    site.bc.before_request = before_request
    work()
    site.bc.before_request = None
    pairs = itertools.pairwise([*totals, site.bc.scanned_rows])
    scanned = [after - before - whole for (before, after), whole in zip(pairs, whole_counts, strict=True)]
    return Scans(sum(scanned) / ROWS, max(scanned))


def require_equal(site):
    is_filtered = bool(site.project.settings.tables[0].view)
    in_bc = [row[:2] for row in site.bc.rows(TABLE, [2_000_000_000, 0, 2]) if row[2] or not is_filtered]
    in_sql = [[row["SystemId"], str(row["SystemRowVersion"])] for row in site.database.records('SELECT * FROM "Large"')]
    assert sorted(in_sql) == sorted(in_bc)


def changes(key):
    return [modify(TABLE, [key(10)], {3: "New"}), modify(TABLE, [key(501)], {2: True}), insert(TABLE, {1: key(700)})]


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize(
    ("steps", "quiet", "changed"), [([], 1.05, 2.05), ([VERSION_KEY], 0.01, 0.05)], ids=["no key", "version key"]
)
def test_a_sync_scans_only_what_its_proof_needs(site, kind, steps, quiet, changed):
    key = large_table(site, kind, *steps)
    # A sample cuts texts and sparse numbers. It takes a share of this table that it would not take of a real one.
    sample = 0.35 if kind != "Integer" and not steps else 0

    first = scans_of(site, site.sync)
    site.steps(*changes(key))
    second = scans_of(site, site.sync)

    assert (first.share <= quiet + sample, second.share <= changed + sample) == (True, True), (first, second)
    require_equal(site)


@pytest.mark.parametrize(("steps", "most"), [([], 2.3), ([VERSION_KEY], 1.3)], ids=["no key", "version key"])
def test_an_unlogged_deletion_is_found_with_one_more_scan(site, steps, most):
    key = large_table(site, "Integer", *steps)
    site.steps(delete(TABLE, [key(333)], logged=False))

    assert scans_of(site, site.sync).share <= most
    require_equal(site)


@pytest.mark.parametrize("kind", ["Integer", "BigInteger"])
@pytest.mark.parametrize("view", ["", MARKED])
@pytest.mark.parametrize("steps", [[], [VERSION_KEY]], ids=["no key", "version key"])
def test_no_request_scans_much_more_than_the_limit(site, kind, view, steps):
    key = large_table(site, kind, *steps, view=view)

    def work():
        site.steps(*changes(key), delete(TABLE, [key(20)], logged=False), modify(TABLE, [key(30)], {2: False}))
        status = check_status(site.project, control=RunControl(limits=site.limits))
        assert status.tables[0].waiting >= 2
        assert not site.sync().warnings
        require_equal(site)
        assert site.verify().is_equal
        assert not site.load().warnings

    # The request that sorts a sample reads 16 rows for each range.
    assert scans_of(site, work).most <= (1.1 * SCAN_ROWS if kind == "Integer" else 16 * (2 * ROWS / SCAN_ROWS + 1))
    require_equal(site)


def test_one_key_far_beyond_the_others_does_not_put_them_all_in_one_range(site):
    key = large_table(site, "Integer", insert(TABLE, {1: 2_000_000_000}))
    site.steps(*changes(key))

    assert scans_of(site, site.sync).most < ROWS / 2
    require_equal(site)


@pytest.mark.through_al
def test_a_text_key_is_cut_in_bcs_order_at_keys_from_the_copy(site):
    key = large_table(site, "Code")
    site.steps(*changes(key), delete(TABLE, [key(20)], logged=False))
    uncut_counts = []

    def note_counts(operation, request):
        uncut_counts.extend(each for each in request.get("selections", []) if each.keys() == {"table", "ranges"})

    scans_of(site, site.sync, note_counts)

    assert uncut_counts == []
    assert len({str(sent["selections"]) for sent in site.requests("Counts")}) > ROWS / SCAN_ROWS
    require_equal(site)


@pytest.mark.parametrize("view", ["", MARKED])
def test_a_new_row_that_is_renamed_into_a_range_that_was_read_still_arrives(site, view):
    key = large_table(site, view=view)
    site.steps(delete(TABLE, [key(5)]), insert(TABLE, {1: key(700), 2: True}))

    def is_late_range(request):
        return {"field": 1, "expression": ">%1", "values": [300]} in request.get("filters", [])

    site.before("Rows", lambda: site.steps(rename(TABLE, [key(700)], [key(5)])), when=is_late_range)

    assert not site.sync().warnings

    assert site.value('SELECT count(*) FROM "Large" WHERE "Id" = 6 AND "Marked"') == 1
    require_equal(site)


def test_rows_that_an_open_transaction_keeps_above_the_watermark_need_no_scan_of_the_whole_table(site):
    key = large_table(site)
    site.steps({"do": "begin", "transaction": "t"}, modify(18, ["10000"], {2: "Late"}, transaction="t"), *changes(key))

    scans = scans_of(site, site.sync)

    assert scans.most <= 1.1 * SCAN_ROWS
    require_equal(site)


def test_a_table_that_never_rests_is_read_in_version_order_as_a_last_resort(site):
    key, numbers = large_table(site), itertools.count()

    def change_a_row(operation, request):
        if operation == "Counts":
            site.steps(modify(TABLE, [key(ROWS - 1 - next(numbers))], {3: "Again"}))

    site.bc.before_request = change_a_row
    assert not site.sync().warnings

    assert any(sent["order"] == "version" for sent in site.requests("Rows", TABLE))


def test_the_first_sync_of_a_day_counts_exactly(site):
    large_table(site, "Integer", VERSION_KEY)
    site.steps({"do": "clock", "offset": 86_400})

    assert [round(scans_of(site, site.sync).share) for _ in range(2)] == [1, 0]


def test_counts_that_bc_cuts_short_are_not_subtracted(site):
    key = large_table(site, "Integer", VERSION_KEY)
    site.steps(delete(TABLE, [key(333)], logged=False))
    site.bc.faults([{"kind": "time_up", "operation": "Counts"}])

    site.sync()

    require_equal(site)


def test_a_row_that_is_posted_between_two_counts_does_not_hide_a_deletion(site, monkeypatch):
    key = large_table(site, "Integer", VERSION_KEY)
    site.steps(delete(TABLE, [key(333)], logged=False))
    answer, postings = site.bc._database.answer, [insert(TABLE, {1: key(700)})]

    def post_after_the_first_count(operation, company, text, scanned):
        reply = answer(operation, company, text, scanned)
        if len(reply.get("counts", [])) == 3 and postings:
            site.steps(postings.pop())
            reply["counts"][1:] = answer(operation, company, text, scanned)["counts"][1:]
        return reply

    monkeypatch.setattr(site.bc._database, "answer", post_after_the_first_count)
    site.sync()

    assert not postings
    assert site.value('SELECT count(*) FROM "Large" WHERE "Id" = 334') == 0


def test_small_tables_are_counted_together_only_up_to_the_limit(site):
    site.copy(*(site.table(number, f"T{number}") for number in (17, 21, 25)))
    site.load()
    site.limit(scan_rows=len(site.bc.rows(17, [1])))

    site.sync()

    assert [[each["table"] for each in sent["selections"]] for sent in site.requests("Counts")] == [
        [17],
        [17],
        [21, 21, 25, 25],
    ]
