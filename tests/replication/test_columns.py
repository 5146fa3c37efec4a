"""New columns are filled, and FlowFields are read again, without a load."""

import pytest

from bcdesk.diagnostics.drift import find_drift
from bcdesk.diagnostics.proof import latest_proof
from bcdesk.diagnostics.trace import trace
from bcdesk.health.status import check_status
from bcdesk.project import TableSettings
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

TABLE, KEY, NAME, NEW, ROWS = 80802, 1, 2, 9, 30
ID = 2000000000
VALUES = {
    "Text": ["x", " "],
    "Code": ["A"],
    "Integer": [-1],
    "BigInteger": [2**60],
    "Decimal": ["-0.001"],
    "Boolean": [True],
    "Option": [3],
    "Date": ["2030-01-31", "C2030-12-31"],
    "Time": ["00:00:00"],
    "DateTime": ["2030-01-31T10:00:00Z"],
    "Duration": [5],
    "Guid": ["5ba2f0c1-7d3e-4c59-9a41-0e6b8d27c3f4"],
}


def described(no, kind, name=None):
    more = {"Text": {"length": 20}, "Code": {"length": 20}, "Option": {"members": [[0, " "], [3, "Three"]]}}
    return {"field": no, "name": name or f"F{no}", "type": kind} | more.get(kind, {})


def make_table(site, fields=None, key="Integer", key_of=lambda number: number, **settings):
    """Loads a table whose `fields` are not mapped yet. Of each ten rows, the third and fourth may have values."""
    fields = fields or {NEW: "Text"}
    columns = [described(KEY, key), described(NAME, "Text"), *(described(no, kind) for no, kind in fields.items())]
    site.steps({"do": "add_table", "table": TABLE, "name": "Samples", "key": [KEY], "fields": columns})
    for company in site.project.settings.source.companies:
        for number in range(1, ROWS + 1):
            at = number % 10 - 3
            of_kind = {no: VALUES.get(kind, ["AAEC"]) for no, kind in fields.items()}
            values = {no: values[at] for no, values in of_kind.items() if 0 <= at < len(values)}
            site.steps(insert(TABLE, {KEY: key_of(number), NAME: "n"} | values, company=company))
    map_fields(site, **settings)
    site.sync()


def map_fields(site, *fields, **settings):
    site.copy(site.table(TABLE, "T", [KEY, NAME, *fields], **settings))


def begin_long_fill(site, **options):
    """The first of three ranges has been read."""
    make_table(site, **options)
    site.limit(scan_rows=10, fill_rows=10)
    map_fields(site, NEW, **{name: value for name, value in options.items() if name == "keep_deleted"})
    site.sync()


def states(site):
    return [table.state for table in check_status(site.project, ask_bc=False).tables]


def sync_until_filled(site):
    """Returns the requests for rows, and the number of syncs."""
    requests = []
    for syncs in range(1, 40):
        site.sync()
        requests += site.requests("Rows", TABLE)
        if "filling" not in states(site):
            return requests, syncs
    raise AssertionError("The fill does not end.")


def is_load(request):
    return NAME in request["fields"] and not any(each["field"] == 0 for each in request.get("ranges", ()))


def searches(request, no):
    return any(each["field"] == no for each in request.get("filters", ()))


@pytest.mark.parametrize("through_al", [False, pytest.param(True, marks=pytest.mark.through_al)])
@pytest.mark.parametrize("kinds", [list(VALUES)[:6], list(VALUES)[6:]], ids=["numbers", "dates"])
def test_a_small_table_gets_only_the_values_that_are_not_blank_in_its_first_sync(site, kinds, through_al):
    fields = dict(enumerate(kinds, 10))
    make_table(site, fields)
    map_fields(site, *fields)

    (result,) = site.sync().tables.values()

    assert site.differences() == []
    assert states(site) == ["current"]
    assert (result.rows, result.row_counts.inserted) == (ROWS, 0)
    reads = [request for request in site.requests("Rows", TABLE) if NAME not in request["fields"]]
    assert [request["fields"] for request in reads] == [[ID, no] for no in fields]
    assert all(map(searches, reads, fields))
    assert not any(map(is_load, site.requests("Rows", TABLE)))


def test_a_new_field_in_bc_that_is_blank_everywhere_costs_one_count(site):
    make_table(site)
    site.copy(TableSettings(table=TABLE, output="T"))
    site.sync()
    site.steps({"do": "add_field", "table": TABLE} | described(50000, "Decimal"))

    site.sync()

    assert site.differences() == []
    assert all(NAME in request["fields"] and not is_load(request) for request in site.requests("Rows", TABLE))


@on("sqlite")
@pytest.mark.parametrize("fields", [{NEW: "Blob"}, {9: "Code", 10: "Integer", 11: "Date"}], ids=["blob", "many"])
def test_fields_that_are_not_searched_for_are_read_together_for_every_row(site, fields):
    make_table(site, fields)
    site.limit(searched_fields=2, fill_sent_rows=8)
    site.change("source", page_rows=4)
    map_fields(site, *fields)

    requests, syncs = sync_until_filled(site)

    assert site.differences() == []
    assert syncs == 4
    assert {tuple(each["fields"]) for each in requests if NAME not in each["fields"]} == {(ID, *fields), (ID,)}


@on("sqlite")
def test_a_fill_ends_although_a_share_stops_just_after_the_last_row_of_a_range(site):
    make_table(site, key="Code", key_of=lambda number: f"K{number:02}", view="WHERE(Field1=1(K01|K02))")
    site.limit(counted_together_rows=1, scan_rows=3, searched_fields=0, fill_sent_rows=2)
    map_fields(site, NEW, view="WHERE(Field1=1(K01|K02))")

    sync_until_filled(site)

    assert site.sql('SELECT "F9" FROM "T"') == [("",), ("",)]


@on("sqlite", "postgres")
@pytest.mark.parametrize(
    ("key", "key_of"),
    [
        ("Integer", lambda number: number**5 - 100),
        ("Code", lambda number: f"INV {number:02}{'*' * (number % 2)}"),
        ("Date", lambda number: f"2030-01-{number:02}"),
    ],
)
def test_no_request_of_a_fill_looks_through_many_more_rows_than_the_limit(site, key, key_of):
    make_table(site, key=key, key_of=key_of)
    site.limit(scan_rows=5, fill_rows=10, rows_per_commit=4)
    site.change("source", page_rows=5)
    map_fields(site, NEW)
    scanned, before = [], []

    def note(operation, request):
        if before:
            scanned.append(site.bc.scanned_rows - before.pop())
        selection = request["selections"][0] if operation == "Counts" else request
        if searches(selection, NEW) or request.get("fields") == [ID, NEW]:
            before.append(site.bc.scanned_rows)

    site.bc.before_request = note
    requests, syncs = sync_until_filled(site)

    assert site.differences() == []
    assert syncs > 2
    assert 0 < max(scanned) <= 15
    assert not any(map(is_load, requests))


@on("sqlite", "postgres")
def test_a_fill_misses_no_row_where_bc_sorts_the_keys_in_another_order(site):
    make_table(site, key="Code", key_of=lambda number: f"{['A', 'Å', 'Z', 'B-', '(&'][number % 5]}'{number}")
    site.limit(scan_rows=2, fill_rows=10)
    map_fields(site, NEW)

    sync_until_filled(site)

    assert site.differences() == []


def test_during_a_fill_changes_arrive_and_everything_says_that_the_column_is_incomplete(site):
    begin_long_fill(site)
    site.steps(modify(TABLE, [25], {NAME: "changed"}), delete(TABLE, [26]), rename(TABLE, [23], [0]))

    (result,) = site.sync().tables.values()

    assert (result.rows, result.row_counts.deleted) == (ROWS - 1, 1)
    assert site.sql('SELECT "F1", "F2", "F9" FROM "T" WHERE "F1" IN (0, 24, 25) ORDER BY 1') == [
        (0, "n", "x"),
        (24, "n", None),
        (25, "changed", ""),
    ]
    health = check_status(site.project)
    assert [(table.state, table.filling) for table in health.tables] == [("filling", ("F9",))]
    assert [concern.code for concern in health.concerns] == ["status.filling"]
    assert site.value("SELECT state FROM bcdesk_status") == "pending"
    assert [drift.kind for drift in find_drift(site.project)] == ["filling"]
    assert [trace(site.project, "T", [key]).status for key in ("3", "24")] == ["equal", "filling"]
    verdict = site.verify()
    assert (verdict.is_equal, verdict.filling) == (True, ("F9",))
    assert "F9" in str(verdict)
    assert [table.outcome for table in latest_proof(site.project).tables] == ["unproved"]

    sync_until_filled(site)

    assert site.differences() == []
    assert check_status(site.project).is_healthy
    assert site.value("SELECT state FROM bcdesk_status") == "ok"
    assert [table.outcome for table in latest_proof(site.project).tables] == ["outdated"]


@on("sqlite")
def test_a_verify_during_a_fill_finds_and_repairs_what_is_really_wrong(site):
    begin_long_fill(site)
    site.sql("""UPDATE "T" SET "F9" = NULL WHERE "F1" = 3""")
    site.sql("""UPDATE "T" SET "F9" = 'wrong' WHERE "F1" = 5""")
    site.sql("""UPDATE "T" SET "F2" = 'wrong' WHERE "F1" = 23""")

    found = site.verify(expect=3).differences

    assert sorted((each.key, [cell.column for cell in each.cells]) for each in found) == [
        (("23",), ["F2"]),
        (("3",), ["F9"]),
        (("5",), ["F9"]),
    ]
    assert trace(site.project, "T", ["5"]).status == "different"
    assert site.verify(repair=True).repaired
    assert sum(map(is_load, site.requests("Rows", TABLE))) == 1, "only the comparison reads all rows"
    assert states(site) == ["filling"]
    assert sync_until_filled(site)[1] == 2
    assert site.differences() == []


@on("sqlite")
def test_the_changes_of_all_tables_come_before_any_fill(site):
    make_table(site)
    customers = site.customers()
    site.copy(site.table(TABLE, "T", [KEY, NAME]), customers)
    site.sync()
    site.change("source", max_requests=1)
    site.copy(site.table(TABLE, "T", [KEY, NAME, NEW]), customers)
    site.steps(modify(18, ["10000"], {2: "Changed"}))

    site.sync()

    reads = [(sent["table"], sent["fields"]) for sent in site.requests("Rows")]
    assert [table for table, _ in reads].index(18) < reads.index((TABLE, [ID, NEW]))


@on("sqlite")
@pytest.mark.parametrize("command", ["sync", "load"])
def test_a_company_that_the_run_left_out_shows_the_new_column_as_unfilled_and_needs_no_load(site, command):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    make_table(site)
    site.copy(TableSettings(table=TABLE, output="T"))
    site.sync()
    site.steps({"do": "add_field", "table": TABLE} | described(50000, "Integer"))

    site.run(command, companies=(first,))

    assert states(site) == ["current", "filling"]
    assert site.value("SELECT state FROM bcdesk_status WHERE company = ?", second) == "pending"
    assert all(table.verdict.is_equal for table in site.run("verify").tables.values())
    site.sync()
    assert not any(map(is_load, site.requests("Rows", TABLE)))
    assert states(site) == ["current", "current"]
    assert site.differences() == []


@on("sqlite")
def test_a_row_that_is_deleted_during_a_fill_is_kept_without_a_false_blank(site):
    make_table(site, keep_deleted=True)
    map_fields(site, NEW, keep_deleted=True)
    site.before(
        "Counts", lambda: site.steps(delete(TABLE, [3])), when=lambda sent: searches(sent["selections"][0], NEW)
    )

    site.sync()

    assert site.sql('SELECT "F1", "F9" FROM "T" WHERE "_deleted_at" IS NOT NULL') == [(3, None)]
    assert site.differences(where='AND "_deleted_at" IS NULL') == []


@on("sqlite")
@pytest.mark.parametrize("kind", ["Text", "Blob"])
def test_a_read_that_ends_early_fails_and_is_made_again(site, kind):
    make_table(site, {NEW: kind})
    map_fields(site, NEW)
    fault = {"kind": "short", "operation": "Rows", "times": 1}
    site.before("Rows", lambda: site.bc.faults([fault]), when=lambda sent: sent["fields"] == [ID, NEW])

    assert problem(site.sync(expect=1)).code == "replication.incomplete"

    site.sync()
    assert site.differences() == []


@on("sqlite")
@pytest.mark.parametrize("cause", ["restore", "filter", "load"])
def test_a_load_ends_a_fill(site, cause):
    site.steps({"do": "backup"})
    make_table(site)
    site.steps({"do": "backup"})
    site.limit(scan_rows=10, fill_rows=10)
    map_fields(site, NEW)
    site.sync()
    if cause == "restore":
        site.steps({"do": "restore"})
    elif cause == "filter":
        map_fields(site, NEW, view="WHERE(F2=FILTER(n))")

    site.run("load" if cause == "load" else "sync")

    assert any(map(is_load, site.requests("Rows", TABLE)))
    assert site.differences() == []
    assert states(site) == ["current"]


@on("sqlite")
def test_a_field_that_is_taken_out_during_its_fill_and_put_back_is_filled_from_the_start(site):
    begin_long_fill(site)
    map_fields(site)
    site.sync()
    assert states(site) == ["current"]
    map_fields(site, NEW)

    requests, syncs = sync_until_filled(site)

    assert (syncs, any(map(is_load, requests))) == (3, False)
    assert site.differences() == []


@on("sqlite")
def test_a_column_that_gets_another_field_is_loaded_so_that_it_never_mixes_the_two(site):
    make_table(site)
    site.copy(site.table(TABLE, "T", [KEY, NEW], {NEW: "F2"}))
    site.limit(scan_rows=10, fill_rows=10)

    site.sync()

    assert site.sql('SELECT DISTINCT "F2" FROM "T" ORDER BY 1') == [("",), (" ",), ("x",)]
    assert states(site) == ["current"]


def test_a_new_date_adds_its_closing_dates_to_those_of_the_others(site):
    make_table(site, {8: "Date", NEW: "Date"})
    site.steps(modify(TABLE, [3], {8: "C2029-12-31"}), modify(TABLE, [14], {8: None}), modify(TABLE, [24], {NEW: None}))
    for fields in ([8], [8, NEW]):
        map_fields(site, *fields)
        site.sync()

        assert not any(map(is_load, site.requests("Rows", TABLE)))
        assert site.differences() == []


@on("sqlite", "postgres")
def test_a_column_that_someone_has_renamed_in_sql_is_added_and_filled_again(site):
    make_table(site)
    site.sql('ALTER TABLE "T" RENAME COLUMN "F2" TO "Other"')

    site.sync()

    assert site.differences() == []
    assert site.sql('SELECT "F2" FROM "T_view" WHERE "F1" = 1') == [("n",)]


def test_an_adopted_column_with_old_values_is_read_for_every_row(site):
    make_table(site)
    site.sql('CREATE TABLE "Old" ("F1" int NOT NULL PRIMARY KEY, "F2" varchar(20), "F9" varchar(20) NULL)')
    site.sql("""INSERT INTO "Old" VALUES (1, 'old', 'old'), (3, 'old', 'old')""")
    site.copy(site.table(TABLE, "Old", [KEY, NAME], adopt=True))
    site.sync(confirm=True)
    site.copy(site.table(TABLE, "Old", [KEY, NAME, NEW], adopt=True))

    site.sync()

    assert not any(map(is_load, site.requests("Rows", TABLE)))
    assert site.differences() == []


@on("sqlite")
@pytest.mark.parametrize("is_row_gone", [False, True])
def test_a_large_endpoint_sends_only_its_key_and_the_new_property(site, is_row_gone):
    make_table(site)
    properties = {"F1": KEY, "F2": NAME, "SystemModifiedAt": 2000000003}
    publish = {"do": "publish", "endpoint": "api/a/b/v1.0/samples", "table": TABLE}
    site.steps(publish | {"fields": properties}, {"do": "clock", "offset": 3600})
    site.limit(small_endpoint_rows=0)
    site.copy(TableSettings(endpoint=publish["endpoint"], output="E"))
    site.sync()
    site.steps(publish | {"fields": properties | {"F9": NEW}}, *[delete(TABLE, [1])] * is_row_gone)

    site.sync()

    assert site.sql('SELECT "F1", "F9" FROM "E" ORDER BY 1') == [tuple(row) for row in site.bc.rows(TABLE, [KEY, NEW])]
    assert states(site) == ["current"]
    unfiltered = [sent["$select"] for sent in site.requests("Entities") if "$filter" not in sent]
    assert any("F2" in select for select in unfiltered) == is_row_gone


def test_a_sync_reads_only_the_flow_fields_of_unchanged_rows(site):
    site.copy(site.table(27, "Item", [1, 3, 68]))
    site.sync()
    (first,), (second,), *_ = site.bc.rows(27, [1])
    site.steps(insert(32, {2: first, 12: "5"}), modify(27, [second], {3: "Changed"}))

    (result,) = site.sync().tables.values()

    assert site.differences() == []
    assert result.row_counts.updated == 2
    assert [sent["fields"] for sent in site.requests("Rows", 27) if not sent.get("ranges")] == [[ID, 68]]


@on("sqlite")
def test_a_flow_field_that_a_read_has_passed_over_is_looked_up(site):
    site.copy(site.table(27, "Item", [1, 3, 68]))
    site.sync()
    site.steps(insert(32, {2: site.bc.rows(27, [1])[-1][0], 12: "5"}))
    site.bc.faults([{"kind": "short", "operation": "Rows", "times": 1}])

    site.sync()

    assert site.differences() == []
