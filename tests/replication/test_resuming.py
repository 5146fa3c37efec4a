"""Runs that are killed, cancelled, throttled or slow."""

import subprocess
import sys
import threading

import pytest

from bcdesk.demo.storage.apps import BASE_APPLICATION
from bcdesk.health.status import check_status
from bcdesk.journal import JournalFollower, list_runs
from bcdesk.model.events import TableFinished, Waiting
from tests.support.databases import on
from tests.support.site import insert, modify, problem

pytestmark = on("sqlite", "postgres")


@pytest.fixture
def ledger(site):
    site.change("source", page_rows=100)
    site.copy(site.entries())
    return site


def pages_read(site):
    return [request for request in site.requests("Rows", 17) if request["order"] == "key" and request["maxRows"] > 1]


def staged(site):
    return site.value('SELECT COUNT(*) FROM "bcdesk_stage_GL_Entry"')


def test_a_killed_load_is_taken_over_and_resumed(ledger):
    reached, killed = threading.Event(), threading.Event()
    ledger.before("Rows", lambda: reached.set() or killed.wait(60), number=8)
    with subprocess.Popen(
        [sys.executable, "-m", "bcdesk", "load"], cwd=ledger.project.folder, stdout=subprocess.DEVNULL
    ) as run:
        assert reached.wait(60)
        while staged(ledger) < 700:
            assert run.poll() is None
        assert problem(ledger.sync(expect=4)).code == "busy"
        run.kill()
    killed.set()
    if ledger.database.kind == "postgres":
        while ledger.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"):
            pass
    assert JournalFollower(list_runs(ledger.project.logs)[-1]).read_all().status == "interrupted"
    ledger.steps(modify(17, [1], {7: "Edited meanwhile"}))

    state = ledger.sync()

    assert len(pages_read(ledger)) == 3 + 1  # The rest of the load, and the changes since it began.
    assert any("interrupted" in warning for warning in state.warnings)
    assert ledger.differences() == []


@pytest.mark.parametrize("how", ["cancel", "lost connection"])
def test_a_load_in_key_ranges_resumes_where_each_range_stopped(site, ledger, how):
    site.limit(parallel_rows=0)
    stop = threading.Event()

    def halfway(event):
        if getattr(event, "phase", "") == "reading" and event.rows >= 300:
            stop.set() if how == "cancel" else ledger.bc.faults([{"kind": "drop"}])

    ledger.load(expect=130 if how == "cancel" else 1, stop=stop, listener=halfway)
    ledger.bc.faults([])
    kept = staged(ledger)

    ledger.load()

    assert kept >= 300
    assert len(pages_read(ledger)) <= (1000 - kept) // 100 + 3
    assert ledger.differences() == []


def test_staging_from_another_filter_is_not_resumed(ledger):
    ledger.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "after": 3}])
    ledger.load(expect=1)
    ledger.bc.faults([])
    ledger.copy(ledger.entries(view="WHERE(Field1=1(200..))"))

    ledger.load()

    assert ledger.differences(keep=lambda row: row[1] >= 200) == []


def test_staging_from_before_an_apps_upgrade_is_not_resumed(ledger):
    ledger.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "after": 3}])
    ledger.load(expect=1)
    ledger.bc.faults([])
    # As if the upgrade had changed these values in BC, under their old versions.
    assert staged(ledger)
    ledger.sql("""UPDATE "bcdesk_stage_GL_Entry" SET "Description" = 'Before the upgrade'""")
    ledger.steps({"do": "install_app", "id": BASE_APPLICATION, "version": "30.0.0.0"})

    ledger.load()

    assert ledger.differences() == []


def test_a_sync_that_resumes_a_load_leaves_the_table_current(ledger):
    ledger.steps({"do": "clock", "offset": -86_400})
    ledger.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "after": 3}])
    ledger.sync(expect=1)
    ledger.bc.faults([])
    ledger.steps({"do": "clock", "offset": 0})

    assert ledger.sync().row_counts.inserted == 1000

    (table,) = check_status(ledger.project, ask_bc=False).tables
    assert (table.state, (table.as_of - table.values_verified).total_seconds() > 86_000) == ("current", True)


def test_a_long_load_holds_up_no_other_tables_sync(site):
    site.copy(site.customers())
    site.sync()
    site.copy(site.entries(), site.customers())
    site.steps(insert(18, {1: "X"}))
    synced, order = threading.Event(), []
    site.before("Rows", lambda: synced.wait(60), when=lambda request: request["table"] == 17)

    def note(event):
        if isinstance(event, TableFinished):
            order.append(event.table_company.output)
            synced.set()

    site.sync(listener=note)

    assert order == ["Customer", "GL_Entry"]


def test_the_whole_table_is_never_sorted_by_version(ledger):
    lowest = min(int(version) for (version,) in ledger.bc.rows(17, [0]))
    highest = max(int(version) for (version,) in ledger.bc.rows(17, [0]))

    ledger.load()

    by_version = [request["ranges"][0] for request in ledger.requests("Rows") if request["order"] == "version"]
    assert by_version
    assert all(int(window["from"]) > highest >= lowest for window in by_version)


def test_pages_shrink_after_a_timeout(site):
    site.copy(site.entries())
    site.bc.faults([{"kind": "timeout", "above": 250}])

    site.load()

    assert [request["maxRows"] for request in pages_read(site)][:5] == [5000, 1250, 312, 78, 78]
    assert site.differences() == []


def test_throttling_is_waited_out_visibly_and_an_ordinary_refusal_is_not_retried(ledger):
    rules = [
        {"status": 429, "retryAfter": 0},
        {"status": 429},
        {"status": 503},
        {"status": 400, "message": "Try again later."},
    ]
    ledger.bc.faults([rule | {"kind": "status", "operation": "Rows", "times": 1} for rule in rules])
    ledger.sync()
    assert sum(isinstance(event, Waiting) and event.reason == "throttled" for event in ledger.events) >= 2
    assert ledger.differences() == []
    ledger.steps(insert(17, {5: 1}))
    ledger.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "message": "No."}])

    ledger.sync(expect=1)

    assert len(ledger.requests("Rows")) == 1


def test_one_limiter_covers_every_table_and_range(site):
    site.limit(parallel_rows=0)
    site.change("source", page_rows=100, max_requests=3)
    site.copy(*(site.table(17, "E" * length, [1]) for length in (1, 2, 3)))
    site.bc.faults([{"kind": "latency", "ms": 20}])

    site.load()

    assert site.bc.peak_requests == 3


def test_staging_is_not_resumed_once_its_columns_hold_other_fields(site):
    site.change("source", page_rows=10)
    site.copy(site.customers([1, 2, 4], names={2: "Name_2", 4: "Name"}))
    site.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "after": 2}])
    site.load(expect=1)
    site.bc.faults([])
    site.copy(site.customers([1, 2, 4]))

    site.load()

    assert site.differences() == []
