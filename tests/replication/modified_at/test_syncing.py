"""Loading, syncing and verifying endpoints, in a BC that has no connector."""

from decimal import Decimal

import pytest

from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

ID, STAMP = 2000000000, 2000000003
CUSTOMERS, ENTRIES, QUERY = "api/v2.0/customers", "api/v2.0/generalLedgerEntries", "ODataV4/G_LEntries"
OWN = "api/a/b/v1.0/things"
sqlite = on("sqlite")


def names(site, key="number", value="displayName"):
    return dict(site.sql(f'SELECT "{key}", "{value}" FROM "T"'))


def in_bc(site, table=18, fields=(1, 2)):
    return dict(map(tuple, site.bc.rows(table, fields)))


def later(site, **time):
    site.steps({"do": "clock", "offset": sum(n * {"minutes": 60, "hours": 3600}[unit] for unit, n in time.items())})


def first_customer(site):
    return site.bc.rows(18, [1])[0]


@pytest.fixture
def large(site):
    site.limit(small_endpoint_rows=10)


@pytest.mark.parametrize(
    ("endpoint", "key", "value"), [(CUSTOMERS, "number", "displayName"), ("ODataV4/Customer_Card", "No", "Name")]
)
def test_inserts_changes_renames_and_deletions_arrive(site, copy, endpoint, key, value):
    copy(endpoint)
    site.configure("source", page_rows=15)
    site.steps(*(insert(18, {1: no, 2: no}) for no in ("A", "B", "O'N & (X)")))
    site.sync()
    site.steps(insert(18, {1: "N", 2: "Łódź 😀"}), modify(18, ["A"], {2: "New"}), rename(18, ["B"], ["0"]))
    site.steps(delete(18, ["O'N & (X)"]))

    site.sync()

    assert names(site, key, value) == in_bc(site)
    assert site.verify().is_equal
    assert {operation for operation, _ in site.bc.requests} <= {"Company", "Metadata", "Entities", "EntityCount"}


def test_every_type_is_stored_exactly(site, copy):
    site.steps({"do": "publish", "endpoint": OWN, "table": 50102})
    copy(OWN)
    site.load()
    assert site.verify().is_equal

    copy(CUSTOMERS)
    site.change(tables=(site.project.settings.tables[0].model_copy(update={"output": "C"}),))
    amounts = ["0.00001", "0.33333333333333333333", "999999999999999.99", "-5"]
    site.steps(*(insert(18, {1: f"X{at}", 20: amount}) for at, amount in enumerate(amounts)))
    site.load()
    stored = site.sql("""SELECT "creditLimit" FROM "C" WHERE "number" LIKE 'X_' ORDER BY "number" """)
    assert [Decimal(value) for (value,) in stored] == list(map(Decimal, amounts))


def test_a_query_has_no_etags_and_is_compared_by_its_values(site, copy):
    copy(QUERY)
    site.load()
    site.steps(modify(17, [5], {7: "Changed"}, stamp=False), delete(17, [6]))

    figures = site.sync().row_counts

    assert (figures.updated, figures.deleted) == (1, 1)
    assert names(site, "Entry_No", "Description") == in_bc(site, 17, [1, 7])


@sqlite
def test_a_key_of_five_parts_is_looked_up_without_an_or_across_properties(site, copy, large):
    site.steps({"do": "publish", "endpoint": "ODataV4/Targets", "table": 50101})
    copy("ODataV4/Targets", view="")
    site.configure("source", page_rows=2)
    closing = [key for key in site.bc.rows(50101, [1, 2, 3, 4, 5]) if any(str(part).startswith("C2") for part in key)]
    site.steps(*(delete(50101, key) for key in closing))
    site.load()
    site.sql('UPDATE "T" SET "_etag" = 1')

    assert site.sync().row_counts.updated == len(site.bc.rows(50101, [1]))
    assert any("eq" in sent.get("$filter", "") for sent in site.requests("Entities"))


@sqlite
def test_document_lines_are_read_with_their_documents(site, copy):
    copy("api/v2.0/salesOrderLines", view="WHERE(quantity=FILTER(>0))")
    site.configure("source", page_rows=20)

    def expected():
        return {id for id, kind, n in site.bc.rows(37, [ID, 1, 15]) if kind == 1 and Decimal(n) > 0}

    site.load()
    assert set(names(site, "id", "id")) == expected() != set()
    site.steps(delete(37, next(key for key in site.bc.rows(37, [1, 3, 4]) if key[0] == 1)))
    site.sync()
    assert set(names(site, "id", "id")) == expected()


@sqlite
@pytest.mark.parametrize("command", ["load", "sync"])
def test_a_page_that_keeps_failing_deletes_nothing_and_keeps_the_bookmark(site, copy, command):
    copy(QUERY)
    site.configure("source", page_rows=60, retries=1)
    site.load()
    bookmark = site.value("SELECT state FROM bcdesk_bookmarks")
    site.steps(delete(17, [1]))
    site.bc.faults([{"kind": "status", "status": 500, "operation": "Entities", "after": 2}])

    site.run(command, expect=1)

    assert len(names(site, "Entry_No", "Entry_No")) == 300
    assert site.value("SELECT state FROM bcdesk_bookmarks WHERE kind = 'live'") == bookmark
    site.bc.faults([])
    site.run(command)
    assert names(site, "Entry_No", "Description") == in_bc(site, 17, [1, 7])


@sqlite
@pytest.mark.parametrize("command", ["load", "sync", "verify"])
def test_a_read_that_ends_early_is_noticed_and_deletes_nothing(site, copy, command):
    copy(ENTRIES)
    site.load()
    site.bc.faults([{"kind": "short", "rows": 200}])

    assert (
        "counts 300 rows of T in CRONUS International Ltd., but only 200" in problem(site.run(command, expect=1)).what
    )
    assert site.value('SELECT count(*) FROM "T"') == 300


@sqlite
def test_pages_are_asked_for_by_preference_since_top_is_a_total(site, copy):
    copy(ENTRIES, view="WHERE(entryNumber=FILTER(..25))")
    site.configure("source", page_rows=10)

    assert site.load().row_counts.inserted == 25
    assert not any("$top" in sent for sent in site.requests("Entities"))


@sqlite
def test_a_load_resumes_from_its_link_and_takes_in_what_changed_behind_it(site, copy):
    copy(ENTRIES)
    site.configure("source", page_rows=50, retries=0)
    site.bc.faults([{"kind": "status", "status": 500, "operation": "Entities", "after": 4}])
    site.load(expect=1)
    site.bc.faults([])
    site.steps(modify(17, [1], {7: "Edited"}, stamp=False), delete(17, [2]))

    site.load()

    assert "$skiptoken" in site.requests("Entities")[0]
    assert names(site, "entryNumber", "description") == in_bc(site, 17, [1, 7])


@sqlite
def test_a_whole_number_key_is_read_in_ranges_and_slow_pages_shrink(site, copy):
    site.limit(parallel_rows=100)
    copy(QUERY)
    site.bc.faults([{"kind": "timeout", "above": 80}])

    site.load()

    assert len({sent.get("$filter") for sent in site.requests("Entities")} - {None}) >= 3
    assert names(site, "Entry_No", "Description") == in_bc(site, 17, [1, 7])


@sqlite
def test_the_system_stamp_is_preferred_to_one_that_looks_like_it(site, copy, large):
    copy(OWN, {"id": ID, "number": 1, "displayName": 2, "lastModifiedDateTime": 53, "systemModifiedAt": STAMP})
    copy(OWN, scan_every="6h")
    assert site.load().warnings == []
    site.steps(modify(18, first_customer(site), {2: "Changed"}))

    assert site.sync().row_counts.updated == 1


@sqlite
def test_a_look_alike_stamp_that_stands_still_hides_no_change(site, copy, large):
    copy(OWN, {"id": ID, "number": 1, "displayName": 2, "lastModifiedDateTime": 53})
    site.load()
    site.steps(modify(18, first_customer(site), {2: "Changed"}, stamp=False))

    assert site.sync().warnings == []
    assert "Changed" in names(site).values()
    assert names(site) == in_bc(site)


@sqlite
def test_a_look_alike_stamp_is_never_relied_on_without_a_warning(site, copy):
    copy(OWN, {"id": ID, "number": 1, "displayName": 2, "lastModifiedDateTime": 53}, scan_every="6h")
    site.load()
    site.steps(modify(18, first_customer(site), {2: "Changed"}))

    assert "has no SystemModifiedAt, so lastModifiedDateTime" in site.sync().warnings[0]
    later(site, hours=7)
    site.sync()
    assert names(site) == in_bc(site)
    copy(OWN, modified_at="lastModifiedDateTime", scan_every="6h")
    assert site.sync().warnings == []


@sqlite
def test_a_row_that_commits_long_after_its_stamp_arrives(site, copy):
    copy(CUSTOMERS)
    site.steps({"do": "begin", "transaction": "t"}, insert(18, {1: "A", 2: "Late"}, transaction="t"))
    later(site, minutes=30)
    site.steps(insert(18, {1: "B"}))
    site.load()
    site.steps({"do": "commit", "transaction": "t"})

    site.sync()

    assert names(site)["A"] == "Late"


@sqlite
@pytest.mark.parametrize("offset", [-120, 10, 120])
def test_the_overlap_is_measured_on_bcs_clock(site, copy, large, offset):
    copy(CUSTOMERS, overlap="1m", scan_every="6h")
    later(site, minutes=offset)
    site.load()
    site.steps(modify(18, first_customer(site), {2: "Changed"}))

    assert site.sync().row_counts.updated == 1
    (asked,) = site.requests("Entities")
    assert asked["$filter"].startswith("lastModifiedDateTime ge 2")
    assert asked["$filter"].endswith("Z")


@sqlite
def test_a_stamp_that_disappears_is_a_named_error(site, copy):
    copy(OWN, {"id": ID, "displayName": 2, "systemModifiedAt": STAMP})
    site.load()
    copy(OWN, {"id": ID, "displayName": 2, "city": 7})

    assert "no longer has systemModifiedAt" in problem(site.sync(expect=1)).what
    copy(OWN, modified_at="none")
    site.sync()


@sqlite
def test_options_in_a_key_are_read_in_english_whatever_the_servers_language(site, copy):
    copy("ODataV4/Sales_Documents")

    assert "Business Central 30" in site.load().warnings[0]
    assert site.sync().row_counts.inserted == 0
    assert "Order" in set(names(site, "No", "Document_Type").values())


def test_an_enum_is_stored_as_its_name_and_other_text_is_left_alone(site, copy):
    site.steps(insert(17, {1: 900, 5: "Credit Memo", 7: "a_x0020_b"}), insert(17, {1: 901}))
    copy(OWN, {"no": 1, "kind": 5, "text": 7}, table=17, view="WHERE(no=FILTER(900..))")

    site.load()

    assert site.sql('SELECT "kind", "text" FROM "T_view" ORDER BY "no"') == [("Credit Memo", "a_x0020_b"), (" ", "")]


@sqlite
def test_a_key_that_repeats_is_refused(site, copy):
    copy("ODataV4/Sums", {"Account": 3, "Amount": 17}, table=17, query=True, key=["Account"])

    assert problem(site.load(expect=1)).code == "endpoint.duplicate_keys"
    assert "T" not in site.database.tables()


def test_verify_names_what_was_tampered_with_and_repair_mends_it(site, copy):
    copy(ENTRIES)
    site.load()
    site.sql("""UPDATE "T" SET "description" = 'x' WHERE "entryNumber" = 1""")
    site.sql("""UPDATE "T" SET "id" = '00000000-0000-0000-0000-000000000001' WHERE "entryNumber" = 2""")
    site.steps(modify(17, [3], {7: "Since"}))

    verdict = site.verify(expect=3)

    assert (verdict.different, verdict.missing, verdict.extra, verdict.pending) == (1, 1, 1, 1)
    assert site.verify(repair=True).repaired
    assert site.verify().is_equal


@sqlite
def test_the_deletion_limit_holds_a_mass_deletion(site, copy):
    site.limit(deleted_rows=10)
    copy(ENTRIES)
    site.load()
    site.steps({"do": "truncate", "table": 17})

    assert problem(site.sync(expect=1)).code == "held.deletion"
    assert site.sync(confirm=True).row_counts.deleted == 300


@sqlite
@pytest.mark.parametrize("command", ["load", "sync"])
@pytest.mark.parametrize("endpoint", [ENTRIES, "api/v2.0/salesOrderLines"])
def test_with_no_count_a_short_read_still_deletes_nothing(site, copy, endpoint, command):
    copy(endpoint)
    rows = site.load().row_counts.inserted
    no_count = [{"kind": "status", "status": 400, "operation": "EntityCount"}] if endpoint == ENTRIES else []
    site.bc.faults([*no_count, {"kind": "short", "rows": 1, "times": 3 if no_count else 99}])
    site.before("Entities", lambda: site.bc.faults([]), when=lambda sent: " eq " in sent.get("$filter", ""))

    site.run(command, expect=None)

    assert site.value('SELECT count(*) FROM "T"') == rows


@sqlite
def test_a_key_that_cannot_be_looked_up_is_deleted_on_an_exact_count(site, copy):
    copy(QUERY)
    site.configure("source", page_rows=100)
    site.load()
    site.steps(delete(17, [9]))
    refuse = [{"kind": "status", "status": 400, "operation": "Entities"}]
    site.before("Entities", lambda: site.bc.faults(refuse), when=lambda sent: " eq " in sent.get("$filter", ""))

    assert site.sync().row_counts.deleted == 1
