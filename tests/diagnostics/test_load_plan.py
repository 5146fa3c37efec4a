"""The plan before a load, against the demo and the loads that follow it."""

import json
import shutil
from dataclasses import replace

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.destinations.room import VOLUMES, Room, sql_server_room
from bcdesk.diagnostics.load_plan import LoadPlan, plan_load
from bcdesk.diagnostics.load_plan_wording import concerns, summary
from bcdesk.diagnostics.loaded_tables import loaded_tables
from bcdesk.model.control import RunControl
from bcdesk.project import ScheduleSettings, TableSettings
from bcdesk.runs.request import RunRequest
from tests.support.databases import on
from tests.support.site import Site

GIB = 2**30
PAGES_IN_A_GIB = GIB // 8192
ENTRIES = "api/v2.0/generalLedgerEntries"


def plan_of(site, command="load", timer=None, **request):
    site.bc.requests.clear()
    options = {"timer": timer} if timer else {}
    return plan_load(site.project, RunRequest(command, limits=site.limits, **request), **options)


def rows_of(plan):
    return {(table.output, table.company): table.rows for table in plan.tables}


def dry_run(cli, site, *arguments, exit_code=0):
    result = cli("load", "--dry-run", "--json", "--project", site.project.folder, *arguments)
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_plan_has_the_rows_of_the_load_and_writes_nothing(site, bc, tmp_path):
    site.change("source", companies=tuple(bc.companies[:2]))
    site.copy(
        site.entries(view="WHERE(Amount=FILTER(>0))"),
        site.customers(keep_deleted=True),
        TableSettings(endpoint=ENTRIES, output="Entries", view="WHERE(entryNumber=FILTER(<300))"),
    )
    before = files_in(tmp_path)
    plan = plan_of(site)
    assert files_in(tmp_path) == before
    assert not site.database.tables() & {"bcdesk_settings", "GL_Entry"}
    assert not any("owner" in sent for _, sent in bc.requests)
    assert all(table.bytes for table in plan.tables if table.rows)
    assert (plan.exit_code, concerns(plan)) == (0, [])
    loaded = {(name.output, name.company): table.rows for name, table in site.load().tables.items()}
    assert (rows_of(plan), plan.rows) == (loaded, sum(loaded.values()))


@on("sqlite", "postgres")
def test_the_disk_is_within_a_fifth_of_what_the_load_takes(database, tmp_path):
    with DemoServer(rows=8000) as bc:
        site = Site(bc, database, tmp_path / "site")
        site.copy(site.table(17, "GL_Entry"))
        plan = plan_of(site)
        site.load()
        again = plan_of(site)
    pages = """SELECT SUM(pgsize) FROM dbstat JOIN sqlite_master USING (name) WHERE tbl_name = 'GL_Entry'"""
    used = database.value(database.pick(sqlite=pages, postgres="""SELECT pg_total_relation_size('"GL_Entry"')"""))
    assert plan.bytes == pytest.approx(used, rel=0.2)
    assert (again.bytes, again.tables[0].first_load) == (0, False)
    assert 0.7 * used < again.peak_bytes < used


@on("sqlite")
def test_a_mapping_takes_less_and_a_second_company_needs_staging(site, bc):
    site.copy(site.table(17, "GL_Entry"))
    whole = plan_of(site)
    assert whole.peak_bytes == whole.bytes
    site.copy(site.entries())
    assert plan_of(site).bytes < 0.7 * whole.bytes
    site.change("source", companies=tuple(bc.companies[:2]))
    both = plan_of(site)
    assert 0 < both.peak_bytes - both.bytes < both.tables[1].bytes


@on("sqlite")
@pytest.mark.parametrize(("parallel_rows", "share"), [(20_000, 1), (500, 1 / 4)])
def test_the_time_follows_the_sample_and_the_partitions(site, bc, parallel_rows, share):
    now = [0]

    def take_time(operation, request):
        now[0] += 0.1 * request["maxRows"] if operation == "Rows" else 0

    site.copy(site.entries())
    site.change("source", max_requests=4)
    site.limit(parallel_rows=parallel_rows)
    bc.before_request = take_time
    plan = plan_of(site, timer=lambda: now[0])
    assert plan.seconds == pytest.approx(100 * share, abs=1.5)
    assert plan.longest_seconds == pytest.approx(100, abs=1.5)
    assert [sent["maxRows"] for sent in site.requests("Rows")] == [1, 100]


@on("sqlite")
def test_the_command_honours_tables_companies_and_schedules(site, bc, cli):
    first, second = bc.companies[:2]
    site.change("source", companies=(first, second))
    nightly = ScheduleSettings(name="Nightly", command="load", at="02:00", tables=("18",), companies=(second,))
    site.change(schedules=(nightly, ScheduleSettings(name="Sync", every="15m")))

    def planned(*arguments):
        return [(table["output"], table["company"]) for table in dry_run(cli, site, *arguments)["tables"]]

    assert planned("--table", 18) == [("Customer", first), ("Customer", second)]
    assert planned("--table", 18, "--company", second) == planned("--schedule", "Nightly") == [("Customer", second)]
    assert dry_run(cli, site, "--table", "Nope", exit_code=2)["problem"]["code"] == "table.unknown"
    assert dry_run(cli, site, "--schedule", "Sync", exit_code=2)["problem"]["code"] == "schedule.invalid"
    text = cli("load", "--dry-run", "--project", site.project.folder, "--table", 17, "--company", first).stdout
    assert all(words in text for words in ("Rows: 1,000 in 1 table.", "factor of two", "Nothing was written."))
    assert not site.project.logs.exists()


@on("sqlite")
def test_a_table_that_fails_or_is_not_counted_leaves_the_others_their_plan(site, bc, cli):
    lines = TableSettings(endpoint="api/v2.0/salesOrderLines", output="Lines")
    site.copy(site.entries(), site.table(49_999, "Gone"), site.customers(), lines)
    site.steps({"do": "permission", "table": 18, "access": "deny"})
    plan = dry_run(cli, site, exit_code=1)
    assert plan["rows"] == 1000
    assert {table["output"] for table in plan["tables"] if table["problem"]} == {"Gone", "Customer"}
    assert "Lines, so the totals leave them out" in plan["concerns"][-1]["what"]


@on("sqlite")
def test_a_full_disk_is_said_with_its_next_step(site, cli, monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage._replace(free=100_000))
    (concern,) = dry_run(cli, site, exit_code=3)["concerns"]
    assert (concern["code"], "Free some disk" in concern["next_step"]) == ("plan.no_room", True)


@pytest.mark.parametrize(
    ("edition", "version", "needed", "code"),
    [(4, 16, 5, None), (4, 16, 7, "plan.little_room"), (4, 16, 9, "plan.no_room"), (4, 17, 9, None), (2, 16, 99, None)],
)
def test_express_has_a_cap_that_its_log_does_not_count_towards(edition, version, needed, code):
    files = [(0, 3 * PAGES_IN_A_GIB, -1, 8192, 2 * PAGES_IN_A_GIB), (1, 1024, 2**28, 8192, 100)]
    room = sql_server_room(files, edition, version, None)
    plan = LoadPlan("BC", "SQL Server", bytes=GIB, peak_bytes=needed * GIB, log_bytes=20 * GIB, room=room)
    assert [concern.code for concern in concerns(plan)] == ([code] if code else [])
    assert all("another edition" in concern.next_step for concern in concerns(plan))
    assert ("Express's cap" in summary(plan)["Room"]) == (edition == 4)


def test_the_limits_of_sql_servers_files_and_disk_are_each_a_room(tsql):
    tsql.statements.add(VOLUMES)
    files = [(0, 2 * PAGES_IN_A_GIB, -1, 0, PAGES_IN_A_GIB), (1, 1024, PAGES_IN_A_GIB, 8192, 0)]
    room = sql_server_room(files, 2, 16, 5 * GIB)
    assert room == [Room("data_files", GIB, 2 * GIB), Room("log_files", GIB, GIB), Room("disk", 6 * GIB)]
    plan = LoadPlan("BC", "SQL Server", peak_bytes=GIB // 2, log_bytes=2 * GIB, room=room)
    assert plan.exceeded == [room[1]]
    assert replace(plan, peak_bytes=5 * GIB).exceeded == room


def test_a_load_beyond_its_schedules_time_limit_is_said():
    plan = LoadPlan("BC", "SQLite", longest_seconds=7200, time_limit_seconds=3600)
    assert [concern.code for concern in concerns(plan)] == ["plan.time_limit"]


@on("sqlite")
def test_a_sync_plans_only_what_was_never_loaded(site, bc):
    def has_first_load(**request):
        return loaded_tables(site.project, RunRequest("sync", **request), RunControl()).has_first_load

    first, second = bc.companies[:2]
    site.copy(site.customers())
    assert has_first_load()
    site.load()
    assert (has_first_load(), plan_of(site, "sync").tables) == (False, [])
    site.change("source", companies=(first, second))
    assert (has_first_load(), has_first_load(companies=(first,))) == (True, False)
    assert list(rows_of(plan_of(site, "sync"))) == [("Customer", second)]
    site.sync()
    site.copy(site.customers(), site.entries())
    assert (has_first_load(), has_first_load(tables=("Customer",))) == (True, False)
