"""Purge takes only what is old, and only what bcdesk wrote."""

import os

from bcdesk.diagnostics.purge import purge
from bcdesk.journal.history import History
from bcdesk.model.control import RunControl
from tests.support.alerts import in_days
from tests.support.databases import on
from tests.support.site import delete

sqlite = on("sqlite")
HEADING = "==== RunBCCL, Fri 12/25/2026 10:00:00.00\n"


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
