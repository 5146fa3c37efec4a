"""What each sync of an endpoint checks, on both sides of the size limit, and what `current_as_of` says of it."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from bcdesk.health.status import check_status
from tests.support.databases import on
from tests.support.site import delete, insert, modify

STAMP = 2000000003
ENTRIES, ITEMS, PAGE = "api/v2.0/generalLedgerEntries", "api/v2.0/items", "ODataV4/Entries"
PAGE_FIELDS = {"No": 1, "Text": 7, "SystemModifiedAt": STAMP}
sqlite, both = on("sqlite"), on("sqlite", "postgres")


@pytest.fixture
def large(site):
    site.limit(small_endpoint_rows=3)


@pytest.fixture(params=["small", "large"])
def any_size(request):
    if request.param == "large":
        request.getfixturevalue("large")


def after(site, minutes):
    site.steps({"do": "clock", "offset": minutes * 60})


def as_of(site):
    return str(site.value("SELECT current_as_of FROM bcdesk_status"))


def bookmark(site):
    return json.loads(site.value("SELECT state FROM bcdesk_bookmarks WHERE kind = 'live'"))


def texts(site):
    return dict(site.sql('SELECT "No", "Text" FROM "T"'))


def texts_in_bc(site):
    return dict(map(tuple, site.bc.rows(17, [1, 7])))


def receive_stock(site, items=1):
    site.steps(*(insert(32, {2: number, 12: "1234"}) for (number,) in site.bc.rows(27, [1])[:items]))


def stock_is_right(site, key="number", value="inventory"):
    ours = {number: Decimal(amount) for number, amount in site.sql(f'SELECT "{key}", "{value}" FROM "T"')}
    return ours == {number: Decimal(amount) for number, amount in site.bc.rows(27, [1, 68])}


@both
@pytest.mark.parametrize("scan_every", ["", "6h"])
def test_deleted_rows_go_at_the_next_sync(site, copy, any_size, scan_every):
    copy(ENTRIES, scan_every=scan_every)
    site.load()
    site.steps(*(delete(17, [number]) for number in range(1, 51)), insert(17, {1: 900}))

    assert site.sync().row_counts.deleted == 50
    assert site.verify().is_equal


@both
@pytest.mark.parametrize("most_lookups", [1, 1000])
def test_a_calculated_amount_is_right_after_each_sync_whatever_its_name(site, copy, any_size, most_lookups):
    site.limit(endpoint_lookup_rows=most_lookups)
    copy("api/a/b/v1.0/things", {"no": 1, "figure": 68, "systemModifiedAt": STAMP}, table=27)
    site.load()
    receive_stock(site, items=2)

    assert site.sync().row_counts.updated == 2
    assert stock_is_right(site, "no", "figure")


@sqlite
def test_a_late_commit_that_hides_a_deletion_from_the_count_is_found(site, copy, any_size):
    copy(PAGE, PAGE_FIELDS, table=17)
    site.steps({"do": "begin", "transaction": "t"}, insert(17, {1: 900, 7: "Late"}, transaction="t"))
    after(site, 30)
    site.load()
    site.steps({"do": "commit", "transaction": "t"}, delete(17, [5]))

    site.sync()

    assert texts(site) == texts_in_bc(site)


@sqlite
@pytest.mark.parametrize(("limit", "selected"), [(300, "No,Text,SystemModifiedAt"), (299, "No")])
def test_all_values_are_compared_up_to_the_limit(site, copy, limit, selected):
    site.limit(small_endpoint_rows=limit)
    copy(PAGE, PAGE_FIELDS, table=17)
    site.load()
    loaded = as_of(site)
    after(site, 20)

    site.sync()

    assert site.requests("Entities")[-1]["$select"] == selected
    assert as_of(site) > loaded
    assert (bookmark(site)["compared"] == bookmark(site)["as_of"]) == (limit == 300)


def make_text_stale(site, number):
    """To a sync this is just what a looked-up text does in BC: it differs under the same ETag."""
    site.sql(f"""UPDATE "T" SET "Text" = 'stale' WHERE "No" = {number}""")


@both
def test_a_text_that_was_once_seen_to_be_calculated_is_scanned_from_then_on(site, copy, large):
    copy(PAGE, PAGE_FIELDS, table=17)
    site.load()
    site.steps(modify(17, [9], {7: "An ordinary change"}, stamp=False))
    site.sync()
    assert bookmark(site)["calculated"] == []
    make_text_stale(site, 1)
    after(site, 24 * 60)
    assert site.sync().row_counts.updated == 1
    site.load()
    compared = bookmark(site)["compared"]
    make_text_stale(site, 2)
    after(site, 25 * 60)

    site.sync()

    assert texts(site) == texts_in_bc(site)
    assert (bookmark(site)["calculated"], bookmark(site)["compared"]) == (["Text"], compared)


@sqlite
def test_a_scan_that_meets_a_new_calculated_property_compares_all_values(site, copy, large):
    copy(ITEMS)
    site.load()
    receive_stock(site)
    rows = site.value('SELECT count(*) FROM "T"')
    site.sql("""UPDATE "T" SET "displayName" = 'stale'""")

    assert site.sync().row_counts.updated == rows


@both
@pytest.mark.parametrize("setting", ["scan_every", "compare_every"])
def test_current_as_of_waits_for_a_chosen_cadence(site, copy, any_size, setting):
    copy(ITEMS, **{setting: "2h"})
    site.load()
    loaded = as_of(site)
    after(site, 30)
    receive_stock(site)
    site.steps(modify(27, site.bc.rows(27, [1])[-1], {3: "Changed"}))
    after(site, 60)

    assert site.sync().row_counts.updated == 1
    assert not stock_is_right(site)
    assert as_of(site) == loaded
    after(site, 90)
    assert site.sync().row_counts.unchanged == 0, "changes are read from the last sync on, not from current_as_of"
    after(site, 120)
    site.sync()
    assert stock_is_right(site)
    assert as_of(site) > loaded


@sqlite
@pytest.mark.parametrize("setting", ["scan_every", "compare_every"])
def test_status_allows_for_a_chosen_cadence(site, copy, setting):
    copy(ITEMS, **{setting: "7d"})
    site.load()

    for days, state in ((6, "current"), (10, "behind")):
        assert (
            check_status(site.project, datetime.now(UTC) + timedelta(days=days), ask_bc=False).tables[0].state == state
        )


@sqlite
def test_a_row_that_is_added_during_a_sync_starts_no_scan(site, copy):
    copy(ENTRIES, scan_every="6h")
    site.load()
    site.before("Entities", lambda: site.steps(insert(17, {1: 900})))

    assert site.sync().row_counts.inserted == 1
    assert len(site.requests("Entities")) == 1


STRANGE_ID = "'00000000-0000-0000-0000-000000000001'"
COLUMNS = '"_company", "No", "Text", "_etag", "_id"'
DBA_WORK = {
    "empties the table": ['DELETE FROM "T"'],
    "deletes one row and invents another": [
        f'INSERT INTO "T" ({COLUMNS}) SELECT "_company", 900, "Text", "_etag", {STRANGE_ID} FROM "T" WHERE "No" = 1',
        'DELETE FROM "T" WHERE "No" = 2',
    ],
    "puts an old copy back": ['DELETE FROM "T"', 'INSERT INTO "T" SELECT * FROM "Aside"'],
    "gives a row another id": [f'UPDATE "T" SET "_id" = {STRANGE_ID} WHERE "No" = 1'],
    "types a row in again": [
        'DELETE FROM "T" WHERE "No" = 1',
        f"""INSERT INTO "T" ({COLUMNS}) SELECT "_company", 1, 'Typed', 0, {STRANGE_ID} FROM "T" WHERE "No" = 2""",
    ],
}


@both
@pytest.mark.parametrize("work", DBA_WORK)
@pytest.mark.parametrize("scan_every", ["", "6h"])
def test_what_a_dba_does_to_rows_is_mended_by_the_next_sync(site, copy, any_size, work, scan_every):
    copy(PAGE, PAGE_FIELDS, table=17, scan_every=scan_every)
    site.load()
    site.sql('CREATE TABLE "Aside" AS SELECT * FROM "T"')
    site.steps(modify(17, [3], {7: "Changed"}))
    after(site, 30)
    assert site.sync().warnings == []
    for statement in DBA_WORK[work]:
        site.sql(statement)

    (warning,) = site.sync().warnings

    assert "Something else has changed T" in warning
    assert texts(site) == texts_in_bc(site)
    assert site.sync().warnings == []
    assert site.verify().is_equal


@both
def test_a_key_that_was_edited_in_sql_is_mended(site, copy, any_size):
    copy(PAGE, PAGE_FIELDS, table=17)
    site.load()
    site.sql('UPDATE "T" SET "No" = 900 WHERE "No" = 1')

    site.sync()

    assert texts(site) == texts_in_bc(site)


@sqlite
def test_a_sync_that_fails_leaves_the_mending_to_the_next_and_a_repair_ends_it(site, copy, large):
    copy(PAGE, PAGE_FIELDS, table=17, scan_every="6h")
    site.configure("source", retries=0)
    site.load()
    for statement in DBA_WORK["deletes one row and invents another"]:
        site.sql(statement)
    site.bc.faults([{"kind": "status", "status": 500, "operation": "Entities"}])
    site.sync(expect=1)
    site.bc.faults([])
    site.sync()
    assert texts(site) == texts_in_bc(site)

    site.sql('DELETE FROM "T" WHERE "No" = 1')
    assert site.verify(repair=True).repaired
    assert site.sync().warnings == []
    assert len(site.requests("Entities")) == 1, "only the changes are read"


@both
@pytest.mark.parametrize("scan_every", ["", "6h"])
def test_a_bookmark_of_the_last_release_goes_on_without_a_load(site, copy, large, scan_every):
    copy(ITEMS, scan_every=scan_every)
    site.load()
    members = "fingerprint fields version as_of markers view parts rows stamp scanned compared"
    state = json.dumps({name: bookmark(site)[name] for name in members.split()})
    site.sql(f"UPDATE bcdesk_bookmarks SET state = '{state}' WHERE kind = 'live'")
    receive_stock(site)

    figures = site.sync().row_counts

    assert (figures.updated, figures.unchanged) == (1, 0), "a load would count the other rows as unchanged"
    assert stock_is_right(site)
