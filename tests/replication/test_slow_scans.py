"""A BC that times out on any request that has to look through many rows."""

import itertools
import json

import pytest

from bcdesk.bc import http
from bcdesk.cli.bccl import run_line
from bcdesk.health.status import check_status
from bcdesk.planning.connect import open_source
from bcdesk.replication.row_version.tracker import UNPROVED_AS_OF
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

SCANS_TIME_OUT = [{"kind": "timeout", "scanned": 60, "operation": name} for name in ("Rows", "Counts")]
TABLE = 80_000
KEYS = {
    "Integer": lambda number: 7 * number - 100,
    "BigInteger": lambda number: str(2**53 + number),
    "Code": lambda number: f"{'Å#'[number % 2]}{number:03}{'*|@'[number % 3]}",
    "Date": lambda number: f"{'C' if number % 2 else ''}{1900 + number}-12-31",
}


def slow_table(site, kind, **settings):
    """200 rows, of which every tenth is Marked."""
    fields = [
        {"field": 1, "name": "Id", "type": kind, "length": 10 if kind == "Code" else None},
        {"field": 2, "name": "Marked", "type": "Boolean"},
    ]
    rows = [insert(TABLE, {1: KEYS[kind](number), 2: number % 10 == 0}) for number in range(200)]
    site.steps({"do": "add_table", "table": TABLE, "name": "Slow", "key": [1], "fields": fields}, *rows)
    site.copy(site.table(TABLE, "Slow", **settings))
    site.change("source", page_rows=50)
    site.bc.faults(SCANS_TIME_OUT)
    return KEYS[kind]


def copied_ids(site):
    return sorted(str(row["SystemId"]).lower() for row in site.database.records('SELECT * FROM "Slow"'))


def marked_ids(site):
    return sorted(system_id for system_id, marked in site.bc.rows(TABLE, [2_000_000_000, 2]) if marked)


@pytest.mark.parametrize("kind", KEYS)
def test_a_slow_table_is_loaded_synced_and_verified_in_key_ranges(site, kind):
    key = slow_table(site, kind)
    cut, unproved = site.load().warnings
    assert "read in key ranges" in cut
    assert f"--version-keys {TABLE}" in cut
    assert "current_as_of does not advance" in unproved
    assert site.differences() == []
    site.steps(
        modify(TABLE, [key(150)], {2: False}),
        delete(TABLE, [key(20)]),
        rename(TABLE, [key(180)], [key(20)]),
        insert(TABLE, {1: key(900)}),
    )
    site.change("source", retries=0)
    site.sync()
    assert site.differences() == []
    assert site.verify().is_equal


def test_a_filtered_read_is_cut_and_resumes_in_a_later_run(site, monkeypatch):
    monkeypatch.setattr(http, "FIRST_DELAY", 0)
    slow_table(site, "Code", view="WHERE(Marked=CONST(true))")
    site.before("Rows", lambda: site.bc.faults([{"kind": "status", "status": 400}]), number=14)
    site.load(expect=1)
    site.bc.before_request = None
    site.bc.faults(SCANS_TIME_OUT)
    site.load()
    assert any("Resuming the load" in getattr(event, "text", "") for event in site.events)
    assert copied_ids(site) == marked_ids(site)


def current_as_of(site):
    return str(site.value("SELECT current_as_of FROM bcdesk_status"))


def count_whole_tables_quickly(site, then=lambda operation, request: None):
    """As BC does for a table that has an index of sums. `then` sees each request too."""

    def hook(operation, request):
        is_whole_count = operation == "Counts" and request["selections"] == [{"table": TABLE}]
        site.bc.faults([] if is_whole_count else SCANS_TIME_OUT)
        then(operation, request)

    site.bc.before_request = hook


def evade_the_reader(site, places):
    """Renames a row to each of the places in turn, just before the key range that holds it is read."""

    def hook(operation, request):
        ends = [each["values"][0] for each in request.get("filters", []) if each["expression"] == ">%1"]
        if operation == "Rows" and "ranges" in request and len(places) > 1 and ends and 0 < places[0] - ends[0] < 90:
            site.steps(rename(TABLE, [places.pop(0)], [places[0]]))

    return hook


@on("sqlite", "postgres")
@pytest.mark.parametrize("counts_whole_tables", [True, False])
def test_current_as_of_stays_while_a_row_may_have_evaded_every_pass(site, counts_whole_tables):
    key = slow_table(site, "Integer")
    site.change("source", retries=0)
    count_whole_tables_quickly(site)
    site.load()
    loaded = current_as_of(site)
    places = [key(199) + 1, key(120) + 1, key(70) + 1, key(20) + 1]
    site.steps(insert(TABLE, {1: places[0]}), modify(TABLE, [key(0)], {2: False}), {"do": "clock", "offset": 3600})
    site.bc.before_request = evade_the_reader(site, places)
    if counts_whole_tables:
        count_whole_tables_quickly(site, site.bc.before_request)

    warnings = site.sync().warnings

    assert len(places) == 1
    assert len(copied_ids(site)) == 200
    assert not site.value('SELECT "Marked" FROM "Slow" WHERE "Id" = ?', key(0))
    assert current_as_of(site) == loaded
    assert "current_as_of does not advance" in warnings[-1]
    count_whole_tables_quickly(site)
    site.sync()
    assert site.differences() == []
    assert current_as_of(site) > loaded


@on("sqlite", "postgres")
@pytest.mark.parametrize("view", ["", "WHERE(Marked=CONST(true))"])
def test_current_as_of_advances_on_a_slow_table_that_only_grows(site, view):
    key = slow_table(site, "Integer", view=view)
    count_whole_tables_quickly(site)
    site.load()
    loaded, numbers = current_as_of(site), itertools.count(200)
    site.steps({"do": "clock", "offset": 3600})

    def post_an_entry(operation, request):
        if operation == "Rows" and (number := next(numbers)) % 5 == 0:
            site.steps(insert(TABLE, {1: key(number), 2: True}))

    count_whole_tables_quickly(site, post_an_entry)
    [warning] = site.sync().warnings
    assert "read in key ranges" in warning
    assert current_as_of(site) > loaded > UNPROVED_AS_OF


@on("sqlite", "postgres")
def test_a_load_that_may_have_missed_a_row_promises_nothing(site):
    slow_table(site, "Integer")
    site.load()
    assert site.differences() == []
    assert current_as_of(site).startswith("2000-01-01 00:00:00")
    assert not check_status(site.project, ask_bc=False).is_healthy


@on("sqlite")
@pytest.mark.parametrize("counts_whole_tables", [True, False])
def test_getdata_writes_nothing_unless_it_is_proved_to_have_every_row(site, monkeypatch, capsys, counts_whole_tables):
    slow_table(site, "Integer")
    monkeypatch.chdir(site.project.folder)
    if counts_whole_tables:
        count_whole_tables_quickly(site)
    exit_code = run_line(["-t", "getdata", "-s", f"table={TABLE}", "-o", "slow.json"])
    if counts_whole_tables:
        assert exit_code == 0
        (records,) = json.loads(site.project.path("slow.json").read_bytes()).values()
        assert len(records) == 200
    else:
        assert exit_code == 1
        assert "could not prove" in capsys.readouterr().err
        assert not site.project.path("slow.json").exists()


@pytest.mark.parametrize("moves", [1, 2])
def test_a_new_row_that_moves_into_a_range_that_was_read_still_arrives(site, moves):
    key = slow_table(site, "Integer")
    site.change("source", retries=0)
    site.load()
    site.steps(insert(TABLE, {1: key(199) + 1}))
    places = [key(199) + 1, key(100) + 1, key(0) + 1][: moves + 1]
    site.bc.before_request = evade_the_reader(site, places)
    site.sync()
    assert len(places) == 1
    assert site.differences() == []


@pytest.mark.parametrize(("command", "adds_a_column"), [("sync", False), ("load", False), ("load", True)])
def test_a_copied_row_stays_however_often_it_moves_into_a_range_that_was_read(site, command, adds_a_column):
    key = slow_table(site, "Integer")
    site.change("source", retries=0)
    site.load()
    if adds_a_column:
        site.steps({"do": "add_field", "table": TABLE, "field": 3, "name": "New", "type": "Integer"})
    places = [key(199), key(120) + 1, key(70) + 1, key(20) + 1]

    def move_behind_the_reader(operation, request):
        if operation != "Rows" or len(request["fields"]) == 1 or len(places) == 1:
            return
        ends = [each["values"][0] for each in request.get("filters", []) if each["expression"] == ">%1"]
        # A load's main read is not cut. Its fourth page is the last.
        is_last_page = len(places) == 4 and str(key(149)) in request.get("cursor", "")
        if is_last_page or (ends and 0 < places[0] - ends[0] < 90):
            site.steps(rename(TABLE, [places.pop(0)], [places[0]]))

    before = copied_ids(site)
    site.bc.before_request = move_behind_the_reader
    site.run(command)
    assert len(places) == 1
    assert copied_ids(site) == before
    assert site.differences() == []


@pytest.mark.parametrize(("order", "wanted"), [("key", 150), ("keyDescending", 50)])
def test_the_first_match_is_found_beyond_ranges_that_hold_none(site, order, wanted):
    key = slow_table(site, "Integer")
    site.steps(modify(TABLE, "", {2: False}), modify(TABLE, [key(wanted)], {2: True}))
    [layout] = site.layouts()
    with open_source(site.project) as source:
        reader = source.table_reader(source.companies()[0], layout.with_fields(1), "WHERE(Field2=1(1))")
        assert list(reader.page(order=order, limit=1).rows) == [(key(wanted),)]


def test_large_pages_that_time_out_are_not_taken_for_a_slow_search(site):
    slow_table(site, "Integer", view="WHERE(Marked=CONST(true))")
    site.bc.faults([{"kind": "timeout", "above": 12}])
    assert not site.load().warnings
    assert copied_ids(site) == marked_ids(site)


def test_a_count_that_times_out_however_small_it_is_fails_the_table(site, monkeypatch):
    monkeypatch.setattr(http, "FIRST_DELAY", 0)
    slow_table(site, "Code")
    site.bc.faults([{"kind": "status", "status": 408, "operation": "Counts"}])
    assert problem(site.load(expect=1)).code == "bc.timeout"
    assert len(site.requests("Counts")) < 20
