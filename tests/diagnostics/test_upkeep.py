"""The log check, purge, the fleet, the work after a run, and scheduling them."""

import os
import sys
from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.diagnostics.purge import purge
from bcdesk.health.fleet import list_customers
from bcdesk.journal.history import History
from bcdesk.model.control import RunControl
from bcdesk.project import ScheduleSettings
from bcdesk.project.durations import Duration
from bcdesk.project.schedules import MAINTENANCE_COMMANDS
from tests.support.databases import on
from tests.support.site import delete, problem

sqlite = on("sqlite")
DENY = {"do": "permission", "table": 18, "access": "deny"}
HEADING = "==== RunBCCL, Fri 12/25/2026 10:00:00.00\n"


def in_days(days):
    return datetime.now(UTC) + timedelta(days)


@sqlite
def test_the_log_check_reports_only_what_is_new(loaded, run):
    assert run("logcheck")["lines"] == []
    loaded.steps(DENY)
    loaded.sync(expect=1)
    loaded.sync(expect=1)

    (line,) = run("logcheck", expect=3)["lines"]

    assert ("may not read table 18" in line["text"], line["times"]) == (True, 2)
    assert run("logcheck")["lines"] == []
    assert len(run("logcheck", "--all", expect=3)["lines"]) == 1


@sqlite
def test_the_log_check_follows_the_users_lists_and_a_log_that_is_renamed(loaded, run):
    loaded.change("monitor", log_include=("UNCHANGED",), log_ignore=("harmless",))
    log = loaded.project.logs / "RunBCCL-sync.log"
    log.write_text(f"{HEADING}Error: harmless\nThe program was not found.\n")
    assert len(run("logcheck", expect=3)["lines"]) == 2
    with log.open("a") as file:
        file.write("Error: late\n")
    log.rename(log.with_name("RunBCCL-sync.old.log"))
    log.write_text(f"{HEADING.replace('10:', '11:')}Error: new\n")

    assert sorted(each["text"] for each in run("logcheck", expect=3)["lines"]) == ["late", "new"]


@sqlite
def test_neither_a_persons_look_nor_a_failed_alert_loses_a_log_line(loaded, run, hooks):
    hooks.add("webhook")
    loaded.steps(DENY)
    loaded.sync(expect=1)
    run("logcheck", expect=3)
    hooks.status = 503
    run("logcheck", "--notify", expect=3)
    hooks.status = 200
    run("logcheck", "--notify", expect=3)
    run("logcheck", "--notify")

    assert [each["event"] for each in hooks.got("webhook")] == ["problem", "log", "log"]


@sqlite
def test_purge_takes_only_old_files_of_bcdesks_and_keeps_their_history(loaded, run):
    for _ in range(3):
        loaded.sync()
    logs = loaded.project.logs
    (logs / "RunBCCL-sync.old.log").write_text(HEADING)
    strangers = [logs / name for name in ("notes.log", "RunBCCL.log", "mine.jsonl", "backup.zip")]
    for path in strangers:
        path.write_text("Somebody else's")
    assert run("purge")["purged"] == []
    for path in logs.iterdir():
        os.utime(path, (0, in_days(-11).timestamp()))
    before = sorted(logs.iterdir())

    planned = run("purge", "--dry-run")["purged"]
    assert sorted(logs.iterdir()) == before
    assert run("purge")["purged"] == planned

    assert [each["kind"] for each in planned] == ["journal", "journal", "log"]
    assert all(path.exists() for path in strangers)
    assert [each.is_purged for each in History(logs).newest(9, RunControl())[0]] == [False, True, True, False]
    assert [(each.kind, each.size) for each in purge(loaded.project, now=in_days(401)).purged] == [("history", 2)]


def test_purge_drops_an_abandoned_load_and_no_bookmark(site):
    site.copy(site.entries())
    site.configure("source", page_rows=100, retries=0)
    site.bc.faults([{"kind": "status", "status": 500, "operation": "Rows", "after": 3}])
    site.load(expect=1)
    site.bc.faults([])
    bookmarks = site.sql("SELECT * FROM bcdesk_bookmarks")
    assert purge(site.project).purged == []

    for dry_run in (True, False):
        assert [(each.kind, each.size) for each in purge(site.project, dry_run, now=in_days(11)).purged] == [
            ("staging", 300)
        ]

    assert site.sql("SELECT * FROM bcdesk_bookmarks") == bookmarks
    assert site.sync().row_counts.inserted == 1000
    assert site.differences() == []


def test_flagged_rows_go_only_when_asked(site, run):
    site.copy(site.customers(keep_deleted=True))
    site.load()
    site.steps(delete(18, site.bc.rows(18, [1])[0]))
    site.sync()
    assert purge(site.project, now=in_days(900)).purged == []
    assert run("purge", "--deleted-days", "1")["purged"] == []
    site.change("purge", deleted_days=1)

    assert [(each.kind, each.size) for each in purge(site.project, now=in_days(2)).purged] == [("deleted rows", 1)]
    assert site.value('SELECT count(*) FROM "Customer"') == 39
    assert site.verify().is_equal


@sqlite
def test_the_fleet_shows_the_worst_first_and_holds_no_business_data(loaded, run, tmp_path):
    share = tmp_path / "share"
    loaded.change("monitor", fleet=str(share))
    loaded.change(name="Alpha")
    run("sync")
    loaded.change(name="Zeta")
    loaded.steps(DENY)
    run("sync", expect=1)
    (share / "torn.bcdesk-health.json").write_text("{")

    found = run("fleet", share, expect=3)["customers"]

    assert [(each["name"], each["state"]) for each in found] == [
        ("Zeta", "unhealthy"),
        ("torn", "unreadable"),
        ("Alpha", "healthy"),
    ]
    assert not any(word in path.read_text() for path in share.iterdir() for word in ("CRONUS", "may not read", "127.0"))
    assert [each.state for each in list_customers(str(share), tmp_path, in_days(1))] == ["quiet", "quiet", "unreadable"]


def test_the_fleet_can_be_a_database(loaded, run, monkeypatch):
    monkeypatch.setenv("BCDESK_FLEET_SECRET", loaded.database.password)
    loaded.change("monitor", fleet=loaded.database.connect)
    assert run("fleet")["customers"] == []
    run("push")
    run("push")

    (only,) = run("fleet")["customers"]
    assert (only["state"], only["report"]["states"]) == ("healthy", {"current": 1})


def test_the_work_after_a_run_is_done_only_when_every_table_succeeded(site):
    site.copy(site.customers(), site.entries())
    site.sql("CREATE TABLE refreshes (n int)")
    script = "import os; open('ran', 'a').write(os.environ.get('BCDESK_DESTINATION_SECRET', 'x'))"
    sql = "INSERT INTO refreshes VALUES (1); INSERT INTO refreshes VALUES (2)"
    site.change("after", sql=sql, command=f'"{sys.executable}" -c "{script}"')
    site.load()
    site.sync(tables=("Customer",))
    site.verify(tables=("Customer",))
    site.steps(DENY)

    assert site.sync(expect=1).status == "partial"
    assert (site.value("SELECT count(*) FROM refreshes"), site.project.path("ran").read_text()) == (2, "x")


@sqlite
def test_it_can_wait_for_a_change_or_for_one_schedule(loaded):
    loaded.change(schedules=(ScheduleSettings(name="Night", at="02:00"),))
    loaded.change("after", command="echo x>> ran", schedules=("night",), only_if_changed=True)
    keys = loaded.bc.rows(18, [1])
    loaded.steps(delete(18, keys[0]))
    loaded.sync()
    assert not loaded.project.path("ran").exists()
    loaded.sync(schedule="night")
    loaded.sync(schedule="night")

    assert loaded.project.path("ran").read_text().split() == ["x"]


@sqlite
@pytest.mark.parametrize(
    ("work", "limit", "said"),
    [
        ({"command": "echo no licence&& exit 7"}, "10m", "exit code 7. no licence"),
        ({"command": f'"{sys.executable}" -c "import time; time.sleep(200)"'}, "1s", "over 1 second"),
        ({"sql": "EXEC nothing"}, "10m", "syntax error"),
    ],
)
def test_its_failure_fails_the_run_and_shows_in_status(loaded, run, work, limit, said):
    loaded.change("after", **work)
    loaded.configure("after", time_limit=Duration(limit))

    assert said in problem(loaded.sync(expect=1)).what
    assert [each["code"] for each in run("status", expect=3)["concerns"]] == ["after.failed"]


@sqlite
@pytest.mark.parametrize("command", MAINTENANCE_COMMANDS)
def test_each_chore_runs_as_the_bundle_starts_it(loaded, run, tmp_path, command):
    loaded.change("monitor", fleet=str(tmp_path / "share"))
    run("schedule", "set", "Chore", "--command", command, "--every", "1h")

    assert "tasks/chore.xml" in [each["path"] for each in run("bundle")["files"]]
    assert f"bcdesk {command} --schedule=chore" in loaded.project.path("RunBCCL.cmd").read_text()
    assert run(command, "--schedule=chore")
